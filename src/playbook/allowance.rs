//! Bounds what a playbook grows to once its imports and roles are read. A few small files that
//! each import the next one twice would otherwise fill the machine.

use super::Result;
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;
use crate::template::heap::Usage;

const MAX_TASKS: usize = 50_000;
const MAX_BYTES: usize = 128 << 20;

/// For one playbook, or for one include.
pub struct Allowance {
    tasks: usize,
    start: Usage,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { tasks: 0, start: Usage::now() }
    }
}

impl Allowance {
    /// Finding and reading files takes about as long as parsing this many tasks.
    pub(super) const ROLE: usize = 10;
    pub(super) const PLAY: usize = 10;
    pub(super) const IMPORT: usize = 2;

    pub(super) fn spend(&mut self, tasks: usize, entry: &Value) -> Result<()> {
        self.tasks += tasks;
        let limit = if self.tasks > MAX_TASKS {
            format!("{MAX_TASKS} tasks")
        } else if Usage::since(self.start).held() > MAX_BYTES {
            format!("{} MiB of memory", MAX_BYTES >> 20)
        } else {
            return Ok(());
        };
        let message =
            format!("with its imports and roles, the playbook is over the limit of {limit}");
        Err(Diagnostic::about(entry, message))
    }
}
