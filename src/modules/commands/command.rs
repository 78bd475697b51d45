//! The `command` module.

use anyhow::Result;
use serde::Deserialize;

use super::running::{Running, refusal};
use crate::modules::support::split_words;
use crate::modules::{Module, Plan, Probe};
use crate::remote;

/// Runs a program with no shell, so `|`, `>` and `*` are plain text.
///
/// Returns `rc`, `stdout`, `stderr`, `cmd`, `start`, `end` and `delta`, and `dropped_bytes` if
/// the output was too long to keep. Check mode skips it unless `creates` or `removes` is given.
#[derive(Deserialize)]
pub struct Command {
    /// The command line. Quotes group its words.
    #[serde(alias = "_raw_params")]
    cmd: Option<String>,
    /// The command as a list of words, instead of `cmd`.
    argv: Option<Vec<String>>,
    /// Expand `~` and `$NAME` in each word. A variable that is not set stays. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    expand_argument_vars: bool,
    /// Has no effect. Use `shell` to choose a shell.
    executable: Option<String>,
    #[serde(rename = "..")]
    running: Running,
}

impl Module for Command {
    const FREE_FORM: Option<&'static str> = Some("cmd");
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let line = self.cmd.as_deref().filter(|line| !line.trim().is_empty());
        let words = match (line, self.argv.as_ref().filter(|words| !words.is_empty())) {
            (Some(line), None) => split_words(line)?,
            (None, Some(words)) => words.clone(),
            (None, None) => return Ok(refusal("no command given")),
            _ => return Ok(refusal("only command or argv can be given, not both")),
        };
        let mut command = remote::Command::new(&words);
        if self.expand_argument_vars {
            for word in &mut command.argv {
                *word = host.path(word).await?;
            }
        }
        let plan = self.running.plan(host, command, words.into()).await?;
        Ok(match self.executable {
            Some(_) => plan.warning("`executable` is no longer supported by command; use shell"),
            None => plan,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn creates_takes_a_pattern() {
        let planned = plan::<Command>("{cmd: make, creates: '/out/*.bin'}", &[("/out/a.bin", "")]);
        assert!(planned.is_empty(), "{planned:?}");
    }

    #[test]
    fn a_command_runs_while_removes_exists() {
        let planned = plan::<Command>("{cmd: rm /f, removes: /f}", &[("/f", "")]);
        assert_eq!(planned, ["run rm /f"]);
    }
}
