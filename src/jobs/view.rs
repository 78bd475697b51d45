//! How runs read on the terminal.

use super::hints;
use super::model::Job;
use super::record::{Record, Run};
use crate::diagnostic::Diagnostic;
use crate::exit::Exit;
use crate::remote::quote;
use crate::report;

/// Longer lines are shown in parts, so that output with no line ends needs no more memory.
const LONGEST_LINE: usize = 64 << 10;
const SHOWN_LINES: usize = 20;
const LONGEST_TRACEBACK: usize = 100;

pub fn now() -> f64 {
    jiff::Timestamp::now().as_duration().as_secs_f64()
}

/// Prints the output of some processes, whole lines only, each behind its label.
pub struct Transcript {
    /// A label, and the line that has yet to end.
    logs: Vec<(String, Vec<u8>)>,
}

impl Transcript {
    pub fn new(run: &Run, processes: &[usize]) -> Self {
        Self { logs: processes.iter().map(|&process| (run.label(process), Vec::new())).collect() }
    }

    /// A progress bar's carriage return ends a line too.
    pub fn add(&mut self, log: usize, data: &[u8]) {
        let Some((label, pending)) = self.logs.get_mut(log) else { return };
        pending.extend_from_slice(data);
        let complete = match pending.iter().rposition(|byte| matches!(byte, b'\n' | b'\r')) {
            Some(last) => last + 1,
            None if pending.len() > LONGEST_LINE => pending.len(),
            None => return,
        };
        print_lines(label, pending.drain(..complete).as_slice());
    }

    pub fn finish(self) {
        self.logs.iter().for_each(|(label, pending)| print_lines(label, pending));
    }
}

fn print_lines(label: &str, data: &[u8]) {
    let text = String::from_utf8_lossy(data);
    let text = console::strip_ansi_codes(&text);
    let lines = text
        .lines()
        .flat_map(|line| line.split('\r').filter(move |part| !part.is_empty() || line.is_empty()));
    let labelled: Vec<_> = lines.map(|line| format!("[{label}] {line}")).collect();
    if !labelled.is_empty() {
        report::print(&labelled.join("\n"));
    }
}

pub fn shell_words(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

/// Such as `1 file` or `2 processes`.
pub fn counted(count: usize, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ if noun.ends_with('s') => format!("{count} {noun}es"),
        _ => format!("{count} {noun}s"),
    }
}

pub fn print_start(run: &Run, folder: &str) {
    let (processes, nodes) =
        (counted(run.processes.len(), "process"), counted(run.nodes.len(), "node"));
    report::eprint(&format!(
        "run {} started: {processes} on {nodes}, recorded in {folder}",
        run.number
    ));
}

pub fn print_dry_run(run: &Run, job: &Job) {
    for upload in &job.uploads {
        report::print(&format!("upload {} to {}", upload.from.display(), upload.to));
    }
    // The source of distgl's own steps says nothing about the job.
    for file in job.files.iter().filter(|file| !file.path.ends_with(".py")) {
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
        let problem = format!("run {} died: no supervisor recorded its end", run.number);
        report::eprint(
            &Diagnostic::new(problem).hint("its nodes may have been restarted").render(),
        );
        return Exit::ERROR;
    };
    for end in record.process_ends().filter(|end| Some(end.process) != verdict.process) {
        if let Some(note) = end.note.as_ref().or(end.failure.as_ref()) {
            report::eprint(&format!("note: {} {note}", run.label(end.process)));
        }
    }
    let summary = format!("run {} {} after {}", run.number, verdict.state, duration(record));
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
        let node = run.processes.get(end.process).and_then(|process| run.nodes.get(process.node));
        problem.hint = node.and_then(|node| hints::for_failure(end, node));
    }
    report::eprint(&problem.render());
    verdict.code
}

/// The last traceback, or else the last lines.
fn last_words(output: &str) -> Vec<&str> {
    let mut lines: Vec<_> = output.lines().collect();
    let traceback =
        lines.iter().rposition(|line| line.contains("Traceback (most recent call last)"));
    let start = traceback.filter(|start| lines.len() - start <= LONGEST_TRACEBACK);
    lines.split_off(start.unwrap_or(lines.len().saturating_sub(SHOWN_LINES)))
}

fn duration(record: &Record) -> String {
    let seconds = (record.ended().unwrap_or_else(now) - record.run.started).max(0.0);
    match seconds as u64 {
        0..60 => format!("{seconds:.1} s"),
        whole @ 60..3600 => format!("{} min {} s", whole / 60, whole % 60),
        whole => format!("{} h {} min", whole / 3600, whole % 3600 / 60),
    }
}

/// Each record comes with its state.
pub fn print_table(runs: &[(&Record, &str)]) {
    let mut rows = vec![
        ["RUN", "STATE", "EXIT", "STARTED", "TIME", "KIND", "NODES", "COMMAND"].map(str::to_owned),
    ];
    for &(record, state) in runs {
        let run = &record.run;
        let started = jiff::Timestamp::from_second(run.started as i64).unwrap_or_default();
        let has_time = state == "running" || record.ended().is_some();
        rows.push([
            run.number.to_string(),
            state.to_owned(),
            record.verdict().map_or_else(|| "-".to_owned(), |verdict| verdict.code.0.to_string()),
            started
                .to_zoned_datetime(jiff::tz::TimeZone::system())
                .strftime("%Y-%m-%d %H:%M")
                .to_string(),
            if has_time { duration(record) } else { "-".to_owned() },
            run.kind.clone(),
            run.nodes.len().to_string(),
            console::truncate_str(&shell_words(&run.command).replace('\n', " "), 100, "...").into(),
        ]);
    }
    let widths: [usize; 8] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    for row in &rows {
        let cells = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  "));
        report::print(cells.collect::<String>().trim_end());
    }
}
