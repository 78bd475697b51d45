//! Inventories that are a YAML or JSON document: a file's, or what a script prints.

use std::sync::Arc;

use super::build::Builder;
use super::{Result, address};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Kind, Map, Value};
use crate::input::yaml::into_variables;
use crate::map;

const SECTIONS: [&str; 3] = ["hosts", "vars", "children"];

pub fn read_file(builder: &mut Builder<'_>, document: &Value) -> Result<()> {
    if let Some(plugin) = document.get("plugin").filter(|plugin| plugin.as_str().is_some()) {
        return Err(Diagnostic::about(plugin, "inventory plugins are not supported")
            .hint("save the hosts with `ansible-inventory --list --yaml --export`"));
    }
    for (name, content) in &entries(document, "groups")? {
        read_group(builder, name, content)?;
    }
    Ok(())
}

fn read_group(builder: &mut Builder<'_>, name: &Value, content: &Value) -> Result<usize> {
    let group = builder.inventory.declare_group(&name.as_typed(), name.origin());
    if content.as_map().is_none() && !content.is_null() {
        return Err(Diagnostic::about(name, format!("the group `{name}` must be a mapping"))
            .hint("put its hosts under `hosts:`, and variables under a group's `vars:`"));
    }
    for (section, body) in content.as_map().into_iter().flatten() {
        match section.as_str() {
            Some("hosts") => {
                for (entry, variables) in &entries(body, "hosts")? {
                    builder.add_hosts(entry, group, into_variables(variables)?)?;
                }
            }
            Some("vars") => set_variables(builder, group, body)?,
            Some("children") => {
                for (name, content) in &entries(body, "groups")? {
                    let child = read_group(builder, name, content)?;
                    builder.inventory.link(group, child);
                }
            }
            _ => {
                Diagnostic::about(section, format!("`{section}` in the group `{name}` is skipped"))
                    .hint("a group has only `hosts`, `vars` and `children`")
                    .suggest(&section.to_string(), SECTIONS)
                    .warn()
            }
        }
    }
    Ok(group)
}

/// A mapping from names to their content; a lone name is short for one with none.
fn entries(value: &Value, what: &str) -> Result<Map> {
    match value.kind() {
        Kind::Map(map) => Ok(Map::clone(map)),
        Kind::Null => Ok(Map::default()),
        Kind::Text(name) if !name.contains(' ') => Ok(map! { value => Value::default() }),
        _ => {
            let message = format!("expected a mapping of {what}, found {}", value.describe_type());
            Err(Diagnostic::about(value, message).hint("write each as `name:`, with no dash"))
        }
    }
}

fn set_variables(builder: &mut Builder<'_>, group: usize, variables: &Value) -> Result<()> {
    let mut variables = into_variables(variables)?.into_iter();
    variables.try_for_each(|(name, value)| builder.set_group_variable(group, name, value))
}

/// `ask` runs the script with the given arguments.
pub fn read_script(
    builder: &mut Builder<'_>,
    ask: impl Fn(&[&str]) -> Result<Value>,
) -> Result<()> {
    let listing = ask(&["--list"])?;
    let groups = listing.as_map().ok_or_else(|| {
        Diagnostic::about(&listing, "an inventory script must print a JSON object")
    })?;
    let mut hosts = indexmap::IndexSet::new();
    for (name, content) in groups.iter().filter(|(name, _)| name.as_str() != Some("_meta")) {
        let content: Value = match content.as_map() {
            None => map! { "hosts" => content }.into(),
            Some(map) if SECTIONS.iter().any(|key| map.contains_key(*key)) => content.clone(),
            Some(_) => map! { "hosts" => name, "vars" => content }.into(),
        };
        let section = |key| content.get(key).map_or(&[][..], Value::one_or_many);
        let group = builder.inventory.declare_group(&name.as_typed(), name.origin());
        for host in section("hosts") {
            if host.as_str().is_none() {
                return Err(Diagnostic::about(host, "an inventory script lists hosts by name"));
            }
            hosts.insert(builder.add_host(&host.to_string(), host.origin(), group)?);
        }
        set_variables(builder, group, content.get("vars").unwrap_or(&Value::default()))?;
        for child in section("children") {
            let child = builder.inventory.declare_group(&child.as_typed(), child.origin());
            builder.inventory.link(group, child);
        }
    }
    let listed_variables = listing.get("_meta").and_then(|meta| meta.get("hostvars"));
    for host in hosts {
        let name = Arc::clone(builder.inventory.host_name(host));
        let variables = into_variables(&match listed_variables {
            Some(listed) => listed.get(&name).cloned().unwrap_or_default(),
            None => ask(&["--host", &name])?,
        })?;
        variables.iter().try_for_each(|(name, value)| address::check_variable(name, value))?;
        builder.inventory.set_host_variables(host, &Arc::new(variables));
    }
    Ok(())
}
