//! What an unquoted word means in YAML 1.1: `yes` is true, `0644` is 420, `1:30` is 90.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::value::{Kind, Value};

/// `None` means text. Dates stay text, and so do whole numbers beyond 64 bits.
pub fn resolve(word: &str) -> Option<Kind> {
    match word {
        "" | "~" | "null" | "Null" | "NULL" => Some(Kind::Null),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(Kind::Bool(true))
        }
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(Kind::Bool(false))
        }
        ".nan" | ".NaN" | ".NAN" => Some(Kind::Float(f64::NAN)),
        _ if word.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => number(word),
        _ => None,
    }
}

/// JSON differs in one point: `1e3` is a number.
pub fn resolve_json(word: &str) -> Option<Kind> {
    let is_whole = !word.contains(['.', 'e', 'E']);
    resolve(word).or_else(|| word.parse().ok().filter(|_| !is_whole).map(Kind::Float))
}

/// Whether text needs quotes to stay text. Ansible also reads dates, merge keys and large numbers.
pub fn reads_as_other_than_text(word: &str) -> bool {
    static OTHERS: LazyLock<Regex> = LazyLock::new(|| {
        let time = r"([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?";
        let date = format!(r"\d{{4}}-\d\d-\d\d|\d{{4}}-\d\d?-\d\d?{time}");
        Regex::new(&format!(r"^(=|<<|[-+]?[1-9][0-9_]*|{date})$")).expect("a fixed pattern")
    });
    resolve(word).is_some() || OTHERS.is_match(word)
}

/// YAML 1.1 takes `1e-07` for text: a float needs a dot.
pub fn spell_float(number: f64) -> String {
    match Value::from(number).to_string() {
        word if !number.is_finite() => word.replace("inf", ".inf").replace("nan", ".nan"),
        word if word.contains('.') => word,
        word => word.replace('e', ".0e"),
    }
}

fn number(word: &str) -> Option<Kind> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        let forms = r"(?x)^(?:
            [-+]? (?: 0b[01_]+ | 0x[0-9a-fA-F_]+ | 0[0-7_]* | [1-9][0-9_]* (?::[0-5]?[0-9])*
                    | [0-9][0-9_]* \.[0-9_]* (?:[eE][-+][0-9]+)?
                    | [0-9][0-9_]* (?::[0-5]?[0-9])+ \.[0-9_]*
                    | \.(?:inf|Inf|INF) )
            | \.[0-9][0-9_]* (?:[eE][-+][0-9]+)? )$";
        Regex::new(forms).expect("a fixed pattern")
    });
    // Most numbers are small and plain, and then the pattern is never compiled.
    if let Some(plain) = word.parse::<i64>().ok().filter(|number| number.to_string() == word) {
        return Some(Kind::Int(plain));
    }
    if !NUMBER.is_match(word) {
        return None;
    }
    let sign = if word.starts_with('-') { -1 } else { 1 };
    let digits = word.trim_start_matches(['+', '-']).replace('_', "");
    if digits.contains('.') {
        let size = match digits.eq_ignore_ascii_case(".inf") {
            true => f64::INFINITY,
            false => (digits.split(':'))
                .try_fold(0.0, |sum, part| Some(sum * 60.0 + part.parse::<f64>().ok()?))?,
        };
        return Some(Kind::Float(size * f64::from(sign)));
    }
    let size = match digits.as_bytes() {
        [b'0', b'b', ..] => i64::from_str_radix(&digits[2..], 2).ok(),
        [b'0', b'x', ..] => i64::from_str_radix(&digits[2..], 16).ok(),
        [b'0', ..] => i64::from_str_radix(&digits, 8).ok(),
        _ => (digits.split(':'))
            .try_fold(0_i64, |sum, part| sum.checked_mul(60)?.checked_add(part.parse().ok()?)),
    };
    Some(Kind::Int(size? * i64::from(sign)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meaning(word: &str) -> Option<String> {
        resolve(word).map(|kind| Value::from(kind).to_string())
    }

    #[test]
    fn numbers_come_in_every_base_of_yaml_1_1() {
        for (word, number) in [
            ("0644", "420"),
            ("0x1F", "31"),
            ("-0b11", "-3"),
            ("1_000", "1000"),
            ("1:30", "90"),
            ("1:30.5", "90.5"),
            ("1.0e+3", "1000.0"),
            ("-.inf", "-inf"),
        ] {
            assert_eq!(meaning(word).as_deref(), Some(number), "{word}");
        }
    }

    #[test]
    fn near_numbers_and_near_booleans_stay_text() {
        for word in ["089", "1e3", "1.2.3", "0o7", "22:99", "99999999999999999999", "y", "oN"] {
            assert_eq!(meaning(word), None, "{word}");
        }
        assert!(matches!(resolve_json("1e3"), Some(Kind::Float(1000.0))));
    }

    #[test]
    fn a_spelt_float_reads_back_as_a_float() {
        for number in [1e-7, 1.5e-7, 1e30, 2.0, -0.25, f64::INFINITY] {
            assert_eq!(resolve(&spell_float(number)).map(Value::from), Some(number.into()));
        }
    }
}
