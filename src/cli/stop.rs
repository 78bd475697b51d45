//! `distgl stop` and `distgl clean`.

use std::collections::BTreeSet;

use clap::Args;

use super::nodes::conclude;
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::base::sync::join_all;
use crate::jobs::runs::history::History;
use crate::jobs::runs::record::Record;
use crate::jobs::runs::running::{self, Belonging};
use crate::jobs::runs::state::State;
use crate::jobs::runs::{Stop, copies, record};
use crate::nodes::{Result, RunningJob};
use crate::report::{self, counted};

type Job<'a> = (&'a RunningJob, Belonging);

#[derive(Args)]
pub struct Which {
    /// The runs' numbers [default: the one that is running]
    #[arg(value_name = "RUN")]
    runs: Vec<u32>,
    /// Stop all of the workspace's running jobs
    #[arg(long, conflicts_with = "runs")]
    all: bool,
}

#[derive(Args)]
pub struct Clean {
    /// How many records of ended runs to keep
    #[arg(long, value_name = "N", default_value_t = 10)]
    keep: usize,
}

impl Which {
    /// `is_limited` if `-l` left some nodes out.
    pub async fn run(&self, history: &History, is_limited: bool) -> Result<Exit> {
        let jobs = running::jobs(&history.nodes).await;
        let code = if self.runs.is_empty() {
            self.stop_unnamed(history, &jobs, is_limited).await?
        } else {
            // All at once, since each may take its time to save.
            let numbers = BTreeSet::from_iter(&self.runs);
            let stops = numbers.into_iter().map(|&number| stop_named(history, &jobs, number));
            join_all(stops).await.into_iter().map(conclude).fold(Exit::SUCCESS, Exit::max)
        };
        Ok(code.max(sweep(history).await?))
    }

