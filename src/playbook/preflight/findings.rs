//! What is missing or wrong where no host is sure to go, gathered for one warning.

use std::collections::HashSet;

use indexmap::IndexMap;

use crate::base::diagnostic::Diagnostic;
use crate::playbook::Result;

/// By message: the first, and every place.
#[derive(Default)]
pub struct Findings(IndexMap<String, (Diagnostic, HashSet<String>)>);

impl Findings {
    /// Keeps `finding` for the warning, or returns it as the error if a host is sure to reach it.
    pub fn add(&mut self, finding: Diagnostic, is_sure: bool) -> Result<()> {
        if is_sure {
            return Err(finding);
        }
        let place = finding.origin.as_ref().map(ToString::to_string).unwrap_or_default();
        let entry = self.0.entry(finding.message.clone()).or_insert((finding, HashSet::new()));
        entry.1.insert(place);
        Ok(())
    }

    pub fn conclude(self, is_strict: bool) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut text = String::from("a host that reaches one of these will fail there");
        let mut hints = HashSet::new();
        for (finding, places) in self.0.values() {
            let (message, hint) = finding.wording();
            text += &format!("\n- {message}");
            if let Some(origin) = &finding.origin {
                text += &match places.len() - 1 {
                    0 => format!(" (at {origin})"),
                    others => format!(" (at {origin}, and {others} more)"),
                };
            }
            text.extend(hint.filter(|it| hints.insert(it.clone())).map(|it| format!("; {it}")));
        }
        if is_strict {
            return Err(Diagnostic::new(text).hint("without --strict, this is a warning"));
        }
        Diagnostic::new(text).hint("--strict makes this an error").warn();
        Ok(())
    }
}
