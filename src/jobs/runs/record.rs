//! A run's record in the workspace: `run.json` from the launch, and one file from each node at the end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::origin::{Code, Invocation};
use super::queue::Queue;
use super::state::State;
use super::verdict::{Cause, Outcome, Verdict};
use crate::jobs::spec::Policy;

pub const VERSION: u64 = 1;

/// Relative to the workspace.
pub fn folder(number: u32) -> String {
    format!(".distgl/runs/{number}")
}

pub fn logs_folder(number: u32, attempt: u32) -> String {
    match attempt {
        ..2 => format!("{}/logs", folder(number)),
        _ => format!("{}/logs/attempt-{attempt}", folder(number)),
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Run {
    pub version: u64,
    pub number: u32,
    /// Random, since numbers repeat across workspaces.
    pub id: String,
    pub kind: String,
    pub command: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invocation: Option<Invocation>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    /// Each node has the run's folder in a workspace of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_local: bool,
    /// The scheduler that it was handed to. Until that starts it, it has no nodes and no processes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<String>,
    pub user: String,
    /// Like all times here, in seconds since the epoch.
    pub started: f64,
    pub nodes: Vec<RunNode>,
    pub processes: Vec<RunProcess>,
    /// What the launcher wrote, relative to the workspace.
    pub files: Vec<String>,
    /// 0.1.0 recorded none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attempts: Vec<Attempt>,
    /// 0.1.0 recorded none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub policy: Option<Policy>,
}

/// One start of the job, and what was filled into its spec for that.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Attempt {
    pub number: u32,
    pub started: f64,
    pub nodes: Vec<AttemptNode>,
    pub ports: BTreeMap<String, u16>,
    /// Why it failed, if another followed it. The last attempt's verdict is the run's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct AttemptNode {
    pub name: String,
    pub address: String,
    pub interface: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RunNode {
    pub name: String,
    pub address: String,
    pub packages: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct RunProcess {
    /// Unknown only where run.json is damaged.
    pub node: Option<usize>,
    pub role: String,
    pub number: usize,
    pub argv: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// Relative to the workspace.
    pub log: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct NodeRecord {
    pub version: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub attempt: Option<u32>,
    pub node: usize,
    pub ended: f64,
    pub verdict: Verdict,
    pub processes: Vec<ProcessEnd>,
    /// A sentence for each process that a stop had to kill.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub killed: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ProcessEnd {
    pub process: usize,
    pub started: f64,
    pub ended: Option<f64>,
    /// Minus the signal, if one ended it.
    pub code: Option<i32>,
    pub failure: Option<String>,
    pub note: Option<String>,
    pub last_output: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overlooked: Option<Overlooked>,
}

/// A failure below a process, after which its command went on.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Overlooked {
    pub failure: String,
    pub traceback: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Record {
    #[serde(flatten)]
    pub run: Run,
    pub ends: Vec<NodeRecord>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<Queue>,
    /// What is wrong with each of its files that cannot be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub damage: Vec<String>,
    /// The processes that ran, and whose log is gone.
    #[serde(skip)]
    pub lost_logs: Vec<usize>,
    #[serde(serialize_with = "as_word")]
    pub state: State,
}

fn as_word<S: serde::Serializer>(state: &State, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(state.word())
}

impl RunNode {
    /// Another inventory may list the node by its address.
    pub fn is(&self, name: &str) -> bool {
        self.name == name || self.address == name
    }
}

impl Run {
    pub fn latest_attempt(&self) -> u32 {
        self.attempts.len().max(1) as u32
    }

    pub fn node_of(&self, process: usize) -> Option<&RunNode> {
        self.nodes.get(self.processes.get(process)?.node?)
    }

    /// Such as `host2 rank 1`.
    pub fn label(&self, process: usize) -> String {
        let node = self.node_of(process).map_or("?", |node| &node.name);
        let label = |process: &RunProcess| format!("{node} {} {}", process.role, process.number);
        self.processes.get(process).map_or_else(String::new, label)
    }
}

impl NodeRecord {
    pub fn cause(&self) -> Cause {
        // In a record of 0.1.0, a keeper that outlived its supervisor lists no process.
        self.verdict.cause.unwrap_or(match self.verdict.state {
            Outcome::Succeeded => Cause::Finished,
            Outcome::Stopped => Cause::StopRequested,
            Outcome::TimedOut => Cause::TimeLimit,
            Outcome::Failed if self.verdict.process.is_some() => Cause::ProcessFailed,
            Outcome::Failed if self.processes.is_empty() => Cause::SupervisorKilled,
            Outcome::Failed => Cause::LostContact,
        })
    }
}

impl Record {
    pub fn of(run: Run) -> Self {
        Self {
            run,
            ends: Vec::new(),
            queue: None,
            damage: Vec::new(),
            lost_logs: Vec::new(),
            state: State::Unknown,
        }
    }

    /// The first node's verdict. A node that merely lost contact yields to one that knows the cause.
    pub fn verdict(&self) -> Option<&Verdict> {
        let weight = |end: &&NodeRecord| (end.cause() == Cause::LostContact, end.node);
        let own = self.ends.iter().min_by_key(weight).map(|end| &end.verdict);
        self.queue.as_ref().map_or(own, |queue| queue.verdict(own))
    }

    /// Does nothing if that node's end is already known.
    pub fn add_end(&mut self, end: NodeRecord) {
        if self.ends.iter().all(|known| known.node != end.node) {
            self.ends.push(end);
        }
    }

    pub fn ended(&self) -> Option<f64> {
        self.ends
            .iter()
            .map(|end| end.ended)
            .reduce(f64::max)
            .or(self.queue.as_ref().and_then(Queue::ended))
    }

    pub fn process_ends(&self) -> impl Iterator<Item = &ProcessEnd> {
        self.ends.iter().flat_map(|end| &end.processes)
    }
}

#[cfg(test)]
pub(super) mod samples {
    use super::*;

    /// A run on the nodes `a` and `b` that has no end yet.
    pub fn record() -> Record {
        let node = |name: &str| RunNode {
            name: name.into(),
            address: String::new(),
            packages: BTreeMap::new(),
        };
        let (nodes, attempts) = (vec![node("a"), node("b")], vec![Attempt::default()]);
        Record::of(Run { version: VERSION, nodes, attempts, ..Run::default() })
    }

    /// `verdict` has that object's fields, apart from the reason.
    pub fn end(node: usize, verdict: &str, processes: usize) -> NodeRecord {
        let processes = vec![r#"{"process": 0, "started": 0}"#; processes].join(",");
        let text = format!(
            r#"{{"version": 1, "node": {node}, "ended": 1, "processes": [{processes}],
                "verdict": {{"reason": "a lost contact with b", {verdict}}}}}"#
        );
        serde_json::from_str(&text).unwrap()
    }
}

#[cfg(test)]
mod tests {
    use super::samples::{end, record};
    use super::*;

    fn code(ends: [NodeRecord; 2]) -> u8 {
        Record { ends: ends.into(), ..record() }.verdict().unwrap().code.0
    }

    #[test]
    fn the_cause_picks_the_verdict_whatever_the_sentence_says() {
        let crashed =
            |node| end(node, r#""state": "failed", "code": 3, "cause": "process_failed""#, 1);
        let lost = |node| end(node, r#""state": "failed", "code": 4, "cause": "lost_contact""#, 1);
        assert_eq!(code([lost(0), crashed(1)]), 3);
        assert_eq!(code([lost(1), crashed(0)]), 3);
    }

    #[test]
    fn a_record_without_a_cause_gets_one_from_its_fields() {
        let failed = r#""state": "failed", "code": 4"#;
        assert_eq!(end(0, failed, 1).cause(), Cause::LostContact);
        assert_eq!(end(0, failed, 0).cause(), Cause::SupervisorKilled);
        assert_eq!(end(0, &format!(r#"{failed}, "process": 0"#), 1).cause(), Cause::ProcessFailed);
        assert_eq!(end(0, r#""state": "timed out", "code": 124"#, 1).cause(), Cause::TimeLimit);
    }
}
