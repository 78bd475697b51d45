//! Runs plays: schedules tasks over hosts, applies what modules plan, and emits events.
//!
//! Everything here runs on one thread, inside a `tokio::task::LocalSet`.

mod access;
mod apply;
mod background;
mod batch;
mod changes;
mod conflicts;
mod controls;
mod diff;
mod event;
mod handlers;
mod include;
mod looping;
mod meta;
mod outcome;
mod prompts;
mod read_ahead;
mod run;
mod schedule;
mod site;
mod task;
mod turn;

pub use access::{Access, Login};
pub use event::{Counts, Event, Finished, Observer, Recap};
pub use outcome::{Outcome, Status};
pub use run::{Run, RunOptions};
pub use site::Site;

type Result<T> = std::result::Result<T, crate::diagnostic::Diagnostic>;

/// A host's name in the inventory.
pub type Host = std::sync::Arc<str>;
