//! What a plugin in another process needs of a templar.

use std::path::Path;

use super::error::{Result, fail};
use super::python::{Dict, Python};
use super::{Templar, Val, limits, python};
use crate::base::value::{Kind, Map, Value};
use crate::base::waiting;
use crate::input::vault::Keyring;

impl Templar {
    /// Every variable as it was defined, with its templates not rendered.
    pub fn definitions(&self) -> Map {
        let defined = |name: String| Some((Value::from(&name), self.scope.get(&name)?));
        self.scope.names().into_iter().filter_map(defined).collect()
    }

    /// The keys of `hostvars`.
    pub fn host_names(&self) -> Value {
        self.scope.host_names().into()
    }

    /// The keys of `hostvars[host]`.
    pub fn names_on(&self, host: &str) -> Option<Vec<String>> {
        Some(self.scope.host(host)?.names())
    }

    /// `hostvars[host][name]`.
    pub fn variable_on(&self, host: &str, name: &str) -> Result<Option<Value>> {
        self.for_host(host).map_or(Ok(None), |theirs| theirs.variable(name))
    }

    pub fn keyring(&self) -> &Keyring {
        self.loader.keyring()
    }

    pub fn playbook_folder(&self) -> &Path {
        self.base_folder()
    }

    /// Refuses while tasks are read ahead.
    pub fn in_turn(&self) -> Result<()> {
        if !self.effects_allowed {
            fail!("it may have effects, so it cannot run ahead of its task");
        }
        Ok(())
    }

    /// Other hosts' templates run meanwhile, and do not count against this one's limits.
    pub fn wait<T>(&self, future: impl Future<Output = T>) -> Result<T> {
        let Some(result) = limits::paused(|| waiting::wait(future)) else {
            fail!("the task was stopped");
        };
        Ok(result)
    }

    /// A plugin's result, as data in which nothing is ever rendered.
    pub fn take_result(&self, result: &Value) -> Result<Val> {
        limits::spend(1)?;
        if let Some(host) = referred_host(result) {
            let theirs = host.as_str().and_then(|host| self.for_host(host));
            let variables =
                theirs.as_ref().map_or_else(|| Dict::of_hosts(self), Dict::of_variables);
            return Ok(Val::from_object(variables));
        }
        Ok(match result.kind() {
            Kind::List(items) => python::list(
                items.iter().map(|it| self.take_result(it)).collect::<Result<Vec<_>>>()?,
            ),
            Kind::Map(map) => {
                let entries =
                    map.iter().map(|(key, it)| Ok((python::data(key), self.take_result(it)?)));
                python::dict(entries.collect::<Result<Vec<_>>>()?)
            }
            _ => python::data(result),
        })
    }
}

/// Stands for `hostvars[host]`, or for `hostvars` if `host` is null. No data has this key.
pub fn hostvars_reference(host: Value) -> Value {
    Map::from_iter([(Kind::Omit.into(), host)]).into()
}

pub fn referred_host(value: &Value) -> Option<&Value> {
    value.as_map()?.first().filter(|(key, _)| key.is_omit()).map(|(_, host)| host)
}

/// A plugin's argument. A plugin may read only a part of it, so `hostvars` is not rendered here,
/// and an undefined part fails only when it is read.
pub fn plugin_argument(value: &Val) -> Result<Value> {
    let part = |part: &Val| match plugin_argument(part) {
        Err(error) if error.undefined => {
            let mut hint = error.diagnostic.message;
            hint.retain(|character| character.is_alphanumeric() || " _.".contains(character));
            Ok(Value::authored(format!("{{{{ undef(hint='{hint}') }}}}")))
        }
        other => other,
    };
    if let Some(dict) = value.as_dict().filter(|dict| dict.untouched().is_none()) {
        if let Some(host) = dict.host() {
            return Ok(hostvars_reference(host));
        }
        let entry = |(key, value): &(Val, Val)| Ok((key.export()?, part(value)?));
        return limits::nested(|| {
            Ok(dict.entries().iter().map(entry).collect::<Result<Map>>()?.into())
        });
    }
    match value.as_list().filter(|list| list.untouched().is_none()) {
        Some(list) => {
            limits::nested(|| list.items().iter().filter(|it| !it.is_omit()).map(part).collect())
        }
        None => value.export(),
    }
}
