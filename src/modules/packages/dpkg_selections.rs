//! The `dpkg_selections` module.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::dpkg::Database;
use super::locking::{Patient, USUAL_PATIENCE};
use crate::map;
use crate::modules::{Module, Plan, Probe};
use crate::remote::Command;

const SELECTIONS: [&str; 4] = ["install", "hold", "deinstall", "purge"];

/// Holds or releases a package, or marks it for removal. Returns `before` and `after`.
#[derive(Deserialize)]
pub struct DpkgSelections {
    /// A package that dpkg knows.
    name: String,
    /// `install`, `hold`, `deinstall` or `purge`.
    selection: String,
}

impl Module for DpkgSelections {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let Self { name, selection } = self;
        ensure!(
            SELECTIONS.contains(&&**selection),
            "`selection` must be one of: {}",
            SELECTIONS.join(", ")
        );
        let database = Database::read_settled(host, &[name], USUAL_PATIENCE).await?;
        let before = match database.find(name) {
            Some(record) => record.selection(),
            // An earlier task would often have installed it.
            None if host.task.check_mode => "not present",
            None => bail!("Failed to find package '{name}' to perform selection '{selection}'."),
        };
        let mut plan = Plan::new();
        if before != selection {
            let command =
                Command::tool(["dpkg", "--set-selections"]).stdin(format!("{name} {selection}\n"));
            plan = Patient::new(host, command, USUAL_PATIENCE).succeed();
            plan = plan.with_diff(name, format!("{before}\n"), format!("{selection}\n"));
        }
        Ok(plan.with(map! { "before" => before, "after" => selection }))
    }
}
