//! The methods of Python's lists and dictionaries.

use super::operators::{position, sort};
use super::{Dict, List, Python, strings, time};
use crate::template::arguments::Arguments;
use crate::template::condition::older_form;
use crate::template::error::{Result, TemplateError, fail};
use crate::template::{Val, limits};

/// `None` if the owner's type has no such method.
pub fn call(owner: &Val, name: &str, mut given: Arguments) -> Result<Option<Val>> {
    let result = if let Some(text) = owner.as_str() {
        limits::parse(text.len())?;
        strings::method(text, name, &mut given)
    } else if let Some(list) = owner.as_list() {
        list_method(owner, list, name, &mut given)
    } else if let Some(dict) = owner.as_dict() {
        dict_method(dict, name, &mut given)
    } else {
        time::method(owner, name, &mut given)
    };
    let finished =
        result.and_then(|result| result.map(|result| given.finish().map(|()| result)).transpose());
    finished.map_err(|error| error.within("method", name))
}

fn list_method(owner: &Val, list: &List, name: &str, given: &mut Arguments) -> Result<Option<Val>> {
    let items = || limits::allow_items(list.len()).map(|()| list.items());
    let find = |wanted: &Val| {
        position(owner, wanted)?.ok_or_else(|| TemplateError::new("the item is not in the list"))
    };
    let from_end = |index: i64| if index < 0 { index + list.len() as i64 } else { index };
    match name {
        "index" => return Ok(Some(find(&given.required("value")?)?.into())),
        "count" => {
            let wanted = given.required("value")?;
            let matches = items()?
                .into_iter()
                .map(|item| super::operators::equal(&item, &wanted).map(usize::from));
            return Ok(Some(matches.sum::<Result<usize>>()?.into()));
        }
        _ if list.is_tuple => return Ok(None),
        "copy" => return Ok(Some(super::list(items()?))),
        "pop" => {
            let index = usize::try_from(from_end(given.integer_or("index", -1)?)).ok();
            let Some(index) = index.filter(|index| *index < list.len()) else {
                fail!("the index is out of range")
            };
            limits::scan((list.len() - index) * size_of::<Val>())?;
            return Ok(Some(list.change(|items| items.remove(index))));
        }
        "append" => {
            let item = given.required("object")?.checked()?.clone();
            list.change(|items| items.push(item));
        }
        "extend" => {
            let more = given.required("iterable")?.items()?;
            list.change(|items| items.extend(more));
        }
        "insert" => {
            let index = from_end(given.required("index")?.integer()?).clamp(0, list.len() as i64);
            let item = given.required("object")?.checked()?.clone();
            limits::scan((list.len() - index as usize) * size_of::<Val>())?;
            list.change(|items| items.insert(index as usize, item));
        }
        "remove" => {
            let index = find(&given.required("value")?)?;
            list.change(|items| items.remove(index));
        }
        "sort" => {
            let keyed = items()?.into_iter().map(|item| (item, ())).collect();
            let sorted = sort(keyed, given.flag_or("reverse", false)?)?;
            list.change(|items| *items = sorted.into_iter().map(|(item, ())| item).collect());
        }
        "reverse" => {
            limits::allow_items(list.len())?;
            list.change(|items| items.reverse());
        }
        "clear" => list.change(Vec::clear),
        _ => return Ok(None),
    }
    limits::check_items(list.len())?;
    Ok(Some(().into()))
}

fn dict_method(dict: &Dict, name: &str, given: &mut Arguments) -> Result<Option<Val>> {
    if let Some(modern @ ("keys" | "values" | "items")) = name.strip_prefix("iter") {
        limits::warn(older_form(
            &format!("`{name}()` is Python 2"),
            &format!("write `{modern}()`"),
        ));
        return dict_method(dict, modern, given);
    }
    if matches!(name, "keys" | "values" | "items" | "copy") {
        limits::allow_items(dict.len())?;
    }
    Ok(Some(match name {
        "keys" => super::list(dict.keys()),
        "values" => super::list(dict.entries().into_iter().map(|(_, value)| value)),
        "items" => {
            super::list(dict.entries().into_iter().map(|(key, value)| super::tuple([key, value])))
        }
        "copy" => super::dict(dict.entries()),
        "get" => {
            let (key, default) = (Dict::key(&given.required("key")?)?, given.next("default"));
            dict.get(&key).or(default).unwrap_or(().into())
        }
        "setdefault" => {
            let (key, default) = (Dict::key(&given.required("key")?)?, given.next("default"));
            dict.change(|entries| {
                entries.entry(key).or_insert(default.unwrap_or(().into())).clone()
            })
        }
        "pop" => {
            let (key, default) = (Dict::key(&given.required("key")?)?, given.next("default"));
            limits::spend(dict.len() / 32)?;
            let removed = dict.change(|entries| entries.shift_remove(&key)).or(default);
            removed.ok_or_else(|| TemplateError::new(format!("there is no key `{key}`")))?
        }
        "popitem" => match dict.change(|entries| entries.pop()) {
            Some((key, value)) => super::tuple([key, value]),
            None => fail!("the dictionary is empty"),
        },
        "update" | "__setitem__" => {
            let more = match name {
                "update" => given.entries()?,
                _ => vec![(given.required("key")?, given.required("value")?)],
            };
            more.iter().try_for_each(|(key, _)| Dict::key(key).map(drop))?;
            dict.change(|entries| entries.extend(more));
            ().into()
        }
        "clear" => {
            dict.change(|entries| entries.clear());
            ().into()
        }
        _ => return Ok(None),
    }))
}
