//! Following a run from the controller: its output, and its end. The run does not depend on this.

use super::reader::readers;
use super::record::{Record, Run};
use super::transcript::Log;
use super::{attendance, queue};
use crate::base::sync::join_all;
use crate::nodes::{Node, Result, Route};

/// Shows the output of `processes` until the run has ended, and returns its record.
pub async fn follow(nodes: &[Node], run: &Run, processes: &[usize]) -> Result<Record> {
    follow_with(nodes, &[], run, processes).await
}

/// As `follow`, and also waits for nodes that are `absent` now.
pub async fn follow_with(
    nodes: &[Node],
    absent: &[Route],
    run: &Run,
    processes: &[usize],
) -> Result<Record> {
    let (attempt, logs) = (run.latest_attempt(), logs_of(run, processes));
    let (over, ending) = tokio::sync::watch::channel(None);
    let awaiting = async {
        let (record, answered) = match run.via {
            Some(_) => (queue::await_end(&nodes[0], run).await, nodes.to_vec()),
            None => attendance::await_end(nodes, absent, run).await,
        };
        over.send_replace(Some(answered));
        record
    };
    let showing = async {
        replay_attempts(nodes, run, &logs, attempt - 1).await;
        let readers = readers(nodes, run, &logs.concat(), attempt);
        join_all(readers.into_iter().map(|reader| reader.follow(ending.clone()))).await;
    };
    tokio::join!(awaiting, showing).0
}

/// Shows the output of `processes` so far, one after the other.
pub async fn replay(nodes: &[Node], run: &Run, processes: &[usize]) {
    replay_attempts(nodes, run, &logs_of(run, processes), run.latest_attempt()).await;
}

async fn replay_attempts(nodes: &[Node], run: &Run, logs: &[Vec<Log>], last: u32) {
    for attempt in 1..=last {
        for reader in logs.iter().flat_map(|logs| readers(nodes, run, logs, attempt)) {
            reader.replay().await;
        }
    }
}

/// The processes' logs, and the notices that follow them.
fn logs_of(run: &Run, processes: &[usize]) -> [Vec<Log>; 2] {
    let slots = if processes.is_empty() || run.policy.is_none() { 0 } else { run.nodes.len() };
    [processes.iter().copied().map(Log::Process).collect(), (0..slots).map(Log::Notices).collect()]
}
