//! What an unquoted word means in YAML 1.1: `yes` is true, `0644` is 420, `1:30` is 90.

use std::sync::LazyLock;

use regex::Regex;

use crate::value::Kind;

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
