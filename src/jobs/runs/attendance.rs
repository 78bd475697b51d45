//! Waits on each node for a run's end. It logs in again after an outage, and gives a node that has
//! lost its supervisor a new one, if the job may restart.

use std::cell::{Cell, OnceCell};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::Value as Json;
use tokio::time::{Instant, sleep};

use super::reader::PAUSE_BETWEEN_LOGINS;
use super::record::{NodeRecord, Record, Run};
use super::verdict::Outcome;
use super::{scattered, state, stored};
use crate::base::diagnostic::Diagnostic;
use crate::jobs::spec::Policy;
use crate::jobs::start;
use crate::jobs::supervisor::{Inquire, Trace, Traces, Wait};
use crate::nodes::{Node, Refusal, Result, Route};
use crate::report;

/// How long to wait for the other nodes once one has ended. A node that takes longer is down.
const STRAGGLING: Duration = Duration::from_secs(10);
const LOOK_AGAIN: Duration = Duration::from_secs(1);

struct Attendance<'a> {
    run: &'a Run,
    policy: Policy,
    /// What starts another supervisor, from the first node's. It has the job's secrets.
    charter: OnceCell<Json>,
    /// How many nodes are waited on, and how many are being logged in to again.
    present: Cell<usize>,
    absent: Cell<usize>,
    last_sight: Cell<Instant>,
    has_ended: Cell<bool>,
}

/// Takes each node's record from its supervisor, since the workspace may be what failed.
/// Also returns the nodes that answered to the end.
pub async fn await_end(nodes: &[Node], absent: &[Route], run: &Run) -> (Result<Record>, Vec<Node>) {
    let attendance = Attendance {
        run,
        policy: run.policy.unwrap_or_default(),
        charter: OnceCell::new(),
        present: Cell::new(0),
        absent: Cell::new(0),
        last_sight: Cell::new(Instant::now()),
        has_ended: Cell::new(false),
    };
    let mut record = Record::of(run.clone());
    let routes = nodes.iter().map(|node| (node.route(), Some(node.clone())));
    let mut waiting: FuturesUnordered<_> = (routes
        .chain(absent.iter().map(|it| (it.clone(), None))))
    .map(|(route, node)| attendance.attend(route, node))
    .collect();
    let (mut answered, mut lost, mut ended_at) = (Vec::new(), None, None);
    while !waiting.is_empty() {
        match tokio::time::timeout(LOOK_AGAIN, waiting.next()).await {
            Ok(Some(Ok((node, end)))) => {
                answered.push(node);
                end.into_iter().for_each(|end| record.add_end(end));
            }
            Ok(Some(Err(refusal))) => lost = Some(refusal),
            // The run may have ended while nobody waited.
            Err(_) if record.ends.is_empty() && attendance.absent.get() > 0 => {
                if let Some(node) = answered.first() {
                    stored::add_ends(node, &mut [&mut record]).await;
                }
            }
            Ok(None) | Err(_) => {}
        }
        if let Some(verdict) = record.verdict() {
            attendance.has_ended.set(true);
            let may_save = matches!(verdict.state, Outcome::Stopped | Outcome::TimedOut);
            let grace = if may_save { attendance.policy.stop_grace } else { 0.0 };
            let waited = ended_at.get_or_insert_with(Instant::now).elapsed();
            let only_absent_are_left = attendance.absent.get() == waiting.len();
            if waited.saturating_sub(STRAGGLING).as_secs_f64() > grace
                || (only_absent_are_left && waited > STRAGGLING)
            {
                break;
            }
        }
    }
    drop(waiting);
    (conclude(record, &answered, lost).await, answered)
}

async fn conclude(mut record: Record, answered: &[Node], lost: Option<Refusal>) -> Result<Record> {
    if record.ends.len() < record.run.nodes.len().max(1) {
        for node in scattered::keepers(&Vec::from_iter(answered), &record.run.clone()) {
            stored::add_ends(node, &mut [&mut record]).await;
        }
    }
    if record.ends.is_empty() {
        state::settle(&Vec::from_iter(answered), std::slice::from_mut(&mut record)).await;
    }
    match lost.filter(|_| record.ends.is_empty()) {
        Some(refusal) => Err(lost_sight(refusal, record.run.number)),
        None => Ok(record),
    }
}

