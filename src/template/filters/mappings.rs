//! Filters that make, merge or take apart dictionaries.

use indexmap::IndexMap;

use super::{Table, lists};
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError, fail};
use crate::template::python::{self, Dict, Python, Type, operators};
use crate::template::{Val, limits};

pub const FILTERS: Table = &[
    ("items", |input, _| Ok(as_tuples(entries(input)?))),
    ("dictsort", sort),
    ("dict", |input, _| python::checked_dict(input.pairs()?)),
    ("dict_kv", |input, given| python::checked_dict([(given.required("key")?, input.clone())])),
    ("dict2items", |input, given| Ok(python::list(to_items(input, given)?))),
    ("items2dict", |input, given| {
        let [key, value] = item_names(given)?;
        let entry = |item: &Val| Ok((member(item, &key)?, member(item, &value)?));
        python::checked_dict(sequence(input)?.iter().map(entry).collect::<Result<Vec<_>>>()?)
    }),
    ("combine", combine),
    ("rekey_on_member", rekey),
    ("subelements", subelements),
];

fn entries(input: &Val) -> Result<Vec<(Val, Val)>> {
    input.mapping().and_then(|_| input.pairs())
}

fn sequence(input: &Val) -> Result<Vec<Val>> {
    input.as_list().ok_or_else(|| input.mismatch("a list")).and_then(|_| input.items())
}

/// A list's items, or a dictionary's values.
pub fn records(input: &Val) -> Result<Vec<Val>> {
    match input.as_dict() {
        Some(dict) => Ok(dict.entries().into_iter().map(|(_, value)| value).collect()),
        None => sequence(input),
    }
}

fn member(record: &Val, key: &Val) -> Result<Val> {
    record
        .mapping()?
        .get(key)
        .ok_or_else(|| TemplateError::new(format!("an item has no key `{key}`")))
}

fn as_tuples(entries: impl IntoIterator<Item = (Val, Val)>) -> Val {
    python::list(entries.into_iter().map(|(key, value)| python::tuple([key, value])))
}

fn item_names(given: &mut Arguments) -> Result<[Val; 2]> {
    Ok([given.text_or("key_name", "key")?.into(), given.text_or("value_name", "value")?.into()])
}

pub fn to_items(input: &Val, given: &mut Arguments) -> Result<Vec<Val>> {
    let names = item_names(given)?;
    let item = |(key, value)| python::dict(names.clone().into_iter().zip([key, value]));
    Ok(entries(input)?.into_iter().map(item).collect())
}

fn sort(input: &Val, given: &mut Arguments) -> Result<Val> {
    let case_sensitive = given.flag_or("case_sensitive", false)?;
    let by_value = match given.text_or("by", "key")?.as_str() {
        "key" => false,
        "value" => true,
        other => fail!("`{other}` is not one of: key, value"),
    };
    let keyed = entries(input)?.into_iter().map(|(key, value)| {
        (
            lists::fold_case(if by_value { &value } else { &key }.clone(), case_sensitive),
            (key, value),
        )
    });
    let sorted = operators::sort(keyed.collect(), given.flag_or("reverse", false)?)?;
    Ok(as_tuples(sorted.into_iter().map(|(_, entry)| entry)))
}

fn combine(input: &Val, given: &mut Arguments) -> Result<Val> {
    const LIST_MERGES: [&str; 6] =
        ["replace", "keep", "append", "prepend", "append_rp", "prepend_rp"];
    let layers = lists::flatten([vec![input.clone()], given.rest()].concat(), 1, true)?;
    let (recursive, list_merge) =
        (given.flag_or("recursive", false)?, given.text_or("list_merge", "replace")?);
    if !LIST_MERGES.contains(&list_merge.as_str()) {
        fail!("`{list_merge}` is not one of: {}", LIST_MERGES.join(", "));
    }
    layers
        .iter()
        .try_fold(python::dict::<Val>([]), |low, high| merge(&low, high, recursive, &list_merge))
}

fn merge(low: &Val, high: &Val, recursive: bool, list_merge: &str) -> Result<Val> {
    let mut merged: IndexMap<_, _> = entries(low)?.into_iter().collect();
    for (key, new) in entries(high)? {
        let value = match merged.get(&key).map(|old| (old, old.python_type(), new.python_type())) {
            Some((old, Type::Dict, Type::Dict)) if recursive => {
                limits::nested(|| merge(old, &new, recursive, list_merge))?
            }
            Some((old, Type::List, Type::List)) => merge_lists(old, &new, list_merge)?,
            _ => new,
        };
        merged.insert(key, value);
    }
    Ok(python::dict(merged))
}

fn merge_lists(old: &Val, new: &Val, how: &str) -> Result<Val> {
    match how {
        "replace" => return Ok(new.clone()),
        "keep" => return Ok(old.clone()),
        _ => {}
    }
    let mut kept = Vec::new();
    for item in old.items()? {
        if !(how.ends_with("_rp") && operators::contains(new, &item)?) {
            kept.push(item);
        }
    }
    Ok(python::list(
        if how.starts_with("append") { [kept, new.items()?] } else { [new.items()?, kept] }
            .concat(),
    ))
}

fn rekey(input: &Val, given: &mut Arguments) -> Result<Val> {
    let name = given.required("key")?;
    let overwrite = match given.text_or("duplicates", "error")?.as_str() {
        "error" => false,
        "overwrite" => true,
        other => fail!("`{other}` is not one of: error, overwrite"),
    };
    let mut rekeyed = IndexMap::new();
    for record in records(input)? {
        let key = Dict::key(&member(&record, &name)?)?;
        if rekeyed.insert(key.clone(), record).is_some() && !overwrite {
            fail!("the key `{key}` is not unique");
        }
    }
    Ok(python::dict(rekeyed))
}

/// The list that `keys` lead to in `record`.
pub fn sublist(record: &Val, keys: &[Val], skip_missing: bool) -> Result<Vec<Val>> {
    let mut found = record.mapping().map(|_| record.clone())?;
    for key in keys {
        if skip_missing && found.as_dict().is_none_or(|dict| dict.get(key).is_none()) {
            return Ok(Vec::new());
        }
        found = member(&found, key)?;
    }
    sequence(&found)
}

fn subelements(input: &Val, given: &mut Arguments) -> Result<Val> {
    let keys = given.required("subelements")?;
    let keys = keys
        .as_str()
        .map_or_else(|| keys.items(), |path| Ok(path.split('.').map(Val::from).collect()))?;
    let skip_missing = given.flag_or("skip_missing", false)?;
    let mut pairs = Vec::new();
    for record in records(input)? {
        pairs.extend(
            sublist(&record, &keys, skip_missing)?.into_iter().map(|item| (record.clone(), item)),
        );
        limits::check_items(pairs.len())?;
    }
    Ok(as_tuples(pairs))
}