    async fn stop_unnamed(
        &self,
        history: &History,
        jobs: &[Job<'_>],
        is_limited: bool,
    ) -> Result<Exit> {
        let (chosen, others): (Vec<_>, Vec<_>) =
            jobs.iter().partition(|(_, belonging)| *belonging == Belonging::Here);
        if jobs.is_empty() {
            report::print(match (history.is_complete, is_limited) {
                (false, _) => "the nodes that answered run no job; the others may",
                (true, true) => "the selected nodes run no job; the others may",
                (true, false) => "no job is running",
            })
        } else if chosen.len() > 1 && !self.all {
            let numbers: Vec<_> = chosen.iter().map(|(job, _)| job.number.to_string()).collect();
            let problem = format!("runs {} are running", numbers.join(", "));
            return Err(Diagnostic::new(problem).hint("name one or more, or add --all").into());
        }
        let code = stop_all(history, &chosen).await;
        let left = if chosen.is_empty() || self.all { &others[..] } else { &[] };
        Ok(left.iter().map(|(job, it)| explain_left(job, it)).fold(code, Exit::max))
    }
}

async fn stop_named(history: &History, jobs: &[Job<'_>], number: u32) -> Result<Exit> {
    let (chosen, others): (Vec<_>, Vec<_>) = (jobs.iter())
        .filter(|(job, _)| job.number == number)
        .partition(|(_, belonging)| *belonging == Belonging::Here);
    match others[..] {
        _ if !chosen.is_empty() => Ok(stop_all(history, &chosen).await),
        // The number that the user typed settles the doubt, unless several jobs have it.
        [(_, Belonging::Doubtful)] => Ok(stop_all(history, &others).await),
        _ if others.iter().all(|(_, it)| *it != Belonging::Doubtful) => {
            not_running(history, number).await
        }
        _ => {
            Ok(others.iter().map(|(job, it)| explain_left(job, it)).fold(Exit::SUCCESS, Exit::max))
        }
    }
}

async fn stop_all(history: &History, jobs: &[&Job<'_>]) -> Exit {
    let stop = Stop { code: Exit::INTERRUPTED, reason: "ended by `distgl stop`".into() };
    let stops = jobs.iter().map(async |(job, _)| {
        history.stop(job, &stop).await?;
        report::print(&format!("stopped run {}", job.number));
        Ok(Exit::SUCCESS)
    });
    join_all(stops).await.into_iter().map(conclude).fold(Exit::SUCCESS, Exit::max)
}

/// Says why a running job was not stopped.
fn explain_left(job: &RunningJob, belonging: &Belonging) -> Exit {
    let RunningJob { number, user, .. } = job;
    report::print(&match belonging {
        Belonging::OtherUser => {
            format!("run {number} of {user} goes on: log in as {user} to stop it")
        }
        Belonging::Elsewhere(workspace) => {
            let workspace = workspace.as_deref().unwrap_or("another workspace");
            format!("run {number} in {workspace} goes on: name that with --workspace to stop it")
        }
        Belonging::Here | Belonging::Doubtful => {
            let problem =
                format!("run {number} goes on, and nothing says whether it is this workspace's");
            let hint = format!("`distgl stop {number}` ends it, whichever workspace it is in");
            report::eprint(&Diagnostic::new(problem).hint(hint).render());
            return Exit::ERROR;
        }
    });
    Exit::SUCCESS
}

async fn not_running(history: &History, number: u32) -> Result<Exit> {
    let record = history.record(Some(number)).await?;
    match record.state {
        State::Queued | State::Running => {
            let user = &record.run.user;
            let problem = Diagnostic::new(format!("run {number} belongs to {user}"));
            Err(problem.hint(format!("log in as {user} to stop it")).into())
        }
        State::Unknown if !history.has_ended(&record) => {
            let problem = format!("run {number} may be running on a node that was not reached");
            report::eprint(&Diagnostic::new(problem).render());
            Ok(Exit::ERROR)
        }
        state => {
            report::print(&format!("run {number} is not running: its state is `{}`", state.word()));
            Ok(Exit::SUCCESS)
        }
    }
}

impl Clean {
    pub async fn run(&self, history: &History) -> Result<Exit> {
        let mut code = sweep(history).await?;
        let records = history.records().await?;
        let ended = records.iter().filter(|record| history.has_ended(record));
        let old: Vec<_> = ended.rev().skip(self.keep).collect();
        copies::empty(&history.nodes, &old).await?;
        let outcomes = if old.is_empty() { Vec::new() } else { history.remove(&old).await? };
        for (old, outcome) in old.iter().zip(&outcomes) {
            let folder = record::folder(old.run.number);
            match outcome {
                Ok(false) => {}
                Ok(true) => report::print(&format!(
                    "kept {folder}: it holds files that distgl did not write"
                )),
                Err(why) => {
                    let problem = Diagnostic::new(format!("cannot remove {folder}: {why}"));
                    report::eprint(
                        &problem.hint(format!("it is a run of {}", old.run.user)).render(),
                    );
                    code = code.max(Exit::ERROR);
                }
            }
        }
        let is_gone = |record: &&Record| {
            old.iter()
                .zip(&outcomes)
                .any(|(it, outcome)| std::ptr::eq(*it, *record) && outcome.is_ok())
        };
        let (gone, kept): (Vec<_>, Vec<_>) = records.iter().partition(is_gone);
        copies::prune(&history.nodes, &kept, &gone).await?;
        let removed = gone.len();
        report::print(&format!(
            "removed {}, kept {}",
            counted(removed, "record"),
            records.len() - removed
        ));
        Ok(code)
    }
}

async fn sweep(history: &History) -> Result<Exit> {
    let mut code = if history.is_complete { Exit::SUCCESS } else { Exit::UNREACHABLE };
    for (node, swept) in history.sweep().await? {
        if swept.processes + swept.files > 0 {
            let (processes, files) =
                (counted(swept.processes, "process"), counted(swept.files, "file"));
            report::print(&format!("{node}: ended {processes} and removed {files} in /dev/shm"));
        }
        if swept.survivors > 0 {
            let problem =
                format!("{node}: {} survived SIGKILL", counted(swept.survivors, "process"));
            report::eprint(
                &Diagnostic::new(problem).hint("a dead mount or a driver holds them").render(),
            );
            code = code.max(Exit::ERROR);
        }
    }
    Ok(code)
}
