//! `add_host` and `group_by`.

use serde::Deserialize;

use crate::base::value::{Map, Value, from_value};
use crate::engine::task::turn::Turn;
use crate::engine::{Outcome, Result};
use crate::input::credentials;
use crate::map;

#[derive(Deserialize)]
struct AddHost {
    #[serde(alias = "host", alias = "hostname")]
    name: String,
    #[serde(default, alias = "group", alias = "groupname")]
    groups: Vec<String>,
    #[serde(rename = "..")]
    variables: Value,
}

#[derive(Deserialize)]
struct GroupBy {
    key: String,
    parents: Option<Vec<String>>,
}

impl Turn {
    pub(super) fn add_host(&self) -> Result<Outcome> {
        let AddHost { name, groups, variables } = from_value(&self.arguments(&[])?, "add_host")?;
        let groups: Vec<_> = groups
            .iter()
            .map(|group| group.trim().to_owned())
            .filter(|group| !group.is_empty())
            .collect();
        let mut variables = variables.as_map().cloned().unwrap_or_default();
        variables.iter().for_each(|(name, value)| credentials::notice(name, value));
        let with_port =
            name.split_once(':').and_then(|(name, port)| Some((name, port.parse::<u16>().ok()?)));
        variables.extend(with_port.map(|(_, port)| ("ansible_ssh_port".into(), port.into())));
        let name = with_port.map_or(name.as_str(), |(name, _)| name);

        let changed = self.batch.run.site.store.edit_inventory(|inventory| -> Result<bool> {
            let state = |inventory: &crate::inventory::Inventory| {
                let merged: Map =
                    inventory.layers(name).iter().flat_map(|layer| Map::clone(layer)).collect();
                (inventory.contains(name), inventory.group_names(name), merged)
            };
            let before = state(inventory);
            inventory.add_host(name, &groups, variables.clone())?;
            Ok(before != state(inventory))
        })?;
        let added = map! { "host_name" => name, "groups" => groups, "host_vars" => variables };
        Ok(Outcome { changed, ..Outcome::ok(map! { "add_host" => added }) })
    }

    pub(super) fn group_by(&self) -> Result<Outcome> {
        let GroupBy { key, parents } = from_value(&self.arguments(&[])?, "group_by")?;
        let group = key.replace(' ', "-");
        let parents: Vec<_> = parents
            .unwrap_or_else(|| vec!["all".into()])
            .iter()
            .map(|name| name.replace(' ', "-"))
            .collect();
        let changed = self.batch.run.site.store.edit_inventory(|inventory| -> Result<bool> {
            let before = inventory.group_names(&self.host);
            inventory.add_to_group(&self.host, &group, &parents)?;
            Ok(before != inventory.group_names(&self.host))
        })?;
        Ok(Outcome {
            changed,
            ..Outcome::ok(map! { "add_group" => group, "parent_groups" => parents })
        })
    }
}
