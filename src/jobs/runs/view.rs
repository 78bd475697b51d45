//! How runs read on the terminal.

use super::record::{Overlooked, Record, Run};
use super::state::State;
use super::{hints, stopping};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::jobs::spec::Upload;
use crate::jobs::start::Rehearsal;
use crate::remote::quote;
use crate::report::{self, counted};

const SHOWN_LINES: usize = 20;
const LONGEST_TRACEBACK: usize = 100;

fn now() -> f64 {
    jiff::Timestamp::now().as_duration().as_secs_f64()
}

pub fn shell_words(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

pub fn print_start(run: &Run, folder: &str) {
    let (processes, nodes) =
        (counted(run.processes.len(), "process"), counted(run.nodes.len(), "node"));
    report::eprint(&format!(
        "run {} started: {processes} on {nodes}, recorded in {folder}",
        run.number
    ));
}

pub fn print_dry_run(Rehearsal { run, files }: &Rehearsal, uploads: &[Upload]) {
    for upload in uploads {
        report::print(&format!("upload {} to {}", upload.from.display(), upload.to));
    }
    // The Python files are distgl's own programs, so printing them would only bury the job.
    for file in files.iter().filter(|file| !file.path.ends_with(".py")) {
        report::print(&format!("file {}", file.path));
        file.content.lines().for_each(|line| report::print(&format!("    {line}")));
    }
    for (index, process) in run.processes.iter().enumerate() {
        report::print(&format!("[{}] {}", run.label(index), shell_words(&process.argv)));
        for (name, value) in &process.environment {
            report::print(&format!("    {name}={value}"));
        }
    }
}

/// Says how a run ended, and returns its exit code.
pub fn print_ending(record: &Record) -> Exit {
    let run = &record.run;
    let Some(verdict) = record.verdict() else {
        let problem = match record.state {
            State::Died => {
                Diagnostic::new(format!("run {} died: no supervisor recorded its end", run.number))
                    .hint("its nodes may have been restarted")
            }
            _ => Diagnostic::new(format!(
                "it is not known whether run {} has ended, or how",
                run.number
            ))
            .hint("its record shows no end, and the nodes that answered cannot tell"),
        };
        report::eprint(&problem.render());
        return Exit::ERROR;
    };
    warn_of_overlooked_failures(record);
    stopping::warn_of_kills(record.ends.iter());
    for end in record.process_ends().filter(|end| Some(end.process) != verdict.process) {
        if let Some(note) = end.note.as_ref().or(end.failure.as_ref()) {
            report::eprint(&format!("note: {} {note}", run.label(end.process)));
        }
    }
    let attempt = match record.ends.iter().filter_map(|end| end.attempt).max() {
        Some(attempt @ 2..) => format!(", in attempt {attempt}"),
        _ => String::new(),
    };
    let summary = format!(
        "run {} {} after {}{attempt}",
        run.number,
        State::Ended(verdict.state).word(),
        duration(record)
    );
    if verdict.code == Exit::SUCCESS {
        report::eprint(&summary);
        return Exit::SUCCESS;
    }
    let mut problem = Diagnostic::new(format!("{summary}: {}", verdict.reason));
    if let Some(end) = record.process_ends().find(|end| Some(end.process) == verdict.process) {
        let lines = last_words(end.last_output.as_deref().unwrap_or_default());
        if !lines.is_empty() {
            let label = run.label(end.process);
            report::eprint(&format!("\nfirst failure, {label}:\n    {}\n", lines.join("\n    ")));
        }
        problem.hint =
            run.node_of(end.process).and_then(|node| hints::for_failure(verdict, end, node));
    }
    report::eprint(&problem.render());
    verdict.code
}

/// Ranks mostly fail alike, so only the first one's traceback is shown.
fn warn_of_overlooked_failures(record: &Record) {
    let mut all: Vec<_> = record
        .process_ends()
        .filter_map(|end| Some((end.process, end.overlooked.as_ref()?)))
        .collect();
    all.sort_by_key(|(process, _)| *process);
    let Some((first, Overlooked { failure, traceback })) = all.first() else { return };
    let label = record.run.label(*first);
    if !traceback.is_empty() {
        report::eprint(&format!(
            "\noverlooked failure, {label}:\n    {}\n",
            last_words(traceback).join("\n    ")
        ));
    }
    let others = match all.len() - 1 {
        0 => String::new(),
        count => format!(" and {} more", counted(count, "process")),
    };
    Diagnostic::new(format!("in {label}{others}, {failure}, and the command went on"))
        .hint(
            "join commands with `&&` to fail the job, or add `|| true` if that failure is expected",
        )
        .warn();
}

/// The last traceback, or else the last lines.
fn last_words(output: &str) -> Vec<&str> {
    let mut lines: Vec<_> = output.lines().collect();
    let traceback =
        lines.iter().rposition(|line| line.contains("Traceback (most recent call last)"));
    let start = traceback.filter(|start| lines.len() - start <= LONGEST_TRACEBACK);
    lines.split_off(start.unwrap_or(lines.len().saturating_sub(SHOWN_LINES)))
}

pub(super) fn duration(record: &Record) -> String {
    if record.run.started == 0.0 {
        return "an unknown time".to_owned();
    }
    spell_seconds(record.ended().unwrap_or_else(now) - record.run.started)
}

pub(super) fn spell_seconds(seconds: f64) -> String {
    let seconds = seconds.max(0.0);
    match seconds as u64 {
        0..60 => format!("{seconds:.1} s"),
        whole @ 60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}
