//! The `raw` module.

use anyhow::Result;
use serde::Deserialize;

use super::running::outcome;
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::quote;

/// Runs a shell command on a host that may have no Python.
///
/// Returns `rc`, and both output streams as `stdout`. Check mode skips it.
#[derive(Deserialize)]
pub struct Raw {
    /// The command.
    #[serde(alias = "_raw_params")]
    cmd: String,
    /// The shell. Default: the user's login shell, or `/bin/sh` under `become`.
    executable: Option<String>,
}

impl Module for Raw {
    const FREE_FORM: Option<&'static str> = Some("cmd");
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let shell = match self.executable.as_deref().filter(|shell| !shell.is_empty()) {
            Some(shell) => quote(shell),
            None if host.task.runner.escalation.is_some() => "/bin/sh".to_owned(),
            None => r#""${SHELL:-/bin/sh}""#.to_owned(),
        };
        let export = |(name, value)| format!("export {}\n", quote(&format!("{name}={value}")));
        let exports: String = host.task.environment.iter().map(export).collect();
        let script = format!("{exports}exec {shell} -c {}", quote(&self.cmd));
        let plan = Plan::of([Change::Raw(script)]).unpredictable();
        Ok(plan.then(async |outputs| Ok(outcome(&outputs.into_iter().next().unwrap_or_default()))))
    }
}
