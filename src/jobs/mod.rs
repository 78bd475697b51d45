//! Distributed jobs: launchers plan them, and supervisors on the nodes run them.
//!
//! A launch surveys the nodes (`site`), has a launcher turn that into a `model::Job`, checks what
//! the job needs (`preflight`), then records and starts it (`start`). From there on the controller
//! only watches.

pub mod command;
pub mod copies;
mod hints;
pub mod inquiry;
pub mod launchers;
pub mod manage;
pub mod members;
pub mod model;
pub mod network;
pub mod preflight;
pub mod record;
pub mod scripts;
pub mod site;
pub mod staging;
pub mod start;
mod upload;
pub mod view;
pub mod watch;

use crate::diagnostic::Diagnostic;
use crate::exit::Exit;

/// Why a command did not do its work: each cause, and the exit code.
#[derive(Debug)]
pub struct Refusal {
    pub causes: Vec<Diagnostic>,
    pub code: Exit,
}

pub type Result<T> = std::result::Result<T, Refusal>;

impl From<Diagnostic> for Refusal {
    fn from(cause: Diagnostic) -> Self {
        Self { causes: vec![cause], code: Exit::ERROR }
    }
}

impl Refusal {
    /// An error if there is any cause.
    pub fn of_any(causes: Vec<Diagnostic>) -> Result<()> {
        if causes.is_empty() { Ok(()) } else { Err(Self { causes, code: Exit::ERROR }) }
    }
}

/// All values, or all causes, so that the user can mend every node at once.
pub fn gather<T>(results: impl IntoIterator<Item = Result<T>>) -> Result<Vec<T>> {
    let (mut values, mut all) = (Vec::new(), Refusal { causes: Vec::new(), code: Exit::ERROR });
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(refusal) => {
                all.causes.extend(refusal.causes);
                all.code = all.code.max(refusal.code);
            }
        }
    }
    if all.causes.is_empty() { Ok(values) } else { Err(all) }
}
