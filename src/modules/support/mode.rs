//! The `mode` argument: a number, octal text, chmod's symbolic form, or `preserve`.

use serde::{Deserialize, Deserializer, de::Error};

use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;

const ALL_BITS: u32 = 0o7777;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mode {
    Exact(u32),
    Symbolic(Vec<Step>),
    /// The mode of a copy's source.
    Preserve,
}

/// One operator of a symbolic mode, such as the `+x` of `ug+x-w`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// The bits of the classes that it names. With none named, the umask has a say.
    scope: Option<u32>,
    operator: char,
    letters: String,
}

impl Mode {
    /// The permissions that this gives a path which now has `current`.
    pub fn applied_to(&self, current: u32, is_directory: bool, umask: u32) -> u32 {
        match self {
            Self::Exact(bits) => *bits,
            Self::Preserve => current,
            Self::Symbolic(steps) => {
                steps.iter().fold(current, |mode, step| step.applied_to(mode, is_directory, umask))
            }
        }
    }

    fn parse(text: &str) -> Option<Self> {
        if text == "preserve" {
            return Some(Self::Preserve);
        }
        if let Ok(bits) = u32::from_str_radix(text.trim().trim_start_matches("0o"), 8) {
            return (bits <= ALL_BITS).then_some(Self::Exact(bits));
        }
        let mut steps = Vec::new();
        for clause in text.split(',') {
            let (classes, operations) = clause.split_at(clause.find(['+', '-', '='])?);
            let scope = classes.chars().try_fold(0, |scope, class| match class {
                'u' => Some(scope | 0o4700),
                'g' => Some(scope | 0o2070),
                'o' => Some(scope | 0o1007),
                'a' => Some(ALL_BITS),
                _ => None,
            })?;
            let scope = (scope != 0).then_some(scope);
            for symbol in operations.chars() {
                match symbol {
                    '+' | '-' | '=' => {
                        steps.push(Step { scope, operator: symbol, letters: String::new() });
                    }
                    _ if "rwxXstugo".contains(symbol) => steps.last_mut()?.letters.push(symbol),
                    _ => return None,
                }
            }
        }
        Some(Self::Symbolic(steps))
    }
}

impl Step {
    fn applied_to(&self, mode: u32, is_directory: bool, umask: u32) -> u32 {
        let unmasked = if self.scope.is_some() { ALL_BITS } else { !umask };
        let bits_of = |letter| match letter {
            'r' => 0o444 & unmasked,
            'w' => 0o222 & unmasked,
            'x' => 0o111 & unmasked,
            'X' if is_directory || mode & 0o111 != 0 => 0o111,
            's' => 0o6000,
            't' => 0o1000,
            'u' => (mode >> 6 & 7) * 0o111,
            'g' => (mode >> 3 & 7) * 0o111,
            'o' => (mode & 7) * 0o111,
            _ => 0,
        };
        let scope = self.scope.unwrap_or(ALL_BITS);
        let bits = self.letters.chars().fold(0, |bits, letter| bits | bits_of(letter)) & scope;
        match self.operator {
            '+' => mode | bits,
            '-' => mode & !bits,
            _ => mode & !scope | bits,
        }
    }
}

impl<'de> Deserialize<'de> for Mode {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let mode = match value.as_int() {
            Some(number) => {
                warn_if_meant_as_octal(&value, number);
                u32::try_from(number).ok().filter(|bits| *bits <= ALL_BITS).map(Self::Exact)
            }
            None => Self::parse(&value.to_string()),
        };
        mode.ok_or_else(|| {
            D::Error::custom(format!(
                "mode must be in octal or symbolic form, such as \"0644\" or u=rw,go=r, not {value}"
            ))
        })
    }
}

fn warn_if_meant_as_octal(value: &Value, number: i64) {
    let usual = matches!(number, 400 | 440 | 444 | 500 | 600..=777 | 1700..=1777 | 2700..=2777);
    if usual && !value.as_typed().starts_with('0') {
        Diagnostic::about(value, format!("mode {number} is decimal, so it sets 0{number:o}"))
            .hint(format!("write \"0{number}\""))
            .warn();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbolic_modes_work_as_chmods_do() {
        let applied = |text, current, is_directory| {
            Mode::parse(text).unwrap().applied_to(current, is_directory, 0o022)
        };
        assert_eq!(applied("u=rw,go=r", 0o777, false), 0o644);
        assert_eq!(applied("a+X", 0o644, false), 0o644);
        assert_eq!(applied("a+X", 0o644, true), 0o755);
        assert_eq!(applied("g=u", 0o700, false), 0o770);
        assert_eq!(applied("+w", 0o444, false), 0o644);
    }

    #[test]
    fn what_is_no_mode_is_refused() {
        assert_eq!(["17777", "u+q", "z=r", "rw"].map(Mode::parse), [const { None }; 4]);
    }
}
