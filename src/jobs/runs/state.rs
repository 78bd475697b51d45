//! Whether a run goes on, has ended or has died. Where the nodes cannot tell, it is `unknown`.

use super::record::Record;
use super::verdict::Outcome;
use super::{queue, stored};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::join_all;
use crate::jobs::supervisor::{Trace, Traces};
use crate::nodes::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// It waits for its scheduler to start it.
    Queued,
    Running,
    Ended(Outcome),
    /// Its supervisors vanished without a verdict, as at a reboot.
    Died,
    Unknown,
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Ended(Outcome::Succeeded) => "succeeded",
            Self::Ended(Outcome::Failed) => "failed",
            Self::Ended(Outcome::Stopped) => "stopped",
            Self::Ended(Outcome::TimedOut) => "timed out",
            Self::Died => "died",
            Self::Unknown => "unknown",
        }
    }
}

/// Gives each record its state. The nodes are asked about those that lack some node's end.
pub(super) async fn settle(nodes: &[&Node], records: &mut [Record]) {
    let (mut queued, mut open): (Vec<_>, Vec<_>) =
        records.iter_mut().partition(|record| record.run.via.is_some());
    if let Some(node) = nodes.first() {
        queue::settle(node, &mut queued).await;
    }
    open.iter_mut().for_each(|record| judge(record, &[]));
    open.retain(|record| record.ends.len() < record.run.nodes.len().max(1));
    let ids: Vec<_> = open.iter().map(|record| record.run.id.as_str()).collect();
    let Some(reader) = nodes.first().filter(|_| !ids.is_empty()) else { return };
    let answers = join_all(nodes.iter().map(async |node| {
        let traces = node.ask(Traces { jobs: &ids }).await;
        let traces = traces.inspect_err(|refusal| refusal.causes.iter().for_each(Diagnostic::warn));
        Some((node.name(), traces.ok()?))
    }))
    .await;
    let judge_all = |open: &mut [&mut Record]| {
        for (index, record) in open.iter_mut().enumerate() {
            let answers = answers.iter().flatten();
            let traces = answers.filter_map(|(node, all)| Some((*node, all.get(index)?)));
            judge(record, &Vec::from_iter(traces));
        }
    };
    judge_all(&mut open);
    // These may have ended between the reading of their records and the question to the nodes.
    let unended = open.iter_mut().filter(|it| matches!(it.state, State::Unknown | State::Died));
    let mut unended = Vec::from_iter(unended.map(|record| &mut **record));
    let is_scattered = unended.iter().any(|record| record.run.is_local);
    for node in if is_scattered { nodes } else { std::slice::from_ref(reader) } {
        stored::add_ends(node, &mut unended).await;
    }
    judge_all(&mut open);
}

/// `traces` has each node that answered, by its name.
fn judge(record: &mut Record, traces: &[(&str, &Trace)]) {
    for (_, trace) in traces {
        if let Trace::Ended(end) = trace {
            let mut end = end.clone();
            let cause = end.cause().describe();
            end.verdict.reason = match cause {
                "" => String::new(),
                _ => format!("{cause} (the workspace could not take the details)"),
            };
            record.add_end(end);
        }
    }
    let count = |kind: fn(&Trace) -> bool| traces.iter().filter(|(_, trace)| kind(trace)).count();
    let (vanished, nodes) = (count(|trace| matches!(trace, Trace::Vanished)), &record.run.nodes);
    let all_answered = nodes.iter().all(|node| traces.iter().any(|(name, _)| *name == node.name));
    // The supervisors of 0.1.0, which recorded no attempts, left no trace of their own.
    let has_vanished = vanished > 0 || record.run.attempts.is_empty();
    record.state = match record.verdict() {
        _ if count(|trace| matches!(trace, Trace::Running)) > 0 => State::Running,
        Some(verdict) => State::Ended(verdict.state),
        None if !record.damage.is_empty() => State::Unknown,
        None if (all_answered && has_vanished) || vanished == nodes.len() => State::Died,
        None => State::Unknown,
    };
}

#[cfg(test)]
mod tests {
    use super::super::record::samples::{end, record};
    use super::*;

    fn state(mut record: Record, traces: &[(&str, &Trace)]) -> State {
        judge(&mut record, traces);
        record.state
    }

    #[test]
    fn a_run_has_died_only_if_all_its_nodes_answer_and_a_supervisor_vanished() {
        let (gone, nothing) = (&Trace::Vanished, &Trace::Nothing);
        assert_eq!(state(record(), &[("a", gone), ("b", nothing)]), State::Died);
        assert_eq!(state(record(), &[("alias", gone), ("other", gone)]), State::Died);
        assert_eq!(state(record(), &[("a", gone)]), State::Unknown);
        assert_eq!(state(record(), &[("a", nothing), ("b", nothing)]), State::Unknown);
        assert_eq!(state(record(), &[("a", gone), ("b", &Trace::Running)]), State::Running);
    }

    #[test]
    fn an_end_that_cannot_be_read_is_no_death() {
        let damaged = Record { damage: vec!["node-0.json is damaged".into()], ..record() };
        assert_eq!(
            state(damaged, &[("a", &Trace::Vanished), ("b", &Trace::Vanished)]),
            State::Unknown
        );
    }

    #[test]
    fn a_nodes_note_stands_in_for_the_record_that_a_full_disk_refused() {
        let note =
            Trace::Ended(end(1, r#""state": "succeeded", "code": 0, "cause": "finished""#, 0));
        assert_eq!(state(record(), &[("b", &note)]), State::Ended(Outcome::Succeeded));
    }
}
