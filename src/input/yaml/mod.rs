//! YAML 1.1 and JSON as Ansible reads them, into values that know their place.

mod compose;
mod loader;
mod scalar;
mod syntax;
mod writer;

use std::sync::Arc;

use compose::Trust;
pub use loader::{Loader, into_variables};
pub use scalar::{reads_as_other_than_text, spell_float};
pub use writer::to_text;

use crate::base::diagnostic::Diagnostic;
use crate::base::origin::SourceFile;
use crate::base::value::Value;

type Result<T> = std::result::Result<T, Diagnostic>;

/// How deep lists and mappings may nest, through aliases too.
pub const DEPTH_LIMIT: usize = 100;

/// How many values a file may hold once its aliases are expanded.
pub const VALUE_LIMIT: usize = 500_000;

/// Reads a file that the user wrote. An empty one is null.
pub fn parse(file: &Arc<SourceFile>) -> Result<Value> {
    let value = only_document(file, Trust::Authored)?;
    if file.confidential {
        crate::input::credentials::register_scalars(&value);
    }
    Ok(value)
}

/// Reads text that may have come from a host: nothing in it is ever templated.
pub fn parse_data(text: &str) -> Result<Value> {
    only_document(&data_file(text), Trust::Data)
}

/// As `parse_data`, for a stream of documents.
pub fn parse_data_documents(text: &str) -> Result<Vec<Value>> {
    compose::documents(&data_file(text), Trust::Data)
}

fn data_file(text: &str) -> Arc<SourceFile> {
    SourceFile::secret("YAML text", text)
}

fn only_document(file: &Arc<SourceFile>, trust: Trust) -> Result<Value> {
    let mut documents = compose::documents(file, trust)?.into_iter();
    let first = documents.next().unwrap_or_default();
    match documents.next() {
        None => Ok(first),
        Some(second) => Err(Diagnostic::about(&second, "found a second YAML document")
            .hint("`---` may stand only at the top of the file")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::value::Kind;
    use crate::input::keyvalue;
    use crate::testing::{assert_refused, assert_warns, yaml};

    #[test]
    fn keys_and_values_know_their_place_and_spelling() {
        let document = yaml("é: 1\nversions:\n  - 3.10\n").unwrap();
        let (key, versions) = document.as_map().unwrap().last().unwrap();
        let version = &versions.one_or_many()[0];
        assert_eq!(key.origin().unwrap().to_string(), "vars.yml:2:1");
        assert_eq!(document.get("é").unwrap().origin().unwrap().to_string(), "vars.yml:1:4");
        assert_eq!(version.origin().unwrap().to_string(), "vars.yml:3:5");
        assert_eq!((version.to_string(), version.as_typed()), ("3.1".into(), "3.10".into()));
    }

    #[test]
    fn only_the_users_own_text_is_templatable() {
        let document =
            yaml("a: &a ['{{ x }}']\nb: !unsafe {c: '{{ x }}', d: *a}\ne: !vault x").unwrap();
        assert!(document.get("a").unwrap().has_template());
        assert!(!document.get("b").unwrap().has_template());
        assert!(matches!(document.get("e").unwrap().kind(), Kind::Sealed(_)));
        assert!(!yaml(r#"{"a": {"__ansible_unsafe": "{{ x }}"}}"#).unwrap().has_template());
        assert!(!parse_data("a: '{{ x }}'").unwrap().has_template());
        assert_refused(parse_data("a: !vault x"), "unknown YAML tag");
        for text in [Value::from("a={{ x }} {{ y }}"), Value::authored("a={{ x }} {{ y }}")] {
            let (pairs, rest) = keyvalue::parse(&text, |_| true).unwrap();
            assert_eq!(pairs["a"].has_template(), text.is_templatable());
            assert_eq!(rest.unwrap().has_template(), text.is_templatable());
        }
    }

    #[test]
    fn a_yaml_mistake_comes_with_its_cause() {
        for (text, cause) in [
            ("a:\n\tb: 1", "indented with a tab"),
            ("a: {{ x }}", "needs quotes"),
            ("a: {{ x }}/y", "starts with `{{`"),
            ("a: “x: y”", "curly quotes"),
            ("a: x: y", "holds `: `"),
            ("a: \"\\d\"", "backslash"),
            ("a: 'x' y", "must end with it"),
            ("a: *.txt", "needs quotes"),
            ("a:\u{a0}1\nb: 2", "no-break space"),
            ("```yaml\na: 1", "Markdown fence"),
            ("a: !x", "needs quotes"),
            ("a: &a [*a]", "inside its anchor"),
            ("a: 1\n---\nb: 2", "second YAML document"),
        ] {
            assert_refused(yaml(text), cause);
            assert_refused(yaml(text), "vars.yml:");
        }
        assert_warns(|| yaml("a: 1\na: 2"), "`a` is set twice");
        assert_warns(|| yaml("a: “x”"), "curly quotes");
    }

    fn lines(count: usize, line: impl Fn(usize, usize) -> String) -> String {
        (1..=count).map(|index| line(index, index - 1) + "\n").collect()
    }

    #[test]
    fn nesting_has_a_limit() {
        assert!(yaml(&("[".repeat(100) + &"]".repeat(100))).is_ok());
        assert_refused(yaml(&"[".repeat(100_000)), "limit of 100");
        assert_refused(yaml(&"- ".repeat(100_000)), "limit of 100");
        let through_aliases = lines(200, |this, last| format!("- &a{this} [*a{last}]"));
        assert_refused(yaml(&format!("- &a0 x\n{through_aliases}")), "limit of 100");
    }

    #[test]
    fn what_aliases_expand_to_has_a_limit() {
        let doubling = lines(60, |this, last| format!("- &a{this} [*a{last}, *a{last}]"));
        assert_refused(yaml(&format!("- &a0 x\n{doubling}")), "limit of 500000 values");
        let long_text = format!("- &a {}\n{}", "x".repeat(100_000), "- *a\n".repeat(1000));
        assert_refused(yaml(&long_text), "limit of 500000 values");
    }
}
