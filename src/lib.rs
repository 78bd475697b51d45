//! The code behind the `distgl` command. Its stable interface is the command line, not this crate.
//!
//! Data flows one way: each module imports only from the groups above its own.
#![doc(hidden)]

pub mod credentials;
pub mod diagnostic;
pub mod extra_vars;
pub mod keyvalue;
pub mod origin;
pub mod secrets;
pub mod text;
pub mod value;
pub mod vault;
pub mod yaml;
