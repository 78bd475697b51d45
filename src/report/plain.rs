//! A line for every task on every host, in Ansible's layout.

use serde_json::ser::PrettyFormatter;

use super::console::{print, print_styled};
use super::wording::{self, banner, has_failed};
use super::{View, ViewOptions};
use crate::base::value::Value;
use crate::engine::{Event, Finished, Outcome, Status};

pub struct Plain {
    options: ViewOptions,
}

impl Plain {
    pub fn new(options: ViewOptions) -> Self {
        Self { options }
    }

    fn result(&self, host: &str, outcome: &Outcome, item: Option<&str>) {
        let ViewOptions { verbosity, hide_ok, hide_skipped, .. } = self.options;
        let place = wording::place(host, outcome);
        let label = item.map(|label| format!(" (item={label})")).unwrap_or_default();
        let arrow = if item.is_some() { " =>" } else { "" };
        let mut line = match outcome.status {
            Status::Ok if hide_ok && !outcome.changed => return,
            Status::Skipped if hide_skipped => return,
            Status::Ok => format!("{}: [{place}]{arrow}{label}", wording::word(outcome)),
            Status::Skipped => format!("skipping: [{place}]{arrow}{label}"),
            _ if item.is_some() => format!("failed: [{place}]{label}"),
            Status::Failed => format!("fatal: [{place}]: FAILED!"),
            Status::Unreachable => format!("fatal: [{place}]: UNREACHABLE!"),
        };
        if has_failed(outcome) || (outcome.is_message && !outcome.no_log) || verbosity > 0 {
            let mut values = outcome.visible_values();
            if verbosity < 3 {
                values.retain(|name, value| {
                    name.as_str() != Some("ansible_facts") || value.get("ansible_system").is_none()
                });
            }
            values.sort_by_cached_key(|name, _| name.to_string());
            line += &format!(
                " => {}",
                json(&wording::masked(&values.into()), outcome.is_message || verbosity >= 3)
            );
        }
        wording::print_diffs(&outcome.diffs);
        print_styled(&wording::style(outcome), &line);
    }
}

fn json(value: &Value, indented: bool) -> String {
    if !indented {
        return crate::template::to_json(value, None, false);
    }
    let mut serializer =
        serde_json::Serializer::with_formatter(Vec::new(), PrettyFormatter::with_indent(b"    "));
    // Writing a value to memory cannot fail.
    let _ = serde::Serialize::serialize(value, &mut serializer);
    String::from_utf8_lossy(&serializer.into_inner()).into_owned()
}

impl View for Plain {
    fn show(&mut self, event: &Event<'_>) {
        match *event {
            Event::PlayStarted { name } => banner(&format!("PLAY [{name}]")),
            Event::NoHostsMatched => print("skipping: no hosts matched"),
            Event::TaskStarted { name, is_handler, origin } => {
                banner(&format!(
                    "{} [{name}]",
                    if is_handler { "RUNNING HANDLER" } else { "TASK" }
                ));
                if let Some(origin) = origin.filter(|_| self.options.verbosity >= 2) {
                    print(&format!("task path: {origin}"));
                }
            }
            Event::Retrying { host, task, retries_left } => {
                print(&format!(
                    "FAILED - RETRYING: [{host}]: {task} ({retries_left} retries left)."
                ));
            }
            Event::ItemFinished { host, label, outcome } => self.result(host, outcome, Some(label)),
            Event::HostFinished(Finished { host, outcome, ignored, .. }) => {
                let is_told = outcome.is_loop || outcome.is_include();
                if !is_told || matches!(outcome.status, Status::Skipped | Status::Unreachable) {
                    self.result(host, outcome, None);
                }
                if ignored {
                    print("...ignoring");
                }
            }
            Event::Included { path, hosts, label } => {
                let item = label.map(|label| format!(" => (item={label})")).unwrap_or_default();
                print(&format!("included: {} for {}{item}", path.display(), hosts.join(", ")));
            }
            Event::CustomStats(stats) => wording::print_stats(stats),
            Event::RunFinished { recap, interrupted } => wording::print_recap(recap, interrupted),
            Event::HostStarted { .. } | Event::Progress { .. } => {}
        }
    }
}
