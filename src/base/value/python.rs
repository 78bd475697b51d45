//! Values as Python prints them: `Display` is `str()` and `Debug` is `repr()`.

use std::fmt::{self, Write};

use super::{Kind, Value};

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_str() {
            Some(text) => f.pad(text),
            None => write!(f, "{self:?}"),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind() {
            Kind::Null => f.write_str("None"),
            Kind::Bool(true) => f.write_str("True"),
            Kind::Bool(false) => f.write_str("False"),
            Kind::Int(number) => write!(f, "{number}"),
            Kind::Float(number) => f.write_str(&float_as_python(*number)),
            Kind::Text(text) => f.write_str(&quote_as_python(text)),
            Kind::Sealed(_) => f.write_str("<encrypted>"),
            Kind::Omit => f.write_str("<<Omit>>"),
            Kind::List(items) => {
                let items: Vec<_> = items.iter().map(|item| format!("{item:?}")).collect();
                write!(f, "[{}]", items.join(", "))
            }
            Kind::Map(map) => {
                let entries: Vec<_> =
                    map.iter().map(|(key, value)| format!("{key:?}: {value:?}")).collect();
                write!(f, "{{{}}}", entries.join(", "))
            }
        }
    }
}

fn float_as_python(number: f64) -> String {
    // Rust and Python switch to exponents at the same sizes, but spell them differently.
    let shortest = format!("{number:?}").to_lowercase();
    match shortest.split_once('e') {
        Some((digits, exponent)) => match exponent.strip_prefix('-') {
            Some(size) => format!("{digits}e-{size:0>2}"),
            None => format!("{digits}e+{exponent:0>2}"),
        },
        None => shortest,
    }
}

pub fn quote_as_python(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut quoted = String::from(quote);
    for character in text.chars() {
        match character {
            '\\' => quoted.push_str("\\\\"),
            '\n' => quoted.push_str("\\n"),
            '\r' => quoted.push_str("\\r"),
            '\t' => quoted.push_str("\\t"),
            _ if character == quote => quoted.extend(['\\', quote]),
            _ if character.is_control() => {
                let _ = write!(quoted, "\\x{:02x}", character as u32);
            }
            _ => quoted.push(character),
        }
    }
    quoted.push(quote);
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    #[test]
    fn floats_print_as_in_python() {
        let printed = [1.0, 0.0001, 0.00001, 1e15, 1e16, 1.5e300, f64::NAN].map(float_as_python);
        assert_eq!(
            printed,
            ["1.0", "0.0001", "1e-05", "1000000000000000.0", "1e+16", "1.5e+300", "nan"]
        );
    }

    #[test]
    fn text_gets_the_quotes_that_python_chooses() {
        assert_eq!(quote_as_python("it's"), r#""it's""#);
        assert_eq!(quote_as_python("'\"\\\n\x1bé"), r#"'\'"\\\n\x1bé'"#);
    }

    #[test]
    fn only_text_inside_a_container_is_quoted() {
        assert_eq!(Value::from("a").to_string(), "a");
        let inner =
            vec![Value::from("a"), true.into(), Value::default(), Kind::Sealed("x".into()).into()];
        assert_eq!(
            Value::from(map! { 1 => inner }).to_string(),
            "{1: ['a', True, None, <encrypted>]}"
        );
    }
}
