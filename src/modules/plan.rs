//! What a module wants done, and what it reports.

use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;
use serde::Serialize;

use super::Attributes;
use crate::base::value::{Map, Value};
use crate::map;
use crate::remote::{Command, Invocation, Output, Request};

/// Gets one `Output` for each change of the round before. Only commands and primitives fill theirs.
type NextRound<'a> =
    Box<dyn FnOnce(Vec<Output>) -> LocalBoxFuture<'a, anyhow::Result<Plan<'a>>> + 'a>;

/// One round of changes. They are applied in order, and the first that fails ends the task.
#[derive(Default)]
pub struct Plan<'a> {
    pub changes: Vec<Change>,
    /// The module's return values. Those of a later round go on top.
    pub result: Map,
    /// For `--diff`, beyond what the changes to files show by themselves.
    pub diffs: Vec<Diff>,
    /// The text file that it edits, even if that is right already. A registered `diff` names it.
    pub edited: Option<String>,
    /// Overrides, for this and earlier rounds, the rule that any change makes a task `changed`.
    pub changed: Option<bool>,
    /// Fails the task with this message, after the changes, keeping `result`.
    pub failure: Option<String>,
    /// Check mode reports the task as skipped, because nobody can tell what it would do.
    pub unpredictable: bool,
    /// What it writes came out of a vault, so no diff shows it.
    pub confidential: bool,
    /// Is not run in check mode, where this round's result stands.
    pub next: Option<NextRound<'a>>,
}

/// A change to a file that the plan read, or found absent, is made only while that still holds.
pub enum Change {
    Write(Write),
    /// Of the path itself. To follow a link, give its `real_path`.
    SetAttributes {
        path: String,
        attributes: Attributes,
    },
    /// With its missing parents, which get the same attributes.
    MakeDirectory {
        path: String,
        attributes: Attributes,
    },
    /// Replaces a file or link that is there.
    Link {
        path: String,
        target: String,
        hard: bool,
    },
    /// A folder goes with all that is in it.
    Remove {
        path: String,
    },
    /// Fails the task unless it exits with 0.
    Run(Command),
    /// Leaves the exit code for the next round to judge.
    Try(Command),
    /// As `Run`, for a `writer` that replaces what `reader` prints, such as a crontab. The task is
    /// planned again if that is no longer `seen`.
    Rewrite {
        subject: String,
        reader: Command,
        seen: String,
        writer: Command,
    },
    /// A shell script, run without Python. Its exit code is left for the next round.
    Raw(String),
    /// Copies a host's file to the controller, whole or not at all, making parent folders.
    Fetch {
        source: String,
        destination: PathBuf,
    },
    /// Calls a primitive of the module's own script. Its result is the output's `stdout`, as JSON.
    Primitive {
        request: Invocation,
        input: Option<Content>,
    },
}

impl Change {
    pub fn primitive(request: impl Request, input: Option<Content>) -> Self {
        Self::Primitive { request: request.invocation(), input }
    }
}

/// Replaces a file whole or not at all. A link at `path` is replaced, not followed.
#[derive(Default)]
pub struct Write {
    pub path: String,
    pub content: Content,
    /// What is `None` comes from the old file or, for a new one, from the user and the umask.
    pub attributes: Attributes,
    /// A command that must accept the new file first. `%s` in a word stands for its path.
    pub validate: Option<Vec<String>>,
    /// Where to keep a copy of the old file.
    pub backup: Option<String>,
    /// Allows writing in place when the folder is not writable.
    pub unsafe_writes: bool,
}

pub enum Content {
    Bytes(Vec<u8>),
    /// Is streamed, so its size does not matter.
    ControllerFile(PathBuf),
    HostFile(String),
}

impl Default for Content {
    fn default() -> Self {
        Self::Bytes(Vec::new())
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Diff {
    pub subject: String,
    pub before: String,
    pub after: String,
}

impl<'a> Plan<'a> {
    /// Nothing to do.
    pub fn new() -> Self {
        Self::default()
    }

    pub fn of(changes: impl IntoIterator<Item = Change>) -> Self {
        Self { changes: changes.into_iter().collect(), ..Self::default() }
    }

    /// A failure that has return values. For any other, return an error.
    pub fn failed(message: impl Into<String>) -> Self {
        Self { failure: Some(message.into()), ..Self::default() }
    }

    pub fn push(&mut self, change: Change) {
        self.changes.push(change);
    }

    /// Takes in a plan that has a single round.
    pub fn append(&mut self, other: Plan<'_>) {
        self.changes.extend(other.changes);
        self.result.extend(other.result);
        self.diffs.extend(other.diffs);
        self.failure = self.failure.take().or(other.failure);
        self.edited = self.edited.take().or(other.edited);
        self.confidential |= other.confidential;
    }

    /// Adds to the result's `warnings`, which the user is shown.
    pub fn warning(mut self, message: impl Into<String>) -> Self {
        let warnings = self.result.entry("warnings".into()).or_default();
        *warnings = warnings.one_or_many().iter().cloned().chain([message.into().into()]).collect();
        self
    }

    /// Adds return values.
    pub fn with(mut self, values: Map) -> Self {
        self.result.extend(values);
        self
    }

    pub fn with_diff(
        mut self,
        subject: impl Into<String>,
        before: impl Into<String>,
        after: impl Into<String>,
    ) -> Self {
        self.diffs.push(Diff {
            subject: subject.into(),
            before: before.into(),
            after: after.into(),
        });
        self
    }

    pub fn changed(mut self, changed: bool) -> Self {
        self.changed = Some(changed);
        self
    }

    pub fn unpredictable(mut self) -> Self {
        self.unpredictable = true;
        self
    }

    /// Plans a further round once this one is applied: `.then(async move |outputs| { … })`.
    pub fn then(
        mut self,
        next: impl AsyncFnOnce(Vec<Output>) -> anyhow::Result<Plan<'a>> + 'a,
    ) -> Self {
        self.next = Some(Box::new(|outputs| Box::pin(async move { next(outputs).await })));
        self
    }
}

/// `rc`, `stdout` and `stderr`. The engine adds their `_lines` to every result.
pub fn command_result(output: &Output) -> Map {
    let text = |bytes: &[u8]| Value::from(&*String::from_utf8_lossy(bytes));
    map! { "rc" => output.code, "stdout" => text(&output.stdout), "stderr" => text(&output.stderr) }
}
