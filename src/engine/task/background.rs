//! `async` tasks. Their commands are detached on the host, so they outlive the run; the rest of
//! such a task goes on beside the play.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use anyhow::{Context, bail};
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};
use serde::Deserialize;
use tokio::sync::Notify;

use super::turn::Turn;
use super::{foreign, seconds};
use crate::base::value::{Map, Value, from_value};
use crate::engine::{Outcome, Result, Status};
use crate::modules::Probe;
use crate::playbook::Action;
use crate::plugins;
use crate::remote::{Command, Executor, Output, Request, Script, files, scripts};
use crate::{map, request, script};

static BACKGROUND: Script = script!("distgl_background", &scripts::PROCESSES);

request! {
    /// Returns the job's state once it has ended. `command` holds the arguments of a `Run`.
    RunDetached<'a> = BACKGROUND.run(path: &'a str, command: serde_json::Value, limit: f64) -> Value;
    ReadState<'a> = BACKGROUND.status(path: &'a str) -> Value;
}

const FORMAT_VERSION: i64 = 1;

/// Starts the id of a job whose output is a module's result, for the sake of a later run.
const MODULE_JOB: &str = "jm";

/// What becomes of a job when the run ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Lifetime {
    Command,
    ForeignModule,
    NeedsController,
}

type Work = Box<dyn FnOnce(Turn, Probe, Rc<Detachment>) -> LocalBoxFuture<'static, Outcome>>;

struct Job {
    outcome: Shared<LocalBoxFuture<'static, Outcome>>,
    /// Whether the host can finish it with no controller.
    is_self_contained: bool,
}

#[derive(Default)]
pub struct Background {
    jobs: RefCell<HashMap<String, Job>>,
}

/// Where a detached command keeps its state, and how long it may run.
pub struct Detachment {
    path: String,
    limit: f64,
    started: Notify,
}

#[derive(Deserialize)]
struct AsyncStatus {
    jid: String,
    #[serde(default)]
    mode: Mode,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Mode {
    #[default]
    Status,
    Cleanup,
}

impl Background {
    /// Ending the run now would leave these jobs half done.
    pub async fn wait_for_unfinished_changes(&self) {
        for job in self.jobs.take().into_values().filter(|job| !job.is_self_contained) {
            job.outcome.await;
        }
    }
}

impl Detachment {
    pub async fn run(&self, executor: &Executor, command: &Command) -> anyhow::Result<Output> {
        let arguments = command.request().invocation().arguments;
        let request = RunDetached { path: &self.path, command: arguments, limit: self.limit };
        let call = executor.begin_with_input(request);
        call.send(command.stdin.as_deref().unwrap_or_default()).await;
        call.end_input();
        let state = call.finish(|_, _| self.started.notify_one()).await?;
        output_in(&state).with_context(|| {
            format!("async task did not complete within the requested time - {}s", self.limit)
        })
    }
}

/// `None` unless the job's command has come to its own end.
fn output_in(state: &Value) -> Option<Output> {
    let code = state.get("rc")?.as_int()? as i32;
    let text = |name| state.get(name).map(Value::to_string).unwrap_or_default().into_bytes();
    Some(Output { code, stdout: text("stdout"), stderr: text("stderr"), dropped: 0 })
}

async fn results_file(turn: &Turn, probe: &Probe, id: &str) -> anyhow::Result<String> {
    anyhow::ensure!(!id.contains('/'), "`{id}` is not a job id");
    let folder = turn
        .templar
        .variable("ansible_async_dir")?
        .map_or("~/.ansible_async".to_owned(), |folder| folder.to_string());
    Ok(format!("{}/{id}", probe.path(&folder).await?))
}

fn describe(id: &str, path: &str, finished: bool) -> Map {
    map! { "ansible_job_id" => id, "results_file" => path, "started" => true, "finished" => finished }
}

impl Turn {
    pub fn async_limit(&self) -> Result<Option<f64>> {
        Ok(self.setting::<f64>("async")?.filter(|limit| *limit > 0.0))
    }

