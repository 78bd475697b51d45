//! Finds a filter by name and applies it.

mod general;
pub mod paths;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::arguments::Arguments;
use super::error::{Result, TemplateError};
use super::python::{Failed, Python};
use super::{Val, limits};
use crate::diagnostic::Diagnostic;

type Filter = fn(&Val, &mut Arguments) -> Result<Val>;
type Table = &'static [(&'static str, Filter)];

static FILTERS: LazyLock<HashMap<&str, Filter>> = LazyLock::new(|| {
    let tables = [general::FILTERS, paths::FILTERS];
    tables.concat().into_iter().collect()
});

/// Any other filter is skipped when it is given an undefined value, and passes that on.
const SEE_UNDEFINED: [&str; 5] = ["default", "d", "mandatory", "ternary", "type_debug"];

pub fn apply(name: &str, input: &Val, mut given: Arguments) -> Result<Val> {
    let name = short_name(name);
    let filter =
        FILTERS.get(name).ok_or_else(|| unknown("filter", name, FILTERS.keys().copied()))?;
    if !SEE_UNDEFINED.contains(&name) {
        let is_usable = input.checked().is_ok() || Failed::is_missing_else(input);
        if let Some(failed) = (!is_usable).then_some(input).or(given.first_failed()) {
            return Ok(failed.clone());
        }
    }
    let result = filter(input, &mut given).and_then(|output| {
        given.finish()?;
        limits::allow_text(output.as_str().map_or(0, str::len))?;
        limits::check_items(output.as_list().map_or(0, |list| list.len()))?;
        Ok(output)
    });
    match result {
        Err(error) if error.undefined => Ok(Failed::deferred(Err(error))),
        other => other.map_err(|error| error.within("filter", name)),
    }
}

/// A plugin's name without its collection.
pub fn short_name(name: &str) -> &str {
    let collections = ["ansible.builtin.", "ansible.legacy.", "community.general."];
    collections.iter().find_map(|collection| name.strip_prefix(collection)).unwrap_or(name)
}

pub fn unknown<'a>(
    kind: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> TemplateError {
    Diagnostic::new(format!("there is no {kind} named `{name}`")).suggest(name, known).into()
}
