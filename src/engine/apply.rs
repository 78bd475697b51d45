//! Applies a module's plan, round by round. This is the only place where hosts are changed.

use std::io::Write as _;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::{Value as Json, json};
use tokio::io::AsyncReadExt;

use super::background::Detachment;
use super::turn::Turn;
use super::{Event, Outcome, Status, diff};
use crate::diagnostic::Diagnostic;
use crate::effects::Effect;
use crate::modules::registry::{Entry, Planner};
use crate::modules::{Change, Content, Probe, Write, command_result};
use crate::remote::{self, CHUNK, Command, Executor, Output, RemoteError, Script, scripts};
use crate::value::Value;

/// How much of the end of a piece of output is searched for a line to show.
const PROGRESS_WINDOW: usize = 1024;

impl Turn {
    pub async fn carry_out(
        &self,
        entry: &Entry,
        module: &dyn Planner,
        probe: &Probe,
        detached: Option<&Detachment>,
    ) -> Outcome {
        let _sole_editor =
            if entry.acts { None } else { Some(probe.task.connection.editing.lock().await) };
        let mut outcome = Outcome::default();
        let applied = self.rounds(entry, module, probe, detached, &mut outcome).await;
        let warnings = outcome.values.get("warnings").filter(|_| !self.hides_output());
        for warning in warnings.map(Value::one_or_many).unwrap_or_default() {
            Diagnostic::about(&self.task.action_name, warning.to_string()).warn();
        }
        match applied {
            Ok(()) => outcome,
            Err(error) => {
                let failure = Outcome::of_error(&error);
                outcome.values.extend(failure.values);
                Outcome { status: failure.status, ..outcome }
            }
        }
    }

    /// As in Ansible, a task that fails is not `changed`, whatever its earlier rounds did, unless
    /// it ran a command of the user's or its module says so.
    async fn rounds(
        &self,
        entry: &Entry,
        module: &dyn Planner,
        probe: &Probe,
        detached: Option<&Detachment>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        let shows_diffs = self.setting("diff")?.unwrap_or(self.batch.run.options.diff);
        let check_mode = probe.task.check_mode;
        let mut plan = module.plan(probe).await?;
        let mut changed = false;
        loop {
            let mut outputs = Vec::new();
            for change in &plan.changes {
                if shows_diffs && !plan.confidential {
                    outcome.diffs.extend(diff::of_change(change, probe).await?);
                }
                if check_mode {
                    continue;
                }
                let output = self.apply(change, probe, detached).await.inspect_err(|error| {
                    // A command that cannot start has the reason as its exit code, as in Ansible.
                    if let (
                        Change::Run(_) | Change::Try(_),
                        Some(&RemoteError::Failed { errno: Some(code), .. }),
                    ) = (change, error.downcast_ref())
                    {
                        outcome.values.extend(plan.result.clone());
                        outcome
                            .values
                            .extend(command_result(&Output { code, ..Output::default() }));
                    }
                })?;
                if let (Change::Run(command), false) = (change, output.succeeded()) {
                    outcome.values.extend(command_result(&output));
                    let said = if output.stderr.is_empty() {
                        output.stdout_text()
                    } else {
                        output.stderr_text()
                    };
                    let last_lines: Vec<_> = said.trim().lines().rev().take(5).collect();
                    let last_lines: Vec<_> = last_lines.into_iter().rev().collect();
                    bail!("`{command}` exited with {}: {}", output.code, last_lines.join("\n"));
                }
                outputs.push(output);
            }
            changed = plan.changed.unwrap_or(changed || !plan.changes.is_empty());
            outcome.values.extend(plan.result);
            outcome
                .diffs
                .extend(plan.diffs.into_iter().filter(|_| shows_diffs && !plan.confidential));
            if let Some(message) = plan.failure {
                outcome.changed = plan.changed.unwrap_or(changed && entry.acts);
                bail!(message);
            }
            let skips = outcome.values.get("skipped").is_some_and(Value::is_truthy);
            if skips || (check_mode && plan.unpredictable) {
                (outcome.status, changed) = (Status::Skipped, false);
            }
            match plan.next.filter(|_| !check_mode) {
                Some(next) => plan = next(outputs).await?,
                None => break,
            }
        }
        outcome.changed = changed;
        Ok(())
    }

