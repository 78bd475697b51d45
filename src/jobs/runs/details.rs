//! One run, as `distgl jobs RUN` shows it.

use super::listing::local_time;
use super::record::{self, Record};
use super::state::State;
use super::verdict::Verdict;
use super::view::{duration, shell_words, spell_seconds};
use crate::report;

pub fn print(record: &Record, workspace: &str) {
    let (run, state) = (&record.run, record.state.word());
    let has_time = record.state == State::Running || record.ended().is_some();
    let code = record.verdict().map(|verdict| format!(", exit code {}", verdict.code.0));
    let time = has_time.then(|| format!(", {}", duration(record)));
    let folder = format!("{workspace}/{}", record::folder(run.number));
    let flags =
        run.invocation.iter().flat_map(|it| it.words.iter().take_while(|word| *word != "--"));
    let launch = Vec::from_iter(flags.cloned());
    let facts = [
        ("run", Some(format!("{} of {}", run.number, run.user))),
        ("label", run.label.clone()),
        ("state", Some(format!("{state}{}{}", code.unwrap_or_default(), time.unwrap_or_default()))),
        ("queue", record.queue.as_ref().and_then(|queue| queue.standing.remark(run.number))),
        ("cause", record.verdict().filter(|_| run.nodes.is_empty()).map(|it| it.reason.clone())),
        (
            "job",
            record
                .queue
                .as_ref()
                .and_then(|it| Some(format!("{} in {}", it.job.as_ref()?, run.via.as_ref()?))),
        ),
        ("launch", Some(if launch.is_empty() { run.kind.clone() } else { shell_words(&launch) })),
        ("command", Some(shell_words(&run.command))),
        ("nodes", Some(Vec::from_iter(run.nodes.iter().map(|node| node.name.as_str())).join(", "))),
        ("code", run.code.as_ref().map(|code| code.describe())),
        ("copy", run.code.as_ref().map(|_| format!("{folder}/{}", super::copies::COPY))),
        ("record", Some(if run.is_local { format!("{folder}, on each node") } else { folder })),
    ];
    let row = |(name, fact): (&str, Option<String>)| {
        Some([name.to_owned(), fact.filter(|it| !it.is_empty())?.replace('\n', " ")])
    };
    report::print_columns(&Vec::from_iter(facts.into_iter().filter_map(row)));
    if run.started > 0.0 && !run.nodes.is_empty() {
        report::print("");
        report::print_columns(&attempts(record));
    }
}

fn attempts(record: &Record) -> Vec<[String; 5]> {
    let mut rows = vec![["ATTEMPT", "STARTED", "TIME", "OUTCOME", "CAUSE"].map(str::to_owned)];
    let mut add = |started, ended: Option<f64>, state: State, verdict: Option<&Verdict>| {
        let time = ended.map_or_else(|| "-".to_owned(), |ended| spell_seconds(ended - started));
        let cause = verdict.map_or_else(String::new, |it| it.reason.replace('\n', " "));
        rows.push([
            rows.len().to_string(),
            local_time(started, "%F %T"),
            time,
            state.word().to_owned(),
            cause,
        ]);
    };
    let all = &record.run.attempts;
    for (attempt, next) in all.iter().zip(all.iter().skip(1)) {
        let verdict = attempt.verdict.as_ref();
        add(
            attempt.started,
            Some(next.started),
            verdict.map_or(State::Unknown, |it| State::Ended(it.state)),
            verdict,
        );
    }
    add(
        all.last().map_or(record.run.started, |last| last.started),
        record.ended(),
        record.state,
        record.verdict(),
    );
    rows
}
