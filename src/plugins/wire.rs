//! Values as they travel to a worker and back: one line of JSON for each message.
//!
//! Every JSON object is a tag with one key, so no data from a host can pass for a template.
//! `m` holds a mapping's pairs, `t` a template, `f` a number that JSON lacks, and `h` a reference
//! to `hostvars`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use crate::base::value::{Kind, Value};
use crate::input::vault::Keyring;
use crate::template::{hostvars_reference, referred_host};

const LOCKED: &str = "{{ undef(hint='no vault password opens this value') }}";

/// Opens `!vault` values with `keyring`.
pub fn encode(value: &Value, keyring: &Keyring) -> Json {
    let each = |value| encode(value, keyring);
    if let Some(host) = referred_host(value) {
        return json!({ "h": host });
    }
    match value.kind() {
        Kind::Text(text) if value.has_template() => json!({ "t": text }),
        Kind::Sealed(ciphertext) => match keyring.open(ciphertext) {
            Ok(plain) => String::from_utf8_lossy(&plain).into(),
            Err(_) => json!({ "t": LOCKED }),
        },
        Kind::Float(number) if !number.is_finite() => json!({ "f": number.to_string() }),
        Kind::List(items) => items.iter().map(each).collect(),
        Kind::Map(map) => {
            let kept = map.iter().filter(|(_, value)| !value.is_omit());
            let pairs = kept.map(|(key, value)| Json::Array(vec![each(key), each(value)]));
            Json::from_iter([("m", Json::from_iter(pairs))])
        }
        _ => serde_json::to_value(value).unwrap_or_default(),
    }
}

/// No text in the result is templatable.
pub fn decode(json: Json) -> Value {
    match json {
        Json::Array(items) => items.into_iter().map(decode).collect(),
        Json::Object(mut tag) if tag.contains_key("h") => {
            hostvars_reference(tag["h"].take().into())
        }
        Json::Object(tag) => match tag.into_values().next() {
            Some(Json::Array(pairs)) => {
                let pair = |mut pair: Json| (decode(pair[0].take()), decode(pair[1].take()));
                pairs.into_iter().map(pair).collect::<crate::base::value::Map>().into()
            }
            number => number.and_then(|it| it.as_str()?.parse::<f64>().ok()).into(),
        },
        scalar => scalar.into(),
    }
}

pub fn bytes(bytes: &[u8]) -> Value {
    BASE64_STANDARD.encode(bytes).into()
}

pub fn from_bytes(text: &str) -> anyhow::Result<Vec<u8>> {
    Ok(BASE64_STANDARD.decode(text)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    #[test]
    fn keys_keep_their_type_and_numbers_their_value() {
        let value = Value::from(map! { 1 => f64::INFINITY, "m" => vec![map! { "t" => 0.5 }] });
        assert_eq!(decode(encode(&value, &Keyring::default())), value);
    }

    #[test]
    fn only_what_the_user_wrote_is_marked_as_a_template() {
        let encoded = |value: Value| encode(&value, &Keyring::default());
        assert_eq!(encoded(Value::authored("{{ a }}")), json!({"t": "{{ a }}"}));
        assert_eq!(encoded("{{ a }}".into()), json!("{{ a }}"));
        assert_eq!(encoded(map! { "t" => "{{ a }}" }.into()), json!({"m": [["t", "{{ a }}"]]}));
    }
}
