//! Runs apt and dpkg commands, again and again while another process holds one of their locks.
//!
//! apt's own `DPkg::Lock::Timeout` is not enough: it covers neither the lock on the lists, nor
//! the one on the archives, nor a dpkg or debconf that apt starts.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::dpkg::LOCK_POLL;
use crate::modules::{Change, Plan, Probe};
use crate::remote::{Command, Output, Script};
use crate::{request, script};

static POLICY: Script = script!("distgl_policy");

request! {
    /// Returns the exit code and both outputs.
    RunWithPolicy = POLICY.run_with_policy(
        argv: Vec<String>,
        environment: BTreeMap<String, String>,
        code: i32,
    ) -> (i32, String, String);
}

pub const USUAL_PATIENCE: Duration = Duration::from_secs(60);

const LOCK_SIGNS: [&str; 3] = ["Could not get lock", "locked by another process", "is locked by"];

#[derive(Clone)]
pub struct Patient<'a> {
    pub host: &'a Probe,
    pub command: Command,
    /// How much longer it may wait.
    pub patience: Duration,
    /// The exit code that policy-rc.d has while the command runs.
    pub policy: Option<i32>,
    /// Whether running it makes the task `changed`.
    pub counts: bool,
}

/// A command that asks no questions.
pub fn unattended<'w>(words: impl IntoIterator<Item = &'w str>) -> Command {
    Command::tool(words).env("DEBIAN_FRONTEND", "noninteractive").env("DEBIAN_PRIORITY", "critical")
}

/// The line in which a failed command blames a lock. What apt's children say arrives on stdout.
fn lock_complaint(output: &Output) -> Option<String> {
    if output.succeeded() {
        return None;
    }
    let said = format!("{}\n{}", output.stderr_text(), output.stdout_text());
    let line = said.lines().find(|line| LOCK_SIGNS.iter().any(|sign| line.contains(sign)))?;
    Some(line.trim().to_owned())
}

impl<'a> Patient<'a> {
    pub fn new(host: &'a Probe, command: Command, patience: Duration) -> Self {
        Self { host, command, patience, policy: None, counts: true }
    }

    /// `next` gets the output of the first try that is not locked out.
    pub fn run(mut self, next: impl AsyncFnOnce(Output) -> Result<Plan<'a>> + 'a) -> Plan<'a> {
        let mut plan = Plan::of([self.change()]);
        plan.changed = Some(self.counts);
        let start = Instant::now();
        plan.then(async move |mut outputs| {
            let output = self.decoded(outputs.pop().context("the command gave no output")?)?;
            let Some(complaint) = lock_complaint(&output) else { return next(output).await };
            if self.patience.is_zero() {
                let message = format!("Failed to lock apt for exclusive operation: {complaint}");
                return Ok(Plan::failed(message));
            }
            self.host.wait(LOCK_POLL).await?;
            // Only waiting uses up patience. A try may have spent an hour on downloads.
            self.patience = self.patience.saturating_sub(start.elapsed().min(3 * LOCK_POLL));
            Ok(self.run(next))
        })
    }

    /// Fails the task unless the command succeeds.
    pub fn succeed(self) -> Plan<'a> {
        let command = self.command.to_string();
        self.run(async move |output| {
            let complaint = output.stderr_text();
            anyhow::ensure!(output.succeeded(), "'{command}' failed: {}", complaint.trim());
            Ok(Plan::new())
        })
    }

    fn change(&self) -> Change {
        let Some(code) = self.policy else { return Change::Try(self.command.clone()) };
        let Command { argv, environment, .. } = self.host.in_environment(self.command.clone());
        Change::primitive(RunWithPolicy { argv, environment, code }, None)
    }

    fn decoded(&self, output: Output) -> Result<Output> {
        if self.policy.is_none() {
            return Ok(output);
        }
        let (code, stdout, stderr): (i32, String, String) = serde_json::from_slice(&output.stdout)?;
        Ok(Output { code, stdout: stdout.into(), stderr: stderr.into(), dropped: 0 })
    }
}
