//! `distgl stop` and `distgl clean`.

use clap::Args;

use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::jobs::runs::history::History;
use crate::jobs::runs::running::{self, Belonging};
use crate::jobs::runs::state::State;
use crate::jobs::runs::{Stop, record, watch};
use crate::nodes::{Result, RunningJob};
use crate::report::{self, counted};

#[derive(Args)]
pub struct Which {
    /// The run's number [default: the one that is running]
    run: Option<u32>,
    /// Stop all of the workspace's running jobs
    #[arg(long, conflicts_with = "run")]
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
        let (mut chosen, mut others): (Vec<_>, Vec<_>) = (running::jobs(&history.nodes).await)
            .into_iter()
            .filter(|(job, _)| self.run.is_none_or(|number| job.number == number))
            .partition(|(_, belonging)| *belonging == Belonging::Here);
        // The number that the user typed settles the doubt, unless several jobs have it.
        if self.run.is_some()
            && chosen.is_empty()
            && matches!(others[..], [(_, Belonging::Doubtful)])
        {
            std::mem::swap(&mut chosen, &mut others);
        }
        match (chosen.as_slice(), self.run) {
            ([], Some(number)) if others.iter().all(|(_, it)| *it != Belonging::Doubtful) => {
                return not_running(history, number).await;
            }
            ([], None) if others.is_empty() => {
                report::print(match (history.is_complete, is_limited) {
                    (false, _) => "the nodes that answered run no job; the others may",
                    (true, true) => "the selected nodes run no job; the others may",
                    (true, false) => "no job is running",
                })
            }
            ([_, _, ..], None) if !self.all => {
                let numbers: Vec<_> =
                    chosen.iter().map(|(job, _)| job.number.to_string()).collect();
                let problem = format!("runs {} are running", numbers.join(", "));
                return Err(Diagnostic::new(problem).hint("name one, or add --all").into());
            }
            _ => {}
        }
        let stop = Stop { code: Exit::INTERRUPTED, reason: "ended by `distgl stop`".into() };
        for (job, _) in &chosen {
            watch::stop(&history.nodes, job.number, &job.id, &stop).await?;
            report::print(&format!("stopped run {}", job.number));
        }
        let mut code = sweep(history).await?;
        if chosen.is_empty() || self.all {
            code = others.iter().map(|(job, it)| explain_left(job, it)).fold(code, Exit::max);
        }
        Ok(code)
    }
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
        State::Running => {
            let user = &record.run.user;
            let problem = Diagnostic::new(format!("run {number} belongs to {user}"));
            Err(problem.hint(format!("log in as {user} to stop it")).into())
        }
        State::Unknown if !history.has_ended(&record) => {
            let code = sweep(history).await?.max(Exit::ERROR);
            let problem = format!("run {number} may be running on a node that was not reached");
            report::eprint(&Diagnostic::new(problem).render());
            Ok(code)
        }
        state => {
            report::print(&format!("run {number} is not running: its state is `{}`", state.word()));
            sweep(history).await
        }
    }
}

impl Clean {
    pub async fn run(&self, history: &History) -> Result<Exit> {
        let mut code = sweep(history).await?;
        let records = history.records().await?;
        let ended = records.iter().filter(|record| history.has_ended(record));
        let old: Vec<_> = ended.rev().skip(self.keep).collect();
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
        let removed = outcomes.iter().flatten().count();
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
