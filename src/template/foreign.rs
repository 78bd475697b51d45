//! What a plugin in another process needs of a templar.

use std::path::Path;

use super::error::{Result, fail};
use super::{Templar, Val, limits, python};
use crate::base::value::{Map, Value};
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
    pub fn wait<T>(&self, future: impl Future<Output = T>) -> T {
        limits::paused(|| waiting::wait(future))
    }

    /// A plugin's result, as data in which nothing is ever rendered.
    pub fn take_result(&self, result: &Value) -> Result<Val> {
        python::parsed(result)
    }
}
