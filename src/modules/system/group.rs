//! The `group` module.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::map;
use crate::modules::support::Unsupported;
use crate::modules::support::options::{Options, Presence, system_tool};
use crate::modules::{Change, Module, Plan, Probe};

/// Adds, changes and removes a group. Returns `name`, `state`, `gid` and `system`.
#[derive(Deserialize)]
pub struct Group {
    /// The group's name.
    name: String,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// The group's id.
    gid: Option<u32>,
    /// Take a new group's id from the range for system groups.
    #[serde(default)]
    system: bool,
    /// Allow a `gid` that another group has.
    #[serde(default)]
    non_unique: bool,
    /// The lowest id that a new group may get.
    gid_min: Option<u32>,
    /// The highest id that a new group may get.
    gid_max: Option<u32>,
    /// Remove the group even if it is a user's primary group.
    #[serde(default)]
    force: bool,
    /// Not supported: libuser's commands.
    #[serde(default, rename = "local")]
    _local: Unsupported,
}

impl Module for Group {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(!self.non_unique || self.gid.is_some(), "`non_unique` needs `gid`");
        let gid = self.current_gid(host).await?;
        let command = match (self.state, gid) {
            (Presence::Present, None) => (system_tool(host, "groupadd").await?)
                .option("-g", self.gid)
                .switch("-o", self.non_unique)
                .switch("-r", self.system)
                .option("-K", self.gid_min.map(|gid| format!("GID_MIN={gid}")))
                .option("-K", self.gid_max.map(|gid| format!("GID_MAX={gid}"))),
            (Presence::Present, Some(_)) if self.gid.is_some() && self.gid != gid => {
                let groupmod = system_tool(host, "groupmod").await?;
                groupmod.option("-g", self.gid).switch("-o", self.non_unique)
            }
            (Presence::Absent, Some(_)) => {
                system_tool(host, "groupdel").await?.switch("-f", self.force)
            }
            _ => return Ok(self.report(gid)),
        };
        let line = |gid: Option<u32>| {
            format!("{}:{}\n", self.name, gid.map(|gid| gid.to_string()).unwrap_or_default())
        };
        let before = gid.map(|_| line(gid)).unwrap_or_default();
        let after = if self.state.is_present() { line(self.gid) } else { String::new() };
        Ok(Plan::of([Change::Run(command.args(["--", &self.name]))])
            .with_diff("group", before, after)
            .then(async move |_| Ok(self.report(self.current_gid(host).await?))))
    }
}

impl Group {
    async fn current_gid(&self, host: &Probe) -> Result<Option<u32>> {
        let found = host.group(&self.name).await?;
        Ok(found.filter(|group| group.name == self.name).map(|group| group.gid))
    }

    fn report<'a>(&self, gid: Option<u32>) -> Plan<'a> {
        let details = gid.map(|gid| map! { "gid" => gid, "system" => self.system });
        Plan::new()
            .with(map! { "name" => &self.name, "state" => self.state.name() })
            .with(details.unwrap_or_default())
    }
}