    pub async fn run_async(
        &self,
        lifetime: Lifetime,
        probe: Probe,
        limit: f64,
        work: Work,
    ) -> Result<Outcome> {
        if probe.task.check_mode {
            return Ok(Outcome::failed("check mode and async cannot be used on the same task"));
        }
        let id = format!(
            "{}{}.{}",
            if lifetime == Lifetime::ForeignModule { MODULE_JOB } else { "j" },
            getrandom::u64().unwrap_or(0) % 1_000_000_000_000,
            std::process::id()
        );
        let path = match results_file(self, &probe, &id).await {
            Ok(path) => path,
            Err(error) => return Ok(Outcome::of_error(&error)),
        };
        let detachment = Rc::new(Detachment { path: path.clone(), limit, started: Notify::new() });
        let (turn, detached) = (self.clone(), Rc::clone(&detachment));
        let working = tokio::task::spawn_local(async move {
            let carrying_out = turn.discreetly(work(turn.clone(), probe, detached));
            // The host enforces the limit on a command. This bounds whatever else the task does.
            let late = |_| {
                Outcome::failed(format!(
                    "async task did not complete within the requested time - {limit}s"
                ))
            };
            // Ansible may have yet to start.
            let slack = if lifetime == Lifetime::ForeignModule { 60.0 } else { 2.0 };
            tokio::time::timeout(seconds(limit + slack), carrying_out).await.unwrap_or_else(late)
        });
        let finishing =
            working.map(|outcome| outcome.unwrap_or_else(Outcome::failed)).boxed_local().shared();
        let job = Job {
            outcome: finishing.clone(),
            is_self_contained: lifetime != Lifetime::NeedsController,
        };
        let is_self_contained = job.is_self_contained;
        self.batch.run.background.jobs.borrow_mut().insert(id.clone(), job);

        if self.setting::<f64>("poll")? != Some(0.0) {
            let mut outcome = finishing.await;
            outcome.values.extend(describe(&id, &path, true));
            self.forget_job(&id, &path).await;
            return Ok(outcome);
        }
        if is_self_contained {
            tokio::select! { () = detachment.started.notified() => {}, _ = finishing => {} }
        }
        let through_ansible = matches!(self.action()?, Action::Foreign(it) if it.needs_worker());
        Ok(Outcome { changed: true, through_ansible, ..Outcome::ok(describe(&id, &path, false)) })
    }

    async fn forget_job(&self, id: &str, path: &str) -> Option<()> {
        self.batch.run.background.jobs.borrow_mut().remove(id);
        self.probe().ok()?.executor().await.ok()?.ask(files::Remove { path }).await.ok()
    }

    pub async fn async_status(&self) -> anyhow::Result<Outcome> {
        let AsyncStatus { jid, mode } = from_value(&self.arguments(&[])?, "async_status")?;
        let probe = self.probe()?;
        let path = results_file(self, &probe, &jid).await?;
        let stored = probe.query_in_turn(ReadState { path: &path }).await?;
        let own = self
            .batch
            .run
            .background
            .jobs
            .borrow()
            .get(&jid)
            .map(|job| job.outcome.clone().now_or_never());
        if own.is_none() && stored.is_null() {
            return Ok(Outcome::ok(describe(&jid, &path, true)).failing("could not find job"));
        }
        if mode == Mode::Cleanup {
            self.forget_job(&jid, &path).await;
            return Ok(Outcome::ok(map! { "ansible_job_id" => jid, "erased" => path }));
        }
        let finished = match own {
            Some(outcome) => outcome,
            None => of_earlier_run(&jid, &stored)?,
        };
        let description = describe(&jid, &path, finished.is_some());
        let mut outcome =
            finished.unwrap_or_else(|| Outcome::ok(map! { "stdout" => "", "stderr" => "" }));
        outcome.values.extend(description);
        Ok(outcome)
    }
}

fn of_earlier_run(id: &str, stored: &Value) -> anyhow::Result<Option<Outcome>> {
    if stored.get("version").and_then(Value::as_int) != Some(FORMAT_VERSION) {
        bail!("this job was started by Ansible or by a newer distgl");
    }
    if let Some(output) = output_in(stored).filter(|_| id.starts_with(MODULE_JOB)) {
        return Ok(Some(foreign::of_result(plugins::module_result(&output), false)));
    }
    let status = if stored.get("rc").and_then(Value::as_int) == Some(0) {
        Status::Ok
    } else {
        Status::Failed
    };
    let trimmed = |value: &Value| {
        value.as_str().map_or(value.clone(), |text| text.trim_end_matches(['\r', '\n']).into())
    };
    let values = stored
        .as_map()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name.clone(), trimmed(value)))
        .collect();
    Ok(stored.get("finished").is_some_and(Value::is_truthy).then(|| Outcome {
        status,
        changed: true,
        ..Outcome::ok(values)
    }))
}
