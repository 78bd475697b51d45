//! The `ufw` module.

mod rule;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::map;
use crate::modules::support::options::{answer_of, system_tool};
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::Command;
use rule::Rule;

/// Manages the ufw firewall: its state, default policies, logging and rules. Returns `commands`,
/// and ufw's status as `msg`.
/// Unlike Ansible's, its `changed` is right also while the firewall is off, and `state` is applied
/// after a rule of the same task.
#[derive(Deserialize)]
pub struct Ufw {
    /// `enabled`, `disabled`, `reloaded`, or `reset` to the state after installation.
    state: Option<State>,
    /// The policy for `direction`: `allow`, `deny` or `reject`.
    #[serde(alias = "policy")]
    default: Option<Policy>,
    /// `on`, `off`, `low`, `medium`, `high` or `full`.
    logging: Option<Logging>,
    #[serde(rename = "..")]
    rule: Rule,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum State {
    Enabled,
    Disabled,
    Reloaded,
    Reset,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Policy {
    Allow,
    Deny,
    Reject,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Logging {
    On,
    Off,
    Low,
    Medium,
    High,
    Full,
}

/// ufw spells each choice as the argument does.
fn word(choice: impl std::fmt::Debug) -> String {
    format!("{choice:?}").to_lowercase()
}

async fn setting(host: &Probe, path: &str, key: &str) -> Result<String> {
    let text = host.read_text(path).await?.unwrap_or_default();
    let value = text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
    Ok(value.unwrap_or_default().trim().trim_matches('"').to_lowercase())
}

impl Module for Ufw {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(
            self.state.is_some()
                || self.default.is_some()
                || self.logging.is_some()
                || self.rule.is_given(),
            "one of the following is required: state, default, rule, logging"
        );
        let ufw = system_tool(host, "ufw").await?;
        if host.which("ufw").await?.is_none() {
            return Ok(Plan::new().changed(true));
        }
        let show = ufw.clone().args(["status", "verbose"]);
        let status = answer_of(host, show.clone()).await?;
        let mut commands = self.settings(host, &ufw).await?;
        commands.extend(self.rule.command(host, &ufw, self.state == Some(State::Reset)).await?);
        // Last, so that a rule that lets SSH in is there before the firewall comes up.
        let active = status.contains("Status: active");
        let switch = match self.state {
            Some(State::Enabled) if !active => Some("enable"),
            Some(State::Disabled) if active => Some("disable"),
            Some(State::Reloaded) => Some("reload"),
            _ => None,
        };
        commands.extend(switch.map(|verb| ufw.clone().args(["--force", verb])));

        let typed: Vec<_> = commands.iter().map(Command::to_string).collect();
        let plan = Plan::of(commands.into_iter().map(Change::Run))
            .with(map! { "commands" => typed.clone(), "msg" => status.trim_end() });
        if typed.is_empty() {
            return Ok(plan);
        }
        Ok(plan.with_diff("ufw", "", typed.join("\n") + "\n").then(async move |_| {
            Ok(Plan::new().with(map! { "msg" => answer_of(host, show).await?.trim_end() }))
        }))
    }
}

impl Ufw {
    async fn settings(&self, host: &Probe, ufw: &Command) -> Result<Vec<Command>> {
        let reset = self.state == Some(State::Reset);
        let mut commands = Vec::from_iter(reset.then(|| ufw.clone().args(["--force", "reset"])));
        if let Some(policy) = self.default {
            let (direction, chain) = self.rule.policy_direction();
            let target = match policy {
                Policy::Allow => "accept",
                Policy::Deny => "drop",
                Policy::Reject => "reject",
            };
            let key = format!("DEFAULT_{chain}_POLICY");
            if reset || setting(host, "/etc/default/ufw", &key).await? != target {
                commands.push(ufw.clone().args(["default", &word(policy), direction]));
            }
        }
        if let Some(logging) = self.logging {
            let level = setting(host, "/etc/ufw/ufw.conf", "LOGLEVEL").await?;
            if reset || (level != word(logging) && (logging != Logging::On || level == "off")) {
                commands.push(ufw.clone().args(["logging", &word(logging)]));
            }
        }
        Ok(commands)
    }
}