    async fn apply(
        &self,
        change: &Change,
        probe: &Probe,
        detached: Option<&Detachment>,
    ) -> Result<Output> {
        let _effect = Effect::begin();
        let (function, arguments) = match change {
            Change::Run(command) | Change::Try(command) => {
                return self.run_command(command, probe, detached).await;
            }
            Change::Raw(script) => {
                return Ok(probe
                    .task
                    .connection
                    .raw(script, probe.task.runner.escalation.as_ref())
                    .await?);
            }
            Change::Write(write) => return write_file(write, probe).await,
            Change::Fetch { source, destination } => {
                return fetch(&*probe.executor().await?, source, destination).await;
            }
            Change::Primitive { script, function, arguments, input } => {
                return call(
                    &*probe.executor().await?,
                    script,
                    function,
                    arguments.clone(),
                    input.as_ref(),
                )
                .await;
            }
            Change::SetAttributes { path, attributes } => {
                ("set_attributes", json!({"path": path, "attributes": attributes}))
            }
            Change::MakeDirectory { path, attributes } => {
                ("make_directory", json!({"path": path, "attributes": attributes}))
            }
            Change::Link { path, target, hard } => {
                ("link", json!({"path": path, "target": target, "hard": hard}))
            }
            Change::Remove { path } => ("remove", json!({"path": path})),
            Change::SetTimes { path, access, modification } => {
                ("set_times", json!({"path": path, "access": access, "modification": modification}))
            }
        };
        call(&*probe.executor().await?, &scripts::WRITE, function, arguments, None).await
    }

    async fn run_command(
        &self,
        command: &Command,
        probe: &Probe,
        detached: Option<&Detachment>,
    ) -> Result<Output> {
        let (executor, command) = (probe.executor().await?, probe.in_environment(command.clone()));
        if let Some(detached) = detached {
            return detached.run(&executor, &command).await;
        }
        let hidden = self.hides_output();
        if !hidden {
            tracing::debug!("{}: running {command}", self.host);
        }
        // A chunk may end in the middle of a secret, where masking could not know it.
        let show_last_whole_line = |_, data: &[u8]| {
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
        Ok(executor.run(&command, show_last_whole_line).await?)
    }
}

async fn write_file(write: &Write, probe: &Probe) -> Result<Output> {
    let Write { path, content, attributes, validate, backup, unsafe_writes } = write;
    let options = json!({
        "attributes": attributes, "validate": validate, "backup": backup, "unsafe_writes": unsafe_writes,
        "environment": probe.task.environment,
    });
    let (source, input) = match content {
        Content::HostFile(source) => (Some(source), None),
        other => (None, Some(other)),
    };
    let arguments = json!({"path": path, "source": source, "options": options});
    call(&*probe.executor().await?, &scripts::WRITE, "write", arguments, input).await
}

async fn call(
    executor: &Executor,
    script: &Script,
    function: &str,
    arguments: Json,
    input: Option<&Content>,
) -> Result<Output> {
    let result: Json = match input {
        None => executor.call(script, function, arguments).await?,
        Some(content) => {
            let call = executor.start_with_input(script, function, arguments);
            call.finish_feeding(feed(&call, content), |_, _| {}).await?
        }
    };
    Ok(Output { stdout: result.to_string().into(), ..Output::default() })
}

async fn feed(call: &remote::Call<'_>, content: &Content) -> remote::Result<()> {
    match content {
        Content::Bytes(bytes) => call.send(bytes).await,
        Content::ControllerFile(path) => {
            let (mut file, mut buffer) = (tokio::fs::File::open(path).await?, vec![0; CHUNK]);
            while let length @ 1.. = file.read(&mut buffer).await? {
                call.send(&buffer[..length]).await;
            }
        }
        Content::HostFile(path) => {
            return Err(RemoteError::failed(format!(
                "{path} is on the host, and cannot be sent there"
            )));
        }
    }
    Ok(())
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
    let exists: bool =
        executor.start(&scripts::READ, "read", json!({"path": source})).finish(keep).await?;
    anyhow::ensure!(exists, "{source} has vanished from the host");
    written.with_context(cannot_write)?;
    file.persist(destination).with_context(cannot_write)?;
    Ok(Output::default())
}
