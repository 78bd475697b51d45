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

#[cfg(test)]
mod tests {
    use super::*;

    /// Which of four tasks run: one untagged, and one each tagged `web`, `always`, and `never` with `wipe`.
    fn running(only: &str, skip: &str) -> [bool; 4] {
        let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
        let filter = TagFilter { only: words(only), skip: words(skip) };
        ["", "web", "always", "never wipe"]
            .map(|tags| filter.admits(&words(tags).into_iter().collect()))
    }

    #[test]
    fn never_runs_only_when_one_of_its_tags_is_named() {
        assert_eq!(running("", ""), [true, true, true, false]);
        assert_eq!(running("tagged", ""), [false, true, true, false]);
        assert_eq!(running("wipe", ""), [false, false, true, true]);
    }

    #[test]
    fn always_runs_unless_it_is_itself_skipped() {
        assert_eq!(running("untagged", ""), [true, false, true, false]);
        assert_eq!(running("", "all"), [false, false, true, false]);
        assert_eq!(running("web", "always web"), [false; 4]);
    }
}
