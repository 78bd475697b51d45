//! Ending a job from the controller.

use super::Stop;
use super::record::NodeRecord;
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::join_all;
use crate::jobs::supervisor::Wait;
use crate::nodes::{Node, Result, gather};

/// Ends a job, returns once nothing of it is left on these nodes, and warns of what had to be killed.
pub async fn stop(nodes: &[Node], number: u32, job: &str, stop: &Stop) -> Result<()> {
    let ends = gather(stop_each(nodes, number, job, stop, false).await)?;
    warn_of_kills(ends.iter().flatten());
    Ok(())
}

/// Each node's answer. With `at_once`, the processes get no time to save.
pub async fn stop_each(
    nodes: &[Node],
    number: u32,
    job: &str,
    stop: &Stop,
    at_once: bool,
) -> Vec<Result<Option<NodeRecord>>> {
    join_all(nodes.iter().map(async |node| {
        // The login may have broken during the run. The node knows the grace, and limits the wait.
        let asking = async {
            let wait = Wait { number, job, stop: Some(stop), at_once };
            node.route().executor().await?.ask(wait).await
        };
        asking.await.map_err(|error| node.login.blame(&error))
    }))
    .await
}

pub(super) fn warn_of_kills<'a>(ends: impl Iterator<Item = &'a NodeRecord>) {
    let killed = Vec::from_iter(ends.flat_map(|end| &end.killed));
    let problem = match killed[..] {
        [] => return,
        [only] => only.clone(),
        [first, ..] => format!("{first}, as were {} more", killed.len() - 1),
    };
    Diagnostic::new(problem)
        .hint("`launch --stop-grace` sets how long a process has to save")
        .warn();
}
