//! The code behind the `distgl` command. Its stable interface is the command line, not this crate.
//!
//! Data flows one way. docs/architecture.md says which module may import which.
#![doc(hidden)]

pub mod cli;
pub mod cluster;
pub mod config;
pub mod credentials;
pub mod diagnostic;
pub mod doctor;
pub mod effects;
pub mod engine;
pub mod exit;
pub mod extra_vars;
pub mod inventory;
pub mod jobs;
pub mod keyvalue;
pub mod modules;
pub mod nodes;
pub mod origin;
pub mod playbook;
pub mod remote;
pub mod report;
pub mod secrets;
pub mod sync;
pub mod template;
#[cfg(test)]
mod testing;
pub mod text;
pub mod transfer;
pub mod value;
pub mod vars;
pub mod vault;
pub mod yaml;
