//! `remove` and `teardown`, which undo what `setup` did.

use std::io::IsTerminal;

use anyhow::Result;
use clap::Args;

use super::cluster::Provision;
use super::options::HostOptions;
use super::play::PlayOptions;
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::map;
use crate::nodes::groups;

#[derive(Args)]
pub struct Remove {
    /// The workers to retire, by their names in the inventory
    #[arg(required = true, value_name = "NODE")]
    nodes: Vec<String>,
    #[command(flatten)]
    undoing: Undoing,
}

#[derive(Args)]
pub struct Teardown {
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    undoing: Undoing,
}

/// There are no tags, since half of the work would leave nodes that count on what is gone.
#[derive(Args)]
struct Undoing {
    /// Change nothing, and report what would change
    #[arg(short = 'C', long)]
    check: bool,
    /// Go on although a job is running
    #[arg(long)]
    force: bool,
    /// Print one JSON object per event
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    hosts: HostOptions,
}

impl Undoing {
    fn into_provision(self) -> Provision {
        let flags = PlayOptions { check: self.check, json: self.json, ..PlayOptions::default() };
        Provision { force: self.force, flags, hosts: self.hosts }
    }
}

impl Remove {
    pub async fn run(self, verbosity: u8) -> Result<Exit> {
        let provision = self.undoing.into_provision();
        let site = provision.load(&[])?;
        let master = groups::members(&site.inventory())?.swap_remove(0);
        if self.nodes.iter().any(|node| **node == *master) {
            return Err(Diagnostic::new(format!(
                "{master} is the master, which cannot be removed"
            ))
            .hint("first make another node the master, or undo all with `distgl teardown`")
            .into());
        }
        if !site.hosts("all")?.contains(&master) {
            return Err(Diagnostic::new(format!("the limit leaves out the master, {master}"))
                .hint("-l is for leaving out other nodes that are down, as in -l '!10.0.0.3'")
                .into());
        }
        let variables = map! { "retired_nodes" => self.nodes };
        provision.run_on(site, "remove", variables, &[], verbosity).await
    }
}

impl Teardown {
    pub async fn run(self, verbosity: u8) -> Result<Exit> {
        let provision = self.undoing.into_provision();
        let mut variables = map! { "has_terminal" => std::io::stdin().is_terminal() };
        if self.yes {
            variables.insert("distgl_yes".into(), true.into());
        }
        provision.run_on(provision.load(&[])?, "teardown", variables, &[], verbosity).await
    }
}
