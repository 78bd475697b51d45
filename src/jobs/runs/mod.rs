//! Runs, once they have started: their records, their state, and watching and stopping them.

mod attendance;
pub mod copies;
pub mod details;
mod hints;
pub mod history;
pub mod listing;
pub mod origin;
pub mod queue;
mod reader;
pub mod record;
pub mod running;
mod scattered;
pub mod stacks;
pub mod state;
pub mod stopping;
mod stored;
mod transcript;
pub mod verdict;
pub mod view;
pub mod watch;

pub use super::supervisor::{Stop, Swept};
use crate::nodes::{JSON, SYSTEM};
use crate::remote::Script;
use crate::script;

static PERMISSIONS: Script = script!("distgl_permissions");
pub(super) static RUN_FILES: Script = script!("distgl_run_files", &SYSTEM, &PERMISSIONS);
pub(super) static RECORDS: Script = script!("distgl_records", &RUN_FILES, &JSON);
