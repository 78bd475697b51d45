//! JSON as Python's `json.dumps` writes it.

use std::fmt::Write;

use crate::base::value::{Kind, Value};

pub fn to_json(value: &Value, indent: Option<usize>, sort_keys: bool) -> String {
    Style::new(indent.map(|width| " ".repeat(width)), sort_keys).dump(value)
}

pub(super) struct Style {
    pub indent: Option<String>,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
    pub item_separator: String,
    pub key_separator: String,
}

impl Style {
    pub fn new(indent: Option<String>, sort_keys: bool) -> Self {
        let item_separator = if indent.is_some() { "," } else { ", " }.into();
        Self { indent, sort_keys, ensure_ascii: true, item_separator, key_separator: ": ".into() }
    }

    pub fn dump(&self, value: &Value) -> String {
        let mut json = String::new();
        self.write(value, 0, &mut json);
        json
    }

    fn write(&self, value: &Value, depth: usize, json: &mut String) {
        match value.kind() {
            Kind::Null | Kind::Omit => *json += "null",
            Kind::Bool(flag) => *json += &flag.to_string(),
            Kind::Float(number) if number.is_nan() => *json += "NaN",
            Kind::Float(number) if number.is_infinite() => {
                *json += &value.to_string().replace("inf", "Infinity")
            }
            Kind::Int(_) | Kind::Float(_) => *json += &value.to_string(),
            Kind::Text(text) => self.write_text(text, json),
            Kind::Sealed(ciphertext) => {
                self.write(&crate::map! { "__ansible_vault" => &**ciphertext }.into(), depth, json);
            }
            Kind::List(items) => {
                self.write_members(
                    ['[', ']'],
                    items.iter().map(|item| (None, item)).collect(),
                    depth,
                    json,
                );
            }
            Kind::Map(map) => {
                let mut members: Vec<_> =
                    map.iter().map(|(key, value)| (Some(key), value)).collect();
                if self.sort_keys {
                    members.sort_by_key(|(key, _)| key.map(|key| (key.as_int(), key.as_str())));
                }
                self.write_members(['{', '}'], members, depth, json);
            }
        }
    }

    fn write_members(
        &self,
        brackets: [char; 2],
        members: Vec<(Option<&Value>, &Value)>,
        depth: usize,
        json: &mut String,
    ) {
        let new_line =
            |depth: usize| self.indent.as_ref().map(|indent| format!("\n{}", indent.repeat(depth)));
        json.push(brackets[0]);
        for (index, (key, value)) in members.iter().enumerate() {
            *json += if index > 0 { &self.item_separator } else { "" };
            json.extend(new_line(depth + 1));
            if let Some(key) = key {
                self.write_text(&key.as_str().map_or_else(|| self.dump(key), str::to_owned), json);
                *json += &self.key_separator;
            }
            self.write(value, depth + 1, json);
        }
        json.extend(new_line(depth).filter(|_| !members.is_empty()));
        json.push(brackets[1]);
    }

    fn write_text(&self, text: &str, json: &mut String) {
        for character in serde_json::Value::from(text).to_string().chars() {
            if character < '\x7f' || !self.ensure_ascii {
                json.push(character);
                continue;
            }
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(json, "\\u{unit:04x}");
            }
        }
    }
}
