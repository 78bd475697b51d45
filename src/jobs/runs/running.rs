//! The jobs that run on the nodes now, and which of them `stop` may take for this workspace's.

use std::collections::BTreeMap;

use super::RECORDS;
use crate::base::sync::join_all;
use crate::jobs::supervisor::WorkspaceOf;
use crate::nodes::{Node, RunningJob};
use crate::request;

request! {
    HoldsRun<'a> = RECORDS.holds_run(
        workspace: &'a str,
        number: u32,
        job: &'a str,
        started_in: Option<&'a str>,
    ) -> Option<bool>;
}

#[derive(Debug, PartialEq, Eq)]
pub enum Belonging {
    /// The login user's, in this workspace.
    Here,
    /// The login user's, in another workspace, which its node may be able to name.
    Elsewhere(Option<String>),
    /// The login user's, but neither its node nor the workspace says where.
    Doubtful,
    OtherUser,
}

/// Oldest first. The workspace is read only for a job that was not started under its very path.
pub async fn jobs(nodes: &[Node]) -> Vec<(&RunningJob, Belonging)> {
    let mut found = BTreeMap::new();
    for (node, job) in
        nodes.iter().flat_map(|node| node.survey.jobs.iter().map(move |job| (node, job)))
    {
        let known = found.entry((job.number, &job.id)).or_insert((node, job));
        if job.is_own && !known.1.is_own {
            *known = (node, job);
        }
    }
    join_all(found.into_values().map(async |(node, job)| (job, belonging(node, job).await))).await
}

async fn belonging(node: &Node, job: &RunningJob) -> Belonging {
    if !job.is_own {
        return Belonging::OtherUser;
    }
    if job.is_queued {
        return Belonging::Here;
    }
    let started_in = node.ask(WorkspaceOf { job: &job.id }).await.ok().flatten();
    if started_in.as_deref() == Some(node.workspace()) {
        return Belonging::Here;
    }
    let (workspace, number) = (node.workspace(), job.number);
    match node
        .ask(HoldsRun { workspace, number, job: &job.id, started_in: started_in.as_deref() })
        .await
    {
        Ok(Some(true)) => Belonging::Here,
        Ok(Some(false)) => Belonging::Elsewhere(started_in),
        Ok(None) | Err(_) => Belonging::Doubtful,
    }
}
