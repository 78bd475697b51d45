//! What a plan saw of a host's files. The engine sends it along with each change to one of them,
//! so no module can write from an outdated reading, and none has to ask for that.

use std::collections::{HashMap, HashSet};

use super::Status;
use crate::remote::edits::{Expected, Fingerprint};

#[derive(Default)]
pub struct Sightings {
    /// By the path that was read. `None` if no file was there.
    contents: HashMap<String, Option<Fingerprint>>,
    absent: HashSet<String>,
    /// Where the paths that go through a link lead.
    real_paths: HashMap<String, String>,
}

impl Sightings {
    pub(super) fn note_content(&mut self, path: &str, content: Option<&[u8]>) {
        self.contents.insert(path.to_owned(), content.map(Fingerprint::of));
    }

    pub(super) fn note_status(&mut self, path: &str, status: Option<&Status>) {
        let Some(status) = status else {
            self.absent.insert(path.to_owned());
            return;
        };
        if status.real_path != path {
            self.real_paths.insert(path.to_owned(), status.real_path.clone());
        }
    }

    pub(super) fn forget(&mut self, path: &str) {
        self.absent.remove(path);
        for name in self.names_of(path) {
            self.contents.remove(&name);
        }
    }

    /// Takes in what a later round saw.
    pub fn extend(&mut self, later: Self) {
        self.contents.extend(later.contents);
        self.absent.extend(later.absent);
        self.real_paths.extend(later.real_paths);
    }

    /// Notes the task's own change, which a later round may undo. `content` is `None` if the file
    /// is gone, or its bytes are not at hand.
    pub fn note_change(&mut self, path: &str, content: Option<&[u8]>) {
        let names = self.names_of(path);
        self.forget(path);
        for name in names.iter().filter(|_| content.is_some()) {
            self.note_content(name, content);
        }
    }

    /// What must be at `path` for a change to it to erase nothing unseen. `None` if the plan
    /// neither read it nor found it absent.
    pub fn expected(&self, path: &str) -> Option<Expected> {
        match self.names_of(path).first() {
            Some(name) => Some(Expected { content: self.contents[name].clone(), was_read: true }),
            None => self.absent.get(path).map(|_| Expected { content: None, was_read: false }),
        }
    }

    /// The paths by which the file at `path` was read, with `path` itself first.
    pub fn names_of(&self, path: &str) -> Vec<String> {
        let leads_there = |name: &&String| {
            *name == path || self.real_paths.get(*name).is_some_and(|it| it == path)
        };
        let mut names: Vec<_> = self.contents.keys().filter(leads_there).cloned().collect();
        names.sort_by_key(|name| name != path);
        names
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holding(content: &str) -> Option<Expected> {
        Some(Expected { content: Some(Fingerprint::of(content.as_bytes())), was_read: true })
    }

    fn link_to(target: &str) -> Status {
        Status { real_path: target.to_owned(), ..Status::default() }
    }

    #[test]
    fn a_file_read_through_a_link_is_expected_at_its_real_path() {
        let mut seen = Sightings::default();
        seen.note_content("/link", Some(b"a"));
        seen.note_status("/link", Some(&link_to("/real")));
        assert_eq!(seen.expected("/real"), holding("a"));
        assert_eq!(seen.expected("/link"), holding("a"));
        assert_eq!(seen.expected("/other"), None);
    }

    #[test]
    fn a_status_alone_expects_only_absence() {
        let mut seen = Sightings::default();
        seen.note_status("/there", Some(&link_to("/there")));
        seen.note_status("/missing", None);
        assert_eq!(seen.expected("/there"), None);
        assert_eq!(seen.expected("/missing"), Some(Expected { content: None, was_read: false }));
    }

    #[test]
    fn content_counts_when_the_file_appeared_between_two_questions() {
        let mut seen = Sightings::default();
        seen.note_status("/new", None);
        seen.note_content("/new", Some(b"a"));
        assert_eq!(seen.expected("/new"), holding("a"));
    }

    #[test]
    fn an_undo_expects_what_the_task_wrote() {
        let mut seen = Sightings::default();
        seen.note_content("/etc/fstab", None);
        seen.note_status("/etc/fstab", None);
        seen.note_change("/etc/fstab", Some(b"new"));
        assert_eq!(seen.expected("/etc/fstab"), holding("new"));
        seen.note_change("/etc/fstab", None);
        assert_eq!(seen.expected("/etc/fstab"), None);
    }
}
