//! The code behind the `distgl` command. Its stable interface is the command line, not this crate.
//!
//! Data flows one way. docs/architecture.md says which module may import which.
#![doc(hidden)]

mod base;
mod cli;
mod doctor;
mod engine;
mod input;
mod inventory;
mod jobs;
mod modules;
mod nodes;
mod playbook;
mod plugins;
mod provision;
mod remote;
mod report;
mod template;
#[cfg(test)]
mod testing;
mod transfer;
mod vars;

pub use cli::main;

/// What the suites in `tests/` use besides the binary. All else is private, so that unused code shows.
pub mod internals {
    pub use crate::base::diagnostic::Diagnostic;
    pub use crate::base::origin::SourceFile;
    pub use crate::base::value::{Kind, Map, Value};
    pub use crate::input::config::Config;
    pub use crate::input::keyvalue::parse as parse_key_values;
    pub use crate::input::vault::Keyring;
    pub use crate::input::yaml::{Loader, parse as parse_yaml};
    pub use crate::inventory::Inventory;
    pub use crate::jobs::launchers::{Launcher, Placement};
    pub use crate::jobs::runs::record::Record;
    pub use crate::jobs::runs::watch::follow;
    pub use crate::jobs::spec::{Duty, Evidence, JobSpec, Phase, Process, Ready, UserCommand};
    pub use crate::jobs::start::{LaunchOptions, prepare};
    pub use crate::modules::registry::{Entry, MODULES};
    pub use crate::nodes::Login;
    pub use crate::playbook::Catalogue;
    pub use crate::remote::{HostKeyPolicy, Pool, PoolOptions, Runner, SshTarget, Target};
    pub use crate::template::{FileOptions, Review, Scope, Templar, TemplateError};
}
