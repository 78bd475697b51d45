//! One process of a job: what it runs, when it starts, and when it has succeeded.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Text;
use super::shell::Stake;

#[derive(Clone, Debug, Serialize)]
pub struct Process {
    /// The slot of the node that runs it.
    pub node: usize,
    /// With `number`, unique in the job: `rank 3`, `server 0`.
    pub role: &'static str,
    pub number: usize,
    pub argv: Vec<Text>,
    pub environment: BTreeMap<String, Text>,
    /// Relative to the workspace.
    pub directory: Text,
    pub phase: Phase,
    /// Within a phase, a wave starts once all processes of the lower waves are `ready`.
    pub wave: u32,
    pub ready: Ready,
    pub duty: Duty,
    /// Without it, success is exit code 0.
    pub evidence: Option<Evidence>,
    /// Children with this text in their command line must not fail before the process has finished:
    /// it would wait for ever.
    pub vital_children: Option<&'static str>,
    /// What it means for the job when a Python of this name fails below the process.
    pub stakes: Vec<(String, Stake)>,
}

/// The role of the processes that `logs --rank` picks from.
pub const RANK: &str = "rank";

/// A phase starts when all processes of the one before have ended, and none has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Before,
    Main,
    After,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "when", rename_all = "snake_case")]
pub enum Ready {
    Started,
    Listening { port: Text },
    Finished,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Duty {
    /// The phase lasts until it has finished.
    Work,
    /// Serves the others. Once they have finished it gets a grace period, and is then ended.
    Service,
    /// A service that may also fail, once the others have finished.
    Expendable,
}

/// A process has finished once it has printed `pattern` and `files` exist, however it then ends.
#[derive(Clone, Debug, Serialize)]
pub struct Evidence {
    /// A regular expression of Python's, in multi-line mode.
    pub pattern: String,
    /// Relative to the workspace.
    pub files: Vec<Text>,
}

impl Process {
    /// A process of the main phase that the job waits for.
    pub fn new(node: usize, role: &'static str, number: usize, argv: Vec<Text>) -> Self {
        Self {
            node,
            role,
            number,
            argv,
            environment: BTreeMap::new(),
            directory: Text::default(),
            phase: Phase::Main,
            wave: 0,
            ready: Ready::Started,
            duty: Duty::Work,
            evidence: None,
            vital_children: None,
            stakes: Vec::new(),
        }
    }

    pub fn with(mut self, variable: &str, value: impl Into<Text>) -> Self {
        self.environment.insert(variable.to_owned(), value.into());
        self
    }
}
