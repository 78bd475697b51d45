//! Gathers what `distgl top` shows: the running jobs' readings, and readings of the nodes that run none.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value as Json, json};
use tokio::time::{Instant, sleep};

use super::{Reading, Series, Subject, TOP, of_run};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::join_all;
use crate::jobs::runs::history::History;
use crate::jobs::runs::record::Run;
use crate::jobs::runs::state::State;
use crate::nodes::{Node, Refusal, Result};
use crate::request;

request! {
    MeasureNode = TOP.measure() -> Reading;
    Running = TOP.running() -> Vec<u32>;
    Unended<'a> = TOP.unended(workspace: &'a str) -> Vec<u32>;
}

const KEPT_READINGS: usize = 30;
/// Asking for a run's state may ask its scheduler.
const SEARCH_PAUSE: Duration = Duration::from_secs(6);
/// A job has its first readings at about this age.
const FIRST_READING: Duration = Duration::from_secs(5);
const NOTABLE_AGE_SECONDS: f64 = 15.0;

/// A node, as one run sees it or by itself.
pub struct Entry<'a> {
    pub run: Option<&'a Run>,
    pub node: &'a str,
    pub series: Series,
    /// Why its figures are missing or old.
    pub problem: Option<String>,
}

pub struct Top<'a> {
    history: &'a History,
    only: Option<u32>,
    runs: Vec<Run>,
    searched: Option<Instant>,
    ended: BTreeSet<u32>,
    /// By the node's name.
    measured: BTreeMap<&'a str, Vec<Reading>>,
}

impl<'a> Top<'a> {
    pub fn new(history: &'a History, only: Option<u32>) -> Self {
        let (runs, searched, ended, measured) = Default::default();
        Self { history, only, runs, searched, ended, measured }
    }

    /// Waits a moment for the first readings of a job that has only just started.
    pub async fn first_look(&mut self) -> Result<Vec<Entry<'_>>> {
        self.search().await?;
        let deadline = Instant::now() + FIRST_READING;
        for run in &self.runs {
            let is_empty = |it: &Result<Series>| it.as_ref().is_ok_and(|it| it.readings.is_empty());
            while Instant::now() < deadline
                && of_run(&self.history.nodes, run, Some(1)).await.iter().any(is_empty)
            {
                sleep(Duration::from_millis(300)).await;
            }
        }
        self.look().await
    }

    pub async fn look(&mut self) -> Result<Vec<Entry<'_>>> {
        if self.searched.is_none_or(|at| at.elapsed() > SEARCH_PAUSE) {
            self.search().await?;
        }
        let (nodes, runs) = (&self.history.nodes, &self.runs);
        let is_busy =
            |node: &Node| runs.iter().flat_map(|run| &run.nodes).any(|it| it.is(node.name()));
        let idle =
            Vec::from_iter(nodes.iter().filter(|node| self.only.is_none() && !is_busy(node)));
        let (of_runs, of_idle) = tokio::join!(
            join_all(runs.iter().map(|run| of_run(nodes, run, Some(KEPT_READINGS)))),
            join_all(idle.iter().map(|node| node.ask(MeasureNode {}))),
        );
        let mut entries = Vec::new();
        for (run, all) in runs.iter().zip(of_runs) {
            entries.extend(
                run.nodes.iter().zip(all).map(|(node, it)| Entry::new(Some(run), &node.name, it)),
            );
        }
        for (node, reading) in idle.into_iter().zip(of_idle) {
            let kept = self.measured.entry(node.name()).or_default();
            let series = reading.map(|reading| {
                kept.drain(..kept.len().saturating_sub(KEPT_READINGS));
                kept.push(reading);
                Series { readings: kept.clone(), age: 0.0 }
            });
            entries.push(Entry::new(None, node.name(), series));
        }
        Ok(entries)
    }

    /// Whether the one run that was asked for has ended since.
    pub fn is_over(&self) -> bool {
        self.only.is_some() && self.runs.is_empty()
    }

    async fn search(&mut self) -> Result<()> {
        let (history, is_first) = (self.history, self.searched.is_none());
        let numbers = match self.only {
            Some(number) => BTreeSet::from([number]),
            None => &self.candidates().await - &self.ended,
        };
        let records = join_all(numbers.iter().map(|&number| history.record(Some(number)))).await;
        for (number, record) in numbers.into_iter().zip(records) {
            let record = match record {
                Ok(record) => record,
                Err(refusal) if is_first && self.only.is_some() => return Err(refusal),
                // The number is of another workspace, or this one does not answer for now.
                Err(_) => continue,
            };
            self.runs.retain(|run| run.number != number);
            if history.has_ended(&record) {
                self.ended.insert(number);
            }
            if record.state == State::Running
                || (record.state == State::Unknown && self.is_read(&record.run).await)
            {
                self.runs.push(record.run);
            } else if is_first && self.only.is_some() {
                let problem =
                    format!("run {number} is not running: its state is `{}`", record.state.word());
                return Err(Diagnostic::new(problem)
                    .hint(format!("`distgl jobs {number}` shows what it used"))
                    .into());
            }
        }
        self.runs.sort_by_key(|run| run.number);
        self.searched = Some(Instant::now());
        Ok(())
    }

    /// Fresh readings show that a job runs, also on nodes that cannot be asked.
    async fn is_read(&self, run: &Run) -> bool {
        let all = of_run(&self.history.nodes, run, Some(1)).await;
        all.iter().flatten().any(|it| !it.readings.is_empty() && !it.is_old())
    }

    async fn candidates(&self) -> BTreeSet<u32> {
        let (nodes, first) = (&self.history.nodes, &self.history.nodes[0]);
        let (stored, running) = tokio::join!(
            first.ask(Unended { workspace: first.workspace() }),
            join_all(nodes.iter().map(|node| node.ask(Running {}))),
        );
        let stored = stored.inspect_err(|refusal| refusal.causes.iter().for_each(Diagnostic::warn));
        let shown = self.runs.iter().map(|run| run.number);
        running.into_iter().chain([stored]).flatten().flatten().chain(shown).collect()
    }
}

impl Series {
    fn is_old(&self) -> bool {
        self.readings
            .last()
            .is_some_and(|last| self.age > NOTABLE_AGE_SECONDS.max(3.0 * last.seconds))
    }
}

impl<'a> Entry<'a> {
    fn new(run: Option<&'a Run>, node: &'a str, series: Result<Series>) -> Self {
        let problem = match &series {
            Err(Refusal { causes, .. }) => causes.first().map(ToString::to_string),
            Ok(series) if series.readings.is_empty() => Some("no readings".to_owned()),
            Ok(series) => {
                series.is_old().then(|| format!("the last reading is {:.0} s old", series.age))
            }
        };
        Self { run, node, series: series.unwrap_or_default(), problem }
    }

    /// The latest reading, with each process's name.
    pub fn to_json(&self) -> Json {
        let (run, last) = (self.run, self.series.readings.last());
        let list =
            |wanted: fn(&Subject) -> bool| {
                let subjects = last.into_iter().flat_map(Reading::subjects).filter(wanted);
                Vec::from_iter(subjects.map(
                    |it| json!({"name": it.name(run), "usage": last.map(|last| last.usage(it))}),
                ))
            };
        json!({
            "run": run.map(|run| run.number),
            "user": run.map(|run| &run.user),
            "node": self.node,
            "time": last.map(|last| last.time),
            "problem": self.problem,
            "usage": last.map(|last| &last.node),
            "cards": list(|it| matches!(it, Subject::Card(_))),
            "processes": list(|it| matches!(it, Subject::Process(_))),
        })
    }
}
