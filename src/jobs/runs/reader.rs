//! Reads a run's logs through one node, from attempt to attempt and from login to login.

use std::time::Duration;

use tokio::sync::watch::Receiver;
use tokio::time::sleep;

use super::RUN_FILES;
use super::record::{self, Run};
use super::transcript::{Log, Transcript};
use crate::base::diagnostic::Diagnostic;
use crate::nodes::{Node, PATIENCE};
use crate::remote::{self, Executor, RemoteError};
use crate::request;

request! {
    /// Whether it ended because the next attempt has begun.
    Follow<'a> = RUN_FILES.follow(
        workspace: &'a str,
        logs: Vec<String>,
        offsets: Vec<usize>,
        successor: Option<String>,
    ) -> bool;
}

/// In a piece's header, beside the index of its log.
const UNFINISHED: u32 = 1 << 31;
pub const PAUSE_BETWEEN_LOGINS: Duration = Duration::from_secs(1);

/// Has the nodes that answered to the end, once the run is over.
pub type Ending = Receiver<Option<Vec<Node>>>;

pub struct Reader<'a> {
    run: &'a Run,
    node: &'a Node,
    attempt: u32,
    transcripts: Vec<Transcript>,
}

/// A log is read on the node that writes it, because NFS shows new lines late on the others.
pub fn readers<'a>(nodes: &'a [Node], run: &'a Run, logs: &[Log], attempt: u32) -> Vec<Reader<'a>> {
    let home = |log: Log| {
        let writer = match log {
            Log::Process(process) => run.node_of(process),
            Log::Notices(slot) => run.nodes.get(slot),
        };
        nodes.iter().position(|node| writer.is_some_and(|it| it.is(node.name()))).unwrap_or(0)
    };
    let reader = |(index, node)| {
        let own = logs.iter().copied().filter(|log| home(*log) == index);
        Reader { run, node, attempt, transcripts: own.map(Transcript::new).collect() }
    };
    nodes.iter().enumerate().map(reader).filter(|it| !it.transcripts.is_empty()).collect()
}

impl Reader<'_> {
    /// Shows what one attempt's logs hold now.
    pub async fn replay(mut self) {
        let node = self.node;
        let outcome = self.relay(&node.executor, node.workspace(), false, async {}).await;
        self.finish(outcome.err());
    }

    /// Shows the logs until the run is over.
    pub async fn follow(mut self, ending: Ending) {
        let node = self.node;
        let over = async || drop(ending.clone().wait_for(Option::is_some).await);
        let is_lost = async || {
            let is_absent = |all: &Vec<Node>| all.iter().all(|it| it.name() != node.name());
            drop(ending.clone().wait_for(|all| all.as_ref().is_some_and(is_absent)).await);
        };
        let reading = async {
            loop {
                let failure = match node.route().executor().await {
                    Ok(executor) => {
                        match self.relay_all(&executor, node.workspace(), &over).await {
                            Err(error) if !executor.is_alive() => error,
                            outcome => return outcome,
                        }
                    }
                    Err(error) => error,
                };
                if ending.borrow().is_some() {
                    return Err(failure);
                }
                sleep(PAUSE_BETWEEN_LOGINS).await;
            }
        };
        let outcome = tokio::select! {
            outcome = reading => outcome,
            () = is_lost() => Err(RemoteError::failed("it does not answer")),
        };
        let stand_in =
            ending.borrow().iter().flatten().find(|it| it.name() != node.name()).cloned();
        if let (Err(_), Some(other)) = (&outcome, stand_in) {
            // The workspace has what reached it. The warning stands either way.
            let _ = self.relay_all(&other.executor, other.workspace(), &over).await;
        }
        self.finish(outcome.err());
    }

    fn finish(mut self, failure: Option<RemoteError>) {
        self.transcripts.iter_mut().for_each(|transcript| transcript.finish(self.run));
        if let Some(error) = failure {
            let name = self.node.name();
            Diagnostic::new(format!("the output from {name} may be incomplete: {error}")).warn();
        }
    }

    async fn relay_all(
        &mut self,
        executor: &Executor,
        workspace: &str,
        until: &impl AsyncFn(),
    ) -> remote::Result<()> {
        let restarts = self.run.policy.map_or(0, |policy| policy.restarts);
        while self.relay(executor, workspace, self.attempt <= restarts, until()).await? {
            self.transcripts.iter_mut().for_each(|transcript| transcript.finish(self.run));
            self.attempt += 1;
        }
        Ok(())
    }

    /// Shows this attempt's logs up to where they are when `until` completes.
    async fn relay(
        &mut self,
        executor: &Executor,
        workspace: &str,
        may_restart: bool,
        until: impl Future,
    ) -> remote::Result<bool> {
        let (run, attempt) = (self.run, self.attempt);
        let call = executor.begin_with_input(Follow {
            workspace,
            logs: self.transcripts.iter().map(|it| it.log.path(run, attempt)).collect(),
            offsets: self.transcripts.iter().map(|it| it.offset).collect(),
            successor: may_restart.then(|| record::logs_folder(run.number, attempt + 1)),
        });
        let (mut until, mut is_ending) = (std::pin::pin!(until), false);
        loop {
            tokio::select! {
                biased;
                _ = &mut until, if !is_ending => {
                    is_ending = true;
                    call.end_input();
                }
                reply = call.next() => match reply? {
                    remote::Reply::Output(_, piece) => self.show(&piece),
                    remote::Reply::Done(is_succeeded) => return remote::decode(is_succeeded),
                },
                () = sleep(PATIENCE / 2), if is_ending => {
                    return Err(RemoteError::failed("it does not answer"));
                }
            }
        }
    }

    fn show(&mut self, piece: &[u8]) {
        let Some((header, data)) = piece.split_first_chunk() else { return };
        let header = u32::from_be_bytes(*header);
        match self.transcripts.get_mut((header & !UNFINISHED) as usize) {
            Some(transcript) if header & UNFINISHED != 0 => transcript.redraw(self.run, data),
            Some(transcript) => transcript.add(self.run, data),
            None => {}
        }
    }
}
