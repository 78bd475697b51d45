//! Reads values into serde types with Ansible's coercions: `"yes"` is a boolean, `"3"` a number,
//! `a,b` a list. A null argument counts as not given, and an unknown one is refused.
//!
//! `#[serde(flatten)]` would lose all that. To share a group of arguments, rename a last field
//! to `".."`: it receives every argument that the other fields do not name.

use std::cell::{Cell, RefCell};
use std::fmt;

use serde::de::{self, DeserializeOwned, DeserializeSeed, IntoDeserializer, Visitor};

use super::{Kind, Map, Value};
use crate::base::diagnostic::Diagnostic;

const REST: &str = "..";
const WHOLE_VALUE: &str = "$distgl::Value";

type Result<T> = std::result::Result<T, Diagnostic>;

thread_local! {
    /// Carries a `Value` past serde's data model, which has no room for its origin.
    static HANDED_OVER: Cell<Option<Value>> = const { Cell::new(None) };
}

/// `subject` names the thing in messages: "{subject} has no argument `x`".
pub fn from_value<T: DeserializeOwned>(value: &Value, subject: &str) -> Result<T> {
    read(value, &Reading { subject, noted_fields: None })
}

/// Every argument name and alias of the struct `T`, those of a `".."` group included.
pub fn field_names<T: DeserializeOwned>() -> Vec<&'static str> {
    let names = RefCell::default();
    // Reading no arguments passes through `T` and each group, whether or not it then fails.
    // A deserializer of its own for this would compile every module's struct a second time.
    let _ = read::<T>(&Value::default(), &Reading { subject: "", noted_fields: Some(&names) });
    names.take()
}

fn read<T: DeserializeOwned>(value: &Value, reading: &Reading<'_>) -> Result<T> {
    T::deserialize(Coercing { value, reading, outer_fields: &[] })
        .map_err(|error| error.at(value.origin()))
}

/// What holds for all the parts of one value.
struct Reading<'a> {
    subject: &'a str,
    noted_fields: Option<&'a RefCell<Vec<&'static str>>>,
}

impl de::Error for Diagnostic {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Diagnostic::new(message.to_string())
    }

    fn missing_field(field: &'static str) -> Self {
        Diagnostic::new(format!("missing required argument `{field}`"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Diagnostic::new(format!("`{field}` is given twice, once by an alias"))
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Diagnostic::new(format!("`{variant}` is not one of: {}", expected.join(", ")))
            .suggest(variant, expected.iter().copied())
    }
}

impl<'de> de::Deserialize<'de> for Value {
    fn deserialize<D: de::Deserializer<'de>>(
        deserializer: D,
    ) -> std::result::Result<Self, D::Error> {
        struct Whole;
        impl<'de> Visitor<'de> for Whole {
            type Value = Value;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("any value")
            }
            fn visit_unit<E>(self) -> std::result::Result<Value, E> {
                Ok(HANDED_OVER.take().unwrap_or_default())
            }
            fn visit_newtype_struct<D: de::Deserializer<'de>>(
                self,
                other: D,
            ) -> std::result::Result<Value, D::Error> {
                <serde_json::Value as de::Deserialize>::deserialize(other).map(Value::from)
            }
        }
        deserializer.deserialize_newtype_struct(WHOLE_VALUE, Whole)
    }
}

#[derive(Clone, Copy)]
struct Coercing<'a> {
    value: &'a Value,
    reading: &'a Reading<'a>,
    /// The names that the enclosing struct took, for "did you mean" in a `".."` group.
    outer_fields: &'a [&'static str],
}

/// The work is done here, outside the generic methods, which are compiled for every type.
impl<'a> Coercing<'a> {
    fn mismatch(&self, expected: &str) -> Diagnostic {
        let found = match self.value.kind() {
            Kind::Text(_) | Kind::Int(_) | Kind::Float(_) => format!("{:?}", self.value),
            _ => self.value.describe_type().to_owned(),
        };
        Diagnostic::about(self.value, format!("expected {expected}, found {found}"))
    }

    fn number(&self) -> Option<f64> {
        self.value.to_string().trim().parse().ok()
    }

