//! What a job uses of its nodes. Each supervisor keeps a bounded series of readings in the run's
//! folder, as `readings-K.jsonl`, so whoever can read the workspace can see them.

pub mod plot;
pub mod summary;
pub mod table;
pub mod top;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::runs::RECORDS;
use super::runs::record::{self, Run};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::join_all;
use crate::nodes::gpus::NVIDIA;
use crate::nodes::{Node, Result, SYSTEM};
use crate::remote::Script;
use crate::{request, script};

pub(super) static METER: Script = script!("distgl_meter", &SYSTEM, &NVIDIA);
pub(super) static SERIES: Script = script!("distgl_series");
pub(super) static READINGS: Script = script!("distgl_readings");
static TOP: Script = script!("distgl_top", &METER, &RECORDS);

request! {
    ReadSeries<'a> = TOP.read_series(workspace: &'a str, number: u32, slot: usize, latest: Option<usize>) -> Lines;
}

#[derive(Deserialize)]
struct Lines {
    lines: Vec<String>,
    now: f64,
}

/// One node over a span of time.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Reading {
    /// When the span ended, in seconds since the epoch.
    pub time: f64,
    pub seconds: f64,
    /// All of it, whoever uses it.
    pub node: Usage,
    /// By their index.
    pub cards: BTreeMap<usize, Usage>,
    /// By their place in `Run::processes`, each with its descendants.
    pub processes: BTreeMap<usize, Usage>,
}

/// By the names in `MEASURES`. A process also has `peak_memory`, the most that it has had so far.
pub type Usage = BTreeMap<String, Option<f64>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Cores,
    Bytes,
    BytesPerSecond,
    Percent,
}

pub struct Measure {
    pub title: &'static str,
    pub name: &'static str,
    /// The name of what a node or a card has of it.
    pub total: &'static str,
    pub unit: Unit,
}

pub const MEASURES: [Measure; 7] = {
    const fn of(
        title: &'static str,
        name: &'static str,
        total: &'static str,
        unit: Unit,
    ) -> Measure {
        Measure { title, name, total, unit }
    }
    [
        of("CPUS", "cpu", "cpus", Unit::Cores),
        of("MEMORY", "memory", "memory_total", Unit::Bytes),
        of("/DEV/SHM", "shm", "shm_total", Unit::Bytes),
        of("NET IN", "received", "", Unit::BytesPerSecond),
        of("NET OUT", "sent", "", Unit::BytesPerSecond),
        of("GPU", "gpu", "", Unit::Percent),
        of("GPU MEMORY", "gpu_memory", "gpu_memory_total", Unit::Bytes),
    ]
};

/// Whose usage a row or a plot shows.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Subject {
    Node,
    Card(usize),
    Process(usize),
}

/// A node's readings, oldest first.
#[derive(Clone, Default)]
pub struct Series {
    pub readings: Vec<Reading>,
    /// The seconds since the last one.
    pub age: f64,
}

impl Reading {
    pub fn value(&self, subject: Subject, name: &str) -> Option<f64> {
        *self.usage(subject)?.get(name)?
    }

    pub fn usage(&self, subject: Subject) -> Option<&Usage> {
        match subject {
            Subject::Node => Some(&self.node),
            Subject::Card(index) => self.cards.get(&index),
            Subject::Process(index) => self.processes.get(&index),
        }
    }

    pub fn subjects(&self) -> impl Iterator<Item = Subject> {
        let cards = self.cards.keys().map(|&it| Subject::Card(it));
        [Subject::Node]
            .into_iter()
            .chain(cards)
            .chain(self.processes.keys().map(|&it| Subject::Process(it)))
    }
}

impl Subject {
    /// Such as `rank 1`.
    pub fn name(self, run: Option<&Run>) -> String {
        match self {
            Self::Node => "all".to_owned(),
            Self::Card(index) => format!("card {index}"),
            Self::Process(index) => (run.and_then(|run| run.processes.get(index))).map_or_else(
                || format!("process {index}"),
                |it| format!("{} {}", it.role, it.number),
            ),
        }
    }
}

/// The series of each slot of a run, whole or only its `latest` readings. `nodes` need not be the run's.
pub async fn of_run(nodes: &[Node], run: &Run, latest: Option<usize>) -> Vec<Result<Series>> {
    let alive = || nodes.iter().filter(|node| node.executor.is_alive());
    join_all(run.nodes.iter().enumerate().map(async |(slot, own)| {
        let node = alive().find(|node| own.is(node.name())).or(alive().next()).unwrap_or(&nodes[0]);
        let (workspace, number) = (node.workspace(), run.number);
        let Lines { lines, now } = node.ask(ReadSeries { workspace, number, slot, latest }).await?;
        let readings: Vec<Reading> =
            lines.iter().filter_map(|line| serde_json::from_str(line).ok()).collect();
        if readings.len() < lines.len() {
            let file = node.path(&format!("{}/readings-{slot}.jsonl", record::folder(number)));
            Diagnostic::new(format!("{file} has damaged lines, which are left out")).warn();
        }
        Ok(Series { age: readings.last().map_or(0.0, |last| (now - last.time).max(0.0)), readings })
    }))
    .await
}
