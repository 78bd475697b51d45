//! Reads the cluster's variables as the user meant them, where YAML or `-e` would not.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Result, embedded, given};
use crate::base::diagnostic::{Diagnostic, near_miss};
use crate::base::value::{Kind, Map, Value};
use crate::input::{credentials, text};
use crate::inventory::Inventory;

#[derive(Clone, Copy)]
enum Reading {
    /// `3.10` is not 3.1.
    AsTyped,
    /// The text `false` is not true.
    Flag,
    Seconds,
    /// A folder of wheels on the controller.
    Wheelhouse,
    Unchanged,
}

/// These hold for the whole cluster, so all nodes must agree on them.
const SETTINGS: [(&str, Reading); 20] = [
    ("dgl_version", Reading::AsTyped),
    ("pytorch_version", Reading::AsTyped),
    ("python_version", Reading::AsTyped),
    ("cuda", Reading::AsTyped),
    ("wheelhouse_glibc", Reading::AsTyped),
    ("use_cifs", Reading::Flag),
    ("shared_workspace", Reading::Flag),
    ("slurm", Reading::Flag),
    ("spark", Reading::Flag),
    ("wheelhouse", Reading::Wheelhouse),
    ("framework", Reading::Unchanged),
    ("python_executable", Reading::Unchanged),
    ("extra_pip_packages", Reading::Unchanged),
    ("extra_apt_packages", Reading::Unchanged),
    ("cluster_users", Reading::Unchanged),
    ("requirements", Reading::Unchanged),
    ("mount_src", Reading::Unchanged),
    ("pip_index_url", Reading::Unchanged),
    ("pytorch_index_url", Reading::Unchanged),
    ("dgl_find_links_url", Reading::Unchanged),
];

/// These may differ between nodes.
const NODE_SETTINGS: [(&str, Reading); 6] = [
    ("apt_lock_timeout", Reading::Seconds),
    ("reboot_timeout", Reading::Seconds),
    ("apt_upgrade", Reading::Flag),
    ("apt_upgrade_driver", Reading::Flag),
    ("mount_username", Reading::AsTyped),
    ("mount_password", Reading::AsTyped),
];

/// Checks what `-e` and the inventory set on `nodes`. Returns the values to override those with.
pub fn check(inventory: &Inventory, extra: &Map, nodes: &[Arc<str>]) -> Result<Map> {
    check_names(inventory, extra, nodes)?;
    let values = |name: &str| -> Vec<_> {
        nodes.iter().map(|node| given(inventory, extra, node, name)).collect()
    };
    let mut overrides = Map::default();
    for (name, reading) in SETTINGS.into_iter().chain(NODE_SETTINGS) {
        let values = values(name);
        let typed = |value: &Option<Value>| value.as_ref().map(Value::as_typed);
        let odd_one = values.iter().position(|value| typed(value) != typed(&values[0]));
        if let Some(index) = odd_one.filter(|_| SETTINGS.iter().any(|(known, _)| *known == name)) {
            let message = format!("`{name}` differs between {} and {}", nodes[0], nodes[index]);
            let origin = values[index].as_ref().or(values[0].as_ref()).and_then(Value::origin);
            return Err(Diagnostic::new(message)
                .at(origin)
                .hint("it holds for the whole cluster: set it once, under [all:vars]"));
        }
        for value in values.iter().flatten().filter(|value| !value.has_template()) {
            let meant = read(name, value, reading)?;
            if odd_one.is_none() {
                overrides.insert(name.into(), meant);
            }
        }
    }
    let is_on = |name: &str| overrides.get(name).is_some_and(Value::is_truthy);
    if is_on("use_cifs") && is_on("shared_workspace") {
        return Err(Diagnostic::new("`use_cifs` and `shared_workspace` are both true")
            .hint("keep `use_cifs` to mount a share, or `shared_workspace` to mount nothing"));
    }
    warn_of_unused_mount(inventory, extra, nodes);
    Ok(overrides)
}

