//! The code behind the `distgl` command. Its stable interface is the command line, not this crate.
//!
//! Data flows one way: each module imports only from the groups above its own.
#![doc(hidden)]

pub mod diagnostic;
pub mod origin;
pub mod secrets;
pub mod value;
