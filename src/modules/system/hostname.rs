//! The `hostname` module.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::setup::name_facts;
use crate::map;
use crate::modules::support::options::text_of;
use crate::modules::support::{HostFile, Saving};
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::Command;

/// Sets the host's name, now and for later boots. It leaves `/etc/hosts` alone. Returns `name`,
/// and updates the facts `hostname`, `nodename`, `fqdn` and `domain`.
/// Unlike Ansible's, it takes only `debian` and `systemd` for `use`.
#[derive(Deserialize)]
pub struct Hostname {
    /// The name.
    name: String,
    /// `debian` or `systemd`, which do the same.
    #[serde(rename = "use")]
    _strategy: Option<Strategy>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Strategy {
    Debian,
    Systemd,
}

impl Module for Hostname {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let name = &self.name;
        let is_label = |label: &str| {
            label.starts_with(|sign: char| sign.is_ascii_alphanumeric())
                && label.chars().all(|sign| sign.is_ascii_alphanumeric() || sign == '-')
        };
        ensure!(
            name.len() <= 64 && name.split('.').all(is_label),
            "`{name}` is no host name: use at most 64 letters, digits, dashes and dots"
        );
        let (file, live) = tokio::try_join!(
            HostFile::open(host, "/etc/hostname"),
            host.read_text("/proc/sys/kernel/hostname"),
        )?;
        let mut plan = Plan::new().with(map! { "name" => name });
        let live = live.unwrap_or_default();
        if live.trim() != name {
            plan.push(Change::Run(Command::tool(["hostname", name])));
            plan = plan.with_diff("hostname", live, format!("{name}\n"));
        }
        if text_of(&file)?.trim() != name {
            plan.append(file.save(host, format!("{name}\n").into(), &Saving::default()).await?);
        }
        if plan.changes.is_empty() {
            return Ok(plan.with(name_facts(host).await?));
        }
        Ok(plan.then(async move |_| Ok(Plan::new().with(name_facts(host).await?))))
    }
}
