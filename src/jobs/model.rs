//! A job as a launcher plans it: all that the supervisors are told, with no framework named.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

#[derive(Debug, Default)]
pub struct Job {
    pub processes: Vec<Process>,
    /// Written before anything starts.
    pub files: Vec<File>,
    /// Sent before anything starts.
    pub uploads: Vec<Upload>,
    /// Checked before anything starts.
    pub needs: Vec<Need>,
    /// Folders that all nodes must share, each with the words for what it is to hold.
    pub shared_folders: Vec<(String, String)>,
    /// Ports that the launcher was given, rather than took from `Site::free_ports`, by node.
    pub fixed_ports: Vec<(usize, u16)>,
    /// Names that only one job on a node can hold.
    pub claims: Vec<String>,
    /// Shell patterns for files in /dev/shm that are the job's even if it was never seen using them.
    pub shared_memory_names: Vec<String>,
    /// The processes tell each other what their own host names resolve to, whatever they are given.
    pub advertises_host_names: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Process {
    /// An index into `Site::nodes`.
    pub node: usize,
    /// With `number`, unique in the job: `rank 3`, `server 0`.
    pub role: &'static str,
    pub number: usize,
    pub argv: Vec<String>,
    pub environment: BTreeMap<String, String>,
    /// Relative to the workspace.
    pub directory: String,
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

/// Patterns are Python's regular expressions, in multi-line mode.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "when", rename_all = "snake_case")]
pub enum Ready {
    Started,
    Listening { port: u16 },
    Printed { pattern: String },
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
    pub pattern: String,
    /// Relative to the workspace.
    pub files: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct File {
    /// Relative to the workspace. One outside `Site::run_folder` is removed when the job ends.
    pub path: String,
    pub content: String,
}

/// A file of the controller.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Upload {
    pub from: PathBuf,
    /// Relative to the workspace.
    pub to: String,
}

/// A file or folder that must be on a node.
#[derive(Debug)]
pub struct Need {
    pub node: usize,
    /// Relative to the workspace.
    pub path: String,
    /// Such as `the script`.
    pub what: String,
    /// How many hundredths of its size the job puts into /dev/shm, at least.
    pub percent_in_shared_memory: u64,
}

impl Process {
    /// A process of the main phase that the job waits for.
    pub fn new(node: usize, role: &'static str, number: usize, argv: Vec<String>) -> Self {
        Self {
            node,
            role,
            number,
            argv,
            environment: BTreeMap::new(),
            directory: String::new(),
            phase: Phase::Main,
            wave: 0,
            ready: Ready::Started,
            duty: Duty::Work,
            evidence: None,
            vital_children: None,
        }
    }

    pub fn with(mut self, variable: &str, value: impl ToString) -> Self {
        self.environment.insert(variable.to_owned(), value.to_string());
        self
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.role, self.number)
    }
}

impl Need {
    pub fn new(node: usize, path: impl Into<String>, what: impl Into<String>) -> Self {
        Self { node, path: path.into(), what: what.into(), percent_in_shared_memory: 0 }
    }
}
