//! Carries values into a template and out of it.
//!
//! Text that the author wrote travels with minijinja's "safe" mark, which any operation on it
//! removes. It never holds a template, since such text is rendered on its way in.

use std::sync::Arc;

use super::{Dict, Failed, List, Number, Omit, Python, time};
use crate::base::value::{self, Kind, Map, Value};
use crate::template::condition::older_form;
use crate::template::error::{Result, fail};
use crate::template::{Templar, Val, limits, runtime};

impl Templar {
    /// Takes constant time for a container: its items are rendered when they are read.
    pub(in crate::template) fn import(&self, value: &Value) -> Val {
        match value.kind() {
            Kind::Text(text) if value.has_template() => {
                let result =
                    limits::rendering(value, self.host.as_ref(), || runtime::run_text(self, text));
                match result {
                    Err(error)
                        if error.undefined
                            && self.tolerates_broken_hostvars
                            && self.host.is_some() =>
                    {
                        let message = format!(
                            "{}, so this value in `hostvars` is broken",
                            error.diagnostic.message
                        );
                        older_form(&message, "define the variable for that host")
                            .at(value.origin())
                            .warn();
                        match self.second_scope.clone() {
                            Some(scope) => Self { scope, host: None, ..self.clone() }.import(value),
                            None => data(value),
                        }
                    }
                    result => Failed::deferred(result.map_err(|error| error.at(value))),
                }
            }
            Kind::Text(text) if value.is_templatable() => Val::from_safe_string(text.to_string()),
            Kind::Sealed(ciphertext) => {
                let opened = self.loader.keyring().open(ciphertext).map_err(Into::into);
                Failed::deferred(
                    opened.and_then(super::utf8).map(Val::from).map_err(|error| error.at(value)),
                )
            }
            Kind::List(_) => Val::from_object(List::lazy(value, self)),
            Kind::Map(_) => Val::from_object(Dict::lazy(value, self)),
            _ => data(value),
        }
    }
}

/// A value as plain data: nothing in it is rendered, now or later.
pub fn data(value: &Value) -> Val {
    match value.kind() {
        Kind::Null => ().into(),
        Kind::Bool(flag) => (*flag).into(),
        Kind::Int(number) => (*number).into(),
        Kind::Float(number) => (*number).into(),
        Kind::Text(text) | Kind::Sealed(text) => text.clone().into(),
        Kind::List(items) => super::list(items.iter().map(data)),
        Kind::Map(map) => super::dict(map.iter().map(|(key, value)| (data(key), data(value)))),
        Kind::Omit => Val::from_object(Omit),
    }
}

/// As `data`, for a value whose size the template decides.
pub fn parsed(value: &Value) -> Result<Val> {
    limits::spend(1)?;
    Ok(match value.kind() {
        Kind::List(items) => super::list(items.iter().map(parsed).collect::<Result<Vec<_>>>()?),
        Kind::Map(map) => {
            let entries = map.iter().map(|(key, value)| Ok((data(key), parsed(value)?)));
            super::dict(entries.collect::<Result<Vec<_>>>()?)
        }
        _ => data(value),
    })
}

/// Sharing a value costs no memory, so its size must be paid for in another way.
fn shared(value: Value) -> Result<Value> {
    limits::Extent::of(&value).map(|_| value)
}

fn grown(older: Arc<value::List>, added: Vec<Val>) -> Result<Value> {
    let added = export_items(&super::list(added))?;
    let weight = limits::weigh(&Kind::List(Arc::clone(&older)).into())? + limits::weigh(&added)?;
    let list = value::List::grown(older, added.one_or_many().to_vec(), weight);
    Ok(Kind::List(Arc::new(list)).into())
}

pub fn export(value: &Val) -> Result<Value> {
    if let Some(text) = value.to_str() {
        limits::check_text(text.len())?;
        limits::scan(text.len())?;
        let authored = value.is_safe().then(|| Value::authored(text.clone()));
        return Ok(authored.filter(|text| !text.has_template()).unwrap_or_else(|| text.into()));
    }
    if let Some(list) = value.as_list() {
        return match list.parts() {
            Some((older, added)) if !added.is_empty() => limits::nested(|| grown(older, added)),
            _ => list.untouched().map_or_else(|| limits::nested(|| export_items(value)), shared),
        };
    }
    if let Some(dict) = value.as_dict() {
        return dict.untouched().map_or_else(|| limits::nested(|| export_entries(value)), shared);
    }
    Ok(match (value.as_bool(), value.as_number()) {
        (Some(flag), _) => flag.into(),
        (_, Some(Number::Float(number))) => number.into(),
        // Text keeps every digit of a number that is too large for 64 bits.
        (_, Some(Number::Int(number))) => {
            i64::try_from(number).map_or_else(|_| number.to_string().into(), Value::from)
        }
        _ if value.is_none() => Value::default(),
        _ if value.is_omit() => Kind::Omit.into(),
        _ if Failed::is_missing_else(value) => "".into(),
        _ if time::type_of(value.checked()?).is_some() => value.to_string().into(),
        _ if value.kind() == minijinja::value::ValueKind::Seq => {
            limits::nested(|| export_items(value))?
        }
        _ => fail!("a function, a method or a namespace is not a value; is a `()` missing?"),
    })
}

fn export_items(list: &Val) -> Result<Value> {
    limits::reserve(list.length()? * size_of::<Value>())?;
    list.items()?.iter().filter(|item| !item.is_omit()).map(export).collect()
}

fn export_entries(dict: &Val) -> Result<Value> {
    let entries = dict.pairs()?.into_iter().filter(|(_, value)| !value.is_omit());
    let entries = entries.map(|(key, value)| Ok((export(&key)?, export(&value)?)));
    Ok(entries.collect::<Result<Map>>()?.into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;
    use crate::template::Plugins;

    #[test]
    fn a_long_list_that_gains_an_item_is_not_copied() {
        let scope = Arc::new(map! { "all" => Value::from_iter(0..100_i64) });
        let templar = Templar::new(scope, Arc::new(Plugins::built_in()), Arc::default(), [].into());
        let longer = templar.render(&Value::authored("{{ all | default([]) + [100] }}")).unwrap();
        assert!(matches!(longer.kind(), Kind::List(items) if items.weight().is_some()));
        assert_eq!(longer, Value::from_iter(0..101_i64));
    }
}
