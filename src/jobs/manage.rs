//! Finding, stopping and tidying runs, through whichever nodes can be reached.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::json;

use super::members::{Member, PATIENCE, on_all};
use super::record::Record;
use super::site::RunningJob;
use super::watch::Post;
use super::{Refusal, Result, gather, scripts, view};
use crate::diagnostic::Diagnostic;
use crate::remote::Pool;

/// The nodes that answered: at least one.
pub struct Cluster {
    pub posts: Vec<Post>,
    pub is_complete: bool,
}

#[derive(Debug, Default, Deserialize)]
pub struct Swept {
    pub processes: usize,
    pub files: usize,
    /// Processes that even SIGKILL did not end.
    pub survivors: usize,
}

impl Cluster {
    /// A node that does not answer costs a warning: these commands matter most when one is down.
    pub async fn reach(pool: &Pool, members: Vec<Member>) -> Result<Self> {
        let attempts = join_all(members.into_iter().map(async |member| {
            let arguments =
                json!({"workspace": member.workspace, "virtualenv": member.virtualenv_path});
            let contact = member.contact(pool).await?;
            let location = contact.ask(&scripts::SURVEY, "locate", arguments).await?;
            Ok(Post { contact, location })
        }))
        .await;
        let (reached, failed): (Vec<_>, Vec<_>) = attempts.into_iter().partition(Result::is_ok);
        let (posts, is_complete) = (gather(reached)?, failed.is_empty());
        match gather(failed) {
            Err(refusal) if posts.is_empty() => return Err(refusal),
            Ok(_) if posts.is_empty() => return Err(Diagnostic::new("no host is selected").into()),
            Err(refusal) => refusal.causes.iter().for_each(Diagnostic::warn),
            Ok(_) => {}
        }
        Ok(Self { posts, is_complete })
    }

    pub async fn records(&self, only: Option<u32>) -> Result<Vec<Record>> {
        self.posts[0].records(only).await
    }

    /// The run with this number, or else the latest.
    pub async fn record(&self, number: Option<u32>) -> Result<Record> {
        self.records(number).await?.pop().ok_or_else(|| {
            let which = number.map_or_else(String::new, |number| format!(" {number}"));
            let workspace = &self.posts[0].location.workspace;
            Refusal::from(Diagnostic::new(format!("there is no run{which} in {workspace}")))
        })
    }

    /// The login user's running jobs in this workspace, oldest first. Reads no record.
    pub fn running(&self) -> Vec<&RunningJob> {
        let own = self.posts.iter().flat_map(|Post { location, .. }| {
            location.jobs.iter().filter(|job| job.workspace.as_ref() == Some(&location.workspace))
        });
        own.map(|job| ((job.number, &job.id), job))
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect()
    }

    /// A verdict's state, or `running`, or `died` for a run that ended with no supervisor to say how.
    pub fn state<'a>(&self, record: &'a Record) -> &'a str {
        let mut jobs = self.posts.iter().flat_map(|post| &post.location.jobs);
        let is_seen = |name: &str| self.posts.iter().any(|post| post.contact.name() == name);
        match record.verdict() {
            _ if jobs.any(|job| job.id == record.run.id) => "running",
            Some(verdict) => &verdict.state,
            None if record.run.nodes.iter().any(|node| is_seen(&node.name)) => "died",
            None => "unknown",
        }
    }

    /// A run that is only now being started has a record and no supervisor, like one that died.
    pub fn has_ended(&self, record: &Record) -> bool {
        match self.state(record) {
            "running" | "unknown" => false,
            "died" => view::now() - record.run.started > 2.0 * PATIENCE.as_secs_f64(),
            _ => true,
        }
    }

    /// Removes the processes and shared memory of jobs that lost their supervisor.
    pub async fn sweep(&self) -> Result<Vec<(&str, Swept)>> {
        on_all(&self.posts, async |Post { contact, .. }| {
            Ok((contact.name(), contact.ask(&scripts::CONTROL, "sweep", json!({})).await?))
        })
        .await
    }

    /// Returns the runs whose folder stays, because it holds files that distgl did not write.
    pub async fn remove_records(&self, runs: &[u32]) -> Result<Vec<u32>> {
        let Post { contact, location } = &self.posts[0];
        let arguments = json!({"workspace": location.workspace, "runs": runs});
        let removing = contact.executor.call(&scripts::RECORDS, "remove", arguments);
        removing.await.map_err(|error| contact.member.blame(&error))
    }
}
