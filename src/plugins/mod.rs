//! The bridge to the user's ansible-core, which runs the modules and plugins that distgl lacks.
//!
//! Names are resolved here, from files alone. A worker starts only when a plugin has to run.

mod collections;
mod installation;
mod names;
mod nursery;
mod own;
mod standalone;
mod tasks;
mod templates;
mod wire;
mod workers;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use self::collections::Routing;
pub use self::collections::{collection_around, split as split_name};
use self::installation::Installation;
pub use self::installation::Release;
pub use self::names::{Foreign, Form, Found};
use self::own::OwnPlugins;
pub use self::standalone::{module_result, run as run_standalone};
pub use self::tasks::{Errand, ForeignTask, TaskHost};
use self::workers::Workers;
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::lock;
use crate::input::config::Config;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PluginKind {
    Module,
    Action,
    Filter,
    Test,
    Lookup,
}

impl PluginKind {
    /// Its folder in a collection's `plugins`, and its key in a routing table.
    fn word(self) -> &'static str {
        match self {
            Self::Module => "modules",
            Self::Action => "action",
            Self::Filter => "filter",
            Self::Test => "test",
            Self::Lookup => "lookup",
        }
    }
}

/// The default one knows of no Ansible and of no configured folder.
#[derive(Default)]
pub struct Bridge {
    /// Where to look for `ansible-playbook`, best first.
    programs: Vec<PathBuf>,
    ansible: OnceLock<Result<Installation, Diagnostic>>,
    collections_path: Vec<PathBuf>,
    own: Mutex<OwnPlugins>,
    routing: Mutex<HashMap<PathBuf, Arc<Routing>>>,
    workers: Workers,
}

impl Bridge {
    pub fn new(config: &Config) -> Self {
        Self {
            programs: installation::candidates(),
            collections_path: config.collections_path.clone(),
            own: OwnPlugins::configured(config).into(),
            ..Self::default()
        }
    }

    /// As in Ansible, the plugins and collections beside a playbook serve all that follows it.
    pub fn add_playbook_folder(&self, folder: &Path) {
        lock(&self.own).add_playbook_folder(folder);
    }

    /// As in Ansible, a role's plugins serve all that follows it, in any role.
    pub fn add_role_folder(&self, folder: &Path) {
        lock(&self.own).add_folder(folder);
    }

    /// Runs `work`, and forgets the roles' folders that it adds.
    pub fn tentatively<T>(&self, work: &mut dyn FnMut() -> T) -> T {
        let before = lock(&self.own).clone();
        let result = work();
        *lock(&self.own) = before;
        result
    }

    /// Refuses a Python under which the modules of the user's Ansible do not run.
    pub fn check_python(&self, host: &str, python: Release) -> Result<(), Diagnostic> {
        installation::check_python(self.ansible()?.release, host, python)
    }

    /// Whether `check_python` refuses any Python under which distgl itself runs.
    pub fn has_dropped_a_python(&self) -> bool {
        self.check_python("", installation::OLDEST_PYTHON).is_err()
    }

    fn ansible(&self) -> Result<&Installation, Diagnostic> {
        let found = self.ansible.get_or_init(|| Installation::find(&self.programs));
        found.as_ref().map_err(Clone::clone)
    }
}
