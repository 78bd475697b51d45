//! Variable precedence, with each value's origin.

mod cache;
mod roster;
mod scope;
mod store;

use std::sync::Arc;

pub use cache::FactCache;
pub use roster::Roster;
pub use scope::HostScope;
pub use store::Store;

use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value};

/// Where variables come from, weakest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Fallback,
    RoleDefaults,
    Inventory,
    Facts,
    Play,
    VarsFile,
    RoleVars,
    Task,
    IncludeVars,
    SetFact,
    Parameters,
    Extra,
    Magic,
    /// A loop's item, and a task's own result while its conditions are judged.
    Loop,
}

/// Among layers of one level, a later one wins.
pub type Layer = (Level, Arc<Map>);

impl Level {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Fallback => "default",
            Self::RoleDefaults => "role defaults",
            Self::Inventory => "inventory",
            Self::Facts => "facts",
            Self::Play => "play vars",
            Self::VarsFile => "vars_files",
            Self::RoleVars => "role vars",
            Self::Task => "block or task vars",
            Self::IncludeVars => "include_vars",
            Self::SetFact => "set_fact or register",
            Self::Parameters => "role or include parameters",
            Self::Extra => "extra vars",
            Self::Magic => "set by distgl",
            Self::Loop => "loop",
        }
    }
}

/// Ansible's `hash_behaviour = merge`: mappings combine at every depth, all else is replaced.
pub fn merge(weaker: &Value, stronger: &Value) -> Value {
    let (Some(old), Some(new)) = (weaker.as_map(), stronger.as_map()) else {
        return stronger.clone();
    };
    let mut merged = old.clone();
    for (key, value) in new {
        let value = merged.get(key).map_or_else(|| value.clone(), |former| merge(former, value));
        merged.insert(key.clone(), value);
    }
    Value::from(merged).placed_like(stronger)
}

/// Refuses a name that no template could refer to.
pub fn check_name(name: &Value) -> Result<(), Diagnostic> {
    let text = name.as_str().unwrap_or_default();
    let valid = text.starts_with(|first: char| !first.is_ascii_digit())
        && text.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        && !["true", "false", "none", "not", "True", "False", "None"].contains(&text);
    if valid {
        return Ok(());
    }
    Err(Diagnostic::about(name, format!("`{name}` is not a valid variable name"))
        .hint("use letters, digits and underscores, and no digit first"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::yaml;

    #[test]
    fn mappings_merge_at_every_depth_and_lists_are_replaced() {
        let [weak, strong, merged] =
            ["{a: {b: 1, c: [1]}, d: {e: 1}}", "{a: {c: [2]}, d: 2}", "{a: {b: 1, c: [2]}, d: 2}"]
                .map(|text| yaml(text).unwrap());
        assert_eq!(merge(&weak, &strong), merged);
    }

    #[test]
    fn a_name_must_be_one_that_a_template_can_write() {
        assert!(check_name(&"_gpu0".into()).is_ok());
        for name in [Value::from("0gpu"), "a-b".into(), "".into(), "true".into(), 7.into()] {
            assert!(check_name(&name).is_err(), "{name}");
        }
    }
}
