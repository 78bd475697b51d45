//! Types for arguments that have no effect: those that Ansible dropped, and those that distgl lacks.

use serde::{Deserialize, Deserializer, de::Error};

use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;

/// An argument of older Ansible releases, accepted with a warning.
pub struct Retired(pub Value);

impl Retired {
    pub fn warn(&self, name: &str, advice: &str) {
        Diagnostic::about(&self.0, format!("Ansible has dropped the argument `{name}`"))
            .hint(advice)
            .warn();
    }

    /// The value of `thirsty`.
    pub fn as_force(&self) -> bool {
        self.warn("thirsty", "use `force`");
        self.0.to_flag() == Some(true)
    }
}

impl<'de> Deserialize<'de> for Retired {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Value::deserialize(deserializer).map(Self)
    }
}

/// An argument that is refused unless it is off or empty.
#[derive(Clone, Copy, Default)]
pub struct Unsupported;

impl<'de> Deserialize<'de> for Unsupported {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        if value.to_flag().unwrap_or_else(|| value.is_truthy()) {
            return Err(D::Error::custom("distgl does not support this argument"));
        }
        Ok(Self)
    }
}
