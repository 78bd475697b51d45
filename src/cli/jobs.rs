//! The commands around a job, with `distgl jobs` and `distgl logs` themselves.

use clap::{Args, Subcommand};
use serde_json::json;

use super::nodes::{ClusterOptions, conclude};
use super::stacks::Stacks;
use super::stop::{Clean, Which};
use super::top::Top;
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::jobs::readings::{self, summary};
use crate::jobs::runs::history::History;
use crate::jobs::runs::record::Record;
use crate::jobs::runs::state::State;
use crate::jobs::runs::{details, listing, queue, view, watch};
use crate::jobs::spec::RANK;
use crate::nodes::Result;
use crate::report;

#[derive(Subcommand)]
pub enum JobCommand {
    /// List the workspace's runs, or show one with its attempts and what it used
    Jobs(WithCluster<List>),
    /// Show what the nodes and ranks use of CPU, memory, network and GPU
    Top(WithCluster<Top>),
    /// Show a run's output
    Logs(WithCluster<Logs>),
    /// Show where each Python of a running job is
    Stacks(WithCluster<Stacks>),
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
    /// Show this run: its attempts, their causes, its peaks and plots
    run: Option<u32>,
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

impl JobCommand {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let (Self::Jobs(WithCluster { cluster, .. })
        | Self::Top(WithCluster { cluster, .. })
        | Self::Logs(WithCluster { cluster, .. })
        | Self::Stacks(WithCluster { cluster, .. })
        | Self::Stop(WithCluster { cluster, .. })
        | Self::Clean(WithCluster { cluster, .. })) = &self;
        let (pool, logins) = cluster.load()?;
        let work = async {
            let mut history = History::reach(&pool, logins).await?;
            if matches!(self, Self::Stop(_)) {
                history.add_queued().await;
            }
            match &self {
                Self::Jobs(command) => command.own.run(&history).await,
                Self::Top(command) => command.own.run(&history).await,
                Self::Logs(command) => command.own.run(&history).await,
                Self::Stacks(command) => command.own.run(&history).await,
                Self::Stop(command) => command.own.run(&history, cluster.is_limited()).await,
                Self::Clean(command) => command.own.run(&history).await,
            }
        };
        tokio::select! {
            outcome = work => Ok(conclude(outcome)),
            () = super::interrupted() => Ok(Exit::INTERRUPTED),
        }
    }
}

impl List {
    async fn run(&self, history: &History) -> Result<Exit> {
        if self.run.is_some() {
            return self.show_one(history).await;
        }
        let records = history.records().await?;
        if self.json {
            report::print(&format!("{:#}", json!(records)));
        } else if records.is_empty() {
            report::print(&format!("no runs in {}", history.workspace()));
        } else {
            listing::print_table(&records, &history.nodes[0].survey.user);
        }
        Ok(Exit::SUCCESS)
    }

    async fn show_one(&self, history: &History) -> Result<Exit> {
        let record = history.record(self.run).await?;
        let used = readings::of_run(&history.nodes, &record.run, None).await.into_iter();
        let used = Vec::from_iter(used.map(|series| {
            series.inspect_err(|it| it.causes.iter().for_each(Diagnostic::warn)).unwrap_or_default()
        }));
        if self.json {
            let mut all = json!(record);
            all["usage"] = summary::to_json(&record.run, &used);
            report::print(&format!("{all:#}"));
        } else {
            details::print(&record, history.workspace());
            summary::print(&record.run, &used);
        }
        Ok(Exit::SUCCESS)
    }
}

impl Logs {
    async fn run(&self, history: &History) -> Result<Exit> {
        let Record { mut run, lost_logs, queue, state, .. } = history.record(self.run).await?;
        if self.follow {
            run = queue::await_start(&history.nodes[0], run).await?;
        } else if let Some(remark) = queue.and_then(|queue| queue.standing.remark(run.number)) {
            report::eprint(&remark);
        }
        let is_wanted = |&index: &usize| {
            let process = &run.processes[index];
            self.rank.is_none_or(|rank| process.role == RANK && process.number == rank)
        };
        let processes: Vec<_> = (0..run.processes.len()).filter(is_wanted).collect();
        if let (Some(rank), [], [_, ..]) = (self.rank, &processes[..], &run.processes[..]) {
            return Err(Diagnostic::new(format!("run {} has no rank {rank}", run.number)).into());
        }
        for &process in processes.iter().filter(|process| lost_logs.contains(process)) {
            Diagnostic::new(format!("{} is missing or cannot be read", run.processes[process].log))
                .warn();
        }
        if !self.follow {
            watch::replay(&history.nodes, &run, &processes).await;
            return Ok(Exit::SUCCESS);
        }
        let absent = if state == State::Running { &history.absent[..] } else { &[] };
        Ok(view::print_ending(&watch::follow_with(&history.nodes, absent, &run, &processes).await?))
    }
}
