//! Runs plays: schedules tasks over hosts, applies what modules plan, and emits events.
//!
//! Everything here runs on one thread, inside a `tokio::task::LocalSet`.

mod access;
mod accounts;
mod controls;
mod event;
mod schedule;
mod site;
mod task;

pub use access::{Access, LoginDefaults};
pub use event::{Counts, Event, Finished, Observer, Recap, Stats};
pub use schedule::run::{Run, RunOptions};
pub use site::Site;
pub use task::outcome::{Outcome, Status};

type Result<T> = std::result::Result<T, crate::base::diagnostic::Diagnostic>;

/// A host's name in the inventory.
pub type Host = std::sync::Arc<str>;
