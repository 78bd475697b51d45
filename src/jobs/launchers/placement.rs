//! What a launcher may know of the nodes. It is plain data, so a launcher needs no host to be tested.

use std::collections::BTreeSet;

use super::PerNode;
use crate::jobs::spec::Files;
use crate::nodes::addresses::Interface;
use crate::nodes::join;

pub struct Placement {
    /// In the order of their ranks.
    pub slots: Vec<Slot>,
    /// Those of the files that the launcher asked for that exist.
    pub files: Files,
    /// Under `--push`, those of `files` that are frozen, each with its path in the workspace.
    pub frozen: Option<Files>,
    /// To the launcher's inquiry.
    pub answer: String,
}

/// The node that has a slot for now. None of this goes into the spec, which has blanks for it.
pub struct Slot {
    pub name: String,
    pub groups: Vec<String>,
    pub workspace: String,
    pub interfaces: Vec<Interface>,
    /// Where the other nodes reach it.
    pub interface: Interface,
    /// How many a job sees there, if the launcher `counts_cards`.
    pub cards: usize,
    /// What its variable `procs_per_node` says.
    pub per_node: PerNode,
    /// The version in its venv.
    pub torch: Option<String>,
    /// The names of the variables that a job inherits from its login.
    pub inherited: BTreeSet<String>,
}

impl Placement {
    /// Where the job finds one of `files`, relative to the workspace.
    pub fn place_of<'a>(&'a self, path: &'a String) -> &'a String {
        self.frozen.as_ref().and_then(|frozen| frozen.get(path)).unwrap_or(path)
    }
}

impl Slot {
    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }

    pub fn path(&self, path: &str) -> String {
        join(&self.workspace, path)
    }
}

#[cfg(test)]
impl Placement {
    /// host1 at 10.0.0.1 with one card, host2 with two, and so on, each in one group.
    pub fn of(groups: &[&str], files: &[(&str, &str)]) -> Self {
        let slot = |(number, group): (u8, &&str)| {
            let interface = Interface { name: "eth0".into(), address: [10, 0, 0, number].into() };
            let (name, groups) = (format!("host{number}"), vec![group.to_string()]);
            Slot {
                name,
                groups,
                workspace: "/w".into(),
                interfaces: vec![interface.clone()],
                interface,
                cards: number.into(),
                per_node: PerNode::OfHost,
                torch: None,
                inherited: BTreeSet::new(),
            }
        };
        let files = files.iter().map(|&(path, text)| (path.into(), text.into())).collect();
        Self {
            slots: (1..).zip(groups).map(slot).collect(),
            files,
            frozen: None,
            answer: String::new(),
        }
    }
}
