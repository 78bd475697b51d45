//! Argument types and command line building that several modules share.

use serde::Deserialize;

use super::HostFile;
use crate::base::diagnostic::Diagnostic;
use crate::modules::Probe;
use crate::remote::Command;

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Presence {
    #[default]
    Present,
    Absent,
}

impl Presence {
    pub fn is_present(self) -> bool {
        self == Self::Present
    }

    pub fn name(self) -> &'static str {
        if self.is_present() { "present" } else { "absent" }
    }
}

pub trait Options: Sized {
    fn switch(self, flag: &str, on: bool) -> Self;
    fn option(self, flag: &str, value: Option<impl ToString>) -> Self;
}

impl Options for Command {
    fn switch(self, flag: &str, on: bool) -> Self {
        self.args(on.then_some(flag))
    }

    fn option(self, flag: &str, value: Option<impl ToString>) -> Self {
        self.args(value.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]))
    }
}

/// A program that may be in an `sbin` folder, which a user's `PATH` can lack.
pub async fn system_tool(host: &Probe, program: &str) -> anyhow::Result<Command> {
    let Some(path) = host.which(program).await? else {
        // In check mode, an earlier task would often have installed it.
        anyhow::ensure!(host.task.check_mode, "Failed to find required executable \"{program}\"");
        return Ok(Command::tool([program]));
    };
    Ok(Command::tool([path]))
}

pub fn warn(host: &Probe, message: impl Into<String>) -> anyhow::Result<()> {
    host.in_turn()?;
    Diagnostic::new(message).warn();
    Ok(())
}

/// Refuses text that would add a line to a file of one entry per line.
pub fn one_line(argument: &str, text: &str) -> anyhow::Result<()> {
    anyhow::ensure!(!text.contains(['\n', '\r', '\0']), "`{argument}` must be a single line");
    Ok(())
}

/// Refuses what is not UTF-8, since writing such text back would damage it.
pub fn text_of(file: &HostFile) -> anyhow::Result<&str> {
    str::from_utf8(&file.content).map_err(|_| anyhow::anyhow!("{} is not UTF-8 text", file.path))
}

/// What a command that changes nothing prints. It must succeed.
pub async fn answer_of(host: &Probe, command: Command) -> anyhow::Result<String> {
    let output = host.inspect_in_turn(command.clone()).await?;
    anyhow::ensure!(output.succeeded(), "'{command}' failed: {}", output.stderr_text().trim());
    Ok(output.stdout_text())
}
