//! Applies a module's plan, round by round, and plans again if a file changed under it.

use anyhow::{Result, bail};

use super::background::Detachment;
use super::changes::Attempt;
use super::conflicts::Conflicts;
use super::courier::Courier;
use super::registered_diff::{self, Planned};
use super::turn::Turn;
use super::{batching, diff};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;
use crate::engine::{Outcome, Status};
use crate::modules::registry::{Entry, Planner};
use crate::modules::{Change, Content, Plan, Premise, Probe, Sightings, Write, command_result};
use crate::remote::{Output, RemoteError};

/// NFS gives this error to whoever is reading a file that another host replaces.
const ESTALE: i32 = 116;
const MOST_STALE_READS: u32 = 20;

/// One run of one module on one host.
struct Application<'a> {
    turn: &'a Turn,
    entry: &'a Entry,
    module: &'a dyn Planner,
    probe: &'a Probe,
    detached: Option<&'a Detachment>,
    outcome: Outcome,
    /// Whether any change was made, even by a plan that was then refused.
    changed: bool,
    sightings: Sightings,
    conflicts: Conflicts<'a>,
    /// What the host must confirm before it makes the first change.
    premises: Vec<Premise>,
}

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
        let mut application = Application {
            turn: self,
            entry,
            module,
            probe,
            detached,
            outcome: Outcome::default(),
            changed: false,
            sightings: Sightings::default(),
            conflicts: Conflicts::new(&self.batch.run.queues),
            premises: Vec::new(),
        };
        let applied = application.rounds().await;
        let mut outcome = application.outcome;
        self.show_warnings(&outcome);
        match applied {
            Ok(()) => outcome,
            Err(error) => {
                let failure = Outcome::of_error(&error);
                outcome.values.extend(failure.values);
                Outcome { status: failure.status, ..outcome }
            }
        }
    }

    pub(super) fn show_warnings(&self, outcome: &Outcome) {
        let warnings = outcome.values.get("warnings").filter(|_| !self.hides_output());
        for warning in warnings.map(Value::one_or_many).unwrap_or_default() {
            Diagnostic::about(&self.task.action_name, warning.to_string()).warn();
        }
    }

    pub(super) fn wants_diffs(&self) -> crate::engine::Result<bool> {
        Ok(self.setting("diff")?.unwrap_or(self.batch.run.options.diff))
    }
}

impl<'a> Application<'a> {
    /// As in Ansible, a task that fails is not `changed`, whatever its earlier rounds did, unless
    /// it ran a command of the user's or its module says so.
    async fn rounds(&mut self) -> Result<()> {
        let wants_diffs = self.turn.wants_diffs()?;
        let check_mode = self.probe.task.check_mode;
        let mut plan = self.founded_plan(wants_diffs).await?;
        loop {
            self.sightings.extend(self.probe.take_sightings());
            let shows_diffs = wants_diffs && !plan.confidential;
            let is_first_round = self.outcome.values.is_empty();
            if is_first_round {
                self.keep_diff(&plan, shows_diffs).await?;
            }
            let Some(outputs) = self.make_changes(&plan, shows_diffs).await? else {
                plan = self.first_plan().await?;
                continue;
            };
            let (outcome, changed) = (&mut self.outcome, &mut self.changed);
            *changed = plan.changed.unwrap_or(*changed || !plan.changes.is_empty());
            outcome.values.extend(plan.result);
            outcome.diffs.extend(plan.diffs.into_iter().filter(|_| shows_diffs));
            if let Some(message) = plan.failure {
                outcome.changed = plan.changed.unwrap_or(*changed && self.entry.acts);
                bail!(message);
            }
            let skips = outcome.values.get("skipped").is_some_and(Value::is_truthy);
            if skips || (check_mode && plan.unpredictable) {
                (outcome.status, *changed) = (Status::Skipped, false);
            }
            match plan.next.filter(|_| !check_mode) {
                Some(next) => plan = next(outputs).await?,
                None => break,
            }
        }
        self.outcome.changed = self.changed;
        if self.outcome.registered_diff.is_none() && !self.turn.hides_output() {
            self.outcome.registered_diff =
                registered_diff::of_outcome(self.entry.name(), &self.outcome);
        }
        Ok(())
    }

