//! `a.b`, `a[b]` and `a[b:c]`. What is missing is undefined, and so is any part of that.

use super::{Failed, Python};
use crate::template::error::{Result, fail};
use crate::template::{Val, limits};

pub fn item(owner: &Val, key: &Val) -> Val {
    if let Some(failed) = [owner, key].into_iter().find(|value| value.checked().is_err()) {
        return failed.clone();
    }
    let position = |length: usize| {
        let index = key.integer().ok()?;
        usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
    };
    let found = if let Some(dict) = owner.as_dict() {
        dict.get(key)
    } else if let Some(list) = owner.as_list() {
        match key.as_str() {
            // The groups of `groupby` have names as well as positions.
            Some("grouper") if list.is_tuple => list.get(0),
            Some("list") if list.is_tuple => list.get(1),
            _ => position(list.len()).and_then(|index| list.get(index)),
        }
    } else if let Some(text) = owner.as_str() {
        if let Err(error) = limits::scan(text.len() * 4) {
            return Failed::deferred(Err(error));
        }
        position(text.chars().count()).and_then(|index| text.chars().nth(index)).map(Val::from)
    } else {
        owner.get_item(key).ok().filter(|value| !value.is_undefined())
    };
    found.unwrap_or_else(|| {
        let key = key.repr().unwrap_or_default();
        Failed::undefined(format!(
            "object of type '{}' has no attribute {key}",
            owner.python_type()
        ))
    })
}

/// Follows a filter's `attribute=` argument, such as `a.b.0`.
pub fn path(owner: &Val, path: &Val) -> Val {
    let Some(path) = path.as_str() else { return item(owner, path) };
    path.split('.').fold(owner.clone(), |owner, part| {
        item(&owner, &part.parse::<u32>().map_or_else(|_| part.into(), Val::from))
    })
}

pub fn slice(owner: &Val, start: &Val, stop: &Val, step: &Val) -> Result<Val> {
    if owner.checked().is_err() {
        return Ok(owner.clone());
    }
    if let Some(text) = owner.as_str() {
        if text.is_ascii() {
            limits::scan(text.len())?;
            let chosen = positions(text.len(), start, stop, step)?;
            let part: String = chosen.map(|index| char::from(text.as_bytes()[index])).collect();
            return limits::parse(part.len()).map(|()| part.into());
        }
        limits::parse(text.len())?;
        limits::reserve(text.len() * size_of::<char>())?;
        let characters: Vec<char> = text.chars().collect();
        let chosen = positions(characters.len(), start, stop, step)?;
        return Ok(chosen.map(|index| characters[index]).collect::<String>().into());
    }
    let Some(list) = owner.as_list() else {
        return Ok(Failed::undefined(format!(
            "object of type '{}' cannot be sliced",
            owner.python_type()
        )));
    };
    let items: Vec<_> =
        positions(list.len(), start, stop, step)?.filter_map(|index| list.get(index)).collect();
    limits::allow_items(items.len())?;
    Ok(if list.is_tuple { super::tuple(items) } else { super::list(items) })
}

fn positions(
    length: usize,
    start: &Val,
    stop: &Val,
    step: &Val,
) -> Result<impl Iterator<Item = usize>> {
    let length = length as i64;
    let step = if step.is_none() { 1 } else { step.integer()? };
    if step == 0 {
        fail!("a slice's step cannot be 0");
    }
    let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
    let bound = |given: &Val, default: i64| -> Result<i64> {
        let index = if given.is_none() { return Ok(default) } else { given.integer()? };
        Ok((if index < 0 { index + length } else { index }).clamp(lowest, highest))
    };
    let (first, last) = if step > 0 { (lowest, highest) } else { (highest, lowest) };
    let (start, stop) = (bound(start, first)?, bound(stop, last)?);
    let indexes = std::iter::successors(Some(start), move |index| index.checked_add(step));
    Ok(indexes
        .take_while(move |index| if step > 0 { *index < stop } else { *index > stop })
        .map(|index| index as usize))
}
