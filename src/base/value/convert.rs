//! Conversions between values, Rust's types and JSON. Converted text is never templatable.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::{Kind, Map, Value};

macro_rules! convert {
    ($($from:ty => |$name:ident| $kind:expr;)*) => {$(
        impl From<$from> for Value {
            fn from($name: $from) -> Self {
                $kind.into()
            }
        }
    )*};
}

convert! {
    bool => |flag| Kind::Bool(flag);
    i64 => |number| Kind::Int(number);
    i32 => |number| Kind::Int(number.into());
    u32 => |number| Kind::Int(number.into());
    u16 => |number| Kind::Int(number.into());
    u64 => |number| i64::try_from(number).map_or(Kind::Float(number as f64), Kind::Int);
    usize => |number| number as u64;
    f64 => |number| Kind::Float(number);
    &str => |text| Kind::Text(text.into());
    String => |text| Kind::Text(text.into());
    &String => |text| text.as_str();
    Arc<str> => |text| Kind::Text(text);
    Map => |map| Kind::Map(Arc::new(map));
    &Value => |value| value.clone();
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map(Into::into).unwrap_or_default()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Kind::List(Arc::new(Vec::from_iter(items.into_iter().map(Into::into)).into())).into()
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Value::default(),
            Json::Bool(flag) => flag.into(),
            Json::Number(number) => number.as_i64().map_or(number.as_f64().into(), Value::from),
            Json::String(text) => text.into(),
            Json::Array(items) => items.into(),
            Json::Object(entries) => entries
                .into_iter()
                .map(|(key, value)| (key.into(), value.into()))
                .collect::<Map>()
                .into(),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.kind() {
            Kind::Null | Kind::Omit => serializer.serialize_unit(),
            Kind::Bool(flag) => serializer.serialize_bool(*flag),
            Kind::Int(number) => serializer.serialize_i64(*number),
            Kind::Float(number) => serializer.serialize_f64(*number),
            Kind::Text(text) => serializer.serialize_str(text),
            Kind::Sealed(ciphertext) => {
                serializer.collect_map([("__ansible_vault", &**ciphertext)])
            }
            Kind::List(items) => serializer.collect_seq(items.iter()),
            Kind::Map(map) => {
                serializer.collect_map(map.iter().map(|(key, value)| (json_key(key), value)))
            }
        }
    }
}

fn json_key(key: &Value) -> String {
    match key.kind() {
        Kind::Null => "null".to_owned(),
        Kind::Bool(flag) => flag.to_string(),
        _ => key.to_string(),
    }
}
