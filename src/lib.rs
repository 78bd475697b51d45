//! The code behind the `distgl` command. Its stable interface is the command line, not this crate.
//!
//! Data flows one way. docs/architecture.md says which module may import which.
#![doc(hidden)]

pub mod base;
pub mod cli;
pub mod doctor;
pub mod engine;
pub mod input;
pub mod inventory;
pub mod jobs;
pub mod modules;
pub mod nodes;
pub mod playbook;
pub mod provision;
pub mod remote;
pub mod report;
pub mod template;
#[cfg(test)]
mod testing;
pub mod transfer;
pub mod vars;
