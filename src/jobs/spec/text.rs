//! Text with blanks for what only an attempt knows, such as a node's address or a port's number.
//!
//! A blank is a part of its own, never a pattern in a string, so the user's text stays as typed.

use std::fmt::Display;
use std::ops::Add;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value as Json;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text(Vec<Part>);

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Part {
    Literal(String),
    Node { slot: usize, fact: Fact },
    Port(&'static str),
    Run(()),
    AttemptSuffix(()),
    Cpus { slot: usize, divisor: usize, least: usize },
    ShellWord(Text),
    Json { value: Json, is_indented: bool },
    Secret { index: usize, shown: String },
    Unshown(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    Address,
    Interface,
    User,
    Home,
    Workspace,
    /// The node's own Python, not the venv's.
    Python,
}

impl Text {
    /// A fact about the node that gets this slot.
    pub fn of(slot: usize, fact: Fact) -> Self {
        Self(vec![Part::Node { slot, fact }])
    }

    pub(super) fn port(name: &'static str) -> Self {
        Self(vec![Part::Port(name)])
    }

    pub fn run_number() -> Self {
        Self(vec![Part::Run(())])
    }

    /// Nothing in the first attempt, and then such as `-2`.
    pub fn attempt_suffix() -> Self {
        Self(vec![Part::AttemptSuffix(())])
    }

    /// Relative to the workspace.
    pub fn run_folder() -> Self {
        Self::from(".distgl/runs/") + Self::run_number()
    }

    /// A node's CPUs divided by `divisor`, but at least `least`.
    pub fn cpus(slot: usize, divisor: usize, least: usize) -> Self {
        Self(vec![Part::Cpus { slot, divisor, least }])
    }

    /// The texts within `value` are filled in before it is written.
    pub fn json(value: Json, is_indented: bool) -> Self {
        Self(vec![Part::Json { value, is_indented }])
    }

    /// Text that the process gets, and that records and `--dry-run` leave out.
    pub(super) fn unshown(text: impl Into<String>) -> Self {
        Self(vec![Part::Unshown(text.into())])
    }

    /// Quoted as one word for a shell.
    pub(super) fn quoted(self) -> Self {
        match self.literal() {
            Some(word) => crate::remote::quote(word).into(),
            None => Self(vec![Part::ShellWord(self)]),
        }
    }

    /// Makes a path that is relative to the workspace absolute, so that it survives a `cd`.
    pub fn in_workspace_of(self, slot: usize) -> Self {
        match self.0.first() {
            Some(Part::Literal(start)) if start.starts_with('/') => self,
            _ => Self::of(slot, Fact::Workspace) + "/" + self,
        }
    }

    /// The whole text, if it has no blank.
    pub fn literal(&self) -> Option<&str> {
        match self.0.as_slice() {
            [] => Some(""),
            [Part::Literal(text)] => Some(text),
            _ => None,
        }
    }

    /// Moves each part that `show` alters into `withheld`.
    pub(super) fn withhold(&mut self, withheld: &mut Vec<String>, show: impl Fn(&str) -> String) {
        for part in &mut self.0 {
            let Part::Literal(text) = part else { continue };
            let shown = show(text);
            if shown != *text {
                let index = withheld.iter().position(|known| known == text).unwrap_or_else(|| {
                    withheld.push(text.clone());
                    withheld.len() - 1
                });
                *part = Part::Secret { index, shown };
            }
        }
    }

    /// With each blank in angle brackets, and what is not shown only if `is_whole`.
    #[cfg(test)]
    pub fn sketch(&self, is_whole: bool) -> String {
        let sketch = |part: &Part| match part {
            Part::Literal(text) => text.clone(),
            Part::Unshown(text) => if is_whole { text } else { "" }.to_owned(),
            Part::Node { slot, fact } => format!("<{fact:?} {slot}>").to_lowercase(),
            Part::Port(name) => format!("<port {name}>"),
            Part::Run(()) => "<run>".to_owned(),
            Part::ShellWord(word) => format!("'{}'", word.sketch(is_whole)),
            other => format!("<{}>", serde_json::json!(other)),
        };
        self.0.iter().map(sketch).collect()
    }
}

impl<T: Display> From<T> for Text {
    fn from(value: T) -> Self {
        let text = value.to_string();
        Self(if text.is_empty() { Vec::new() } else { vec![Part::Literal(text)] })
    }
}

impl<T: Into<Self>> Add<T> for Text {
    type Output = Self;

    fn add(mut self, more: T) -> Self {
        for part in more.into().0 {
            match (self.0.last_mut(), part) {
                (Some(Part::Literal(last)), Part::Literal(text)) => last.push_str(&text),
                (_, part) => self.0.push(part),
            }
        }
        self
    }
}

impl FromIterator<Self> for Text {
    fn from_iter<I: IntoIterator<Item = Self>>(texts: I) -> Self {
        texts.into_iter().fold(Self::default(), Add::add)
    }
}

/// A plain string where it has no blank. The key is one that no variable can have as its name.
impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(text) = self.literal() {
            return serializer.serialize_str(text);
        }
        let mut map = serializer.serialize_map(Some(1))?;
        map.serialize_entry("$text", &self.0)?;
        map.end()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn text_that_looks_like_a_blank_stays_text() {
        assert_eq!(json!(Text::from("{\"$text\": ") + "<run>" + 7), json!("{\"$text\": <run>7"));
    }

    #[test]
    fn blanks_are_stored_as_parts() {
        let text = Text::from("tcp://") + Text::of(0, Fact::Address) + ":" + Text::port("master");
        let address = json!({"node": {"slot": 0, "fact": "address"}});
        let parts = json!([{"literal": "tcp://"}, address, {"literal": ":"}, {"port": "master"}]);
        assert_eq!(json!(text), json!({"$text": parts}));
    }

    #[test]
    fn an_absolute_path_stays_out_of_the_workspace() {
        assert_eq!(Text::from("/data/g").in_workspace_of(1).sketch(true), "/data/g");
        let inside = Text::run_folder().in_workspace_of(1);
        assert_eq!(inside.sketch(true), "<workspace 1>/.distgl/runs/<run>");
    }
}
