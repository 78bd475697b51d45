//! Reads records from the workspace. What is damaged is named, and what is left of it is kept.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::RECORDS;
use super::record::{self, NodeRecord, Record, Run, RunProcess, VERSION};
use crate::base::diagnostic::Diagnostic;
use crate::nodes::{Node, Result};
use crate::remote::files::Stat;
use crate::request;

request! {
    Read<'a> = RECORDS.read(workspace: &'a str, only: Option<&'a [u32]>) -> Vec<Stored>;
}

/// A file's text, or what is wrong with it, such as `is missing`.
type Loaded = std::result::Result<String, String>;

#[derive(Deserialize)]
struct Stored {
    number: u32,
    run: Loaded,
    nodes: BTreeMap<String, Loaded>,
    logs: Vec<String>,
}

/// An error is a record of another version, which this distgl neither shows nor removes.
pub type Entry = std::result::Result<Record, Diagnostic>;

/// All records, oldest first, or `only` some. Their state is not settled yet.
pub async fn read(node: &Node, only: Option<&[u32]>) -> Result<Vec<Entry>> {
    let stored = node.ask(Read { workspace: node.workspace(), only }).await?;
    Ok(stored.into_iter().map(|stored| parse(node.workspace(), stored)).collect())
}

/// As `read`, on a node that need not have the workspace.
pub async fn read_if_any(node: &Node, only: Option<&[u32]>) -> Result<Vec<Entry>> {
    match node.ask(Stat { path: node.workspace(), follow: true, checksum: None }).await? {
        Some(_) => read(node, only).await,
        None => Ok(Vec::new()),
    }
}

/// Adds the ends that the workspace has by now, if it answers.
pub async fn add_ends(node: &Node, records: &mut [&mut Record]) {
    let numbers = Vec::from_iter(records.iter().map(|record| record.run.number));
    if numbers.is_empty() {
        return;
    }
    for stored in read(node, Some(&numbers)).await.into_iter().flatten().flatten() {
        // Where nodes share no workspace, one number may name another run on each.
        let is_same = |run: &Run| {
            run.number == stored.run.number && (run.id == stored.run.id || stored.run.id.is_empty())
        };
        if let Some(record) = records.iter_mut().find(|it| is_same(&it.run)) {
            stored.ends.into_iter().for_each(|end| record.add_end(end));
        }
    }
}

fn parse(workspace: &str, stored: Stored) -> Entry {
    let folder = format!("{workspace}/{}", record::folder(stored.number));
    let version = understand::<Json>(&stored.run).ok().and_then(|run| run["version"].as_u64());
    if let Some(other) = version.filter(|version| *version != VERSION) {
        let problem = format!("{folder}: its version is {other}, and this distgl reads {VERSION}");
        return Err(Diagnostic::new(problem));
    }
    let mut damage = Vec::new();
    let mut note = |name: &str, problem: String| damage.push(format!("{folder}/{name} {problem}"));
    let run = understand::<Run>(&stored.run).map_err(|problem| note("run.json", problem)).ok();
    let mut ends: Vec<NodeRecord> = (stored.nodes.iter())
        .filter_map(|(name, end)| understand(end).map_err(|problem| note(name, problem)).ok())
        .collect();
    ends.sort_by_key(|end| end.node);
    let run = run.unwrap_or_else(|| {
        // Without the list of processes, an index into it would name the wrong one.
        for end in &mut ends {
            end.verdict.cause = Some(end.cause());
            (end.verdict.process, end.processes) = (None, Vec::new());
        }
        salvage(&stored)
    });
    let has_log = |process: &RunProcess| {
        stored.logs.iter().any(|name| process.log.ends_with(&format!("/{name}")))
    };
    let ran = ends.iter().flat_map(|end| &end.processes).filter(|end| end.ended.is_some());
    let lost_logs = ran
        .map(|end| end.process)
        .filter(|&it| !run.processes.get(it).is_none_or(has_log))
        .collect();
    Ok(Record { ends, damage, lost_logs, ..Record::of(Run { number: stored.number, ..run }) })
}

fn understand<T: for<'a> Deserialize<'a>>(file: &Loaded) -> std::result::Result<T, String> {
    serde_json::from_str(file.as_ref()?).map_err(|error| format!("is damaged ({error})"))
}

/// The fields that still make sense, and a process for each log.
fn salvage(stored: &Stored) -> Run {
    let mut fields =
        json!(Run { version: VERSION, kind: "?".into(), user: "?".into(), ..Run::default() });
    let readable = understand::<Json>(&stored.run).unwrap_or_default();
    for name in [
        "id", "kind", "command", "label", "code", "is_local", "via", "user", "started", "nodes",
        "files",
    ] {
        let mut candidate = fields.clone();
        candidate[name] = readable[name].clone();
        if Run::deserialize(&candidate).is_ok() {
            fields = candidate;
        }
    }
    let process = |name: &String| {
        let (role, number) = name.strip_suffix(".log")?.rsplit_once('-')?;
        let log = format!("{}/logs/{name}", record::folder(stored.number));
        Some(RunProcess {
            node: None,
            role: role.into(),
            number: number.parse().ok()?,
            log,
            ..RunProcess::default()
        })
    };
    let mut processes: Vec<_> = stored.logs.iter().filter_map(process).collect();
    processes.sort_by_key(|process| (process.role.clone(), process.number));
    Run { processes, ..Run::deserialize(&fields).unwrap_or_default() }
}

#[cfg(test)]
mod tests {
    use super::super::record::samples::{end, record};
    use super::*;

    fn parsed(run: Loaded, second_node: Loaded) -> Entry {
        let failed = json!(end(0, r#""state": "failed", "code": 3, "process": 1"#, 1));
        let nodes =
            [("node-0.json".into(), Ok(failed.to_string())), ("node-1.json".into(), second_node)]
                .into();
        let logs =
            ["rank-10.log", "rank-2.log", "stage-in-0.log", "notes.txt"].map(Into::into).into();
        parse("/w", Stored { number: 7, run, nodes, logs })
    }

    #[test]
    fn one_damaged_file_is_named_and_costs_no_other() {
        let record = parsed(Ok(json!(record().run).to_string()), Ok("[]".into())).unwrap();
        assert!(record.damage[0].starts_with("/w/.distgl/runs/7/node-1.json is damaged"));
        assert_eq!((record.damage.len(), record.verdict().unwrap().code.0), (1, 3));
    }

    #[test]
    fn the_logs_outlive_run_json() {
        let half = json!({"version": 1, "kind": "dgl", "command": 5});
        for (run, kind) in [
            (Err("is missing".to_owned()), "?"),
            (Ok(half.to_string()), "dgl"),
            (Ok("[NaN]".into()), "?"),
        ] {
            let record = parsed(run, Err("is damaged".into())).unwrap();
            let labels = Vec::from_iter((0..3).map(|process| record.run.label(process)));
            assert_eq!(labels, ["? rank 2", "? rank 10", "? stage-in 0"]);
            assert_eq!((record.run.kind.as_str(), record.verdict().unwrap().process), (kind, None));
        }
    }

    #[test]
    fn a_later_version_is_not_guessed_at() {
        let problem = parsed(Ok(r#"{"version": 2}"#.into()), Ok("{}".into())).unwrap_err();
        assert!(problem.message.ends_with("its version is 2, and this distgl reads 1"));
    }
}
