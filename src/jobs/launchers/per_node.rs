//! How many processes a node runs: a given number, or one for each of its cards.

use super::Slot;
use crate::base::diagnostic::Diagnostic;
use crate::nodes::Login;

pub const MOST_PROCESSES: u16 = 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PerNode {
    /// What the host's variable `procs_per_node` says, or else one.
    #[default]
    OfHost,
    Count(u16),
    Cards,
}

impl std::str::FromStr for PerNode {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(count @ 1..=MOST_PROCESSES) => Ok(Self::Count(count)),
            _ if text == "gpu" => Ok(Self::Cards),
            _ => Err(format!("expected a number from 1 to {MOST_PROCESSES}, or `gpu`")),
        }
    }
}

impl PerNode {
    /// What a host's variable says.
    pub fn of_host(login: &Login) -> Result<Self, Diagnostic> {
        let Some(text) = &login.procs_per_node else { return Ok(Self::OfHost) };
        text.parse().map_err(|why| {
            Diagnostic::new(format!("{}: procs_per_node is `{text}`: {why}", login.name))
                .hint(format!("`distgl vars {} procs_per_node` shows where it is set", login.name))
        })
    }

    pub(super) fn counts_cards(self, login: &Login) -> bool {
        self.or(Self::of_host(login).unwrap_or_default()) == Self::Cards
    }

    fn or(self, of_host: Self) -> Self {
        if self == Self::OfHost { of_host } else { self }
    }

    pub(super) fn on(self, slot: &Slot) -> usize {
        match self.or(slot.per_node) {
            Self::OfHost => 1,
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
        let counts = slots.iter().map(|slot| format!("{} has {}", slot.name, self.on(slot)));
        let counts = Vec::from_iter(counts).join(", ");
        let source = if self == Self::Cards { "cards" } else { "procs_per_node" };
        Err(Diagnostic::new(format!(
            "{framework} needs as many processes on each node, but their {source} differ: {counts}"
        ))
        .hint(format!("give {flag} {least}, or choose equal nodes with -l")))
    }
}
