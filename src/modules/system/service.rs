//! The `service` module.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::systemd::{RunState, Systemd};
use crate::map;
use crate::modules::support::options::{system_tool, warn};
use crate::modules::support::split_words;
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::Command;

/// Controls a service through systemd or, where that does not run, through its init script.
/// Under systemd it also takes the arguments of `systemd`, and returns the same.
#[derive(Deserialize)]
pub struct Service {
    /// Which manager: `auto` (the default), `systemd`, or `sysvinit` or `service` for init scripts.
    #[serde(default, rename = "use")]
    manager: Manager,
    /// For init scripts: further words for the script.
    #[serde(alias = "args")]
    arguments: Option<String>,
    /// For init scripts: the service counts as running if a command line holds this text.
    pattern: Option<String>,
    /// For init scripts: seconds between the stop and the start of a restart.
    sleep: Option<u64>,
    /// For OpenRC. Has no effect, and gets a warning.
    runlevel: Option<String>,
    #[serde(rename = "..")]
    unit: Systemd,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Manager {
    #[default]
    Auto,
    #[serde(alias = "systemd_service", alias = "ansible.builtin.systemd")]
    Systemd,
    #[serde(alias = "service")]
    Sysvinit,
}

impl Module for Service {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let name = self.unit.name.as_deref().unwrap_or_default();
        let script = format!("/etc/init.d/{name}");
        // Planning for systemd meanwhile saves a round trip where it runs, which is nearly always.
        let (booted, has_script, by_systemd) = tokio::join!(
            host.status("/run/systemd/system", true),
            host.status(&script, true),
            self.unit.plan(host),
        );
        let has_script = has_script?.is_some_and(|script| script.is_file());
        let scripted = match self.manager {
            Manager::Auto => booted?.is_none() && has_script,
            Manager::Systemd => false,
            Manager::Sysvinit => true,
        };
        let unused = [
            ("arguments", !scripted && self.arguments.is_some()),
            ("pattern", !scripted && self.pattern.is_some()),
            ("sleep", !scripted && self.sleep.is_some()),
            ("runlevel", self.runlevel.is_some()),
            ("masked", scripted && self.unit.masked.is_some()),
            ("daemon_reload", scripted && self.unit.daemon_reload),
        ];
        for (argument, _) in unused.iter().filter(|(_, unused)| *unused) {
            warn(
                host,
                format!("service: this host's service manager has no use for `{argument}`"),
            )?;
        }
        if !scripted {
            return by_systemd;
        }
        ensure!(has_script, "Could not find the requested service {name}: host");
        self.by_script(host, name, &script).await
    }
}

impl Service {
    async fn by_script<'a>(&self, host: &'a Probe, name: &str, script: &str) -> Result<Plan<'a>> {
        let mut plan = Plan::new().with(map! { "name" => name });
        if let Some(wanted) = self.unit.enabled {
            let links = format!("/etc/rc[2-5].d/S??{}", glob::Pattern::escape(name));
            if host.glob(&links).await?.is_empty() == wanted {
                let update = system_tool(host, "update-rc.d").await?.arg(name);
                let verbs: &[&str] = if wanted { &["defaults", "enable"] } else { &["disable"] };
                plan.changes
                    .extend(verbs.iter().map(|verb| Change::Run(update.clone().arg(*verb))));
            }
            plan = plan.with(map! { "enabled" => wanted });
        }
        let Some(wanted) = self.unit.state else { return Ok(plan) };
        plan = plan.with(map! { "state" => wanted.outcome() });
        let arguments = split_words(self.arguments.as_deref().unwrap_or_default())?;
        let command = |verb: &str| Command::tool([script, verb]).args(arguments.clone());
        let running = match &self.pattern {
            Some(pattern) => {
                let processes = host.inspect(Command::tool(["ps", "-eww", "-o", "args"])).await?;
                processes.stdout_text().contains(pattern)
            }
            None => host.inspect_in_turn(command("status")).await?.succeeded(),
        };
        if running && wanted == RunState::Restarted {
            let (start, pause) = (command("start"), Duration::from_secs(self.sleep.unwrap_or(0)));
            plan.push(Change::Run(command("stop")));
            return Ok(plan.then(async move |_| {
                host.wait(pause).await?;
                Ok(Plan::of([Change::Run(start)]))
            }));
        }
        plan.changes.extend(wanted.action(running).map(|verb| Change::Run(command(verb))));
        Ok(plan)
    }
}
