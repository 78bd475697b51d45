//! Where the time went: the slowest tasks, and a timeline in Chrome's trace format for Perfetto.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use indexmap::{IndexMap, IndexSet};
use serde_json::json;

use super::console::{eprint, print, printable};
use super::{View, ViewOptions, wording};
use crate::engine::{Event, Finished};

const SLOW: Duration = Duration::from_secs(5);
const NAMED_TASKS: usize = 5;

pub struct Timing {
    start: Instant,
    /// When each host began its present task. A host's position is its row in the timeline.
    hosts: IndexMap<String, Instant>,
    slow: HashMap<String, Duration>,
    through_ansible: IndexSet<String>,
    names_slow_tasks: bool,
    trace: Option<(PathBuf, Vec<serde_json::Value>)>,
}

impl Timing {
    pub fn new(options: &ViewOptions) -> Self {
        Self {
            start: Instant::now(),
            hosts: IndexMap::new(),
            slow: HashMap::new(),
            through_ansible: IndexSet::new(),
            names_slow_tasks: !options.json,
            trace: options.trace.clone().map(|path| (path, Vec::new())),
        }
    }

    fn record(&mut self, &Finished { host, task, outcome, .. }: &Finished<'_>) {
        let Some((row, _, began)) = self.hosts.get_full(host) else { return };
        let taken = began.elapsed();
        if outcome.through_ansible && self.names_slow_tasks {
            self.through_ansible.insert(task.to_owned());
        }
        if taken >= SLOW {
            let longest = self.slow.entry(task.to_owned()).or_default();
            *longest = taken.max(*longest);
        }
        if let Some((_, spans)) = &mut self.trace {
            spans.push(json!({
                "name": printable(task), "ph": "X", "pid": 1, "tid": row + 1, "args": {"status": wording::word(outcome)},
                "ts": began.duration_since(self.start).as_micros() as u64, "dur": taken.as_micros() as u64,
            }));
        }
    }

    fn finish(&mut self) {
        if let Some((path, mut spans)) = self.trace.take() {
            spans.extend(self.hosts.keys().enumerate().map(|(row, host)| {
                json!({"name": "thread_name", "ph": "M", "pid": 1, "tid": row + 1, "args": {"name": printable(host)}})
            }));
            if let Err(error) = std::fs::write(&path, json!({"traceEvents": spans}).to_string()) {
                eprint(&format!("warning: cannot write the trace to {}: {error}", path.display()));
            }
        }
        if !self.through_ansible.is_empty() {
            print("\nThese tasks ran through Ansible, which is slower:");
        }
        self.through_ansible.iter().for_each(|task| print(&format!("  {task}")));
        let mut slow: Vec<_> = self.slow.drain().filter(|_| self.names_slow_tasks).collect();
        slow.sort_by_key(|(_, taken)| std::cmp::Reverse(*taken));
        if !slow.is_empty() {
            print("\nSlowest tasks:");
        }
        for (task, taken) in slow.iter().take(NAMED_TASKS) {
            print(&format!("{:>7.1} s  {task}", taken.as_secs_f64()));
        }
    }
}

impl View for Timing {
    fn show(&mut self, event: &Event<'_>) {
        match event {
            Event::HostStarted { host, .. } => {
                self.hosts.insert((*host).to_owned(), Instant::now());
            }
            Event::HostFinished(finished) => self.record(finished),
            Event::RunFinished { .. } => self.finish(),
            _ => {}
        }
    }
}
