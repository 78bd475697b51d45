//! The nodes as a launcher sees them, surveyed in one round trip.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use serde::Deserialize;
use serde_json::json;

use super::members::{Contact, Member, on_all};
use super::{Result, network, record, scripts};
use crate::diagnostic::Diagnostic;
use crate::remote::Pool;

pub struct Site {
    /// In the order of their ranks. The first one also leads the supervisors.
    pub nodes: Vec<Node>,
    /// The number that the run will have.
    pub number: u32,
    /// Those of the files that the launcher asked for that exist, by the path that it gave.
    pub files: BTreeMap<String, String>,
    /// To the launcher's inquiry.
    pub answer: String,
    /// What `free_ports` gave out.
    pub ports: BTreeSet<u16>,
}

pub struct Node {
    pub contact: Contact,
    pub facts: Facts,
    /// Where the other nodes reach it.
    pub interface: Interface,
}

/// What can be known about a node without touching its workspace.
#[derive(Clone, Debug, Deserialize)]
pub struct Location {
    pub workspace: String,
    pub virtualenv: String,
    /// Neither the user nor `setup` named a venv.
    pub virtualenv_is_default: bool,
    pub jobs: Vec<RunningJob>,
}

#[derive(Clone, Debug, Deserialize)]
pub struct RunningJob {
    pub user: String,
    pub number: u64,
    pub id: String,
    /// Known only for the login user's own jobs.
    pub workspace: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Facts {
    #[serde(flatten)]
    pub location: Location,
    pub user: String,
    pub host_name: String,
    pub cpus: usize,
    pub interfaces: Vec<Interface>,
    /// What the variable of this name resolves to on the node.
    pub cluster_address: Option<Ipv4Addr>,
    /// The node's end of the SSH connection.
    pub login_address: Option<String>,
    pub used_ports: BTreeSet<u16>,
    /// What running jobs hold.
    pub claims: BTreeSet<String>,
    pub has_workspace: bool,
    pub can_write_workspace: bool,
    pub has_virtualenv: bool,
    pub packages: BTreeMap<String, String>,
    pub next_number: u32,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Interface {
    pub name: String,
    pub address: Ipv4Addr,
    pub is_default: bool,
}

/// Linux hands out the ports from here on to outgoing connections.
const FIRST_EPHEMERAL_PORT: u16 = 32768;

pub fn port_claim(port: u16) -> String {
    format!("port-{port}")
}

impl Site {
    /// Logs in to all members. `files` are read on the first, relative to its workspace.
    pub async fn survey(pool: &Pool, members: Vec<Member>, files: &[String]) -> Result<Self> {
        let is_alone = members.len() == 1;
        let nodes = on_all(members, async |member| {
            let contact = member.contact(pool).await?;
            let Member { workspace, virtualenv_path, cluster_address, .. } = &contact.member;
            let arguments = json!({
                "workspace": workspace, "virtualenv": virtualenv_path, "cluster_address": cluster_address,
            });
            let facts: Facts = contact.ask(&scripts::SURVEY, "survey", arguments).await?;
            let interface = network::choose_interface(&contact.member, &facts, is_alone)?;
            Ok(Node { contact, facts, interface })
        })
        .await?;
        let first = nodes.first().ok_or_else(|| Diagnostic::new("no host is selected"))?;
        let arguments = json!({"workspace": first.workspace(), "paths": files});
        let files = match files {
            [] => BTreeMap::new(),
            _ => first.contact.ask(&scripts::SURVEY, "read_files", arguments).await?,
        };
        let number = first.facts.next_number;
        Ok(Self { number, nodes, files, answer: String::new(), ports: BTreeSet::new() })
    }

    /// Relative to the workspace.
    pub fn run_folder(&self) -> String {
        record::folder(self.number)
    }

    /// The first of `count` consecutive ports, from `preferred` up, that are free on every node.
    pub fn free_ports(
        &mut self,
        preferred: u16,
        count: u16,
    ) -> std::result::Result<u16, Diagnostic> {
        let is_free = |port: u16| {
            let is_used = |Node { facts, .. }: &Node| {
                facts.used_ports.contains(&port) || facts.claims.contains(&port_claim(port))
            };
            !self.ports.contains(&port) && !self.nodes.iter().any(is_used)
        };
        let end = if preferred < FIRST_EPHEMERAL_PORT { FIRST_EPHEMERAL_PORT } else { u16::MAX };
        let first = (preferred..end.saturating_sub(count))
            .find(|&first| (first..first + count).all(is_free))
            .ok_or_else(|| {
                Diagnostic::new(format!(
                    "no {count} consecutive ports from {preferred} to {end} are free on all nodes"
                ))
            })?;
        self.ports.extend(first..first + count);
        Ok(first)
    }
}

impl Node {
    pub fn name(&self) -> &str {
        self.contact.name()
    }

    pub fn address(&self) -> Ipv4Addr {
        self.interface.address
    }

    pub fn workspace(&self) -> &str {
        &self.facts.location.workspace
    }

    pub fn virtualenv(&self) -> Option<&str> {
        self.facts.has_virtualenv.then_some(&self.facts.location.virtualenv)
    }

    /// Makes a path that is relative to the workspace absolute, so that it survives a `cd`.
    pub fn path(&self, path: &str) -> String {
        join(self.workspace(), path)
    }
}

/// Joins two paths of a node. An absolute `path` stands alone.
pub fn join(folder: &str, path: &str) -> String {
    std::path::Path::new(folder).join(path).to_string_lossy().into_owned()
}