    /// A mapping, also when written as JSON text or as `a=1, b=2`.
    fn mapping(&self) -> Result<Map> {
        let parsed = match self.value.kind() {
            Kind::Map(map) => Some(Map::clone(map)),
            Kind::Null => Some(Map::default()),
            Kind::Text(text) if text.starts_with('{') => {
                serde_json::from_str::<Value>(text).ok().and_then(|json| json.as_map().cloned())
            }
            Kind::Text(text) => (text.split([',', ' ']).filter(|pair| !pair.is_empty()))
                .map(|pair| pair.split_once('=').map(|(key, value)| (key.into(), value.into())))
                .collect(),
            _ => None,
        };
        parsed.ok_or_else(|| self.mismatch("a mapping"))
    }

    fn whole_number(&self) -> Result<i64> {
        let whole =
            || self.number().filter(|number| number.fract() == 0.0).map(|number| number as i64);
        self.value.as_int().or_else(whole).ok_or_else(|| self.mismatch("a whole number"))
    }

    fn items(&self) -> Result<Vec<Value>> {
        match self.value.kind() {
            Kind::Map(_) => Err(self.mismatch("a list")),
            Kind::Text(text) => Ok(text.split(',').map(Value::from).collect()),
            _ => Ok(self.value.one_or_many().to_vec()),
        }
    }

    fn choice(&self, variants: &[&str]) -> String {
        // YAML turns an unquoted choice such as `yes` into a boolean.
        let spelled_so = |variant: &&&str| match self.value.kind() {
            Kind::Bool(flag) => Value::from(**variant).to_flag() == Some(*flag),
            _ => false,
        };
        variants
            .iter()
            .find(spelled_so)
            .map_or_else(|| self.value.to_string(), |name| name.to_string())
    }

    fn arguments(&self, fields: &'static [&'static str]) -> Result<Entries<'a>> {
        if let Some(noted) = self.reading.noted_fields {
            noted.borrow_mut().extend(fields.iter().filter(|field| **field != REST));
        }
        let (mut named, rest): (Map, Map) = (self.mapping()?.into_iter()).partition(|(key, _)| {
            key.as_str().is_some_and(|key| key != REST && fields.contains(&key))
        });
        named.retain(|_, value| !value.is_null() && !value.is_omit());
        if fields.contains(&REST) {
            named.insert(REST.into(), rest.into());
        } else if let Some(key) = rest.keys().next() {
            let message = format!("{} has no argument `{key}`", self.reading.subject);
            return Err(Diagnostic::about(key, message)
                .suggest(&key.to_string(), fields.iter().chain(self.outer_fields).copied()));
        }
        Ok(Entries::new(named, self.reading, fields))
    }
}

