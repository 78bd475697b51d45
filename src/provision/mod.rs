//! The built-in playbooks, and the checks that come before any login.

mod calls;
pub mod defaults;
pub mod embedded;
pub mod login;
pub mod rules;
pub mod settings;

use crate::base::value::{Map, Value};
use crate::inventory::Inventory;

type Result<T> = std::result::Result<T, crate::base::diagnostic::Diagnostic>;

/// What `-e` or the inventory gives `host` for `name`, before templating.
fn given(inventory: &Inventory, extra: &Map, host: &str, name: &str) -> Option<Value> {
    let from_inventory =
        || inventory.layers(host).iter().rev().find_map(|layer| layer.get(name).cloned());
    extra.get(name).cloned().or_else(from_inventory)
}