pub(super) fn lost_sight(mut refusal: Refusal, number: u32) -> Refusal {
    let cause = Diagnostic::new(format!("lost sight of run {number}, which may go on"));
    refusal.causes.push(cause.hint(format!("follow it again with `distgl logs -f {number}`")));
    refusal
}

impl Attendance<'_> {
    /// Returns once nothing of the run is left on that node, with its record if its supervisor gave it.
    async fn attend(&self, route: Route, node: Option<Node>) -> Result<(Node, Option<NodeRecord>)> {
        let Run { number, id, nodes, .. } = self.run;
        let slot = nodes.iter().position(|it| it.is(&route.login.name));
        let mut node = match node {
            Some(node) => node,
            None => self.log_in_again(&route).await?,
        };
        let mut revivals = 0..self.policy.restarts;
        loop {
            self.present.set(self.present.get() + 1);
            if slot == Some(0) {
                self.learn_charter(&node).await;
            }
            let wait = Wait { number: *number, job: id, stop: None, at_once: false };
            let answer = node.executor.ask(wait).await;
            self.present.set(self.present.get() - 1);
            self.last_sight.set(Instant::now());
            match (answer, slot) {
                (Ok(None), Some(slot)) if revivals.next().is_some() => {
                    if !self.revive(&node, slot).await && node.executor.is_alive() {
                        return Ok((node, None));
                    }
                }
                (Ok(end), _) => return Ok((node, end)),
                (Err(error), _) if node.executor.is_alive() => {
                    return Err(node.login.blame(&error));
                }
                (Err(_), _) => {
                    let name = &route.login.name;
                    report::eprint(&format!("note: the connection to {name} broke; trying again"));
                    node = self.log_in_again(&route).await?;
                    report::eprint(&format!("note: connected to {name} again"));
                }
            }
        }
    }

    /// Gives up once no node of the run has answered for as long as the job's own patience.
    async fn log_in_again(&self, route: &Route) -> Result<Node> {
        self.absent.set(self.absent.get() + 1);
        let node = loop {
            let is_last = self.present.get() == 0
                && self.last_sight.get().elapsed().as_secs_f64() > self.policy.patience;
            match route.log_in().await {
                Err(_) if !is_last => sleep(PAUSE_BETWEEN_LOGINS).await,
                outcome => break outcome,
            }
        };
        self.absent.set(self.absent.get() - 1);
        node.map_err(|error| route.login.blame(&error))
    }

    async fn learn_charter(&self, first: &Node) {
        if self.policy.restarts > 0 && self.charter.get().is_none() {
            let inquire =
                Inquire { number: self.run.number, job: &self.run.id, question: "charter" };
            if let Ok(charter @ Json::Object(_)) = first.ask(inquire).await {
                self.charter.get_or_init(|| charter);
            }
        }
    }

    /// Says whether the node has a supervisor again.
    async fn revive(&self, node: &Node, slot: usize) -> bool {
        let Some(charter) = self.charter.get() else { return false };
        let trace = async || node.ask(Traces { jobs: &[&self.run.id] }).await.ok()?.pop();
        let mut record = Record::of(self.run.clone());
        stored::add_ends(node, &mut [&mut record]).await;
        match trace().await {
            Some(Trace::Running) => return true,
            Some(Trace::Vanished | Trace::Nothing)
                if record.ends.is_empty() && !self.has_ended.get() => {}
            _ => return false,
        }
        let name = node.name();
        report::eprint(&format!("note: {name} has lost its supervisor; starting another"));
        match start::rejoin(node, slot, charter).await {
            Ok(()) => true,
            // Another controller was quicker.
            Err(_) if matches!(trace().await, Some(Trace::Running)) => true,
            Err(refusal) => {
                refusal.causes.iter().for_each(Diagnostic::warn);
                false
            }
        }
    }
}
