//! What a job is: processes on numbered node slots, with named ports and files to write.
//!
//! A spec names no framework, address, port number or secret. It is stored with the run, and the
//! nodes fill in its blanks for each attempt, in node/distgl_spec.py.

mod command;
mod nested;
mod pipelines;
mod policy;
mod process;
mod programs;
mod shell;
mod text;
mod tokens;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value as Json, json};

pub use self::command::UserCommand;
pub use self::policy::Policy;
pub use self::process::{Duty, Evidence, Phase, Process, RANK, Ready};
pub use self::text::{Fact, Text};
use crate::base::secrets;
use crate::jobs::runs::origin::{Code, Invocation};
use crate::remote::Script;
use crate::script;

pub(super) static SPEC: Script = script!("distgl_spec");

const VERSION: u32 = 1;

/// Texts of files in the workspace, by their path in it.
pub type Files = BTreeMap<String, String>;

#[derive(Debug, Default, Serialize)]
pub struct JobSpec {
    /// The word after `distgl launch`.
    pub kind: &'static str,
    /// What `distgl jobs` shows.
    pub command: Vec<String>,
    /// The user's name for the run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub invocation: Option<Invocation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<Code>,
    /// How many nodes it needs. The one in slot 0 leads the supervisors.
    pub slots: usize,
    /// It needs no shared workspace: each node keeps the run's folder, with the job's files and its
    /// own logs, in its own. `Requirements::uploads` then go to every node.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_local: bool,
    pub processes: Vec<Process>,
    /// Written before anything starts.
    pub files: Vec<File>,
    pub ports: Vec<Port>,
    /// Ports that the user chose, by slot.
    pub fixed_ports: Vec<(usize, u16)>,
    /// Names that only one job on a node can hold.
    pub claims: Vec<String>,
    /// Shell patterns for files in /dev/shm that are the job's even if it was never seen using them.
    pub shared_memory_names: Vec<String>,
    /// In seconds.
    pub timeout: Option<f64>,
    /// How many seconds services may outlive the work.
    pub grace: f64,
    #[serde(flatten)]
    pub policy: Policy,
    #[serde(skip)]
    pub requirements: Requirements,
}

/// What the controller sees to, once, before the job is stored.
#[derive(Debug, Default)]
pub struct Requirements {
    pub uploads: Vec<Upload>,
    pub needs: Vec<Need>,
    /// Folders that all nodes must share, each with the words for what it is to hold.
    pub shared_folders: Vec<(String, String)>,
    /// The processes tell each other what their own host names resolve to, whatever they are given.
    pub advertises_host_names: bool,
    /// The job keeps files in the login user's home folder.
    pub needs_home: bool,
}

/// Consecutive ports that are free on all nodes.
#[derive(Debug, Serialize)]
pub struct Port {
    name: &'static str,
    /// The search for free ones starts here.
    preferred: u16,
    count: u16,
    listeners: Listeners,
}

/// The nodes that listen on a port. They keep other jobs from choosing it.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Listeners {
    First,
    All,
}

#[derive(Debug, Serialize)]
pub struct File {
    /// Relative to the workspace. One outside `Text::run_folder` is removed when the job ends.
    pub path: Text,
    pub content: Text,
}

/// A file of the controller.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Upload {
    pub from: PathBuf,
    /// Relative to the workspace.
    pub to: String,
}

/// A file or folder that must be on a node.
#[derive(Debug, Serialize)]
pub struct Need {
    pub node: usize,
    /// Relative to the workspace.
    pub path: String,
    /// Such as `the script`.
    pub what: String,
    /// How many hundredths of its size the job puts into /dev/shm, at least.
    pub percent_in_shared_memory: u64,
}

impl Need {
    pub fn new(node: usize, path: impl Into<String>, what: impl Into<String>) -> Self {
        Self { node, path: path.into(), what: what.into(), percent_in_shared_memory: 0 }
    }
}

impl JobSpec {
    /// Asks for `count` ports, and returns the blank for the first.
    pub fn port(
        &mut self,
        name: &'static str,
        preferred: u16,
        count: u16,
        listeners: Listeners,
    ) -> Text {
        self.ports.push(Port { name, preferred, count, listeners });
        Text::port(name)
    }

