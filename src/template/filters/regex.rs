//! Filters that take a regular expression.

use super::Table;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, fail};
use crate::template::pattern::{self, Flags, Match};
use crate::template::python::{self, Python};
use crate::template::{Val, limits};

pub const FILTERS: Table = &[
    ("regex_replace", replace),
    ("regex_search", search),
    ("regex_findall", find_all),
    ("regex_escape", escape),
];

pub fn flags(given: &mut Arguments) -> Result<Flags> {
    let ignore_case = given.flag_or("ignorecase", false)?;
    Ok(Flags { ignore_case, multiline: given.flag_or("multiline", false)?, dot_all: false })
}

fn replace(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (source, replacement) = (given.text_or("pattern", "")?, given.text_or("replacement", "")?);
    let regex = pattern::compile(&source, flags(given)?)?;
    let (text, made) = regex.replace(&input.text()?, &replacement, given.size_or("count", 0)?)?;
    match given.size_or("mandatory_count", 0)? {
        wanted if wanted != 0 && wanted != made => {
            fail!("`{source}` should match {wanted} times, but matches {made} times")
        }
        _ => Ok(text.into()),
    }
}

fn search(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (source, references) = (given.text("regex")?, given.rest());
    let regex = pattern::compile(&source, flags(given)?)?;
    let text = input.text()?;
    let Some(found) = regex.search(&text)? else { return Ok(().into()) };
    if references.is_empty() {
        return Ok(found.group(0).into());
    }
    let group = |reference: &Val| {
        let Some(name) = reference.string()?.strip_prefix('\\') else {
            fail!("expected a group such as \\1 or \\g<name>, found `{reference}`");
        };
        let name = name.strip_prefix("g<").and_then(|name| name.strip_suffix('>')).unwrap_or(name);
        Ok(found.group(regex.group_index(name)?))
    };
    Ok(python::list(references.iter().map(group).collect::<Result<Vec<_>>>()?))
}

fn find_all(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (source, multiline) = (given.text("regex")?, given.flag_or("multiline", false)?);
    let regex = pattern::compile(&source, Flags { multiline, ..flags(given)? })?;
    let group = |found: &Match<'_>, index| Val::from(found.group(index).unwrap_or_default());
    let mut results = Vec::new();
    for found in regex.matches(&input.text()?) {
        let found = found?;
        results.push(match regex.group_count() {
            only @ (0 | 1) => group(&found, only),
            count => python::tuple((1..=count).map(|index| group(&found, index))),
        });
        limits::check_items(results.len())?;
    }
    Ok(python::list(results))
}

fn escape(input: &Val, given: &mut Arguments) -> Result<Val> {
    let text = input.text()?;
    Ok(match given.text_or("re_type", "python")?.as_str() {
        "python" => pattern::escape(&text),
        "posix_basic" => "\\[].^$*"
            .chars()
            .fold(text, |text, special| text.replace(special, &format!("\\{special}"))),
        other => fail!("`{other}` is not one of: python, posix_basic"),
    }
    .into())
}
