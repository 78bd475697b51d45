//! The variables of one host at one point of a run.

use std::sync::Arc;

use indexmap::IndexSet;

use super::{Layer, Level, Roster, Store, merge};
use crate::base::value::{Map, Value};
use crate::template::Scope;

#[derive(Clone)]
pub struct HostScope {
    pub(super) store: Arc<Store>,
    pub(super) host: Option<Arc<str>>,
    /// Weakest first.
    pub(super) layers: Vec<Layer>,
    pub(super) roster: Option<Arc<Roster>>,
}

impl HostScope {
    pub fn with(mut self, level: Level, variables: impl Into<Arc<Map>>) -> Self {
        let place = self.layers.partition_point(|(other, _)| *other <= level);
        self.layers.insert(place, (level, variables.into()));
        self
    }

    pub fn in_play(self, roster: &Arc<Roster>) -> Self {
        Self { roster: Some(Arc::clone(roster)), ..self }
    }

    /// Every definition of `name`, the winning one first.
    pub fn definitions<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (Level, &'a Value)> {
        self.layers
            .iter()
            .rev()
            .filter_map(move |(level, layer)| Some((*level, Map::get(layer, name)?)))
    }

    /// The variables that follow from the inventory and the play, made only when they are asked for.
    fn derived(&self, name: &str) -> Option<Value> {
        let host = self.host.as_deref();
        match name {
            "groups" => Some(self.store.inventory().groups()),
            "inventory_hostname" => Some(host?.into()),
            "inventory_hostname_short" => {
                let is_address = host?.parse::<std::net::IpAddr>().is_ok();
                Some(if is_address { host? } else { host?.split('.').next()? }.into())
            }
            "group_names" => Some(
                self.store
                    .inventory()
                    .group_names(host?)
                    .iter()
                    .map(|name| name.to_string())
                    .collect(),
            ),
            _ => self.roster.as_ref()?.get(name),
        }
    }
}

const DERIVED: [&str; 4] =
    ["groups", "inventory_hostname", "inventory_hostname_short", "group_names"];

impl Scope for HostScope {
    fn get(&self, name: &str) -> Option<Value> {
        self.derived(name).or_else(|| {
            let mut definitions = self.definitions(name);
            let (level, strongest) = definitions.next()?;
            if !self.store.merges_mappings || level == Level::Loop {
                return Some(strongest.clone());
            }
            Some(
                definitions
                    .fold(strongest.clone(), |stronger, (_, weaker)| merge(weaker, &stronger)),
            )
        })
    }

    fn names(&self) -> Vec<String> {
        let defined = self.layers.iter().flat_map(|(_, layer)| layer.keys().map(Value::to_string));
        let derived = DERIVED.into_iter().filter(|name| self.host.is_some() || *name == "groups");
        let derived = derived.chain(self.roster.iter().flat_map(|_| Roster::NAMES));
        defined.chain(derived.map(String::from)).collect::<IndexSet<_>>().into_iter().collect()
    }

    fn host_names(&self) -> Vec<Arc<str>> {
        self.store.inventory().members("all").to_vec()
    }

    fn host(&self, name: &str) -> Option<Arc<dyn Scope>> {
        let known = self.store.inventory().contains(name) || self.store.is_implicit_localhost(name);
        known.then(|| Arc::new(self.store.scope(Some(&name.into()), &[])) as _)
    }
}
