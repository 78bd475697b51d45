//! Runs that a scheduler starts. Their nodes may be out of reach, so all is learnt through one
//! node that has the workspace and the scheduler's commands.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use tokio::time::{Instant, sleep};

use super::attendance::lost_sight;
use super::reader::PAUSE_BETWEEN_LOGINS;
use super::record::{self, Record, Run};
use super::state::State;
use super::verdict::{Outcome, Verdict};
use super::{RECORDS, Stop, stored};
use crate::base::diagnostic::Diagnostic;
use crate::nodes::{LONG_PATIENCE, Node, Result, RunningJob};
use crate::remote::Script;
use crate::{report, request, script};

static FILES: Script = script!("distgl_queue_files", &RECORDS);
static SLURM: Script = script!("distgl_slurm", &FILES);
static SPARK: Script = script!("distgl_spark", &FILES);
pub(in crate::jobs) static QUEUE: Script = script!("distgl_queue", &SLURM, &SPARK);

request! {
    ListOpen<'a> = FILES.list_open(workspace: &'a str) -> Vec<RunningJob>;
    Standings<'a> = QUEUE.standings(workspace: &'a str, runs: Vec<u32>) -> Vec<Queue>;
    AwaitChange<'a> = QUEUE.await_change(workspace: &'a str, number: u32, known: &'a Json) -> Standing;
    StopRun<'a> = QUEUE.stop(workspace: &'a str, number: u32, request: &'a Stop, at_once: bool) -> ();
    pub(super) Inquire<'a> = QUEUE.inquire(workspace: &'a str, number: u32, question: &'a str) -> Vec<Json>;
}

/// `stop` must also work while the workspace hangs.
const LISTING: Duration = Duration::from_secs(5);

/// A run's place with its scheduler.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Queue {
    /// The scheduler's id for it.
    pub job: Option<String>,
    pub submitted: Option<f64>,
    /// How many nodes it asks for.
    #[serde(default)]
    pub slots: usize,
    /// The runs that must succeed first.
    #[serde(default)]
    pub after: Vec<u32>,
    /// Its values in a sweep.
    #[serde(default)]
    pub swept: BTreeMap<String, String>,
    pub standing: Standing,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Standing {
    Waiting {
        reason: String,
    },
    Running,
    /// A verdict here overrules the supervisors'.
    Ended {
        ended: f64,
        verdict: Option<Verdict>,
    },
    /// The scheduler does not answer.
    Unknown {
        reason: String,
    },
}

impl Queue {
    /// Until the record is closed, the scheduler may know of another cause than the supervisors' `own`.
    pub(super) fn verdict<'a>(&'a self, own: Option<&'a Verdict>) -> Option<&'a Verdict> {
        match &self.standing {
            Standing::Ended { verdict, .. } => verdict.as_ref().or(own),
            Standing::Unknown { .. } => own,
            _ => own.filter(|own| own.state == Outcome::Succeeded),
        }
    }

    pub(super) fn ended(&self) -> Option<f64> {
        match self.standing {
            Standing::Ended { ended, .. } => Some(ended),
            _ => None,
        }
    }
}

impl Standing {
    /// Such as `run 3 waits: its nodes are not free`.
    pub fn remark(&self, number: u32) -> Option<String> {
        match self {
            Self::Waiting { reason } => Some(format!("run {number} waits: {reason}")),
            Self::Unknown { reason } => {
                Some(format!("run {number}: its scheduler cannot be asked: {reason}"))
            }
            Self::Running | Self::Ended { .. } => None,
        }
    }
}

/// What its record has because a scheduler ran it, relative to the workspace.
pub(super) fn files(run: &Run) -> impl Iterator<Item = String> {
    let names = |via| ["queue.json".to_owned(), "queue-end.json".to_owned(), format!("{via}.log")];
    run.via.iter().flat_map(names).map(|name| format!("{}/{name}", record::folder(run.number)))
}

/// Gives these records their state.
pub(super) async fn settle(node: &Node, records: &mut [&mut Record]) {
    if records.is_empty() {
        return;
    }
    let runs = records.iter().map(|record| record.run.number).collect();
    let asking = node.executor.ask(Standings { workspace: node.workspace(), runs });
    let queues = node.within(LONG_PATIENCE, asking).await.unwrap_or_else(|refusal| {
        refusal.causes.iter().for_each(Diagnostic::warn);
        Vec::new()
    });
    records.iter_mut().zip(queues).for_each(|(record, queue)| record.queue = Some(queue));
    // These may have ended since their records were read.
    let is_late = |record: &&mut Record| {
        record.queue.as_ref().and_then(Queue::ended).is_some()
            && record.ends.len() < record.run.nodes.len().max(1)
    };
    let mut late = Vec::from_iter(records.iter_mut().map(|it| &mut **it).filter(is_late));
    stored::add_ends(node, &mut late).await;
    records.iter_mut().for_each(|record| record.state = state_of(record));
}

fn state_of(record: &Record) -> State {
    match (record.verdict(), record.queue.as_ref().map(|queue| &queue.standing)) {
        (Some(verdict), _) => State::Ended(verdict.state),
        (_, Some(Standing::Waiting { .. })) if record.run.attempts.is_empty() => State::Queued,
        (_, Some(Standing::Waiting { .. } | Standing::Running)) => State::Running,
        _ => State::Unknown,
    }
}