fn warn_of_unused_mount(inventory: &Inventory, extra: &Map, nodes: &[Arc<str>]) {
    let is_set = |name: &&str| {
        let mut values = nodes.iter().filter_map(|node| given(inventory, extra, node, name));
        values.any(|value| value.is_truthy() && value.to_flag() != Some(false))
    };
    let names = ["mount_src", "mount_username", "mount_password", "mount_domain", "mount_ops"];
    let set = Vec::from_iter(names.into_iter().filter(is_set));
    if !set.is_empty() && !is_set(&"use_cifs") {
        let set = set.join("`, `");
        Diagnostic::new(format!("without `use_cifs: true`, distgl does not use `{set}`"))
            .hint("add it, unless the nodes remember it from an earlier setup")
            .warn();
    }
}

fn read(name: &str, value: &Value, reading: Reading) -> Result<Value> {
    if value.as_str().is_some_and(|text| text.starts_with("<YOUR") && text.ends_with('>')) {
        return Err(Diagnostic::about(value, format!("`{name}` is still a placeholder"))
            .hint("replace it, with its angle brackets, by your own value"));
    }
    match (reading, value.kind()) {
        (Reading::AsTyped, Kind::Int(_) | Kind::Float(_) | Kind::Bool(_)) => {
            Ok(value.as_typed().into())
        }
        (Reading::Flag, _) => value.to_flag().map(Value::from).ok_or_else(|| {
            Diagnostic::about(value, format!("`{name}` is `{value}`, which is not a boolean"))
                .hint("write true or false")
        }),
        (Reading::Seconds, _) if value.to_string().trim().parse::<f64>().is_err() => {
            Err(Diagnostic::about(value, format!("`{name}` is `{value}`, which is not a number"))
                .hint("write it in seconds, such as 900"))
        }
        (Reading::Wheelhouse, _) if value.is_truthy() => wheelhouse(value),
        _ => Ok(value.clone()),
    }
}

/// Its absolute path, since a playbook would look for a relative one beside itself.
fn wheelhouse(value: &Value) -> Result<Value> {
    let folder = text::expand_home(&value.as_typed()).canonicalize().ok().filter(|folder| {
        let mut entries = folder.read_dir().into_iter().flatten().flatten();
        entries.any(|entry| entry.path().extension().is_some_and(|ending| ending == "whl"))
    });
    folder.map(|folder| folder.to_string_lossy().into_owned().into()).ok_or_else(|| {
        Diagnostic::about(value, format!("the wheelhouse `{value}` is not a folder with wheels"))
            .hint(format!("fill it first: distgl wheelhouse {value}"))
    })
}

fn check_names(inventory: &Inventory, extra: &Map, nodes: &[Arc<str>]) -> Result<()> {
    let known = embedded::setting_names();
    let layers: Vec<_> = nodes.iter().flat_map(|node| inventory.layers(node)).collect();
    let mut seen: BTreeSet<_> = known.iter().cloned().collect();
    for (key, value) in extra.iter().chain(layers.iter().flat_map(|layer| layer.iter())) {
        let name = key.to_string();
        if !seen.insert(name.clone()) {
            continue;
        }
        let about = |message: String| Diagnostic::about(key, message).at(value.origin());
        if let Some(meant) = near_miss(&name, known.iter().map(String::as_str)) {
            credentials::warn_of_slip(key, meant);
        } else if extra.contains_key(key)
            && !name.starts_with("ansible_")
            && embedded::internal_names().contains(&name)
        {
            let alike = known.iter().filter(|setting| setting.contains(&name));
            let alike = alike.map(|setting| format!("`{setting}`")).collect::<Vec<_>>();
            let hint = match alike.as_slice() {
                [] => "give it another name".to_owned(),
                _ => format!("did you mean {}?", alike.join(" or ")),
            };
            return Err(about(format!("the playbooks use `{name}` for their own work")).hint(hint));
        }
    }
    Ok(())
}
