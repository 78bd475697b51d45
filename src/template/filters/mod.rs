//! Finds a filter by name and applies it.

pub mod arrangements;
mod formats;
mod general;
pub mod hashes;
pub mod lists;
pub mod mappings;
mod network;
mod numbers;
pub mod paths;
pub mod random;
pub mod regex;
pub mod sets;
mod text;
pub mod urls;
pub mod versions;
mod yaml;

use super::arguments::Arguments;
use super::condition::older_form;
use super::error::Result;
use super::plugins::{Filter, Named, short_name};
use super::python::{Failed, Python};
use super::{Templar, Val, limits, predicates};

type Table = &'static [(&'static str, fn(&Val, &mut Arguments) -> Result<Val>)];

pub fn register(filters: &mut Named<Filter>) {
    let tables = [
        arrangements::FILTERS,
        formats::FILTERS,
        general::FILTERS,
        hashes::FILTERS,
        lists::FILTERS,
        mappings::FILTERS,
        numbers::FILTERS,
        paths::FILTERS,
        random::FILTERS,
        regex::FILTERS,
        sets::FILTERS,
        text::FILTERS,
        urls::FILTERS,
        versions::FILTERS,
    ];
    for &(name, filter) in tables.into_iter().flatten() {
        filters.add(name, Box::new(move |_, input, given| filter(input, given)));
    }
    for &(name, filter) in hashes::FILTERS {
        let Some((_, known)) = hashes::SCHEMES.into_iter().find(|(it, _)| *it == name) else {
            continue;
        };
        let apply = move |templar: &Templar, input: &Val, given: &mut Arguments| {
            let scheme = given.clone().optional_text("hashtype")?;
            let lacking = scheme.filter(|it| !known.contains(&it.to_lowercase().as_str()));
            match lacking.and_then(|_| templar.plugins.filters.ansibles_own(name)) {
                Some(theirs) => theirs(templar, input, given),
                None => filter(input, given),
            }
        };
        filters.add(name, Box::new(apply));
    }
    for &(name, filter) in network::FILTERS {
        for prefix in network::PREFIXES {
            let apply = move |_: &Templar, input: &Val, given: &mut Arguments| filter(input, given);
            filters.add(format!("{prefix}{name}"), Box::new(apply));
        }
    }
    for &(name, filter) in lists::FILTERS_THAT_APPLY_OTHERS {
        filters.add(name, Box::new(filter));
    }
}

/// Any other filter is skipped when it is given an undefined value, and passes that on.
const SEE_UNDEFINED: [&str; 6] = ["default", "d", "mandatory", "ternary", "type_debug", "map"];

/// These take the same time for any text, or count their work themselves.
const IGNORE_CHARACTERS: [&str; 4] = ["length", "count", "string", "safe"];

/// These may need many times the memory or time of a copy of their text, and cannot be stopped halfway.
const EXPAND_TEXT: [&str; 12] = [
    "title",
    "capitalize",
    "e",
    "escape",
    "forceescape",
    "quote",
    "urlencode",
    "regex_escape",
    "wordwrap",
    "striptags",
    "from_yaml",
    "from_yaml_all",
];
const EXPANSION: usize = 16;

pub fn apply(templar: &Templar, name: &str, input: &Val, mut given: Arguments) -> Result<Val> {
    let plugins = &templar.plugins;
    let (filter, name) = (plugins.filters.get(name), short_name(name));
    let Some(filter) = filter else {
        if !plugins.tests.has(name) {
            return Err(plugins.filters.unknown(name));
        }
        limits::warn(older_form(
            &format!("the test `{name}` is used as a filter"),
            &format!("write `is {name}`"),
        ));
        return predicates::apply(templar, name, input, given);
    };
    if !SEE_UNDEFINED.contains(&name)
        && let Some(failed) = given.first_failed(input)
    {
        return Ok(failed.clone());
    }
    let result = pay_for_input(name, input)
        .and_then(|()| filter(templar, input, &mut given))
        .and_then(|output| {
            given.finish()?;
            limits::check_text(output.as_str().map_or(0, str::len))?;
            limits::check_items(output.as_list().map_or(0, |list| list.len()))?;
            Ok(output)
        });
    match result {
        Err(error) if error.undefined => Ok(Failed::deferred(Err(error))),
        other => other.map_err(|error| error.within("filter", name)),
    }
}

fn pay_for_input(name: &str, input: &Val) -> Result<()> {
    let bytes = input.as_str().map_or(0, str::len);
    if EXPAND_TEXT.contains(&name) {
        limits::reserve(bytes * EXPANSION)?;
        limits::parse(bytes * 4)
    } else if SEE_UNDEFINED.contains(&name) || IGNORE_CHARACTERS.contains(&name) {
        Ok(())
    } else {
        limits::parse(bytes)
    }
}
