//! A launcher turns its flags into a `JobSpec`. It starts nothing and supervises nothing.

pub mod dgl;
pub mod dorylus;
pub mod gigl;
mod groups;
mod ip_config;
pub mod pbg;
mod per_node;
mod placement;
pub mod ranks;
pub mod torch;

use serde_json::Value as Json;

pub use self::per_node::{MOST_PROCESSES, PerNode};
pub use self::placement::{Placement, Slot};
use super::runs::record::RunNode;
use super::spec::{Files, JobSpec, UserCommand};
use crate::base::diagnostic::Diagnostic;
use crate::nodes::{Login, gpus};

pub trait Launcher {
    /// The word after `distgl launch`.
    fn kind(&self) -> &'static str;

    /// The kind to suggest where the command starts its own ranks, as `torchrun` does.
    fn kind_for_ranks(&self) -> &'static str {
        "torch"
    }

    /// What the record shows as the job's command.
    fn command(&self) -> UserCommand;

    /// All that the user typed for the nodes to run.
    fn commands(&self) -> Vec<UserCommand> {
        vec![self.command()]
    }

    /// Picks or orders the nodes before anything logs in.
    fn choose(&self, logins: Vec<Login>) -> Result<Vec<Login>, Diagnostic> {
        Ok(logins)
    }

    /// Why it cannot run on whichever nodes a scheduler gives it, if it cannot.
    fn tie_to_nodes(&self, _logins: &[Login], _files: &Files) -> Option<String> {
        None
    }

    /// Whether `plan` wants this node's `Slot::cards`. A node with none is then refused.
    fn counts_cards(&self, _login: &Login) -> bool {
        false
    }

    /// Text files that `plan` wants in `Placement::files`, relative to the workspace.
    fn files_to_read(&self) -> Vec<String> {
        Vec::new()
    }

    /// The one of those files that lists a part of the data for each node, for `--local`.
    fn index_of_parts(&self) -> Option<String> {
        None
    }

    /// Each slot's files by that index, relative to its folder.
    fn files_of_parts(&self, _index: &str) -> Result<Vec<Vec<String>>, Diagnostic> {
        Ok(Vec::new())
    }

    /// What `plan` wants answered, on the first node, in `Placement::answer`.
    fn inquiry(&self, _placement: &Placement) -> Result<Option<Inquiry>, Diagnostic> {
        Ok(None)
    }

    /// May reorder the slots, and choose another of a node's interfaces.
    fn plan(&self, placement: &mut Placement) -> Result<JobSpec, Diagnostic>;
}

/// A question that only the job's own Python can answer, such as what a config in Python says.
pub struct Inquiry {
    /// Follows `cannot`, as in `load cfg.py`.
    pub purpose: String,
    /// Python source. It runs in the workspace, and its last line of output is the answer.
    pub program: &'static str,
    /// Its standard input.
    pub question: Json,
}

/// What to do about a framework's failure, by its last output. Any kind of job may use any of them.
pub(super) fn hint(output: &str, node: &RunNode) -> Option<String> {
    let for_cuda = || gpus::fix_for(output).map(|fix| format!("on {}: {fix}", node.name));
    dgl::hint(output, node).or_else(|| dorylus::hint(output)).or_else(for_cuda)
}
