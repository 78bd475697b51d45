//! The terminal's view: a live line for each host, and above them what changed, failed or was said.

use std::collections::HashMap;
use std::time::Duration;

use console::{Style, Term};
use indicatif::{ProgressBar, ProgressStyle};

use super::View;
use super::console::{bars, print, print_styled, printable};
use super::wording::{self, has_failed};
use crate::base::value::Value;
use crate::engine::{Event, Finished, Outcome};

const SHOWN_OUTPUT_LINES: usize = 20;

#[derive(Default)]
pub struct Live {
    lines: HashMap<String, Line>,
    /// Redraws the lines, so that their times move on while nothing happens.
    ticker: Option<tokio::task::JoinHandle<()>>,
    drawn: std::sync::Arc<std::sync::Mutex<Vec<ProgressBar>>>,
    /// The hosts that a task has changed, which share one line once all have finished.
    changed: Vec<(String, String)>,
}

struct Line {
    bar: ProgressBar,
    task: String,
}

fn line_style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}

impl Live {
    fn start(&mut self, host: &str, task: &str) {
        if !self.lines.contains_key(host) {
            let bar = self.new_bar(host);
            self.lines.insert(host.to_owned(), Line { bar, task: String::new() });
        }
        if let Some(line) = self.lines.get_mut(host) {
            task.clone_into(&mut line.task);
            line.bar.set_style(line_style(
                "{spinner:.cyan} {prefix:16.bold} {elapsed:>4.dim} {wide_msg}",
            ));
            line.bar.reset_elapsed();
            line.bar.set_message(one_line(task));
        }
    }

    /// Lines that would not fit the screen are not drawn.
    fn new_bar(&mut self, host: &str) -> ProgressBar {
        if self.lines.len() + 3 >= usize::from(Term::stdout().size().0) {
            return ProgressBar::hidden();
        }
        let bar = bars().add(ProgressBar::new_spinner().with_prefix(one_line(host)));
        self.drawn.lock().iter_mut().for_each(|drawn| drawn.push(bar.clone()));
        let drawn = std::sync::Arc::clone(&self.drawn);
        self.ticker.get_or_insert_with(|| {
            tokio::task::spawn_local(async move {
                loop {
                    drawn.lock().iter().flat_map(|drawn| drawn.iter()).for_each(ProgressBar::tick);
                    tokio::time::sleep(Duration::from_millis(120)).await;
                }
            })
        });
        bar
    }

    fn finish(&mut self, &Finished { host, task, origin, outcome, ignored }: &Finished<'_>) {
        if let Some(line) = self.lines.get(host) {
            line.bar.set_style(line_style("  {prefix:16.bold}      {wide_msg:.dim}"));
            line.bar.set_message(one_line(&format!("{task}: {}", wording::word(outcome))));
        }
        if !outcome.is_loop {
            self.tell(host, task, outcome);
        }
        match origin {
            _ if ignored => print_styled(&Style::new().dim(), "  (ignored)"),
            Some(origin) if has_failed(outcome) => {
                print_styled(&Style::new().dim(), &format!("  --> {origin}"))
            }
            _ if outcome.changed => {
                self.changed.push((task.to_owned(), wording::place(host, outcome)))
            }
            _ => {}
        }
    }

    /// Prints what the user must not miss: diffs, messages and failures.
    fn tell(&self, host: &str, subject: &str, outcome: &Outcome) {
        wording::print_diffs(&outcome.diffs);
        if !has_failed(outcome) && (!outcome.is_message || outcome.no_log) {
            return;
        }
        print_styled(
            &wording::style(outcome),
            &format!("{}: {subject} ({})", wording::word(outcome), wording::place(host, outcome)),
        );
        let values = wording::masked(&outcome.visible_values().into());
        for (name, value) in values.as_map().into_iter().flatten() {
            let text = match name.as_str() {
                Some("msg" | "censored") => {
                    value.one_or_many().iter().map(Value::to_string).collect::<Vec<_>>().join("\n")
                }
                Some("stdout" | "stderr") => last_lines(&value.to_string()),
                _ if outcome.is_message => {
                    format!("{name}: {}", serde_json::to_string_pretty(value).unwrap_or_default())
                }
                _ => continue,
            };
            text.lines().for_each(|line| print(&format!("  {line}")));
        }
    }

    fn print_changes(&mut self) {
        for group in std::mem::take(&mut self.changed).chunk_by(|a, b| a.0 == b.0) {
            let mut hosts: Vec<_> = group.iter().map(|(_, host)| host.as_str()).collect();
            hosts.sort_unstable();
            let hosts =
                if hosts.len() > 6 { format!("{} hosts", hosts.len()) } else { hosts.join(", ") };
            print_styled(&Style::new().yellow(), &format!("changed: {} ({hosts})", group[0].0));
        }
    }

    fn clear(&mut self) {
        self.print_changes();
        self.drawn.lock().iter_mut().for_each(|drawn| drawn.clear());
        for (_, line) in self.lines.drain() {
            line.bar.finish_and_clear();
            bars().remove(&line.bar);
        }
    }
}

fn one_line(text: &str) -> String {
    printable(text).replace(['\n', '\t'], " ")
}

fn last_lines(text: &str) -> String {
    let lines: Vec<_> = text.lines().collect();
    let (earlier, last) = lines.split_at(lines.len().saturating_sub(SHOWN_OUTPUT_LINES));
    let note = (!earlier.is_empty())
        .then(|| format!("({} earlier lines; -v shows them)\n", earlier.len()));
    note.unwrap_or_default() + &last.join("\n")
}

impl View for Live {
    fn show(&mut self, event: &Event<'_>) {
        match *event {
            Event::PlayStarted { name } => {
                self.clear();
                print_styled(&Style::new().bold(), name);
            }
            Event::NoHostsMatched => print("  no hosts matched"),
            Event::TaskStarted { .. } => self.print_changes(),
            Event::HostStarted { host, task } => self.start(host, task),
            Event::Progress { host, line: output } => {
                if let Some(Line { bar, task }) = self.lines.get(host) {
                    bar.set_message(format!(
                        "{}  {}",
                        one_line(task),
                        Style::new().dim().apply_to(one_line(output))
                    ));
                }
            }
            Event::Retrying { host, retries_left, .. } => {
                self.show(&Event::Progress { host, line: &format!("{retries_left} retries left") });
            }
            Event::ItemFinished { host, label, outcome } => {
                let task = self.lines.get(host).map_or("", |line| &line.task);
                self.tell(host, &format!("{task}, item {label}"), outcome);
            }
            Event::HostFinished(ref finished) => self.finish(finished),
            Event::Included { .. } => {}
            Event::CustomStats(stats) => wording::print_stats(stats),
            Event::RunFinished { recap, interrupted } => {
                self.clear();
                self.ticker.take().inspect(|ticker| ticker.abort());
                wording::print_recap(recap, interrupted);
            }
        }
    }
}
