//! Writes a value as YAML that Ansible reads back as the same value.
//!
//! `serde_yaml` follows YAML 1.2, so it would write the text `yes` bare and a small float as
//! `1e-7`. Ansible's YAML 1.1 takes the first for a boolean and the second for text. Such scalars
//! are spelt here, behind a marker that makes `serde_yaml` leave them alone and is then removed.

use serde_yaml::Value as Yaml;
use serde_yaml::value::{Tag, TaggedValue};

use super::{Result, reads_as_other_than_text, spell_float};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Kind, Value};

/// In block style and with sorted keys, as `ansible-inventory --yaml` prints it.
pub fn to_text(value: &Value) -> Result<String> {
    let content = format!("{value:?}");
    let marker = ('\u{fdd0}'..='\u{fdef}')
        .find(|noncharacter| !content.contains(*noncharacter))
        .ok_or_else(|| Diagnostic::new("cannot write YAML: a value is not text"))?;
    let text = serde_yaml::to_string(&convert(value, marker))
        .map_err(|error| Diagnostic::new(format!("cannot write YAML: {error}")))?;
    Ok(text.replace(marker, ""))
}

fn convert(value: &Value, marker: char) -> Yaml {
    match value.kind() {
        Kind::Null | Kind::Omit => Yaml::Null,
        Kind::Bool(flag) => (*flag).into(),
        Kind::Int(number) => (*number).into(),
        Kind::Float(number) => format!("{marker}{}", spell_float(*number)).into(),
        Kind::Text(text) if reads_as_other_than_text(text) => format!("{marker}'{text}'").into(),
        Kind::Text(text) => Yaml::from(&**text),
        Kind::Sealed(ciphertext) => {
            let tagged = TaggedValue { tag: Tag::new("vault"), value: Yaml::from(&**ciphertext) };
            Yaml::Tagged(Box::new(tagged))
        }
        Kind::List(items) => items.iter().map(|item| convert(item, marker)).collect(),
        Kind::Map(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_by_key(|(key, _)| (key.as_int(), key.as_str()));
            let entry = |(key, value)| (convert(key, marker), convert(value, marker));
            Yaml::Mapping(entries.into_iter().map(entry).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;
    use crate::testing::yaml;

    #[test]
    fn text_that_looks_like_another_type_is_quoted() {
        for word in ["yes", "Off", "1:30", "0644", "1_000", "3.10", "", "~", "2024-01-31", "<<"] {
            let text = to_text(&map! { word => word }.into()).unwrap();
            assert_eq!(text, format!("'{word}': '{word}'\n"));
        }
    }

    #[test]
    fn every_kind_of_value_reads_back() {
        let source = "{lr: 1.0e-7, big: 1.0e+30, far: -.inf, 2: [null, true, 1, 2.0, {}, []],\n\
            texts: ['1e3', 'a: b', '# c', \"two\\nlines\\n\", ' é', '{{ x }}', \"\\ufdd0yes\"],\n\
            pin: !vault \"$ANSIBLE_VAULT;1.1;AES256\\n3031\\n\"}";
        let value = yaml(source).unwrap();
        let text = to_text(&value).unwrap();
        assert_eq!(yaml(&text).unwrap(), value, "{text}");
        assert!(text.contains("lr: 1.0e-07\n") && text.contains("pin: !vault |\n"), "{text}");
    }
}
