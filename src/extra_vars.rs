//! The variables given with `-e`: `name=value` pairs, JSON or YAML, or a file.

use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::origin::{Origin, SourceFile};
use crate::text::{self, CURLY_QUOTES};
use crate::value::{Map, Value};
use crate::yaml::{self, Loader};
use crate::{credentials, keyvalue};

type Result<T> = std::result::Result<T, Diagnostic>;

/// A later argument overrides an earlier one.
pub fn parse(arguments: &[String], loader: &Loader) -> Result<Map> {
    let mut variables = Map::new();
    for argument in arguments {
        variables.extend(parse_one(argument, loader)?);
    }
    Ok(variables)
}

/// One argument's variables, for a caller that merges mappings instead of replacing them.
pub fn parse_one(argument: &str, loader: &Loader) -> Result<Map> {
    let argument = argument.trim_start();
    let source = SourceFile::new("-e", argument);
    if let Some(path) = argument.strip_prefix('@') {
        from_file(path, loader)
    } else if argument.starts_with(['{', '[']) {
        yaml::into_variables(&yaml::parse(&source)?)
    } else if argument.is_empty() || (argument.contains('=') && !is_file(argument)) {
        from_pairs(&source)
    } else if is_file(argument) || !argument.contains([' ', ':']) {
        from_file(argument, loader)
    } else {
        Err(Diagnostic::new("this -e is not `name=value`, JSON, or a file that exists")
            .at(Some(&Origin::new(&source, 1, 1)))
            .hint("YAML needs braces here: -e '{name: value}'"))
    }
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
    loader.load_vars(&path)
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