pub(in crate::jobs) async fn read(node: &Node, number: u32) -> Result<Record> {
    let gone = || Err(Diagnostic::new(format!("there is no run {number} in {}", node.workspace())));
    let mut record = stored::read(node, Some(&[number])).await?.pop().unwrap_or_else(gone)?;
    super::state::settle(&[node], std::slice::from_mut(&mut record)).await;
    Ok(record)
}

/// Says why a run waits, each time that changes, until it has started or ended.
pub async fn await_start(node: &Node, run: Run) -> Result<Run> {
    if run.via.is_none() || !run.attempts.is_empty() {
        return Ok(run);
    }
    let is_due = |it: &Standing| matches!(it, Standing::Running | Standing::Ended { .. });
    Ok(await_standing(node, &run, is_due).await?.run)
}

pub(super) async fn await_end(node: &Node, run: &Run) -> Result<Record> {
    await_standing(node, run, |it| matches!(it, Standing::Ended { .. })).await
}

async fn await_standing(node: &Node, run: &Run, is_due: fn(&Standing) -> bool) -> Result<Record> {
    let (number, patience) = (run.number, run.policy.unwrap_or_default().patience);
    let (mut node, mut known) = (node.clone(), json!({"kind": null}));
    loop {
        let change = AwaitChange { workspace: node.workspace(), number, known: &known };
        match node.executor.ask(change).await {
            Ok(standing) if is_due(&standing) => return read(&node, number).await,
            Ok(standing) => {
                standing.remark(number).inspect(|remark| report::eprint(remark));
                known = json!(standing);
            }
            Err(error) if node.executor.is_alive() => return Err(node.login.blame(&error)),
            Err(_) => node = log_in_again(&node, number, patience).await?,
        }
    }
}

async fn log_in_again(node: &Node, number: u32, patience: f64) -> Result<Node> {
    let lost_at = Instant::now();
    loop {
        match node.route().log_in().await {
            Ok(node) => return Ok(node),
            Err(_) if lost_at.elapsed().as_secs_f64() < patience => {
                sleep(PAUSE_BETWEEN_LOGINS).await
            }
            Err(error) => return Err(lost_sight(node.login.blame(&error), number)),
        }
    }
}

/// The runs that are queued or running, oldest first. None if the workspace does not answer.
pub(super) async fn open_runs(node: &Node) -> Vec<RunningJob> {
    let listing = node.executor.ask(ListOpen { workspace: node.workspace() });
    let open = node.within(LISTING, listing).await.unwrap_or_default();
    if open.is_empty() {
        return open;
    }
    // This closes the records of those that their scheduler has ended.
    let runs = open.iter().map(|job| job.number).collect();
    let asking = node.executor.ask(Standings { workspace: node.workspace(), runs });
    let queues = node.within(LONG_PATIENCE, asking).await.unwrap_or_default();
    let has_ended = |index: usize| queues.get(index).is_some_and(|it| it.ended().is_some());
    open.into_iter().enumerate().filter(|(index, _)| !has_ended(*index)).map(|it| it.1).collect()
}

/// Returns once the run has ended. With `at_once`, its processes get no time to save.
pub async fn stop(node: &Node, number: u32, request: &Stop, at_once: bool) -> Result<()> {
    let stop = StopRun { workspace: node.workspace(), number, request, at_once };
    // The login may have broken during the run.
    let stopping = async { node.route().executor().await?.ask(stop).await };
    stopping.await.map_err(|error| node.login.blame(&error))
}

#[cfg(test)]
mod tests {
    use super::super::record::samples::{end, record};
    use super::*;

    fn with(standing: Json, own: Option<&str>) -> Record {
        let queue = serde_json::from_value(json!({"job": "7", "standing": standing})).unwrap();
        Record { queue, ends: Vec::from_iter(own.map(|own| end(0, own, 1))), ..record() }
    }

    #[test]
    fn a_rank_that_the_scheduler_killed_is_not_blamed() {
        let killed = Some(r#""state": "failed", "code": 143, "cause": "process_failed""#);
        assert_eq!(state_of(&with(json!({"kind": "running"}), killed)), State::Running);
        let limit = json!({"state": "timed out", "code": 124, "reason": "", "cause": "time_limit"});
        let closed = with(json!({"kind": "ended", "ended": 2, "verdict": limit}), killed);
        assert_eq!(state_of(&closed), State::Ended(Outcome::TimedOut));
        let agreed = with(json!({"kind": "ended", "ended": 2}), killed);
        assert_eq!(agreed.verdict().unwrap().code.0, 143);
    }

    #[test]
    fn a_scheduler_that_is_silent_or_has_suspended_a_run_has_not_queued_it() {
        assert_eq!(state_of(&with(json!({"kind": "unknown", "reason": ""}), None)), State::Unknown);
        let mut waiting = with(json!({"kind": "waiting", "reason": ""}), None);
        assert_eq!(state_of(&waiting), State::Running);
        waiting.run.attempts.clear();
        assert_eq!(state_of(&waiting), State::Queued);
    }
}
