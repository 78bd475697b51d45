//! `--tags` and `--skip-tags`.

use std::collections::BTreeSet;

use super::{Context, Result};
use crate::template::Templar;

#[derive(Clone, Debug, Default)]
pub struct TagFilter {
    /// Empty means `all`.
    pub only: Vec<String>,
    pub skip: Vec<String>,
}

impl TagFilter {
    pub fn admits(&self, tags: &BTreeSet<String>) -> bool {
        let (always, never) = (tags.contains("always"), tags.contains("never"));
        let matches = |wanted: &String| match wanted.as_str() {
            "all" => !never,
            "tagged" => !tags.is_empty() && !never,
            "untagged" => tags.is_empty() || tags.contains(wanted),
            _ => tags.contains(wanted),
        };
        let selected = always || self.only.iter().any(matches) || (self.only.is_empty() && !never);
        let skipped = self.skip.iter().any(|unwanted| match unwanted.as_str() {
            "all" => !always,
            "tagged" => !tags.is_empty(),
            _ => matches(unwanted),
        });
        selected && !skipped
    }
}

impl Context {
    /// `templar` is called only if a tag is a template.
    pub fn tags(&self, templar: impl Fn() -> Result<Templar>) -> Result<BTreeSet<String>> {
        let mut tags = BTreeSet::new();
        for entry in self.entries("tags") {
            let entry =
                if entry.has_template() { templar()?.render(entry)? } else { entry.clone() };
            for text in entry.one_or_many() {
                tags.extend(text.to_string().split(',').map(|tag| tag.trim().to_owned()));
            }
        }
        Ok(tags)
    }
}
