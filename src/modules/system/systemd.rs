//! The `systemd` module.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use crate::base::value::{Map, Value};
use crate::map;
use crate::modules::support::options::{Options, warn};
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::Command;

/// Controls a systemd unit: first its mask, then whether it is enabled, then its state. Returns
/// `name`, `enabled`, `state`, and `status`, the unit's properties before the task.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Systemd {
    /// One unit. Without an ending it is a service.
    #[serde(alias = "service", alias = "unit")]
    pub(super) name: Option<String>,
    /// `started`, `stopped`, `restarted` or `reloaded`. The last two always act, and start a unit
    /// that is not running.
    pub(super) state: Option<RunState>,
    /// Whether the unit starts at boot.
    pub(super) enabled: Option<bool>,
    /// Whether the unit is masked, so that nothing can start it.
    pub(super) masked: Option<bool>,
    /// Replace links that are in the way.
    pub(super) force: bool,
    /// Make systemd read its unit files again first. This alone is no change.
    #[serde(alias = "daemon-reload")]
    pub(super) daemon_reload: bool,
    /// Make systemd start itself anew first. This alone is no change.
    #[serde(alias = "daemon-reexec")]
    pub(super) daemon_reexec: bool,
    /// Which manager: `system` (the default), `user`, or `global` for all users' settings.
    pub(super) scope: Scope,
    /// Do not wait until the unit has started or stopped.
    pub(super) no_block: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum RunState {
    Started,
    Stopped,
    Restarted,
    Reloaded,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    #[default]
    System,
    User,
    Global,
}

impl RunState {
    pub fn action(self, running: bool) -> Option<&'static str> {
        match (self, running) {
            (Self::Started, true) | (Self::Stopped, false) => None,
            (Self::Stopped, true) => Some("stop"),
            (_, false) => Some("start"),
            (Self::Restarted, true) => Some("restart"),
            (Self::Reloaded, true) => Some("reload"),
        }
    }

    pub fn outcome(self) -> &'static str {
        if self == Self::Stopped { "stopped" } else { "started" }
    }
}

impl Module for Systemd {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(
            self.name.is_some() || (self.state, self.enabled, self.masked) == (None, None, None),
            "`state`, `enabled` and `masked` need `name`"
        );
        let name = self.name.as_deref().unwrap_or_default();
        ensure!(!name.contains(['*', '?', '[']), "`name` must be one unit, not a pattern: {name}");
        let mut reloads = Vec::new();
        for (asked, verb) in [(self.daemon_reload, "reload"), (self.daemon_reexec, "reexec")] {
            if asked && !host.task.check_mode {
                reloads
                    .push(Change::Run(self.systemctl(host).await?.arg(format!("daemon-{verb}"))));
            }
        }
        if reloads.is_empty() {
            return self.plan_unit(host).await;
        }
        Ok(Plan::of(reloads).changed(false).then(async move |_| self.plan_unit(host).await))
    }
}

impl Systemd {
    async fn systemctl(&self, host: &Probe) -> Result<Command> {
        let mut command = Command::tool(["systemctl"])
            .switch("--user", self.scope == Scope::User)
            .switch("--global", self.scope == Scope::Global)
            .switch("--no-block", self.no_block)
            .switch("--force", self.force);
        if self.scope == Scope::User && host.variable("XDG_RUNTIME_DIR").await?.is_none() {
            let uid = host.executor().await?.identity().uid;
            command = command.env("XDG_RUNTIME_DIR", format!("/run/user/{uid}"));
        }
        Ok(command)
    }

    async fn plan_unit<'a>(&self, host: &Probe) -> Result<Plan<'a>> {
        let Some(name) = &self.name else {
            return Ok(
                Plan::new().with(map! { "name" => Value::default(), "status" => Map::default() })
            );
        };
        let systemctl = self.systemctl(host).await?;
        let command = |verb: &str| systemctl.clone().args([verb, "--", name]);
        let installation = async {
            if (self.enabled, self.masked) == (None, None) {
                return Ok(None);
            }
            host.inspect(command("is-enabled")).await.map(Some)
        };
        let (shown, installation) = tokio::try_join!(host.inspect(command("show")), installation)?;
        let status = properties(&shown.stdout_text());
        let property = |key: &str| status.get(key).and_then(Value::as_str);
        let setting = installation.as_ref().map(|output| output.stdout_text()).unwrap_or_default();
        let setting = setting.lines().last().unwrap_or_default();
        let masked = setting.starts_with("masked");
        let found = match property("LoadState") {
            Some(state) => state != "not-found",
            None => !["", "not-found"].contains(&setting) || installation.is_none(),
        };

        let mut plan = Plan::new().with(map! { "name" => name });
        let (mut before, mut after) = (String::new(), String::new());
        let mut step = |plan: &mut Plan<'a>, verb: &str, old: &str, new: &str| {
            plan.push(Change::Run(command(verb)));
            before.push_str(&format!("{old}\n"));
            after.push_str(&format!("{new}\n"));
        };
        match self.masked {
            Some(true) if !masked => step(&mut plan, "mask", "unmasked", "masked"),
            Some(false) if masked => step(&mut plan, "unmask", "masked", "unmasked"),
            _ => {}
        }
        if !found && (self.enabled.is_some() || self.state.is_some()) {
            let missing = format!("Could not find the requested service {name}: host");
            ensure!(host.task.check_mode, missing);
            warn(host, format!("no unit {name} yet; assuming that an earlier task would add it"))?;
            return Ok(plan.changed(true));
        }
        if let Some(wanted) = self.enabled {
            let enabled = installation.is_some_and(|output| output.succeeded())
                && !["enabled-runtime", "indirect", "alias"].contains(&setting);
            match (enabled, wanted) {
                (false, true) => step(&mut plan, "enable", "disabled", "enabled"),
                (true, false) => step(&mut plan, "disable", "enabled", "disabled"),
                _ => {}
            }
            plan = plan.with(map! { "enabled" => wanted });
        }
        if let Some(wanted) = self.state {
            let Some(activity) = property("ActiveState") else {
                bail!("Service is in unknown state: {}", shown.stderr_text().trim());
            };
            let running = ["active", "activating", "reloading"].contains(&activity)
                || (activity == "deactivating" && wanted == RunState::Stopped);
            if let Some(verb) = wanted.action(running) {
                step(&mut plan, verb, activity, verb);
            }
            plan = plan.with(map! { "state" => wanted.outcome() });
        }
        if !plan.changes.is_empty() {
            plan = plan.with_diff(name, before, after);
        }
        Ok(plan.with(map! { "status" => status }))
    }
}

/// Reads `systemctl show`. A command in braces may span lines.
fn properties(listing: &str) -> Map {
    let (mut properties, mut lines) = (Map::default(), listing.lines());
    while let Some(line) = lines.next() {
        let Some((key, value)) = line.split_once('=') else { continue };
        let mut value = value.trim().to_owned();
        while key.starts_with("Exec")
            && value.starts_with('{')
            && !value.ends_with('}')
            && let Some(more) = lines.next()
        {
            value = format!("{value}\n{}", more.trim_end());
        }
        properties.insert(key.into(), value.into());
    }
    properties
}
