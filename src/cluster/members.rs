//! Which of the inventory's hosts are the cluster's nodes.

use std::sync::Arc;

use indexmap::IndexSet;

use super::Result;
use crate::diagnostic::{Diagnostic, near_miss};
use crate::inventory::Inventory;

/// In the playbooks' order. The last four are GiGL's and Dorylus's, and need no `[master]`.
pub const GROUPS: [&str; 6] = ["master", "worker", "compute", "graph", "storage", "weight"];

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
        if has_outsider && let Some(meant) = near_miss(group, GROUPS) {
            return Err(Diagnostic::new(format!("distgl does not use a group named `{group}`"))
                .at(inventory.group_origin(group))
                .hint(format!("did you mean `[{meant}]`?")));
        }
    }
    Ok(())
}
