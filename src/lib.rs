//! The code behind the `distgl` command. Its stable interface is the command line, not this crate.
//!
//! Data flows one way. docs/architecture.md says which module may import which.
#![doc(hidden)]

pub mod cluster;
pub mod config;
pub mod credentials;
pub mod diagnostic;
pub mod effects;
pub mod extra_vars;
pub mod inventory;
pub mod keyvalue;
pub mod modules;
pub mod origin;
pub mod remote;
pub mod secrets;
pub mod template;
pub mod text;
pub mod value;
pub mod vault;
pub mod yaml;
