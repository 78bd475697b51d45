//! The `make` module.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::running::outcome;
use crate::base::value::Value;
use crate::map;
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::{Command, Output};

/// Runs make, unless it says that the targets are up to date.
///
/// Returns `stdout`, `stderr`, `command` and its arguments.
#[derive(Deserialize)]
pub struct Make {
    /// The folder to run in.
    chdir: String,
    /// The target. Default: the makefile's first.
    target: Option<String>,
    /// Several targets, instead of `target`.
    targets: Option<Vec<String>>,
    /// A mapping of variables for make. A name with no value is passed alone.
    params: Option<Value>,
    /// The makefile.
    file: Option<String>,
    /// How many jobs run at once.
    jobs: Option<u32>,
    /// The make program. Default: `gmake` or `make`, on the `PATH`.
    make: Option<String>,
}

impl Module for Make {
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let command = self.command(host).await?;
        let known = map! {
            "command" => command.to_string(), "chdir" => command.directory.clone(),
            "target" => self.target.clone(), "targets" => self.targets.clone(),
            "params" => self.params.clone(), "file" => self.file.clone(), "jobs" => self.jobs,
        };
        let question = host.inspect_in_turn(command.clone().arg("-q")).await?;
        let plan = report(Output { code: 0, ..question.clone() }).with(known);
        if question.succeeded() {
            return Ok(plan);
        }
        let plan = Plan { changes: vec![Change::Try(command)], ..plan };
        Ok(plan.then(async |outputs| Ok(report(outputs.into_iter().next().unwrap_or_default()))))
    }
}

fn report<'a>(mut output: Output) -> Plan<'a> {
    output.trim_line_ends();
    match output.succeeded() {
        true => outcome(&output),
        false => Plan { failure: Some(output.stderr_text()), ..outcome(&output) }.changed(false),
    }
}

impl Make {
    async fn command(&self, host: &Probe) -> Result<Command> {
        ensure!(
            self.target.is_none() || self.targets.is_none(),
            "give target or targets, not both"
        );
        let (given, gmake, make) = tokio::try_join!(
            host.optional_path(&self.make),
            host.which("gmake"),
            host.which("make")
        )?;
        let program =
            given.or(gmake).or(make).context("the host has no `make`; install it first")?;
        let params =
            self.params.as_ref().map(|params| params.as_map().context("params must be a mapping"));
        let setting = |(name, value): (&Value, &Value)| match value.is_null() {
            true => name.to_string(),
            false => format!("{name}={value}"),
        };
        Ok(Command::new([program])
            .args(self.jobs.iter().flat_map(|jobs| ["-j".to_owned(), jobs.to_string()]))
            .args(
                host.optional_path(&self.file)
                    .await?
                    .into_iter()
                    .flat_map(|file| ["-f".to_owned(), file]),
            )
            .args(
                self.target.iter().chain(self.targets.iter().flatten()).filter(|it| !it.is_empty()),
            )
            .args(params.transpose()?.into_iter().flatten().map(setting))
            .directory(host.path(&self.chdir).await?))
    }
}
