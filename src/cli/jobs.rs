//! `distgl jobs`, `logs`, `stop` and `clean`.

use clap::{Args, Subcommand};
use serde_json::json;

use super::nodes::ClusterOptions;
use crate::diagnostic::Diagnostic;
use crate::exit::Exit;
use crate::jobs::manage::Cluster;
use crate::jobs::model::RANK;
use crate::jobs::view::{self, counted};
use crate::jobs::watch::{self, Stop};
use crate::jobs::{Result, record};
use crate::report;

#[derive(Subcommand)]
pub enum JobCommand {
    /// List the workspace's runs
    Jobs(WithCluster<List>),
    /// Show a run's output
    Logs(WithCluster<Logs>),
    /// End a running job
    Stop(WithCluster<Which>),
    /// Remove old run records, and what dead jobs left on the nodes
    Clean(WithCluster<Clean>),
}

#[derive(Args)]
pub struct WithCluster<T: Args> {
    #[command(flatten)]
    own: T,
    #[command(flatten)]
    cluster: ClusterOptions,
}

#[derive(Args)]
pub struct List {
    /// Print the full records
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
pub struct Logs {
    /// The run's number [default: the latest]
    run: Option<u32>,
    /// Go on until the run ends, and exit with its code. Ctrl-C leaves it running
    #[arg(short, long)]
    follow: bool,
    /// Show only this rank
    #[arg(long, value_name = "R")]
    rank: Option<usize>,
}

#[derive(Args)]
pub struct Which {
    /// The run's number [default: the one that is running]
    run: Option<u64>,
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

impl JobCommand {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let (Self::Jobs(WithCluster { cluster, .. })
        | Self::Logs(WithCluster { cluster, .. })
        | Self::Stop(WithCluster { cluster, .. })
        | Self::Clean(WithCluster { cluster, .. })) = &self;
        let (pool, members) = cluster.load()?;
        let work = async {
            let cluster = Cluster::reach(&pool, members).await?;
            match &self {
                Self::Jobs(command) => command.own.run(&cluster).await,
                Self::Logs(command) => command.own.run(&cluster).await,
                Self::Stop(command) => command.own.run(&cluster).await,
                Self::Clean(command) => command.own.run(&cluster).await,
            }
        };
        tokio::select! {
            outcome = work => Ok(conclude(outcome)),
            () = super::interrupted() => Ok(Exit::INTERRUPTED),
        }
    }
}

/// Prints a refusal's causes, and returns the exit code.
pub fn conclude(outcome: Result<Exit>) -> Exit {
    outcome.unwrap_or_else(|refusal| {
        refusal.causes.iter().for_each(|cause| report::eprint(&cause.render()));
        refusal.code
    })
}

impl List {
    async fn run(&self, cluster: &Cluster) -> Result<Exit> {
        let records = cluster.records(None).await?;
        let runs: Vec<_> = records.iter().map(|record| (record, cluster.state(record))).collect();
        if self.json {
            let with_state = runs.iter().map(|(record, state)| {
                let mut shown = json!(record);
                shown["state"] = json!(state);
                shown
            });
            report::print(&format!("{:#}", serde_json::Value::from_iter(with_state)));
        } else if runs.is_empty() {
            report::print(&format!("no runs in {}", cluster.posts[0].location.workspace));
        } else {
            view::print_table(&runs);
        }
        Ok(Exit::SUCCESS)
    }
}

impl Logs {
    async fn run(&self, cluster: &Cluster) -> Result<Exit> {
        let run = cluster.record(self.run).await?.run;
        let is_wanted = |&index: &usize| {
            let process = &run.processes[index];
            self.rank.is_none_or(|rank| process.role == RANK && process.number == rank)
        };
        let processes: Vec<_> = (0..run.processes.len()).filter(is_wanted).collect();
        if let (Some(rank), []) = (self.rank, processes.as_slice()) {
            return Err(Diagnostic::new(format!("run {} has no rank {rank}", run.number)).into());
        }
        if !self.follow {
            watch::replay(&cluster.posts, &run, &processes).await;
            return Ok(Exit::SUCCESS);
        }
        Ok(view::print_ending(&watch::follow(&cluster.posts, &run, &processes).await?))
    }
}

impl Which {
    async fn run(&self, cluster: &Cluster) -> Result<Exit> {
        let mut jobs = cluster.running();
        jobs.retain(|job| self.run.is_none_or(|number| job.number == number));
        match (jobs.as_slice(), self.run) {
            ([], Some(number)) => return not_running(cluster, number).await,
            ([], None) => report::print("no job is running"),
            ([_, _, ..], None) if !self.all => {
                let numbers: Vec<_> = jobs.iter().map(|job| job.number.to_string()).collect();
                let problem = format!("runs {} are running", numbers.join(", "));
                return Err(Diagnostic::new(problem).hint("name one, or add --all").into());
            }
            _ => {}
        }
        let stop = Stop { code: Exit::INTERRUPTED, reason: "ended by `distgl stop`".into() };
        for job in jobs {
            watch::stop(&cluster.posts, job.number, &job.id, &stop).await?;
            report::print(&format!("stopped run {}", job.number));
        }
        sweep(cluster).await
    }
}

async fn not_running(cluster: &Cluster, number: u64) -> Result<Exit> {
    let record = cluster.record(Some(number.try_into().unwrap_or(u32::MAX))).await?;
    match cluster.state(&record) {
        "running" => {
            let user = &record.run.user;
            let problem = Diagnostic::new(format!("run {number} belongs to {user}"));
            Err(problem.hint(format!("log in as {user} to stop it")).into())
        }
        state => {
            report::print(&format!("run {number} is not running: its state is `{state}`"));
            sweep(cluster).await
        }
    }
}

impl Clean {
    async fn run(&self, cluster: &Cluster) -> Result<Exit> {
        let code = sweep(cluster).await?;
        let records = cluster.records(None).await?;
        let ended = records.iter().filter(|record| cluster.has_ended(record));
        let old: Vec<_> = ended.rev().skip(self.keep).map(|record| record.run.number).collect();
        if !old.is_empty() {
            for number in cluster.remove_records(&old).await? {
                let folder = record::folder(number);
                report::print(&format!("kept {folder}: it holds files that distgl did not write"));
            }
        }
        let (removed, kept) = (counted(old.len(), "record"), records.len() - old.len());
        report::print(&format!("removed {removed}, kept {kept}"));
        Ok(code)
    }
}

async fn sweep(cluster: &Cluster) -> Result<Exit> {
    let mut code = if cluster.is_complete { Exit::SUCCESS } else { Exit::UNREACHABLE };
    for (node, swept) in cluster.sweep().await? {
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
