//! The `iptables` module: chains, policies, and whether a rule is there.

mod rule;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use self::rule::Rule;
use crate::map;
use crate::modules::support::options::{Presence, system_tool};
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::Command;

/// Seconds to wait for another iptables, such as one that reads ahead for the next task.
const LOCK_PATIENCE: &str = "30";
/// Beyond this, iptables could not look at all: it lacks rights, the lock, or the table.
const HIGHEST_CODE_FOR_NO: i32 = 2;

/// Changes one rule, chain or policy of the packet filter in the running kernel. Nothing is saved
/// for the next boot. A value that starts with `!` matches the opposite. Returns `rule`, `table`,
/// `chain`, `state`, `ip_version`, `flush`, `chain_management` and `wait`.
/// Unlike Ansible's, it waits 30 s for the lock by default.
#[derive(Deserialize)]
pub struct Iptables {
    /// `filter` (the default), `nat`, `mangle`, `raw` or `security`.
    table: Option<String>,
    /// The chain.
    chain: Option<String>,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// `append` (the default) or `insert`.
    #[serde(default)]
    action: Action,
    /// The place at which to insert.
    rule_num: Option<String>,
    /// `ipv4` (the default), `ipv6` or `both`.
    ip_version: Option<String>,
    /// Remove all rules of the chain, or without one, of the table.
    #[serde(default)]
    flush: bool,
    /// The policy of a built-in chain: `ACCEPT`, `DROP`, `QUEUE` or `RETURN`.
    policy: Option<String>,
    /// Without a rule, make or remove the chain itself.
    #[serde(default)]
    chain_management: bool,
    /// Seconds to wait for the lock. Default: 30.
    wait: Option<String>,
    /// Has no effect, since no address is looked up to list rules.
    #[serde(rename = "numeric")]
    _numeric: Option<bool>,
    #[serde(rename = "..")]
    rule: Rule,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[default]
    Append,
    Insert,
}

impl Module for Iptables {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(!self.flush || self.policy.is_none(), "give `flush` or `policy`, not both");
        let version = self.ip_version.as_deref().unwrap_or("ipv4");
        let programs: &[&str] = match version {
            "ipv4" => &["iptables"],
            "ipv6" => &["ip6tables"],
            "both" => &["iptables", "ip6tables"],
            other => bail!("`ip_version` must be ipv4, ipv6 or both, not `{other}`"),
        };
        let mut plan = Plan::new().with(map! {
            "ip_version" => version,
            "table" => self.table(),
            "chain" => self.chain.as_ref(),
            "flush" => self.flush,
            "rule" => self.rule.words(version == "ipv6")?.join(" "),
            "state" => self.state.name(),
            "chain_management" => self.chain_management,
            "wait" => self.wait.as_ref(),
        });
        for program in programs {
            plan = self.add_step(host, program, plan).await?;
        }
        Ok(plan)
    }
}

impl Iptables {
    fn table(&self) -> &str {
        self.table.as_deref().unwrap_or("filter")
    }

    async fn add_step<'a>(&self, host: &Probe, program: &str, plan: Plan<'a>) -> Result<Plan<'a>> {
        let (tool, found) = tokio::try_join!(system_tool(host, program), host.which(program))?;
        let patience = self.wait.as_deref().filter(|it| !it.is_empty()).unwrap_or(LOCK_PATIENCE);
        let tool = tool.args(["-w", patience, "-t", self.table()]);
        let run = |mut plan: Plan<'a>, command: Command| {
            let shown = format!("{command}\n");
            plan.push(Change::Run(command));
            Ok(plan.with_diff(program, "", shown))
        };
        if self.flush {
            return run(plan, tool.arg("-F").args(self.chain.clone()));
        }
        let chain = self.chain.as_deref().context("`chain` is required, unless `flush` is set")?;
        let on_chain = |operation: &str| tool.clone().args([operation, chain]);
        let ask = async |question: Command| {
            // Only check mode gets here without the program.
            let Some(_) = found else { return Ok(None) };
            let answer = host.inspect(question).await?;
            let complaint = answer.stderr_text();
            ensure!((0..=HIGHEST_CODE_FOR_NO).contains(&answer.code), "{}", complaint.trim());
            Ok(answer.succeeded().then(|| answer.stdout_text()))
        };
        if let Some(policy) = &self.policy {
            let listed = ask(on_chain("-S")).await?.unwrap_or_default();
            let is_set = listed.lines().any(|line| line == format!("-P {chain} {policy}"));
            return if is_set { Ok(plan) } else { run(plan, on_chain("-P").arg(policy)) };
        }
        let rule = self.rule.words(program == "ip6tables")?;
        let question = if rule.is_empty() { on_chain("-S") } else { on_chain("-C").args(&rule) };
        if ask(question).await?.is_some() == self.state.is_present() {
            return Ok(plan);
        }
        let command = match (self.state, rule.is_empty()) {
            (_, true) if !self.chain_management => {
                let warning =
                    format!("the chain {chain} stays as it is without `chain_management`");
                return Ok(plan.warning(warning).changed(true));
            }
            (Presence::Present, true) => on_chain("-N"),
            (Presence::Absent, true) => on_chain("-X"),
            (Presence::Absent, false) => on_chain("-D"),
            _ if self.action == Action::Insert => on_chain("-I").args(self.rule_num.clone()),
            _ => on_chain("-A"),
        };
        run(plan, command.args(rule))
    }
}
