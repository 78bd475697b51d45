//! The `script` module.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::conditions::Conditions;
use super::running::outcome;
use crate::map;
use crate::modules::support::{paths, split_words};
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::Command;

/// Saves its input as `$0` in a private folder, runs `$1` on it with the other arguments, and
/// removes it, also when it is told to end.
const RUNNER: &str = r#"folder=$(mktemp -d) || exit
trap 'rm -rf "$folder"' EXIT
trap 'exit 143' HUP INT TERM
cat >"$folder/$0" && chmod 700 "$folder/$0" || exit
interpreter=$1
shift
eval "$interpreter"' "$folder/$0" "$@"' </dev/null"#;

/// Runs a script from the controller on the host.
///
/// Returns `rc`, `stdout` and `stderr`. Check mode skips it unless `creates` or `removes` is given.
/// Unlike Ansible's, it needs Python on the host, and has no terminal, so lines end in `\n`.
#[derive(Deserialize)]
pub struct Script {
    /// The script, looked for in `files/`, and its arguments.
    #[serde(alias = "_raw_params")]
    cmd: String,
    /// The program that runs it. Default: the one on its `#!` line.
    #[serde(default)]
    executable: String,
    /// Decrypt a script that is a vault file. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    decrypt: bool,
    #[serde(rename = "..")]
    conditions: Conditions,
}

impl Module for Script {
    const FREE_FORM: Option<&'static str> = Some("cmd");
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        if let Some((path, state)) = self.conditions.obstacle(host).await? {
            let message = format!("{path} {state}, so the script is not run");
            return Ok(Plan::new().with(map! { "skipped" => true, "msg" => message }));
        }
        let words = split_words(&self.cmd)?;
        let (name, arguments) = words.split_first().context("no script given")?;
        let path = host.task.templar.find("files", name)?;
        let source = match self.decrypt {
            true => host.task.loader.read(&path)?,
            false => std::fs::read(&path).with_context(|| format!("cannot read {name}"))?,
        };
        let runner = ["/bin/sh", "-c", RUNNER, paths::base_name(name), &self.executable];
        let mut command = Command::new(runner).args(arguments).stdin(source);
        command.directory = self.conditions.directory(host).await?;
        let mut plan = Plan::of([Change::Try(command)]);
        plan.unpredictable = !self.conditions.predict();
        Ok(plan.then(async |outputs| Ok(outcome(&outputs.into_iter().next().unwrap_or_default()))))
    }
}
