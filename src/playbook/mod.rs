//! Playbooks as immutable models. Imports and roles are resolved while parsing; includes are
//! left for the engine, which calls back here when a host reaches one.

mod action;
mod allowance;
mod argument_spec;
mod catalogue;
mod context;
mod keywords;
mod play;
mod preflight;
mod role;
mod tags;
mod task;
#[cfg(test)]
mod testing;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

pub use action::{Action, Control, MetaAction, short_name};
pub use allowance::Allowance;
pub use catalogue::Catalogue;
pub use context::Context;
pub use play::{Play, PlayVariables};
pub use preflight::{AnsibleNeed, Intent, Likelihood};
pub use role::{Role, RoleIdentity, RoleRequest};
pub use tags::TagFilter;
pub use task::{Loop, Task};

use crate::base::diagnostic::Diagnostic;
use crate::base::sync::lock;
use crate::base::value::{Map, Value};
use crate::input::yaml::Loader;
use crate::vars::Store;

type Result<T> = std::result::Result<T, Diagnostic>;

/// How deep blocks, roles, imports and includes may nest, in all.
pub const DEEPEST_NESTING: usize = 400;

#[derive(Clone)]
pub enum Step {
    Task(Arc<Task>),
    Block(Arc<Block>),
    /// A role's own tasks, which a host that has run them may skip.
    Role(Arc<Role>, Arc<[Step]>),
}

pub struct Block {
    pub body: Vec<Step>,
    pub rescue: Vec<Step>,
    pub always: Vec<Step>,
}

/// What parsing needs beside the files.
pub struct Parser {
    pub catalogue: Arc<Catalogue>,
    pub loader: Arc<Loader>,
    /// For templates in the names of imported files and roles.
    pub store: Arc<Store>,
    pub roles_path: Vec<PathBuf>,
    /// What the settings give every play.
    pub default_keywords: Map,
    /// The setting `private_role_vars`.
    pub has_private_roles: Option<bool>,
    pub allowance: Mutex<Allowance>,
}

impl Parser {
    /// Call before parsing a playbook or an include.
    pub fn renew_allowance(&self) {
        *lock(&self.allowance) = Allowance::default();
    }

    fn spend(&self, tasks: usize, entry: &Value) -> Result<()> {
        lock(&self.allowance).spend(tasks, entry)
    }
}

/// Steps, with what the roles among them add to their play.
#[derive(Default)]
pub struct Parsed {
    pub steps: Vec<Step>,
    pub handlers: Vec<Arc<Task>>,
    /// Set when an include is read before the run, only to check it. Imports that must wait for
    /// the run are then left out.
    is_preview: bool,
}

/// Every task in `steps`, in the order of the file.
pub fn tasks_in(steps: &[Step]) -> Box<dyn Iterator<Item = &Arc<Task>> + '_> {
    Box::new(steps.iter().flat_map(|step| match step {
        Step::Task(task) => Box::new(std::iter::once(task)) as Box<dyn Iterator<Item = _>>,
        Step::Block(block) => Box::new(
            [&block.body, &block.rescue, &block.always].into_iter().flat_map(|part| tasks_in(part)),
        ),
        Step::Role(_, steps) => tasks_in(steps),
    }))
}
