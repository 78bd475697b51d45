//! The lookups that read variables, host names and the controller's environment.

use super::{Table, each};
use crate::inventory::Inventory;
use crate::template::arguments::Arguments;
use crate::template::error::Result;
use crate::template::pattern::{self, Flags};
use crate::template::python::{Dict, Failed, Python};
use crate::template::{Templar, Val};
use crate::value::{Map, Value};

pub const LOOKUPS: Table = &[
    ("env", |_, terms, options| {
        let default = options.next("default").unwrap_or("".into());
        let value = |name: &str| std::env::var(name.split_whitespace().next().unwrap_or_default());
        each(&terms, |name| Ok(value(name).map_or_else(|_| default.clone(), Val::from)))
    }),
    ("vars", |templar, terms, options| {
        let (variables, default) = (Dict::of_variables(templar), options.next("default"));
        let missing = |name: &str| Failed::undefined(format!("'{name}' is undefined"));
        each(&terms, |name| {
            Ok(variables.field(name).or(default.clone()).unwrap_or_else(|| missing(name)))
        })
    }),
    ("varnames", |templar, terms, _| {
        let mut names = Vec::new();
        for term in terms {
            let regex = pattern::compile(term.string()?, Flags::NONE)?;
            for name in Dict::of_variables(templar).keys() {
                names.extend(regex.is_match(name.string()?)?.then_some(name));
            }
        }
        Ok(names)
    }),
    ("inventory_hostnames", host_names),
];

/// Matches the pattern in an inventory that is rebuilt from `groups`.
fn host_names(templar: &Templar, terms: Vec<Val>, _: &mut Arguments) -> Result<Vec<Val>> {
    let groups = templar.variable("groups")?.unwrap_or_default();
    let mut memberships = indexmap::IndexMap::<&Value, Vec<String>>::new();
    for (group, hosts) in groups.as_map().into_iter().flatten() {
        for host in hosts.one_or_many() {
            memberships.entry(host).or_default().push(group.to_string());
        }
    }
    let mut inventory = Inventory::default();
    for (host, groups) in memberships {
        inventory.add_host(&host.to_string(), &groups, Map::new())?;
    }
    let patterns = terms.iter().map(Python::text).collect::<Result<Vec<_>>>()?;
    Ok(inventory.select(&patterns.join(","))?.into_iter().map(Val::from).collect())
}
