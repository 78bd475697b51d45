//! `async` tasks. Their commands are detached on the host, so they outlive the run; the rest of
//! such a task goes on beside the play.

use std::cell::RefCell;
use std::collections::HashMap;

use anyhow::bail;
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, Shared};
use serde::Deserialize;
use tokio::sync::Notify;

use super::seconds;
use super::turn::Turn;
use crate::base::value::{Map, Value, from_value};
use crate::engine::{Outcome, Result, Status};
use crate::modules::Probe;
use crate::modules::registry::{Entry, Planner};
use crate::remote::{Command, Executor, Output, Request, Script, files, scripts};
use crate::{map, request, script};

static BACKGROUND: Script = script!("distgl_background", &scripts::PROCESSES);

request! {
    /// Returns the job's state once it has ended. `command` holds the arguments of a `Run`.
    RunDetached<'a> = BACKGROUND.run(path: &'a str, command: serde_json::Value, limit: f64) -> Value;
    ReadState<'a> = BACKGROUND.status(path: &'a str) -> Value;
}

const FORMAT_VERSION: i64 = 1;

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
        let Some(code) = state.get("rc").and_then(Value::as_int) else {
            bail!("async task did not complete within the requested time - {}s", self.limit)
        };
        let text = |name| state.get(name).map(Value::to_string).unwrap_or_default().into_bytes();
        Ok(Output { code: code as i32, stdout: text("stdout"), stderr: text("stderr"), dropped: 0 })
    }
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
    pub async fn run_async(
        &self,
        entry: &'static Entry,
        module: Box<dyn Planner>,
        probe: Probe,
        limit: f64,
    ) -> Result<Outcome> {
        if probe.task.check_mode {
            return Ok(Outcome::failed("check mode and async cannot be used on the same task"));
        }
        let id = format!(
            "j{}.{}",
            getrandom::u64().unwrap_or(0) % 1_000_000_000_000,
            std::process::id()
        );
        let path = match results_file(self, &probe, &id).await {
            Ok(path) => path,
            Err(error) => return Ok(Outcome::of_error(&error)),
        };
        let detachment =
            std::rc::Rc::new(Detachment { path: path.clone(), limit, started: Notify::new() });
        let (turn, detached) = (self.clone(), std::rc::Rc::clone(&detachment));
        let working = tokio::task::spawn_local(async move {
            let carrying_out =
                turn.discreetly(turn.carry_out(entry, &*module, &probe, Some(&detached)));
            // The host enforces the limit on a command. This bounds whatever else the task does.
            let late = |_| {
                Outcome::failed(format!(
                    "async task did not complete within the requested time - {limit}s"
                ))
            };
            tokio::time::timeout(seconds(limit + 2.0), carrying_out).await.unwrap_or_else(late)
        });
        let finishing =
            working.map(|outcome| outcome.unwrap_or_else(Outcome::failed)).boxed_local().shared();
        let job = Job {
            outcome: finishing.clone(),
            is_self_contained: matches!(entry.name(), "command" | "shell"),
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
        Ok(Outcome { changed: true, ..Outcome::ok(describe(&id, &path, false)) })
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
            None => of_earlier_run(&stored)?,
        };
        let description = describe(&jid, &path, finished.is_some());
        let mut outcome =
            finished.unwrap_or_else(|| Outcome::ok(map! { "stdout" => "", "stderr" => "" }));
        outcome.values.extend(description);
        Ok(outcome)
    }
}

fn of_earlier_run(stored: &Value) -> anyhow::Result<Option<Outcome>> {
    if stored.get("version").and_then(Value::as_int) != Some(FORMAT_VERSION) {
        bail!("this job was started by Ansible or by a newer distgl");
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
