//! Which of the inventory's hosts are the cluster's nodes.

use std::sync::{Arc, LazyLock};

use indexmap::IndexSet;

use crate::base::diagnostic::{Diagnostic, near_miss};
use crate::base::value::Value;
use crate::input::yaml;
use crate::inventory::Inventory;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The groups that hold nodes. The first host, in this order, is the master.
///
/// The list is the playbooks', because an ejected copy of them must run without distgl.
pub static GROUPS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let text = include_str!("../../playbooks/roles/cluster/vars/main/groups.yml");
    let variables = yaml::parse_data(text).expect("the built-in playbooks are valid YAML");
    let groups = variables.get("cluster_groups").and_then(Value::as_list);
    groups.expect("the groups are a list").iter().map(Value::to_string).collect()
});

const SHAPE: &str = "list one host under [master] and the others under [worker]";

/// The nodes, master first.
pub fn members(inventory: &Inventory) -> Result<Vec<Arc<str>>> {
    if inventory.hosts().is_empty() {
        return Err(Diagnostic::new("the inventory has no hosts").hint(SHAPE));
    }
    let members: IndexSet<_> =
        GROUPS.iter().flat_map(|group| inventory.members(group)).cloned().collect();
    refuse_misspelled_groups(inventory, &members)?;
    match inventory.members("master") {
        [] if members.is_empty() || !inventory.members("worker").is_empty() => {
            let origin = inventory.group_origin("master");
            return Err(Diagnostic::new("the inventory has no master").at(origin).hint(SHAPE));
        }
        masters @ [_, second, ..] => {
            let message =
                format!("the inventory has {} masters: {}", masters.len(), masters.join(", "));
            return Err(Diagnostic::new(message)
                .at(inventory.host_origin(second))
                .hint("keep one under [master], and move the others to [worker]"));
        }
        _ => {}
    }
    for host in inventory.members("ungrouped") {
        Diagnostic::new(format!("{host} is in no group, so it is not part of the cluster"))
            .at(inventory.host_origin(host))
            .hint("move it under [worker]")
            .warn();
    }
    Ok(members.into_iter().collect())
}

/// `[workers]` beside a correct `[master]` would otherwise give a cluster of one.
fn refuse_misspelled_groups(inventory: &Inventory, members: &IndexSet<Arc<str>>) -> Result<()> {
    for group in inventory.all_groups() {
        let has_outsider = inventory.members(group).iter().any(|host| !members.contains(host));
        if has_outsider && let Some(meant) = near_miss(group, GROUPS.iter().map(String::as_str)) {
            return Err(Diagnostic::new(format!("distgl does not use a group named `{group}`"))
                .at(inventory.group_origin(group))
                .hint(format!("did you mean `[{meant}]`?")));
        }
    }
    Ok(())
}
