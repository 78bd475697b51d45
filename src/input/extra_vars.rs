//! The variables given with `-e`: `name=value` pairs, JSON or YAML, or a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::diagnostic::Diagnostic;
use crate::base::origin::{Origin, SourceFile};
use crate::base::secrets;
use crate::base::value::{Kind, Map, Value};
use crate::input::text::{self, CURLY_QUOTES};
use crate::input::yaml::{self, Loader};
use crate::input::{credentials, keyvalue, vault};

type Result<T> = std::result::Result<T, Diagnostic>;

/// One argument's variables.
pub fn parse(argument: &str, loader: &Loader) -> Result<Map> {
    let argument = argument.trim_start();
    let source = SourceFile::new("-e", argument);
    if let Some(name) = file_name(argument) {
        from_file(name, loader)
    } else if argument.starts_with(['{', '[']) {
        yaml::into_variables(&yaml::parse(&source)?)
    } else if argument.is_empty() || argument.contains('=') {
        from_pairs(&source)
    } else {
        Err(Diagnostic::new("this -e is not `name=value`, JSON, or a file that exists")
            .at(Some(&Origin::new(&source, 1, 1)))
            .hint("YAML needs braces here: -e '{name: value}'"))
    }
}

/// The file that an argument names, if it names one.
pub fn file(argument: &str) -> Option<PathBuf> {
    file_name(argument.trim_start()).map(text::expand_home)
}

/// Whether a file of variables is encrypted, or sets what looks like a secret at any depth.
pub fn holds_secrets(path: &Path, loader: &Loader) -> Result<bool> {
    let is_encrypted = vault::is_sealed(text::read(path)?.trim_start().as_bytes());
    Ok(is_encrypted || has_secret("", &loader.load(path)?))
}

fn has_secret(name: &str, value: &Value) -> bool {
    match value.kind() {
        Kind::Sealed(_) => true,
        Kind::Null | Kind::Bool(_) | Kind::Omit => false,
        Kind::Text(_) | Kind::Int(_) | Kind::Float(_) => {
            secrets::is_secret_variable(name, &value.as_typed())
        }
        Kind::List(items) => items.iter().any(|item| has_secret(name, item)),
        // All that stands under a name such as `passwords` is judged by that name too.
        Kind::Map(map) => map.iter().any(|(inner, value)| match secrets::is_suggested_by(name) {
            true => has_secret(name, value),
            false => has_secret(&inner.to_string(), value),
        }),
    }
}

fn file_name(argument: &str) -> Option<&str> {
    let is_inline = argument.is_empty() || argument.starts_with(['{', '[']);
    let is_bare_name = || !is_inline && (is_file(argument) || !argument.contains([' ', ':', '=']));
    argument.strip_prefix('@').or_else(|| is_bare_name().then_some(argument))
}

fn is_file(argument: &str) -> bool {
    // `a=b` stays a pair whatever files lie around; `runs/lr=0.1/vars.yml` cannot be one.
    let could_be_pair = argument.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
    !could_be_pair && text::expand_home(argument).exists()
}

fn from_file(name: &str, loader: &Loader) -> Result<Map> {
    let path = text::expand_home(name);
    if let Ok(false) = path.try_exists() {
        return Err(Diagnostic::new(format!("the variables file `{name}` does not exist"))
            .hint("-e takes a YAML file, `name=value` or JSON"));
    }
    loader.load_vars(&path).inspect(credentials::warn_of_exposed_secrets)
}

fn from_pairs(source: &Arc<SourceFile>) -> Result<Map> {
    let text = Value::authored(source.text.as_str()).with_origin(Origin::new(source, 1, 1));
    let (pairs, rest) = keyvalue::parse(&text, |_| true)?;
    pairs.iter().for_each(|(name, value)| credentials::notice(name, value));
    if pairs.values().any(|value| value.to_string().starts_with(CURLY_QUOTES)) {
        Diagnostic::about(&text, "curly quotes become part of a value in -e")
            .hint(text::STRAIGHTEN_QUOTES)
            .warn();
    }
    if rest.is_some_and(|rest| !rest.to_string().trim().is_empty()) {
        Diagnostic::about(&text, "a value in -e ends at a space; the words after it are dropped")
            .hint("quote the value twice: -e \"name='two words'\"")
            .warn();
    }
    Ok(pairs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, assert_refused, assert_warns, warnings, yaml};

    fn extra(arguments: &[&str]) -> Result<Value> {
        let each = arguments.iter().map(|argument| parse(argument, &Loader::default()));
        Ok(Map::from_iter(each.collect::<Result<Vec<_>>>()?.into_iter().flatten()).into())
    }

    #[test]
    fn passwords_are_masked_from_the_moment_they_are_read() {
        yaml("ansible_become_pass: marker-one\ndb_password: marker-two").unwrap();
        extra(&["mount_password=marker-three"]).unwrap();
        assert_eq!(
            crate::base::secrets::mask("marker-one marker-two marker-three"),
            "******** marker-two ********"
        );
        let warning = warnings(|| yaml("mount_password: 0123456"));
        assert!(warning.contains("read as a number") && !warning.contains("0123456"), "{warning}");
        assert!(
            !yaml("mount_password: !marker-four").unwrap_err().render().contains("marker-four")
        );
    }

    #[test]
    fn extra_variables_come_in_every_form() {
        let folder = Folder::new();
        let file = folder.write("lr=0.1/.secrets.yml", "f: 1").display().to_string();
        let given = extra(&["a=1 b='x y'", r#"{"a": 2}"#, "{c: yes}", &file, ""]).unwrap();
        assert_eq!(given.to_string(), "{'a': 2, 'b': 'x y', 'c': True, 'f': 1}");
        assert_eq!(given.get("b").unwrap().origin().unwrap().to_string(), "-e:1:1");
        assert_eq!(extra(&[&format!("@{file}")]).unwrap().to_string(), "{'f': 1}");

        assert_refused(extra(&[".absent.yml"]), "`.absent.yml` does not exist");
        assert_refused(extra(&["@absent"]), "`absent` does not exist");
        assert_refused(extra(&["a: 1"]), "needs braces");
        assert_refused(extra(&["[1]"]), "found a list");
        assert_refused(extra(&[folder.write("env", "A=1").to_str().unwrap()]), "not `name=value`");
        assert_warns(|| extra(&["a=two words"]), "dropped");
    }
}
