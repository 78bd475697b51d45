//! Makes one change of a plan on its host.

use std::io::Write as _;
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::Value as Json;

use super::background::Detachment;
use super::courier::Courier;
use super::turn::Turn;
use crate::base::effects::Effect;
use crate::base::waiting;
use crate::engine::Event;
use crate::modules::{Change, Content, Write};
use crate::playbook::Action;
use crate::remote::edits::{self, Expected, Verdict};
use crate::remote::{Command, Executor, Invocation, Output, Request, files};

/// How much of the end of a piece of output is searched for a line to show.
const PROGRESS_WINDOW: usize = 1024;

pub enum Attempt {
    Made(Output),
    /// Nothing was changed, since the plan is outdated. May hold the file's status and content.
    Refused(Option<(Json, Vec<u8>)>),
}

impl Turn {
    /// `expected` is what the plan saw at the change's path.
    pub async fn make(
        &self,
        change: &Change,
        expected: Option<&Expected>,
        courier: &Courier<'_>,
        detached: Option<&Detachment>,
    ) -> Result<Attempt> {
        anyhow::ensure!(!waiting::is_abandoned(), "the task was stopped");
        let (_effect, task) = (Effect::begin(), &courier.probe.task);
        if self.may_change_accounts(change) {
            task.connection.vacate_accounts(&task.runner).await?;
        }
        let has_content = expected.map(|expected| expected.content.is_some());
        match change {
            Change::Run(command) | Change::Try(command) => {
                self.run_command(command, courier, detached).await
            }
            Change::Rewrite { reader, seen, writer, .. } => {
                rewrite(courier, reader, seen, writer).await
            }
            Change::Raw(script) => Ok(Attempt::Made(
                task.connection.raw(script, task.runner.escalation.as_ref()).await?,
            )),
            Change::Write(write) => write_file(write, expected, courier).await,
            Change::Fetch { source, destination } => {
                fetch(&*courier.probe.executor().await?, source, destination)
                    .await
                    .map(Attempt::Made)
            }
            Change::Primitive { request, input } => {
                call(courier, request.clone(), input.as_ref()).await
            }
            Change::SetAttributes { path, attributes } => {
                call(courier, files::SetAttributes { path, attributes }.invocation(), None).await
            }
            Change::MakeDirectory { path, attributes } => {
                call(courier, files::MakeDirectory { path, attributes }.invocation(), None).await
            }
            &Change::Link { ref path, ref target, hard } => match has_content {
                Some(false) => {
                    edit(courier, edits::Link { path, target, hard }.invocation(), None).await
                }
                _ => call(courier, files::Link { path, target, hard }.invocation(), None).await,
            },
            Change::Remove { path } => match expected.filter(|_| has_content == Some(true)) {
                Some(expected) => {
                    edit(courier, edits::Remove { path, expected }.invocation(), None).await
                }
                None => call(courier, files::Remove { path }.invocation(), None).await,
            },
        }
    }

    async fn run_command(
        &self,
        command: &Command,
        courier: &Courier<'_>,
        detached: Option<&Detachment>,
    ) -> Result<Attempt> {
        let mut command = courier.probe.in_environment(command.clone());
        if let Some(detached) = detached {
            return detached
                .run(&*courier.probe.executor().await?, &command)
                .await
                .map(Attempt::Made);
        }
        let hidden = self.hides_output();
        if !hidden {
            tracing::debug!("{}: running {command}", self.host);
        }
        // A foreign module prints only its result.
        let hidden = hidden || matches!(self.task.action, Action::Foreign(_));
        // A chunk may end in the middle of a secret, where masking could not know it.
        let mut show_last_whole_line = |_, data: &[u8]| {
            let tail = &data[data.len().saturating_sub(PROGRESS_WINDOW)..];
            let mut lines = tail.rsplit(|byte| b"\r\n".contains(byte)).skip(1);
            if let Some(line) = lines.find(|line| !line.trim_ascii().is_empty()).filter(|_| !hidden)
            {
                self.batch.run.emit(&Event::Progress {
                    host: &self.host,
                    line: &String::from_utf8_lossy(line),
                });
            }
        };
        let (request, input) =
            (command.request().invocation(), command.stdin.take().map(Content::Bytes));
        Ok(match courier.deliver(request, input.as_ref(), &mut show_last_whole_line).await? {
            Some((code, output)) => Attempt::Made(output.finished(serde_json::from_value(code)?)),
            None => Attempt::Refused(None),
        })
    }
}

