//! Following a run from the controller: its output, and its end. The run does not depend on this.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use futures_util::stream::FuturesUnordered;
use serde::Serialize;
use serde_json::json;
use tokio::time::{Instant, sleep, timeout_at};

use super::members::{Contact, PATIENCE, on_all};
use super::record::{self, NodeRecord, Record, Run};
use super::site::Location;
use super::view::Transcript;
use super::{Result, scripts};
use crate::diagnostic::Diagnostic;
use crate::exit::Exit;
use crate::remote::{self, Call};

/// Once one node has ended, a live one does so within this time.
const STRAGGLING: Duration = Duration::from_secs(10);

/// A node from which a run is watched.
pub struct Post {
    pub contact: Contact,
    pub location: Location,
}

#[derive(Debug, Serialize)]
pub struct Stop {
    pub code: Exit,
    pub reason: String,
}

impl Post {
    /// Returns once nothing of the job is left on this node.
    async fn wait(
        &self,
        number: u64,
        id: &str,
        stop: Option<&Stop>,
    ) -> remote::Result<Option<NodeRecord>> {
        let arguments = json!({"number": number, "job": id, "stop": stop});
        self.contact.executor.call(&scripts::CONTROL, "wait", arguments).await
    }

    pub async fn records(&self, only: Option<u32>) -> Result<Vec<Record>> {
        record::read(&self.contact, &self.location.workspace, only).await
    }
}

/// Ends a job, and returns once nothing of it is left on these nodes.
pub async fn stop(posts: &[Post], number: u64, id: &str, stop: &Stop) -> Result<()> {
    let on_one =
        async |post: &Post| post.contact.patiently(post.wait(number, id, Some(stop))).await;
    on_all(posts, on_one).await.map(drop)
}

/// Shows the output of `processes` until the run has ended, and returns its record.
pub async fn follow(posts: &[Post], run: &Run, processes: &[usize]) -> Result<Record> {
    let (ended, _) = tokio::sync::watch::channel(false);
    let ending = async {
        let record = await_end(posts, run).await;
        ended.send_replace(true);
        record
    };
    let showing = join_all(readers(posts, run, processes).map(async |reader| {
        reader.show(run, ended.subscribe().wait_for(|ended| *ended)).await;
    }));
    tokio::join!(ending, showing).0
}

/// Shows the output of `processes` so far, one after the other.
pub async fn replay(posts: &[Post], run: &Run, processes: &[usize]) {
    for reader in readers(posts, run, processes) {
        reader.show(run, std::future::ready(())).await;
    }
}

/// Takes each node's record from its supervisor, since the workspace may be what failed.
async fn await_end(posts: &[Post], run: &Run) -> Result<Record> {
    let mut waiting: FuturesUnordered<_> = (posts.iter())
        .map(async |post| (post, post.wait(run.number.into(), &run.id, None).await))
        .collect();
    let mut record = Record { run: run.clone(), ends: Vec::new() };
    let (mut answered, mut lost, mut deadline) = (None, None, None);
    loop {
        let next = match deadline {
            Some(deadline) => timeout_at(deadline, waiting.next()).await.ok().flatten(),
            None => waiting.next().await,
        };
        match next {
            Some((post, Ok(end))) => {
                answered.get_or_insert(post);
                deadline = deadline.or(end.as_ref().map(|_| Instant::now() + STRAGGLING));
                record.ends.extend(end);
            }
            Some((post, Err(error))) => lost = Some(post.contact.member.blame(&error)),
            None => break,
        }
    }
    if let Some(post) = answered.filter(|_| record.ends.len() < run.nodes.len()) {
        let stored = post.records(Some(run.number)).await.ok().and_then(|mut all| all.pop());
        for end in stored.into_iter().flat_map(|stored| stored.ends) {
            if record.ends.iter().all(|known| known.node != end.node) {
                record.ends.push(end);
            }
        }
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
    post: &'a Post,
    processes: Vec<usize>,
}

/// A log is read on the node that writes it, where no cache hides its end, or else on any.
fn readers<'a>(
    posts: &'a [Post],
    run: &'a Run,
    processes: &'a [usize],
) -> impl Iterator<Item = Reader<'a>> {
    let home = move |process: usize| {
        let name = run.node_name(run.processes[process].node);
        posts.iter().position(|post| post.contact.name() == name).unwrap_or(0)
    };
    posts.iter().enumerate().filter_map(move |(index, post)| {
        let processes: Vec<_> = processes.iter().copied().filter(|&p| home(p) == index).collect();
        (!processes.is_empty()).then_some(Reader { post, processes })
    })
}

impl Reader<'_> {
    /// Shows the logs up to where they are when `until` completes.
    async fn show(&self, run: &Run, until: impl Future) {
        let logs: Vec<_> = self.processes.iter().map(|&p| &run.processes[p].log).collect();
        let arguments = json!({"workspace": self.post.location.workspace, "logs": logs});
        let executor = &self.post.contact.executor;
        let call = executor.start_with_input(&scripts::RECORDS, "follow", arguments);
        let mut transcript = Transcript::new(run, &self.processes);
        let outcome = relay(&call, &mut transcript, until).await;
        transcript.finish();
        if let Err(error) = outcome {
            let name = self.post.contact.name();
            Diagnostic::new(format!("the output from {name} is incomplete: {error}")).warn();
        }
    }
}

async fn relay(
    call: &Call<'_>,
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
