//! Following a run from the controller: its output, and its end. The run does not depend on this.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::{Instant, sleep, timeout_at};

use super::record::{Record, Run};
use super::view::Transcript;
use super::{RUN_FILES, Stop, queue, state, stored};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::join_all;
use crate::jobs::supervisor::Wait;
use crate::nodes::{Node, PATIENCE, Result, on_all};
use crate::remote::{self, Pending};
use crate::request;

request! {
    Follow<'a> = RUN_FILES.follow(workspace: &'a str, logs: Vec<&'a String>) -> ();
}

/// How long to wait for the other nodes once one has ended. A node that takes longer is down.
const STRAGGLING: Duration = Duration::from_secs(10);

/// Ends a job, and returns once nothing of it is left on these nodes.
pub async fn stop(nodes: &[Node], number: u32, job: &str, stop: &Stop) -> Result<()> {
    on_all(nodes, async |node| node.ask(Wait { number, job, stop: Some(stop) }).await)
        .await
        .map(drop)
}

/// Shows the output of `processes` until the run has ended, and returns its record.
pub async fn follow(nodes: &[Node], run: &Run, processes: &[usize]) -> Result<Record> {
    match run.via {
        Some(_) => follow_until(nodes, run, processes, queue::await_end(&nodes[0], run)).await,
        None => follow_until(nodes, run, processes, await_end(nodes, run)).await,
    }
}

async fn follow_until(
    nodes: &[Node],
    run: &Run,
    processes: &[usize],
    end: impl Future<Output = Result<Record>>,
) -> Result<Record> {
    let (ended, _) = tokio::sync::watch::channel(false);
    let ending = async {
        let record = end.await;
        ended.send_replace(true);
        record
    };
    let showing = join_all(readers(nodes, run, processes).map(async |reader| {
        reader.show(run, ended.subscribe().wait_for(|ended| *ended)).await;
    }));
    tokio::join!(ending, showing).0
}

/// Shows the output of `processes` so far, one after the other.
pub async fn replay(nodes: &[Node], run: &Run, processes: &[usize]) {
    for reader in readers(nodes, run, processes) {
        reader.show(run, std::future::ready(())).await;
    }
}

/// Takes each node's record from its supervisor, since the workspace may be what failed.
async fn await_end(nodes: &[Node], run: &Run) -> Result<Record> {
    let wait = || Wait { number: run.number, job: &run.id, stop: None };
    let mut waiting: FuturesUnordered<_> =
        nodes.iter().map(async |node| (node, node.executor.ask(wait()).await)).collect();
    let mut record = Record::of(run.clone());
    let (mut answered, mut lost, mut deadline) = (Vec::new(), None, None);
    loop {
        let next = match deadline {
            Some(deadline) => timeout_at(deadline, waiting.next()).await.ok().flatten(),
            None => waiting.next().await,
        };
        match next {
            Some((node, Ok(end))) => {
                answered.push(node);
                deadline = deadline.or(end.as_ref().map(|_| Instant::now() + STRAGGLING));
                record.ends.extend(end);
            }
            Some((node, Err(error))) => lost = Some(node.login.blame(&error)),
            None => break,
        }
    }
    if record.ends.len() < run.nodes.len().max(1) {
        for node in super::scattered::keepers(&answered, run) {
            stored::add_ends(node, &mut [&mut record]).await;
        }
    }
    if record.ends.is_empty() {
        state::settle(&answered, std::slice::from_mut(&mut record)).await;
    }
    match lost.filter(|_| record.ends.is_empty()) {
        Some(mut refusal) => {
            let number = run.number;
            let cause = Diagnostic::new(format!("lost sight of run {number}, which may go on"));
            refusal
                .causes
                .push(cause.hint(format!("follow it again with `distgl logs -f {number}`")));
            Err(refusal)
        }
        None => Ok(record),
    }
}

/// The logs that are read through one node.
struct Reader<'a> {
    node: &'a Node,
    processes: Vec<usize>,
}

/// A log is read on the node that writes it, because NFS shows new lines late on the others.
fn readers<'a>(
    nodes: &'a [Node],
    run: &'a Run,
    processes: &'a [usize],
) -> impl Iterator<Item = Reader<'a>> {
    let home = move |process: usize| {
        let name = run.node_of(process).map(|node| node.name.as_str());
        nodes.iter().position(|node| Some(node.name()) == name).unwrap_or(0)
    };
    nodes.iter().enumerate().filter_map(move |(index, node)| {
        let processes: Vec<_> = processes.iter().copied().filter(|&p| home(p) == index).collect();
        (!processes.is_empty()).then_some(Reader { node, processes })
    })
}

impl Reader<'_> {
    /// Shows the logs up to where they are when `until` completes.
    async fn show(&self, run: &Run, until: impl Future) {
        let logs: Vec<_> = self.processes.iter().map(|&p| &run.processes[p].log).collect();
        let call =
            self.node.executor.begin_with_input(Follow { workspace: self.node.workspace(), logs });
        let mut transcript = Transcript::new(run, &self.processes);
        let outcome = relay(&call, &mut transcript, until).await;
        transcript.finish();
        if let Err(error) = outcome {
            let name = self.node.name();
            Diagnostic::new(format!("the output from {name} is incomplete: {error}")).warn();
        }
    }
}

async fn relay(
    call: &Pending<'_, ()>,
    transcript: &mut Transcript,
    until: impl Future,
) -> remote::Result<()> {
    let (mut until, mut is_ending) = (std::pin::pin!(until), false);
    loop {
        tokio::select! {
            biased;
            _ = &mut until, if !is_ending => {
                is_ending = true;
                call.end_input();
            }
            reply = call.next() => match reply? {
                remote::Reply::Output(_, piece) => {
                    if let Some((log, data)) = piece.split_first_chunk() {
                        transcript.add(u32::from_be_bytes(*log) as usize, data);
                    }
                }
                remote::Reply::Done(_) => return Ok(()),
            },
            () = sleep(PATIENCE / 2), if is_ending => {
                return Err(remote::RemoteError::failed("it does not answer"));
            }
        }
    }
}