async fn write_file(
    write: &Write,
    expected: Option<&Expected>,
    courier: &Courier<'_>,
) -> Result<Attempt> {
    let Write { path, content, attributes, validate, backup, unsafe_writes } = write;
    let options = files::WriteOptions {
        attributes: attributes.clone(),
        validate: validate.clone(),
        environment: courier.probe.task.environment.clone(),
        backup: backup.clone(),
        unsafe_writes: *unsafe_writes,
    };
    let (source, input) = match content {
        Content::HostFile(source) => (Some(source.as_str()), None),
        other => (None, Some(other)),
    };
    match expected {
        Some(expected) => {
            edit(courier, edits::Write { path, source, options, expected }.invocation(), input)
                .await
        }
        None => call(courier, files::Write { path, source, options }.invocation(), input).await,
    }
}

async fn rewrite(
    courier: &Courier<'_>,
    reader: &Command,
    seen: &str,
    writer: &Command,
) -> Result<Attempt> {
    let Command { argv, environment, stdin, .. } = courier.probe.in_environment(writer.clone());
    let request =
        edits::Rewrite { reader: &reader.argv, seen, writer: &argv, environment: &environment };
    let input = Content::Bytes(stdin.unwrap_or_default());
    let (verdict, output) = judged(courier, request.invocation(), Some(&input)).await?;
    Ok(match verdict {
        Verdict::Made(code) => Attempt::Made(output.finished(serde_json::from_value(code)?)),
        Verdict::Refused(_) => Attempt::Refused(None),
    })
}

async fn edit(
    courier: &Courier<'_>,
    request: Invocation,
    input: Option<&Content>,
) -> Result<Attempt> {
    let (verdict, output) = judged(courier, request, input).await?;
    Ok(match verdict {
        Verdict::Made(result) => Attempt::Made(as_output(&result)),
        Verdict::Refused(status) => {
            let is_whole = output.dropped == 0;
            Attempt::Refused(status.filter(|_| is_whole).map(|status| (status, output.stdout)))
        }
    })
}

/// Calls one of `remote::edits`.
async fn judged(
    courier: &Courier<'_>,
    request: Invocation,
    input: Option<&Content>,
) -> Result<(Verdict, Output)> {
    Ok(match courier.deliver(request, input, &mut |_, _| {}).await? {
        Some((verdict, output)) => (serde_json::from_value(verdict)?, output),
        None => (Verdict::Refused(None), Output::default()),
    })
}

async fn call(
    courier: &Courier<'_>,
    request: Invocation,
    input: Option<&Content>,
) -> Result<Attempt> {
    let delivered = courier.deliver(request, input, &mut |_, _| {}).await?;
    Ok(delivered.map_or(Attempt::Refused(None), |(result, _)| Attempt::Made(as_output(&result))))
}

fn as_output(result: &Json) -> Output {
    Output { stdout: result.to_string().into(), ..Output::default() }
}

async fn fetch(executor: &Executor, source: &str, destination: &Path) -> Result<Output> {
    let cannot_write = || format!("cannot write {} on the controller", destination.display());
    let folder = destination
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder).with_context(cannot_write)?;
    let permissions = std::fs::metadata(destination).map(|old| old.permissions());
    let permissions =
        permissions.unwrap_or_else(|_| std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut file = tempfile::Builder::new()
        .prefix(".distgl-")
        .permissions(permissions)
        .tempfile_in(folder)
        .with_context(cannot_write)?;
    let mut written = Ok(());
    let keep = |_, data: &[u8]| {
        if written.is_ok() {
            written = file.write_all(data);
        }
    };
    let exists = executor.begin(files::Read { path: source }).finish(keep).await?;
    anyhow::ensure!(exists, "{source} has vanished from the host");
    written.with_context(cannot_write)?;
    file.persist(destination).with_context(cannot_write)?;
    Ok(Output::default())
}
