//! `distgl inventory`: the hosts, groups and variables, as `ansible-inventory` prints them.

use anyhow::Result;
use clap::{ArgGroup, Args};
use serde::Serialize;

use super::options::ShowOptions;
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::base::secrets;
use crate::base::value::{Kind, Map, Value};
use crate::input::{extra_vars, yaml};
use crate::inventory::is_localhost;
use crate::{map, report, vars};

#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true))]
pub struct Inventory {
    /// Print all groups, hosts and variables as JSON
    #[arg(long, group = "action")]
    list: bool,
    /// Draw the groups and hosts as a tree
    #[arg(long, group = "action")]
    graph: bool,
    /// Print one host's variables as JSON
    #[arg(long, group = "action")]
    host: Option<String>,
    /// With --list or --host: print YAML instead of JSON
    #[arg(short, long, conflicts_with = "graph")]
    yaml: bool,
    /// With --graph: the group to start from [default: all]
    #[arg(conflicts_with_all = ["list", "host"])]
    group: Option<String>,
    /// With --graph: show each host's variables
    #[arg(long, conflicts_with_all = ["list", "host"])]
    vars: bool,
    #[command(flatten)]
    options: ShowOptions,
}

impl Inventory {
    pub fn run(self) -> Result<Exit> {
        let site = self.options.load()?;
        let inventory = site.inventory();
        let mut extra = Vec::new();
        for argument in &self.options.sources.extra_vars {
            extra.push(extra_vars::parse(argument, &site.loader)?.into());
        }
        let variables = |host: &str| {
            let mut all = Map::default();
            for (name, value) in inventory.layers(host).iter().chain(&extra).flat_map(|l| l.iter())
            {
                let former = all.get(name).filter(|_| site.config.merge_hashes);
                all.insert(name.clone(), former.map_or(value.clone(), |f| vars::merge(f, value)));
            }
            all.retain(|name, _| {
                !matches!(name.as_str(), Some("inventory_file" | "inventory_dir"))
            });
            all.iter_mut().for_each(|(name, value)| *value = self.show(name, value));
            all
        };
        let shown = inventory.select(self.options.sources.limit.as_deref().unwrap_or("all"))?;
        let text = match &self.host {
            Some(host) if inventory.contains(host) || is_localhost(host) => {
                self.document(&variables(host).into())?
            }
            Some(host) => {
                let error = Diagnostic::new(format!("the inventory has no host `{host}`"));
                return Err(error.suggest(host, inventory.hosts().iter().map(|h| &**h)).into());
            }
            None if self.yaml => self.document(&inventory.tree(&shown, variables))?,
            None if self.list => json(&inventory.listing(&shown, variables))?,
            None => {
                let variables =
                    |host: &str| if self.vars { variables(host) } else { Map::default() };
                inventory.graph(self.group.as_deref().unwrap_or("all"), &shown, variables)?
            }
        };
        report::write_exactly(text.as_bytes())?;
        Ok(Exit::SUCCESS)
    }

    fn document(&self, value: &Value) -> Result<String> {
        if self.yaml { Ok(yaml::to_text(value)?) } else { json(value) }
    }

    /// Masks value by value: masking the finished text could break the JSON.
    fn show(&self, name: &Value, value: &Value) -> Value {
        let is_secret = || {
            let is_decrypted = value.origin().is_some_and(|origin| origin.file.confidential);
            is_decrypted || secrets::is_suggested_by(&name.to_string())
        };
        match value.kind() {
            _ if !self.options.show_secrets && is_secret() => secrets::MASK.into(),
            Kind::List(items) => items.iter().map(|item| self.show(name, item)).collect(),
            Kind::Map(map) => {
                Map::from_iter(map.iter().map(|(k, v)| (k.clone(), self.show(k, v)))).into()
            }
            Kind::Text(text) => {
                let text =
                    if self.options.show_secrets { (**text).into() } else { secrets::mask(text) };
                match value.is_templatable() || !self.list || self.yaml {
                    true => Value::from(&*text),
                    false => map! { "__ansible_unsafe" => &*text }.into(),
                }
            }
            _ => value.clone(),
        }
    }
}

/// With sorted keys and four spaces, so that it compares well with Ansible's.
fn json(value: &Value) -> Result<String> {
    let mut sorted = serde_json::to_value(value)?;
    sorted.sort_all_objects();
    let mut text = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(b"    ");
    sorted.serialize(&mut serde_json::Serializer::with_formatter(&mut text, formatter))?;
    Ok(String::from_utf8(text)? + "\n")
}
