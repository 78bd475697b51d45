//! The `raw` module.

use anyhow::Result;
use serde::Deserialize;

use super::running::outcome;
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::quote;

/// Runs a shell command on a host that may have no Python.
///
/// Returns `rc`, and both output streams as `stdout`. Check mode skips it.
/// Unlike Ansible's, it gets the task's `environment` and no terminal, so lines end in `\n`.
#[derive(Deserialize)]
pub struct Raw {
    /// The command.
    #[serde(alias = "_raw_params")]
    cmd: String,
    /// The shell. Default: the user's login shell, or `/bin/sh` under `become`.
    executable: Option<String>,
    /// Has no effect, as in Ansible, and gets a warning.
    chdir: Option<Value>,
    /// Has no effect, as in Ansible, and gets a warning.
    creates: Option<Value>,
    /// Has no effect, as in Ansible, and gets a warning.
    removes: Option<Value>,
    /// Has no effect, as in Ansible, and gets a warning.
    warn: Option<Value>,
}

impl Module for Raw {
    const FREE_FORM: Option<&'static str> = Some("cmd");
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        for given in [&self.chdir, &self.creates, &self.removes, &self.warn].into_iter().flatten() {
            Diagnostic::about(given, "raw takes only `executable`, so this argument has no effect")
                .hint("use `shell`")
                .warn();
        }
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
