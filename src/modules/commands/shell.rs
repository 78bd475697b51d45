//! The `shell` module.

use anyhow::Result;
use serde::Deserialize;

use super::running::{Running, refusal};
use crate::modules::{Module, Plan, Probe};
use crate::remote::{Command, quote};

/// Runs a script in a shell.
///
/// Returns what `command` does. Check mode skips it unless `creates` or `removes` is given.
#[derive(Deserialize)]
pub struct Shell {
    /// The script.
    #[serde(alias = "_raw_params")]
    cmd: Option<String>,
    /// A command as a list of words, instead of `cmd`. Each is quoted for the shell.
    argv: Option<Vec<String>>,
    /// The shell. Default: `ansible_shell_executable`, or else `/bin/sh`.
    executable: Option<String>,
    #[serde(rename = "..")]
    running: Running,
}

impl Module for Shell {
    const FREE_FORM: Option<&'static str> = Some("cmd");
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let script = self.cmd.as_ref().filter(|script| !script.trim().is_empty());
        let (script, shown) = match (script, &self.argv) {
            (Some(script), None) => (script.clone(), script.into()),
            (None, Some(words)) => {
                let quoted: Vec<_> = words.iter().map(|word| quote(word)).collect();
                (quoted.join(" "), words.clone().into())
            }
            (None, None) => return Ok(refusal("no command given")),
            _ => return Ok(refusal("only command or argv can be given, not both")),
        };
        let usual = host.task.templar.variable("ansible_shell_executable")?;
        let usual = usual.as_ref().and_then(|shell| shell.as_str());
        let shell = [self.executable.as_deref(), usual]
            .into_iter()
            .flatten()
            .find(|shell| !shell.is_empty());
        let shell = host.path(shell.unwrap_or("/bin/sh")).await?;
        self.running.plan(host, Command::new([&shell, "-c", &script]), shown).await
    }
}