    /// Points the variables that name this file of the workspace, on one node, to another place.
    pub fn relocate(&mut self, slot: usize, path: &str, place: &Text) {
        let old = Text::from(path).in_workspace_of(slot);
        let own = self.processes.iter_mut().filter(|process| process.node == slot);
        let values = own.flat_map(|process| process.environment.values_mut());
        values.filter(|value| **value == old).for_each(|value| value.clone_from(place));
    }

    /// Leaves a blank in place of each text that holds a secret, and returns those texts.
    pub fn withhold_secrets(&mut self) -> Vec<String> {
        let mut withheld = Vec::new();
        self.command.iter_mut().for_each(|word| *word = secrets::mask(word).into_owned());
        self.label.iter_mut().for_each(|label| *label = secrets::mask(label).into_owned());
        for process in &mut self.processes {
            for word in &mut process.argv {
                word.withhold(&mut withheld, |text| secrets::mask(text).into_owned());
            }
            for (name, value) in &mut process.environment {
                value.withhold(&mut withheld, |text| {
                    if secrets::is_secret_variable(name, text) { secrets::MASK } else { text }
                        .into()
                });
            }
            process.stakes.retain(|(name, _)| secrets::mask(name) == **name);
        }
        withheld
    }

    /// The form in which it is stored.
    pub fn stored(&self) -> Json {
        let mut stored = json!({"version": VERSION});
        for (name, value) in json!(self).as_object_mut().into_iter().flatten() {
            stored[name] = value.take();
        }
        stored
    }

    /// Only what the node in `slot` needs, so that a large job's traffic grows with its size and
    /// not with the square of that. A node that writes a later attempt's files needs all of it.
    pub fn stored_for(&self, slot: usize) -> Json {
        if (slot == 0 || self.is_local) && self.policy.restarts > 0 {
            return self.stored();
        }
        let process = |process: &Process| match process {
            _ if process.node == slot => json!(process),
            Process { node, phase, wave, duty, .. } => {
                json!({"node": node, "phase": phase, "wave": wave, "duty": duty})
            }
        };
        json!({
            "version": VERSION,
            "is_local": self.is_local,
            "processes": Vec::from_iter(self.processes.iter().map(process)),
            "files": Vec::from_iter(self.files.iter().map(|file| json!({"path": file.path}))),
            "ports": self.ports,
            "fixed_ports": self.fixed_ports,
            "claims": self.claims,
            "shared_memory_names": self.shared_memory_names,
            "timeout": self.timeout,
            "grace": self.grace,
            "restarts": self.policy.restarts,
            "patience": self.policy.patience,
            "stop_grace": self.policy.stop_grace,
            "stall": self.policy.stall,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_job_holds_no_secret() {
        secrets::register("quagga-stripes");
        let argv = vec!["train".into(), "--key=quagga-stripes".into()];
        let process =
            Process::new(0, RANK, 0, argv).with("API_TOKEN", "zebu-hump").with("LR", "0.1");
        let command = vec!["--key=quagga-stripes".to_owned()];
        let mut spec = JobSpec { command, processes: vec![process; 2], ..JobSpec::default() };
        assert_eq!(spec.withhold_secrets(), ["--key=quagga-stripes", "zebu-hump"]);
        let stored = spec.stored().to_string();
        assert!(!stored.contains("quagga") && !stored.contains("zebu"), "{stored}");
        assert!(stored.starts_with(r#"{"version":1,"#) && stored.contains(r#""LR":"0.1""#));
    }

    #[test]
    fn a_node_is_not_sent_the_commands_of_the_others() {
        let process = |slot, word: &str| Process::new(slot, RANK, slot, vec![word.into()]);
        let spec =
            JobSpec { processes: vec![process(0, "a"), process(1, "b")], ..JobSpec::default() };
        let processes = &spec.stored_for(1)["processes"];
        assert_eq!(processes[0], json!({"node": 0, "phase": "main", "wave": 0, "duty": "work"}));
        assert_eq!(processes[1]["argv"], json!(["b"]));
    }
}
