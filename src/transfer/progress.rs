//! What the user sees of a transfer: a bar while it runs, and a summary.

use indicatif::{HumanBytes, ProgressBar, ProgressFinish, ProgressStyle};

use super::guards::Findings;
use super::manifest::{Entry, Kind};
use crate::base::diagnostic::Diagnostic;
use crate::report;
use crate::report::counted;

/// One bar for all nodes. It is hidden unless the output is a terminal.
pub fn bar() -> ProgressBar {
    let template = "{wide_bar} {binary_bytes}/{binary_total_bytes} {binary_bytes_per_sec} {eta}";
    let style = ProgressStyle::with_template(template);
    let bar = ProgressBar::new(0).with_finish(ProgressFinish::AndClear);
    report::bars().add(bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
}

/// What happened between the controller and one node. Links count as files.
#[derive(Debug)]
pub struct Summary {
    /// Such as `./project -> host1:/home/ubuntu/workspace`.
    pub route: String,
    pub copied: Vec<String>,
    pub bytes: u64,
    pub unchanged: usize,
    pub deleted: Vec<String>,
    /// Files that could not be read whole, each with its reason.
    pub missed: Vec<String>,
    /// Folders of the source that could not be listed, each with its reason.
    unlisted: Vec<String>,
    /// The same for the destination.
    closed: Vec<String>,
    in_use: Vec<String>,
}

impl Summary {
    pub(super) fn new(
        route: String,
        entries: &[Entry],
        wanted: &[&Entry],
        findings: Findings,
    ) -> Self {
        let files = entries.iter().filter(|entry| entry.kind != Kind::Folder).count();
        let contents = wanted.iter().filter(|entry| entry.kind == Kind::File);
        Self {
            route,
            copied: wanted.iter().map(|entry| entry.path.display().to_string()).collect(),
            bytes: contents.fold(0, |sum: u64, entry| sum.saturating_add(entry.size)),
            unchanged: files.saturating_sub(wanted.len()).saturating_sub(findings.shut_out),
            deleted: findings.extras,
            missed: Vec::new(),
            unlisted: entries.iter().filter_map(Entry::listing_problem).collect(),
            closed: findings.closed,
            in_use: findings.in_use,
        }
    }

    pub fn is_complete(&self) -> bool {
        self.missed.is_empty() && self.unlisted.is_empty() && self.closed.is_empty()
    }

    pub fn print(&self, dry_run: bool, lists: bool) {
        if dry_run || lists {
            self.copied.iter().for_each(|path| report::print(&format!("copy {path}")));
            self.deleted.iter().for_each(|path| report::print(&format!("delete {path}")));
        }
        if !self.in_use.is_empty() {
            let (route, names) = (&self.route, self.in_use.join(", "));
            Diagnostic::new(format!("{route}: not deleting what this command uses: {names}"))
                .warn();
        }
        for problem in self.unlisted.iter().chain(&self.missed) {
            report::eprint(&format!("error: {}: did not copy {problem}", self.route));
        }
        for problem in &self.closed {
            report::eprint(&format!(
                "error: {}: cannot read the destination's {problem}",
                self.route
            ));
        }
        report::print(&format!(
            "{}: copied {} ({}), {} unchanged, {} deleted{}",
            self.route,
            counted(self.copied.len().saturating_sub(self.missed.len()), "file"),
            HumanBytes(self.bytes),
            self.unchanged,
            self.deleted.len(),
            if dry_run { " (dry run: nothing was changed)" } else { "" }
        ));
    }
}
