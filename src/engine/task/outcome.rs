//! How a task, or one item of its loop, went on one host.

use serde::Serialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value};
use crate::engine::schedule::include::Inclusion;
use crate::map;
use crate::modules::Diff;
use crate::remote::RemoteError;
use crate::vars::Level;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Ok,
    Skipped,
    Failed,
    Unreachable,
}

#[derive(Clone, Default)]
pub struct Outcome {
    pub status: Status,
    pub changed: bool,
    /// The return values. Show them through `visible_values`.
    pub values: Map,
    pub diffs: Vec<Diff>,
    /// Is kept out of the values, which are shown.
    pub registered_diff: Option<Value>,
    /// Set where the values are the point of the task, as for `debug`.
    pub is_message: bool,
    /// Set if this sums up a loop whose items were reported one by one.
    pub is_loop: bool,
    pub delegate: Option<String>,
    pub no_log: bool,
    /// Set if the task, or a template in it, ran in a worker of Ansible's.
    pub through_ansible: bool,
    /// The level at which the `ansible_facts` among the values are kept, if not as facts.
    pub learned_at: Option<Level>,
    pub inclusions: Vec<Inclusion>,
}

impl Outcome {
    pub fn ok(values: Map) -> Self {
        Self { values, ..Self::default() }
    }

    pub fn skipped(values: Map) -> Self {
        Self { status: Status::Skipped, ..Self::ok(values) }
    }

    pub fn failed(message: impl ToString) -> Self {
        Self::default().failing(message)
    }

    pub fn failing(mut self, message: impl ToString) -> Self {
        self.status = Status::Failed;
        self.set("msg", message.to_string());
        self
    }

    pub fn of_error(error: &anyhow::Error) -> Self {
        let failed = Self::failed(format!("{error:#}"));
        match error.downcast_ref() {
            Some(RemoteError::Unreachable(_)) => Self { status: Status::Unreachable, ..failed },
            _ => failed,
        }
    }

    pub fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.values.insert(name.into(), value.into());
    }

    pub fn is_include(&self) -> bool {
        !self.inclusions.is_empty()
    }

    /// What `register` keeps.
    pub fn registered(&self) -> Map {
        let mut values = map! { "changed" => self.changed };
        values.extend(self.values.clone());
        values
            .extend(map! { "changed" => self.changed, "failed" => self.status == Status::Failed });
        match self.status {
            Status::Skipped => values.extend(map! { "skipped" => true }),
            Status::Unreachable => values.extend(map! { "unreachable" => true }),
            Status::Ok | Status::Failed => {}
        }
        values.extend(self.registered_diff.clone().map(|diff| ("diff".into(), diff)));
        for stream in ["stdout", "stderr"] {
            if let Some(text) = self.values.get(stream).and_then(Value::as_str) {
                values.entry(format!("{stream}_lines").into()).or_insert_with(|| lines_of(text));
            }
        }
        values
    }

    /// The return values, unless `no_log` hides them.
    pub fn visible_values(&self) -> Map {
        let mut values = match self.no_log {
            true => {
                map! { "censored" => "the output is hidden because this task has `no_log: true`" }
            }
            false => self.values.clone(),
        };
        if !self.is_message {
            values.insert("changed".into(), self.changed.into());
        }
        values
    }
}

/// Python's `splitlines`, for the breaks that commands print.
fn lines_of(text: &str) -> Value {
    text.lines().flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r')).collect()
}

impl From<Diagnostic> for Outcome {
    fn from(error: Diagnostic) -> Self {
        Self::failed(error)
    }
}