macro_rules! forward {
    ($target:ident: $($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Coercing<'_> {
    type Error = Diagnostic;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value.kind() {
            Kind::Null | Kind::Omit => visitor.visit_unit(),
            Kind::Bool(flag) => visitor.visit_bool(*flag),
            Kind::Int(number) => visitor.visit_i64(*number),
            Kind::Float(number) => visitor.visit_f64(*number),
            Kind::Text(text) => visitor.visit_str(text),
            Kind::List(_) => self.deserialize_seq(visitor),
            Kind::Map(_) => self.deserialize_map(visitor),
            Kind::Sealed(_) => Err(self.mismatch("a plain value")),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_bool(self.value.to_flag().ok_or_else(|| self.mismatch("true or false"))?)
    }

    fn deserialize_i64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_i64(self.whole_number()?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let number = self.number().filter(|number| number.is_finite());
        visitor.visit_f64(number.ok_or_else(|| self.mismatch("a number"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.value.kind() {
            Kind::Null => visitor.visit_str(""),
            Kind::Sealed(_) => Err(self.mismatch("plain text")),
            _ => visitor.visit_string(self.value.to_string()),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value> {
        if name != WHOLE_VALUE {
            return visitor.visit_newtype_struct(self);
        }
        HANDED_OVER.set(Some(self.value.clone()));
        visitor.visit_unit()
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let items = self.items()?;
        let items = items.iter().map(|value| Coercing { value, outer_fields: &[], ..self });
        visitor.visit_seq(de::value::SeqDeserializer::new(items))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_map(Entries::new(self.mapping()?, self.reading, &[]))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_map(self.arguments(fields)?)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        visitor.visit_enum(self.choice(variants).into_deserializer())
    }

    forward!(deserialize_i64: deserialize_i8 deserialize_i16 deserialize_i32);
    forward!(deserialize_i64: deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);
    forward!(deserialize_f64: deserialize_f32);
    forward!(deserialize_string: deserialize_str deserialize_char deserialize_identifier);
    serde::forward_to_deserialize_any!(bytes byte_buf unit unit_struct tuple tuple_struct ignored_any);
}

impl<'de> IntoDeserializer<'de, Diagnostic> for Coercing<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

/// Walks a mapping, and puts each key's name and place on an error in its value.
struct Entries<'a> {
    entries: indexmap::map::IntoIter<Value, Value>,
    current: (Value, Value),
    reading: &'a Reading<'a>,
    fields: &'a [&'static str],
}

impl<'a> Entries<'a> {
    fn new(map: Map, reading: &'a Reading<'a>, fields: &'a [&'static str]) -> Self {
        Self { entries: map.into_iter(), current: Default::default(), reading, fields }
    }

    fn advance(&mut self) -> Option<Coercing<'_>> {
        self.current = self.entries.next()?;
        Some(Coercing { value: &self.current.0, reading: self.reading, outer_fields: &[] })
    }

    fn is_at_group(&self) -> bool {
        self.current.0.as_str() == Some(REST)
    }

    fn placed(&self, mut error: Diagnostic) -> Diagnostic {
        let (key, value) = &self.current;
        if !self.is_at_group() {
            error.message = format!("`{key}`: {}", error.message);
        }
        error.at(value.origin()).at(key.origin())
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Diagnostic;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.advance().map(|key| seed.deserialize(key)).transpose()
    }

    // One copy for each type of field, instead of one for each field of each struct.
    #[inline(never)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let outer_fields = if self.is_at_group() { self.fields } else { &[] };
        seed.deserialize(Coercing { value: &self.current.1, reading: self.reading, outer_fields })
            .map_err(|error| self.placed(error))
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::testing::{assert_refused, yaml};

    #[derive(Debug, Default, Deserialize, PartialEq)]
    #[serde(default)]
    struct Arguments {
        #[serde(alias = "dest")]
        path: String,
        force: bool,
        count: u16,
        names: Vec<String>,
        update: Option<Update>,
        #[serde(rename = "..")]
        shared: Shared,
    }

    #[derive(Debug, Default, Deserialize, PartialEq)]
    struct Shared {
        mode: Option<Value>,
    }

    #[derive(Debug, Deserialize, PartialEq)]
    #[serde(rename_all = "lowercase")]
    enum Update {
        Yes,
        Safe,
    }

    fn arguments(text: &str) -> Result<Arguments> {
        from_value(&yaml(text).unwrap(), "copy")
    }

    #[test]
    fn values_are_coerced_as_ansible_does() {
        let given =
            arguments("{dest: 7, force: 'on', count: '3', names: 'a,b', update: yes}").unwrap();
        assert_eq!((&*given.path, given.force, given.count), ("7", true, 3));
        assert_eq!((given.names.join(" "), given.update), ("a b".into(), Some(Update::Yes)));
    }

    #[test]
    fn a_null_argument_counts_as_not_given() {
        assert_eq!(arguments("{path: ~, force: ~, mode: ~}").unwrap(), Arguments::default());
    }

    #[test]
    fn a_mistake_names_its_argument_and_place() {
        assert_refused(
            arguments("path: a\ncount: 1.5"),
            "`count`: expected a whole number, found 1.5 (at vars.yml:2:8)",
        );
        assert_refused(arguments("count: 70000"), "`count`");
        assert_refused(arguments("update: save"), "did you mean `safe`");
        assert_refused(arguments("{path: a, dest: b}"), "given twice");
    }

    #[test]
    fn a_shared_group_takes_the_rest_and_keeps_its_origin() {
        let mode = arguments("mode: 0644").unwrap().shared.mode.unwrap();
        assert_eq!((mode.as_int(), mode.as_typed()), (Some(420), "0644".into()));
        assert_refused(arguments("forse: yes"), "copy has no argument `forse`");
        assert_refused(arguments("forse: yes"), "did you mean `force`");
        let mut names = field_names::<Arguments>();
        names.sort();
        assert_eq!(names, ["count", "dest", "force", "mode", "names", "path", "update"]);
    }
}
