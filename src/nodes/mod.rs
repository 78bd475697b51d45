//! The cluster's nodes, as all commands see them.
//!
//! The inventory gives a `Login` for each. Logging in gives a `Node`, which carries its `Survey`.

pub mod activation;
pub mod addresses;
pub mod default_user;
pub mod gpus;
pub mod groups;
pub mod holdings;
pub mod links;
mod node;
mod refusal;
pub mod sharing;
pub mod shell;
mod survey;

pub use node::{LONG_PATIENCE, Login, Node, PATIENCE, Route, join};
pub use refusal::{Refusal, Result, gather, on_all};
pub use survey::RunningJob;

use crate::remote::Script;
use crate::script;

pub static SYSTEM: Script = script!("distgl_system");
pub static JSON: Script = script!("distgl_json");
pub static STATE: Script = script!("distgl_state", &SYSTEM, &JSON);
pub static MOUNTS: Script = script!("distgl_mounts");

/// For names and keys that no other run may have or guess.
pub fn random_hex<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the system gives random numbers");
    hex::encode(bytes)
}
