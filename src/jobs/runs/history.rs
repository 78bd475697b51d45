//! A workspace's runs, read and tidied through whichever nodes can be reached.

use serde::Serialize;

use super::record::Record;
use super::state::{self, State};
use super::{RECORDS, Stop, Swept, queue, scattered, stopping};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::join_all;
use crate::jobs::supervisor::{Forget, Sweep};
use crate::nodes::{Login, Node, Result, Route, RunningJob, gather, on_all};
use crate::remote::Pool;
use crate::request;

request! {
    Remove<'a> = RECORDS.remove_runs(workspace: &'a str, runs: Vec<Removal>) -> Vec<Removed>;
}

#[derive(Serialize)]
struct Removal {
    number: u32,
    files: Vec<String>,
}

/// Whether the folder stays because it holds files that distgl did not write, or else the error.
pub type Removed = std::result::Result<bool, String>;

pub struct History {
    /// Those that answered: at least one.
    pub nodes: Vec<Node>,
    pub absent: Vec<Route>,
    pub is_complete: bool,
}

impl History {
    /// A node that does not answer costs a warning: these commands matter most when one is down.
    pub async fn reach(pool: &Pool, logins: Vec<Login>) -> Result<Self> {
        let attempts = join_all(logins.iter().map(|login| login.reach(pool))).await;
        let absent = logins.iter().zip(&attempts).filter(|(_, attempt)| attempt.is_err());
        let absent = absent.map(|(login, _)| login.route(pool)).collect();
        let (reached, failed): (Vec<_>, Vec<_>) = attempts.into_iter().partition(Result::is_ok);
        let (nodes, is_complete) = (gather(reached)?, failed.is_empty());
        match gather(failed) {
            Err(refusal) if nodes.is_empty() => return Err(refusal),
            Ok(_) if nodes.is_empty() => return Err(Diagnostic::new("no host is selected").into()),
            Err(refusal) => refusal.causes.iter().for_each(Diagnostic::warn),
            Ok(_) => {}
        }
        nodes.iter().filter_map(Node::workspace_doubt).for_each(|doubt| doubt.warn());
        Ok(Self { nodes, absent, is_complete })
    }

    pub fn workspace(&self) -> &str {
        self.nodes[0].workspace()
    }

    /// Oldest first.
    pub async fn records(&self) -> Result<Vec<Record>> {
        let skip = |problem: Diagnostic| Diagnostic::new(format!("skipping {problem}")).warn();
        let entries = scattered::read(&self.nodes, None).await?;
        let mut records: Vec<_> =
            entries.into_iter().filter_map(|it| it.map_err(skip).ok()).collect();
        self.settle(&mut records).await;
        Ok(records)
    }

    /// The run with this number, or else the latest.
    pub async fn record(&self, number: Option<u32>) -> Result<Record> {
        let only = number.as_ref().map(std::slice::from_ref);
        let entry = scattered::read(&self.nodes, only).await?.pop().unwrap_or_else(|| {
            let which = number.map_or_else(String::new, |number| format!(" {number}"));
            Err(Diagnostic::new(format!("there is no run{which} in {}", self.workspace())))
        });
        let mut record = entry?;
        self.settle(std::slice::from_mut(&mut record)).await;
        Ok(record)
    }

    async fn settle(&self, records: &mut [Record]) {
        for problem in records.iter().flat_map(|record| &record.damage) {
            Diagnostic::new(problem).hint("the rest of that record is used").warn();
        }
        state::settle(&Vec::from_iter(&self.nodes), records).await;
    }

    /// Whether nothing of the run can be going on, even if nobody knows how it ended.
    pub fn has_ended(&self, record: &Record) -> bool {
        let mut jobs = self.nodes.iter().flat_map(|node| &node.survey.jobs);
        let is_seen = |name: &str| self.nodes.iter().any(|node| node.name() == name);
        match record.state {
            State::Queued | State::Running => false,
            State::Unknown if record.run.via.is_some() => false,
            State::Ended(_) | State::Died => true,
            State::Unknown if record.run.id.is_empty() || record.run.nodes.is_empty() => {
                self.is_complete && jobs.all(|job| job.number != record.run.number)
            }
            State::Unknown => record.run.nodes.iter().all(|node| is_seen(&node.name)),
        }
    }

    /// Counts the runs that a scheduler has among the first node's jobs, so that they can be stopped.
    pub async fn add_queued(&mut self) {
        let queued = queue::open_runs(&self.nodes[0]).await;
        self.nodes[0].survey.jobs.splice(..0, queued);
    }

    /// Returns once the job has ended.
    pub async fn stop(&self, job: &RunningJob, stop: &Stop) -> Result<()> {
        match job.is_queued {
            true => {
                queue::stop(&self.nodes[0], job.number, stop, false).await?;
                stopping::warn_of_kills(queue::read(&self.nodes[0], job.number).await?.ends.iter());
                Ok(())
            }
            false => stopping::stop(&self.nodes, job.number, &job.id, stop).await,
        }
    }

    pub async fn sweep(&self) -> Result<Vec<(&str, Swept)>> {
        on_all(&self.nodes, async |node| Ok((node.name(), node.ask(Sweep {}).await?))).await
    }

    pub async fn remove(&self, records: &[&Record]) -> Result<Vec<Removed>> {
        let mut removed = vec![Ok(false); records.len()];
        let all = Vec::from_iter(&self.nodes);
        for node in &self.nodes {
            let is_here = |(_, record): &(_, &&Record)| {
                scattered::keepers(&all, &record.run).iter().any(|it| it.name() == node.name())
            };
            let (outcomes, here): (Vec<_>, Vec<&&Record>) =
                removed.iter_mut().zip(records).filter(is_here).unzip();
            if here.is_empty() {
                continue;
            }
            let runs = here.iter().map(|Record { run, .. }| Removal {
                number: run.number,
                files: run
                    .processes
                    .iter()
                    .map(|process| &process.log)
                    .chain(&run.files)
                    .cloned()
                    .chain(queue::files(run))
                    .collect(),
            });
            // Large logs may take long to remove, so this call has no time limit.
            let removing =
                node.executor.ask(Remove { workspace: node.workspace(), runs: runs.collect() });
            let found = removing.await.map_err(|error| node.login.blame(&error))?;
            for (outcome, found) in outcomes.into_iter().zip(found) {
                *outcome = outcome.clone().and_then(|stays| Ok(found? || stays));
            }
        }
        let gone = records.iter().zip(&removed).filter(|(_, removed)| removed.is_ok());
        let jobs = &Vec::from_iter(gone.map(|(record, _)| record.run.id.as_str()));
        on_all(&self.nodes, async |node| node.ask(Forget { jobs }).await).await?;
        Ok(removed)
    }
}
