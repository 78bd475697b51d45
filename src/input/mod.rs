//! Files and arguments, as people save and type them.

pub mod config;
pub mod credentials;
pub mod extra_vars;
pub mod keyvalue;
pub mod text;
pub mod vault;
pub mod yaml;
