//! Where `insertafter` and `insertbefore` put new lines.

use anyhow::{Result, bail};

use crate::template::pattern::{self, Flags, Regex};

pub enum Anchor {
    Start,
    End,
    After(Regex),
    Before(Regex),
}

impl Anchor {
    pub fn new(after: Option<&str>, before: Option<&str>) -> Result<Self> {
        Ok(match (after, before) {
            (Some(_), Some(_)) => {
                bail!("parameters are mutually exclusive: insertbefore|insertafter")
            }
            (Some("BOF"), _) | (_, Some("BOF")) => Self::Start,
            (Some("EOF"), _) | (None, None) => Self::End,
            (Some(regexp), _) => Self::After(pattern::compile(regexp, Flags::NONE)?),
            (_, Some(regexp)) => Self::Before(pattern::compile(regexp, Flags::NONE)?),
        })
    }

    pub fn regex(&self) -> Option<&Regex> {
        match self {
            Self::After(regex) | Self::Before(regex) => Some(regex),
            Self::Start | Self::End => None,
        }
    }

    /// The index for a new line among `count`, given the line that the expression matched.
    pub fn place(&self, matched: Option<usize>, count: usize) -> usize {
        match (self, matched) {
            (Self::Start, _) => 0,
            (Self::After(_), Some(index)) => count.min(index + 1),
            (Self::Before(_), Some(index)) => index,
            _ => count,
        }
    }
}

/// The indexes of the lines that `test` accepts.
pub fn matching(lines: &[String], test: impl Fn(&str) -> Result<bool>) -> Result<Vec<usize>> {
    let verdicts = lines.iter().enumerate().map(|(index, line)| Ok(test(line)?.then_some(index)));
    verdicts.filter_map(Result::transpose).collect()
}
