//! Values that know their file and line, and whether they may be templated.

mod coerce;
mod convert;
mod list;
mod python;

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::Arc;

pub use coerce::{field_names, from_value};
pub use list::List;
pub use python::quote_as_python;

use crate::base::origin::Origin;

/// Keeps insertion order, as Python does. Look text keys up with a `&str`.
/// Every variable is looked for in several of these, so the hash is a quick one.
pub type Map = indexmap::IndexMap<Value, Value, foldhash::fast::RandomState>;

/// Cheap to clone. Equality and hashing look at the content alone.
#[derive(Clone, Default)]
pub struct Value {
    kind: Kind,
    origin: Option<Arc<Origin>>,
    templatable: bool,
}

#[derive(Clone, Debug, Default)]
pub enum Kind {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Arc<str>),
    List(Arc<List>),
    Map(Arc<Map>),
    /// A `!vault` value's ciphertext. Templating opens it, so an unused one needs no password.
    Sealed(Arc<str>),
    /// Ansible's `omit`: the argument or entry that holds it is left out.
    Omit,
}

impl Value {
    /// Text that the user wrote. Any other text, such as a host's output, is never templated.
    pub fn authored(text: impl Into<Arc<str>>) -> Self {
        Self { kind: Kind::Text(text.into()), origin: None, templatable: true }
    }

    pub fn with_origin(mut self, origin: Origin) -> Self {
        self.origin = Some(Arc::new(origin));
        self
    }

    /// Takes the place of `other`, for a value that was derived from it.
    pub fn placed_like(mut self, other: &Value) -> Self {
        self.origin = other.origin.clone().or(self.origin);
        self
    }

    pub fn kind(&self) -> &Kind {
        &self.kind
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.origin.as_deref()
    }

    pub fn is_templatable(&self) -> bool {
        self.templatable
    }

    /// Whether templating could change this value or anything in it.
    pub fn has_template(&self) -> bool {
        match &self.kind {
            Kind::Text(text) => {
                self.templatable && ["{{", "{%", "{#"].iter().any(|mark| text.contains(mark))
            }
            Kind::List(items) => items.weight().is_none() && items.iter().any(Value::has_template),
            Kind::Map(map) => map.values().any(Value::has_template),
            Kind::Sealed(_) => true,
            _ => false,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.kind, Kind::Null)
    }

    pub fn is_omit(&self) -> bool {
        matches!(self.kind, Kind::Omit)
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.kind {
            Kind::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self.kind {
            Kind::Int(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        match &self.kind {
            Kind::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match &self.kind {
            Kind::Map(map) => Some(map),
            _ => None,
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.as_map()?.get(key)
    }

    /// A list's items, nothing for null, and any other value as the only item.
    pub fn one_or_many(&self) -> &[Value] {
        match &self.kind {
            Kind::List(items) => items,
            Kind::Null => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// Python's truth: anything but null, false, zero and what is empty.
    pub fn is_truthy(&self) -> bool {
        match &self.kind {
            Kind::Null | Kind::Omit => false,
            Kind::Bool(flag) => *flag,
            Kind::Int(number) => *number != 0,
            Kind::Float(number) => *number != 0.0,
            Kind::Text(text) | Kind::Sealed(text) => !text.is_empty(),
            Kind::List(items) => items.length() > 0,
            Kind::Map(map) => !map.is_empty(),
        }
    }

    /// A boolean as Ansible's arguments and keywords spell it: `yes`, `off`, `1` and so on.
    pub fn to_flag(&self) -> Option<bool> {
        match &self.kind {
            Kind::Bool(flag) => Some(*flag),
            Kind::Int(_) | Kind::Float(_) | Kind::Text(_) => {
                match self.to_string().trim().to_ascii_lowercase().as_str() {
                    "y" | "yes" | "on" | "1" | "1.0" | "true" | "t" => Some(true),
                    "n" | "no" | "off" | "0" | "0.0" | "false" | "f" => Some(false),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// The text of a scalar as it stood in its file: `3.10`, where `to_string` gives `3.1`.
    pub fn as_typed(&self) -> String {
        match self.origin().and_then(|origin| origin.spelling.as_deref()) {
            Some(spelling) => spelling.to_owned(),
            None => self.to_string(),
        }
    }

    /// For messages: "expected a list, found {}".
    pub fn describe_type(&self) -> &'static str {
        match self.kind {
            Kind::Null => "nothing",
            Kind::Bool(_) => "a boolean",
            Kind::Int(_) | Kind::Float(_) => "a number",
            Kind::Text(_) => "text",
            Kind::List(_) => "a list",
            Kind::Map(_) => "a mapping",
            Kind::Sealed(_) => "an encrypted value",
            Kind::Omit => "omit",
        }
    }
}

impl From<Kind> for Value {
    fn from(kind: Kind) -> Self {
        Self { kind, origin: None, templatable: false }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (&self.kind, &other.kind) {
            (Kind::Null, Kind::Null) | (Kind::Omit, Kind::Omit) => true,
            (Kind::Bool(a), Kind::Bool(b)) => a == b,
            (Kind::Int(a), Kind::Int(b)) => a == b,
            (Kind::Float(a), Kind::Float(b)) => a.to_bits() == b.to_bits(),
            (Kind::Text(a), Kind::Text(b)) | (Kind::Sealed(a), Kind::Sealed(b)) => a == b,
            (Kind::List(a), Kind::List(b)) => a[..] == b[..],
            (Kind::Map(a), Kind::Map(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match &self.kind {
            // The same hash as `str`, which `Equivalent` below relies on.
            Kind::Text(text) | Kind::Sealed(text) => text.hash(state),
            Kind::Bool(flag) => flag.hash(state),
            Kind::Int(number) => number.hash(state),
            Kind::Float(number) => number.to_bits().hash(state),
            Kind::List(items) => items.hash(state),
            // Equal mappings may differ in order, and a sum does not.
            Kind::Map(map) => {
                let hasher = BuildHasherDefault::<DefaultHasher>::default();
                map.iter()
                    .map(|entry| hasher.hash_one(entry))
                    .fold(0, u64::wrapping_add)
                    .hash(state)
            }
            Kind::Null | Kind::Omit => {}
        }
    }
}

impl indexmap::Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

/// Builds a `Map`: `map! { "path" => path, "size" => 3 }`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::base::value::Map::from_iter([
            $(($crate::base::value::Value::from($key), $crate::base::value::Value::from($value))),*
        ])
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_mappings_are_one_key_in_whatever_order() {
        let keyed = map! { map! { "a" => 1, "b" => 2 } => "found" };
        assert!(keyed.contains_key(&Value::from(map! { "b" => 2, "a" => 1 })));
    }

    #[test]
    fn a_flag_is_not_the_same_as_truth() {
        let no = Value::from(" No ");
        assert_eq!((no.to_flag(), no.is_truthy()), (Some(false), true));
        assert_eq!(
            [Value::from(1), 2.into(), "maybe".into()].map(|it| it.to_flag()),
            [Some(true), None, None]
        );
    }

    #[test]
    fn converted_text_is_never_a_template() {
        assert!(Value::from(vec![Value::authored("{# x #}")]).has_template());
        assert!(!Value::from(serde_json::json!({"a": ["{{ x }}"]})).has_template());
    }
}
