//! Filters that pick from, order or summarise a list.

use std::cmp::Ordering;

use super::Table;
use crate::template::arguments::Arguments;
use crate::template::error::Result;
use crate::template::python::{self, Failed, Python, access, operators, strings};
use crate::template::{Templar, Val, limits, predicates};

pub const FILTERS: Table = &[
    ("first", |input, _| end(input, 0)),
    ("last", |input, _| end(input, -1)),
    ("reverse", |input, _| match input.as_str() {
        Some(text) => Ok(text.chars().rev().collect::<String>().into()),
        None => Ok(python::list(input.items()?.into_iter().rev())),
    }),
    ("join", |input, given| {
        let separator = given.text_or("d", "")?;
        Ok(strings::join(attributes(input, given)?.iter().map(Python::text), &separator)?.into())
    }),
    ("sum", |input, given| {
        let items = attributes(input, given)?;
        let start = given.next("start").unwrap_or(0.into());
        items.iter().try_fold(start, |sum, item| operators::binary(&sum, "+", item))
    }),
    ("min", |input, given| extreme(input, given, Ordering::Less)),
    ("max", |input, given| extreme(input, given, Ordering::Greater)),
    ("sort", |input, given| {
        let reverse = given.flag_or("reverse", false)?;
        Ok(python::list(
            operators::sort(keyed(input, given)?, reverse)?.into_iter().map(|(_, item)| item),
        ))
    }),
    ("groupby", group_by),
    ("flatten", |input, given| {
        let levels = given.integer_or("levels", i64::MAX)?;
        Ok(python::list(flatten(input.items()?, levels, given.flag_or("skip_nulls", true)?)?))
    }),
    ("extract", |key, given| {
        let found = access::item(&given.required("container")?, key);
        let more_keys =
            given.optional("morekeys").map_or(Ok(Vec::new()), |keys| keys.one_or_many())?;
        Ok(more_keys.iter().fold(found, |owner, key| access::item(&owner, key)))
    }),
];

type Applying = fn(&Templar, &Val, &mut Arguments) -> Result<Val>;

pub const FILTERS_THAT_APPLY_OTHERS: &[(&str, Applying)] = &[
    ("map", map),
    ("select", |templar, input, given| select(templar, input, given, None, true)),
    ("reject", |templar, input, given| select(templar, input, given, None, false)),
    ("selectattr", |templar, input, given| {
        given.required("attribute").and_then(|path| select(templar, input, given, Some(path), true))
    }),
    ("rejectattr", |templar, input, given| {
        given
            .required("attribute")
            .and_then(|path| select(templar, input, given, Some(path), false))
    }),
];

fn empty() -> Val {
    Failed::undefined("the sequence is empty, so it has no such item")
}

fn end(input: &Val, index: i64) -> Result<Val> {
    if input.length()? == 0 {
        return Ok(empty());
    }
    let keys = input.as_dict().map(|dict| python::list(dict.keys()));
    Ok(access::item(keys.as_ref().unwrap_or(input), &index.into()))
}

/// The items, or the part of each that the `attribute` argument names.
fn attributes(input: &Val, given: &mut Arguments) -> Result<Vec<Val>> {
    let Some(path) = given.optional("attribute") else { return input.items() };
    input.items()?.iter().map(|item| limits::spend(1).map(|()| access::path(item, &path))).collect()
}

pub fn fold_case(value: Val, case_sensitive: bool) -> Val {
    value
        .as_str()
        .filter(|_| !case_sensitive)
        .map(|text| text.to_lowercase().into())
        .unwrap_or(value)
}

/// Each item with the key to compare it by, from the arguments `case_sensitive` and `attribute`.
pub fn keyed(input: &Val, given: &mut Arguments) -> Result<Vec<(Val, Val)>> {
    let case_sensitive = given.flag_or("case_sensitive", false)?;
    let paths = given.optional_text("attribute")?;
    let part = |item: &Val, path: &str| fold_case(access::path(item, &path.into()), case_sensitive);
    let key = |item: &Val| match &paths {
        Some(paths) => python::list(paths.split(',').map(|path| part(item, path))),
        None => fold_case(item.clone(), case_sensitive),
    };
    input.items()?.into_iter().map(|item| limits::spend(1).map(|()| (key(&item), item))).collect()
}

