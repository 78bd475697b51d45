//! A run's record in the workspace: `run.json` from the launch, and one file from each node at the end.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::members::Contact;
use super::{Result, scripts};
use crate::diagnostic::Diagnostic;
use crate::exit::Exit;

pub const VERSION: u64 = 1;

/// Relative to the workspace.
pub fn folder(number: u32) -> String {
    format!(".distgl/runs/{number}")
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Run {
    pub version: u64,
    pub number: u32,
    /// Random, since numbers repeat across workspaces.
    pub id: String,
    pub kind: String,
    pub command: Vec<String>,
    pub user: String,
    /// Like all times here, in seconds since the epoch.
    pub started: f64,
    pub nodes: Vec<RunNode>,
    pub processes: Vec<RunProcess>,
    /// What the launcher wrote, relative to the workspace.
    pub files: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RunNode {
    pub name: String,
    pub address: String,
    pub packages: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RunProcess {
    pub node: usize,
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
    pub node: usize,
    pub ended: f64,
    pub verdict: Verdict,
    pub processes: Vec<ProcessEnd>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Verdict {
    /// `succeeded`, `failed`, `stopped` or `timed out`.
    pub state: String,
    pub code: Exit,
    pub reason: String,
    /// The one that failed first, as an index into `Run::processes`.
    pub process: Option<usize>,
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
}

#[derive(Clone, Debug, Serialize)]
pub struct Record {
    #[serde(flatten)]
    pub run: Run,
    pub ends: Vec<NodeRecord>,
}

impl Run {
    pub fn node_name(&self, node: usize) -> &str {
        self.nodes.get(node).map_or("?", |node| &node.name)
    }

    /// Such as `host2 rank 1`.
    pub fn label(&self, process: usize) -> String {
        self.processes.get(process).map_or_else(String::new, |process| {
            format!("{} {} {}", self.node_name(process.node), process.role, process.number)
        })
    }
}

impl Record {
    /// The first node's word, unless it only lost a peer that knows why.
    pub fn verdict(&self) -> Option<&Verdict> {
        let weight = |end: &&NodeRecord| (end.verdict.reason.contains(" lost contact "), end.node);
        self.ends.iter().min_by_key(weight).map(|end| &end.verdict)
    }

    pub fn ended(&self) -> Option<f64> {
        self.ends.iter().map(|end| end.ended).reduce(f64::max)
    }

    pub fn process_ends(&self) -> impl Iterator<Item = &ProcessEnd> {
        self.ends.iter().flat_map(|end| &end.processes)
    }
}

#[derive(Deserialize)]
struct Stored {
    number: u32,
    run: Json,
    nodes: Vec<Json>,
}

/// All records, oldest first, or `only` one. One that cannot be read is skipped with a warning.
pub async fn read(contact: &Contact, workspace: &str, only: Option<u32>) -> Result<Vec<Record>> {
    let arguments = json!({"workspace": workspace, "only": only});
    let stored: Vec<Stored> = contact.ask(&scripts::RECORDS, "read", arguments).await?;
    let understood = stored.into_iter().filter_map(|stored| {
        let skipping = format!("skipping {workspace}/{}", folder(stored.number));
        parse(stored).map_err(|why| Diagnostic::new(format!("{skipping}: {why}")).warn()).ok()
    });
    Ok(understood.collect())
}

fn parse(stored: Stored) -> std::result::Result<Record, String> {
    match stored.run["version"].as_u64() {
        Some(VERSION) => {}
        Some(other) => {
            return Err(format!("its version is {other}, and this distgl reads {VERSION}"));
        }
        None => return Err("its run.json is missing or damaged".to_owned()),
    }
    let run: Run =
        serde_json::from_value(stored.run).map_err(|error| format!("run.json: {error}"))?;
    let ends =
        stored.nodes.into_iter().map(serde_json::from_value).collect::<serde_json::Result<_>>();
    let ends = ends.map_err(|error| format!("a node's file is damaged: {error}"))?;
    Ok(Record { run: Run { number: stored.number, ..run }, ends })
}
