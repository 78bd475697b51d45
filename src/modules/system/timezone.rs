//! The `timezone` module.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::modules::support::options::system_tool;
use crate::modules::support::{HostFile, Saving};
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::Command;

const LINK: &str = "/etc/localtime";

/// Sets the time zone, and what the hardware clock runs in.
#[derive(Deserialize)]
pub struct Timezone {
    /// The zone, such as `Europe/Berlin`.
    name: Option<String>,
    /// `UTC` or `local`.
    #[serde(alias = "rtc")]
    hwclock: Option<Clock>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
enum Clock {
    #[serde(rename = "UTC")]
    Utc,
    #[serde(rename = "local")]
    Local,
}

impl Module for Timezone {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(self.name.is_some() || self.hwclock.is_some(), "give `name` or `hwclock`");
        let (systemd, link, adjustment) = tokio::try_join!(
            host.status("/run/systemd/system", true),
            host.status(LINK, false),
            host.read_text("/etc/adjtime"),
        )?;
        let target = link.and_then(|link| link.link_target).unwrap_or_default();
        let zone = target.split_once("zoneinfo/").map_or("", |(_, zone)| zone);
        let mut plan = Plan::new();
        if let Some(name) = self.name.as_ref().filter(|name| *name != zone) {
            let target = format!("/usr/share/zoneinfo/{name}");
            let known = host.status(&target, true).await?.is_some_and(|zone| zone.is_file());
            ensure!(known && !name.contains(".."), "given timezone \"{name}\" is not available");
            plan = plan.with_diff("timezone", format!("{zone}\n"), format!("{name}\n"));
            if systemd.is_some() {
                plan.push(Change::Run(Command::tool(["timedatectl", "set-timezone", name])));
            } else {
                let file = HostFile::open(host, "/etc/timezone").await?;
                plan.append(file.save(host, format!("{name}\n").into(), &Saving::default()).await?);
                plan.push(Change::Link { path: LINK.to_owned(), target, hard: false });
            }
        }
        let is_local = adjustment.unwrap_or_default().lines().nth(2) == Some("LOCAL");
        let local = self.hwclock.map(|clock| clock == Clock::Local);
        if let Some(local) = local.filter(|local| *local != is_local) {
            plan.push(Change::Run(if systemd.is_some() {
                Command::tool(["timedatectl", "set-local-rtc", &local.to_string()])
            } else {
                let scale = if local { "--localtime" } else { "--utc" };
                system_tool(host, "hwclock").await?.args(["--systohc", scale])
            }));
        }
        Ok(plan)
    }
}
