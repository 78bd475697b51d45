//! How many processes a node runs: a given number, or one for each of its cards.

use super::Slot;
use crate::base::diagnostic::Diagnostic;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PerNode {
    Count(u16),
    Cards,
}

impl PerNode {
    pub(super) fn on(self, slot: &Slot) -> usize {
        match self {
            Self::Count(count) => count.into(),
            Self::Cards => slot.cards,
        }
    }

    /// For a `framework` that needs the same number on all of these nodes. `flag` sets it.
    pub(super) fn on_all(
        self,
        slots: &[Slot],
        framework: &str,
        flag: &str,
    ) -> Result<usize, Diagnostic> {
        let least = slots.iter().map(|slot| self.on(slot)).min().unwrap_or(1);
        if slots.iter().all(|slot| self.on(slot) == least) {
            return Ok(least);
        }
        let counts = slots.iter().map(|slot| format!("{} has {}", slot.name, slot.cards));
        let counts = Vec::from_iter(counts).join(", ");
        Err(Diagnostic::new(format!(
            "{framework} needs as many processes on each node, but their cards differ: {counts}"
        ))
        .hint(format!("give {flag} {least}, or choose equal nodes with -l")))
    }
}
