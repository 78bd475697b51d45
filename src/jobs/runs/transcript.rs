//! Prints what a run's logs hold: whole lines behind their labels, and the supervisors' notices.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Deserialize;

use super::record::{self, Run};
use super::stacks::{self, Stack};
use crate::base::diagnostic::Diagnostic;
use crate::report;

#[derive(Clone, Copy)]
pub enum Log {
    Process(usize),
    /// What the supervisor in this slot has to say.
    Notices(usize),
}

#[derive(Deserialize)]
struct Notice {
    text: String,
    stacks: Vec<Stack>,
}

impl Log {
    /// Relative to the workspace.
    pub fn path(self, run: &Run, attempt: u32) -> String {
        let folder = record::logs_folder(run.number, attempt);
        match self {
            Self::Process(process) if attempt == 1 => run.processes[process].log.clone(),
            Self::Process(process) => {
                let record::RunProcess { role, number, .. } = &run.processes[process];
                format!("{folder}/{role}-{number}.log")
            }
            Self::Notices(slot) => format!("{folder}/node-{slot}.notices"),
        }
    }
}

/// One log of one attempt, and how far it has been shown.
pub struct Transcript {
    pub log: Log,
    pub offset: usize,
    /// The last line, while it has no end. A progress bar redraws it.
    unfinished: Vec<u8>,
    live_line: Option<ProgressBar>,
}

impl Transcript {
    pub fn new(log: Log) -> Self {
        Self { log, offset: 0, unfinished: Vec::new(), live_line: None }
    }

    pub fn add(&mut self, run: &Run, lines: &[u8]) {
        self.offset += lines.len();
        (self.unfinished, self.live_line) = (Vec::new(), None);
        match self.log {
            Log::Process(process) => report::print(&labelled(&run.label(process), lines)),
            Log::Notices(_) => lines.split_inclusive(|byte| *byte == b'\n').for_each(|line| {
                print_notice(run, line);
            }),
        }
    }

    /// Only a terminal shows a line before it has ended.
    pub fn redraw(&mut self, run: &Run, line: &[u8]) {
        let Log::Process(process) = self.log else { return };
        self.unfinished = line.to_vec();
        if report::is_terminal() {
            let bar = self.live_line.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{wide_msg}").expect("it is valid");
                let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
                report::bars().add(bar.with_style(style))
            });
            bar.set_message(report::printable(&labelled(&run.label(process), line)).into_owned());
        }
    }

    /// Prints a line that will never end, and starts over for the next attempt.
    pub fn finish(&mut self, run: &Run) {
        let last = std::mem::take(&mut self.unfinished);
        if !last.is_empty() {
            self.add(run, &last);
        }
        self.offset = 0;
    }
}

fn print_notice(run: &Run, line: &[u8]) {
    match serde_json::from_slice(line) {
        Ok(Notice { text, stacks }) if stacks.is_empty() => {
            report::eprint(&format!("note: {text}"))
        }
        Ok(Notice { text, stacks }) => {
            report::eprint(&format!("note: {text}\n{}", stacks::fold(run, &stacks)));
        }
        Err(error) => Diagnostic::new(format!("a supervisor's notice is damaged ({error})")).warn(),
    }
}

/// A log of 0.1.0 holds every drawing of a progress bar, and only the last is shown.
fn labelled(label: &str, data: &[u8]) -> String {
    let text = String::from_utf8_lossy(data);
    let text = console::strip_ansi_codes(&text);
    let drawings = text.lines().map(|line| line.trim_end_matches('\r').rsplit('\r').next());
    Vec::from_iter(drawings.flatten().map(|line| format!("[{label}] {line}"))).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redrawn_line_is_shown_as_it_was_left() {
        let shown = labelled("r", b"a\r\n\n\r1%\r\x1b[32m50%\r100%\r\nend\r");
        assert_eq!(shown, "[r] a\n[r] \n[r] 100%\n[r] end");
    }
}
