//! Applies a module's plan, round by round. This is the only place where hosts are changed.

use std::io::Write as _;
use std::path::Path;

use anyhow::{Context, Result, bail};

use super::background::Detachment;
use super::turn::Turn;
use super::{Event, Outcome, Status, diff};
use crate::diagnostic::Diagnostic;
use crate::effects::Effect;
use crate::modules::registry::{Entry, Planner};
use crate::modules::{Change, Content, Probe, Write, command_result};
use crate::remote::{self, Command, Executor, Invocation, Output, RemoteError, Request, files};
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
        let request = match change {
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
            Change::Primitive { request, input } => {
                return call(&*probe.executor().await?, request.clone(), input.as_ref()).await;
            }
            Change::SetAttributes { path, attributes } => {
                files::SetAttributes { path, attributes }.invocation()
            }
            Change::MakeDirectory { path, attributes } => {
                files::MakeDirectory { path, attributes }.invocation()
            }
            Change::Link { path, target, hard } => {
                files::Link { path, target, hard: *hard }.invocation()
            }
            Change::Remove { path } => files::Remove { path }.invocation(),
        };
        call(&*probe.executor().await?, request, None).await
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
    let options = files::WriteOptions {
        attributes: attributes.clone(),
        validate: validate.clone(),
        environment: probe.task.environment.clone(),
        backup: backup.clone(),
        unsafe_writes: *unsafe_writes,
    };
    let (source, input) = match content {
        Content::HostFile(source) => (Some(source.as_str()), None),
        other => (None, Some(other)),
    };
    call(&*probe.executor().await?, files::Write { path, source, options }.invocation(), input)
        .await
}

async fn call(executor: &Executor, request: Invocation, input: Option<&Content>) -> Result<Output> {
    let result = match input {
        None => executor.ask(request).await?,
        Some(content) => {
            let call = executor.begin_with_input(request);
            call.finish_feeding(feed(&call, content), |_, _| {}).await?
        }
    };
    Ok(Output { stdout: result.to_string().into(), ..Output::default() })
}

async fn feed(call: &remote::Call<'_>, content: &Content) -> remote::Result<()> {
    match content {
        Content::Bytes(bytes) => call.send(bytes).await,
        Content::ControllerFile(path) => call.send_file(path).await?,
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
    let exists = executor.begin(files::Read { path: source }).finish(keep).await?;
    anyhow::ensure!(exists, "{source} has vanished from the host");
    written.with_context(cannot_write)?;
    file.persist(destination).with_context(cannot_write)?;
    Ok(Output::default())
}