    async fn keep_diff(&mut self, plan: &Plan<'_>, shows_diffs: bool) -> Result<()> {
        if self.turn.task.own("register").is_none() || plan.failure.is_some() {
            return Ok(());
        }
        let (module, probe) = (self.entry.name(), self.probe);
        let is_diff_mode = shows_diffs && !self.turn.hides_output();
        let planned = Planned { module, plan, probe, is_diff_mode };
        self.outcome.registered_diff = planned.diff().await?;
        probe.take_sightings();
        Ok(())
    }

    /// A plan that guessed counts only once the host has confirmed its premises. So does one that
    /// changes something on answers that were read ahead. Where it can, its first change asks for that.
    async fn founded_plan(&mut self, wants_diffs: bool) -> Result<Plan<'a>> {
        let planned = self.first_plan().await;
        let (premises, was_cut_short) = self.probe.take_premises();
        let changes = planned.as_ref().map_or(&[][..], |plan| &plan.changes);
        let acts = !changes.is_empty() && !self.probe.task.check_mode;
        let is_doubtful =
            |premise: &Premise| premise.is_guess || (acts && !self.probe.has_waited_for_turn());
        if !premises.iter().any(is_doubtful) {
            return planned;
        }
        let goes_with_first_change = acts
            && !(was_cut_short || wants_diffs || self.detached.is_some())
            && changes.len() < batching::FEWEST
            && !matches!(changes[0], Change::Raw(_) | Change::Fetch { .. })
            && premises.iter().all(|it| it.question.is_cheap(&it.answer));
        if goes_with_first_change {
            self.premises = premises;
        } else if !self.probe.confirm(&premises, was_cut_short).await {
            return self.first_plan().await;
        }
        planned
    }

    async fn first_plan(&self) -> Result<Plan<'a>> {
        let is_stale = |error: &anyhow::Error| errno_of(error) == Some(ESTALE) && !self.entry.acts;
        for _ in 1..MOST_STALE_READS {
            match self.module.plan(self.probe).await {
                Err(error) if is_stale(&error) => self.probe.forget_answers(),
                planned => return planned,
            }
        }
        self.module.plan(self.probe).await
    }

    /// Returns each change's output, or `None` if the task is to be planned again.
    async fn make_changes(
        &mut self,
        plan: &Plan<'_>,
        shows_diffs: bool,
    ) -> Result<Option<Vec<Output>>> {
        let mut outputs = Vec::new();
        // A next round may want each change's own output.
        let may_batch = !shows_diffs && !self.probe.task.check_mode && plan.next.is_none();
        let mut left = &plan.changes[..];
        while let [change, rest @ ..] = left {
            if let Some(batch) =
                may_batch.then(|| batching::leading(left, &self.sightings)).flatten()
            {
                batching::write(&batch, self.probe).await?;
                outputs.resize(outputs.len() + batch.len(), Output::default());
                left = &left[batch.len()..];
                continue;
            }
            left = rest;
            let diffs_before = self.outcome.diffs.len();
            if shows_diffs {
                self.outcome.diffs.extend(diff::of_change(change, self.probe).await?);
                // What the diff read is no part of any plan.
                self.probe.take_sightings();
            }
            if self.probe.task.check_mode {
                continue;
            }
            let premises = std::mem::take(&mut self.premises);
            let is_command = matches!(change, Change::Run(_) | Change::Try(_));
            let looks_again = is_command && plan.next.is_some() && !self.entry.acts;
            let (probe, is_last) = (self.probe, rest.is_empty());
            let courier = Courier { probe, premises: &premises, is_last, looks_again };
            match self.attempt(change, plan, &courier).await? {
                Attempt::Made(output) => outputs.push(output),
                Attempt::Refused(_) if !premises.is_empty() => {
                    self.sightings = Sightings::default();
                    self.probe.forget_answers();
                    self.probe.confirm(&premises, true).await;
                    return Ok(None);
                }
                Attempt::Refused(present) => {
                    self.outcome.diffs.truncate(diffs_before);
                    self.changed |= !outputs.is_empty();
                    self.prepare_next_try(subject_of(change).unwrap_or_default(), present, plan)
                        .await?;
                    return Ok(None);
                }
            }
        }
        self.conflicts.leave_queue();
        Ok(Some(outputs))
    }

    async fn attempt(
        &mut self,
        change: &Change,
        plan: &Plan<'_>,
        courier: &Courier<'_>,
    ) -> Result<Attempt> {
        let subject = subject_of(change);
        let expected = subject.and_then(|path| self.sightings.expected(path));
        if let (Some(path), Some(_)) = (subject, &expected) {
            self.conflicts.give_way(path).await;
        }
        let made = self.turn.make(change, expected.as_ref(), courier, self.detached).await;
        let values = &mut self.outcome.values;
        let attempt = made.inspect_err(|error| {
            // A command that cannot start has the reason as its exit code, as in Ansible.
            if let (Change::Run(_) | Change::Try(_), Some(code)) = (change, errno_of(error)) {
                values.extend(plan.result.clone());
                values.extend(command_result(&Output { code, ..Output::default() }));
            }
        })?;
        let Attempt::Made(output) = &attempt else { return Ok(attempt) };
        if let (Change::Run(command) | Change::Rewrite { writer: command, .. }, false) =
            (change, output.succeeded())
        {
            values.extend(command_result(output));
            bail!("`{command}` exited with {}: {}", output.code, last_words(output));
        }
        if let (Some(path), Some(_)) = (subject, &expected) {
            let content = match change {
                Change::Write(Write { content: Content::Bytes(bytes), .. }) => Some(&bytes[..]),
                _ => None,
            };
            self.sightings.note_change(path, content);
            self.conflicts.leave_queue();
        }
        Ok(attempt)
    }

    async fn prepare_next_try(
        &mut self,
        path: &str,
        present: Option<(serde_json::Value, Vec<u8>)>,
        plan: &Plan<'_>,
    ) -> Result<()> {
        // Such a plan undoes the task's edit. A new one would find that edit, and call it a success.
        if let Some(failure) = &plan.failure {
            self.outcome.values.extend(plan.result.clone());
            bail!(
                "{failure}\n{path} has changed meanwhile, so this task's edit of it was not undone"
            );
        }
        self.conflicts.refused(path).await?;
        let names = std::mem::take(&mut self.sightings).names_of(path);
        if let Some((status, content)) = present {
            for name in names {
                self.probe.bring_back(&name, status.clone(), content.clone()).await?;
            }
        }
        Ok(())
    }
}

/// What a change would replace.
fn subject_of(change: &Change) -> Option<&str> {
    match change {
        Change::Write(Write { path, .. })
        | Change::Link { path, .. }
        | Change::Remove { path }
        | Change::Rewrite { subject: path, .. } => Some(path),
        _ => None,
    }
}

fn errno_of(error: &anyhow::Error) -> Option<i32> {
    match error.downcast_ref()? {
        RemoteError::Failed { errno, .. } => *errno,
        RemoteError::Unreachable(_) => None,
    }
}

/// The end of a command's complaint, or of its output if it made none.
fn last_words(output: &Output) -> String {
    let said = if output.stderr.is_empty() { output.stdout_text() } else { output.stderr_text() };
    let lines: Vec<_> = said.trim().lines().collect();
    lines[lines.len().saturating_sub(5)..].join("\n")
}