fn extreme(input: &Val, given: &mut Arguments, wanted: Ordering) -> Result<Val> {
    let mut items = keyed(input, given)?.into_iter();
    let Some(mut best) = items.next() else { return Ok(empty()) };
    for item in items {
        if operators::order(&item.0, &best.0)? == Some(wanted) {
            best = item;
        }
    }
    Ok(best.1)
}

fn attribute_or(item: &Val, path: &Val, default: Option<&Val>) -> Result<Val> {
    limits::spend(0)?;
    let value = access::path(item, path);
    match default {
        Some(default) if !value.is_defined()? => Ok(default.clone()),
        _ => Ok(value),
    }
}

fn group_by(input: &Val, given: &mut Arguments) -> Result<Val> {
    let (path, default) = (given.required("attribute")?, given.optional("default"));
    let case_sensitive = given.flag_or("case_sensitive", false)?;
    let mut keyed = Vec::new();
    for item in input.items()? {
        let label = attribute_or(&item, &path, default.as_ref())?;
        keyed.push((fold_case(label.clone(), case_sensitive), (label, item)));
    }
    let sorted = operators::sort(keyed, false)?;
    let groups = sorted.chunk_by(|(a, _), (b, _)| operators::equal(a, b).unwrap_or(false));
    Ok(python::list(groups.map(|group| {
        let (_, (label, _)) = &group[0];
        python::tuple([
            label.clone(),
            python::list(group.iter().map(|(_, (_, item))| item.clone())),
        ])
    })))
}

/// Jinja takes anything false, such as `None`, for an empty list here.
fn items_if_any(input: &Val) -> Result<Vec<Val>> {
    let items = if input.truth()? { input.items()? } else { Vec::new() };
    limits::spend(items.len()).map(|()| items)
}

fn map(templar: &Templar, input: &Val, given: &mut Arguments) -> Result<Val> {
    let items = items_if_any(input)?;
    let mapped: Result<Vec<_>> = if !given.has_positional() {
        let (path, default) = (given.required("attribute")?, given.optional("default"));
        items.iter().map(|item| attribute_or(item, &path, default.as_ref())).collect()
    } else {
        let (name, rest) = (given.text("filter")?, std::mem::take(given));
        limits::nested(|| {
            items.iter().map(|item| super::apply(templar, &name, item, rest.clone())).collect()
        })
    };
    Ok(python::list(mapped?))
}

fn select(
    templar: &Templar,
    input: &Val,
    given: &mut Arguments,
    path: Option<Val>,
    wanted: bool,
) -> Result<Val> {
    let (test, rest) = (given.optional_text("test")?, std::mem::take(given));
    let mut chosen = Vec::new();
    for item in items_if_any(input)? {
        let mut verdict =
            path.as_ref().map_or_else(|| item.clone(), |path| access::path(&item, path));
        if let Some(test) = &test {
            verdict = predicates::apply(templar, test, &verdict, rest.clone())?;
        }
        if verdict.truth()? == wanted {
            chosen.push(item);
        }
    }
    Ok(python::list(chosen))
}

pub fn flatten(items: Vec<Val>, levels: i64, skip_nulls: bool) -> Result<Vec<Val>> {
    let mut flat = Vec::new();
    for item in items {
        if item.as_list().is_some() && levels > 0 {
            flat.extend(limits::nested(|| flatten(item.items()?, levels - 1, skip_nulls))?);
            limits::check_items(flat.len())?;
        } else if !skip_nulls || !(item.is_none() || matches!(item.as_str(), Some("None" | "null")))
        {
            flat.push(item);
        }
    }
    Ok(flat)
}
