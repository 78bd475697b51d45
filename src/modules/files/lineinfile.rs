//! The `lineinfile` module.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::anchor::{Anchor, matching};
use super::text_file::{self, TextFile, with_newline};
use crate::map;
use crate::modules::support::options::Presence;
use crate::modules::support::{Retired, Saving};
use crate::modules::{Module, Plan, Probe};
use crate::template::pattern::{self, Flags, Regex};

/// Makes sure that a file has a line, or lacks it. Returns `msg`, `backup` and, for `absent`, `found`.
/// Unlike Ansible's, it warns when it turns CRLF into LF, which both do.
#[derive(Deserialize)]
pub struct LineInFile {
    /// The file. A link is followed.
    #[serde(alias = "dest", alias = "destfile", alias = "name")]
    path: String,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// The line. `present` needs it.
    #[serde(alias = "value")]
    line: Option<String>,
    /// A Python regular expression. The last line that matches is replaced; with `absent`, all
    /// that match are removed.
    #[serde(alias = "regex")]
    regexp: Option<String>,
    /// Plain text to look for, instead of `regexp`.
    search_string: Option<String>,
    /// Fill `\1` and `\g<name>` in `line` from `regexp`, and add nothing if that does not match.
    #[serde(default)]
    backrefs: bool,
    /// Put a new line after the last match of this expression, or at `EOF` (the default).
    insertafter: Option<String>,
    /// Put a new line before the last match of this expression, or at `BOF`.
    insertbefore: Option<String>,
    /// Use the first match instead of the last.
    #[serde(default)]
    firstmatch: bool,
    /// Make the file, and its folder, if it is missing.
    #[serde(default)]
    create: bool,
    /// The file's encoding, by Python's name. Default: `utf-8`.
    encoding: Option<String>,
    /// Has no effect. Older Ansible releases took it.
    follow: Option<Retired>,
    #[serde(rename = "..")]
    saving: Saving,
}

impl Module for LineInFile {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        self.check()?;
        let regex = self.regexp.as_ref().map(|it| pattern::compile(it, Flags::NONE)).transpose()?;
        let old = TextFile::open(host, &self.path, self.encoding.as_deref()).await?;
        let old = old.with_unix_endings();
        let mut lines = text_file::lines(&old.text);
        let plan = match self.state {
            Presence::Absent if !old.file.exists() => {
                return Ok(Plan::new().with(map! { "msg" => "file not present" }));
            }
            Presence::Absent => {
                let found = matching(&lines, |line| self.selects(regex.as_ref(), line))?;
                found.iter().for_each(|index| lines[*index].clear());
                let message = format!("{} line(s) removed", found.len());
                let plan = old.save(host, &lines.concat(), &self.saving, &message).await?;
                plan.with(map! { "found" => found.len() })
            }
            Presence::Present if !old.file.exists() && !self.create => {
                let message = format!("Destination {} does not exist !", old.file.path);
                return Ok(Plan::failed(message).with(map! { "rc" => 257 }));
            }
            Presence::Present => match self.put(regex.as_ref(), &mut lines)? {
                "" if !old.file.exists() => Plan::new().with(map! { "msg" => "" }),
                message => old.save(host, &lines.concat(), &self.saving, message).await?,
            },
        };
        let backup = plan.result.get("backup_file").cloned().unwrap_or("".into());
        let plan = plan.with(map! { "backup" => backup });
        Ok(match self.regexp.as_ref().or(self.search_string.as_ref()) {
            Some(wanted) if wanted.is_empty() => plan.warning(
                "an empty regexp or search_string matches every line, so the last is replaced",
            ),
            _ => plan,
        })
    }
}

impl LineInFile {
    fn check(&self) -> Result<()> {
        if let Some(argument) = &self.follow {
            argument.warn("follow", "remove it: links are always followed");
        }
        ensure!(
            self.search_string.is_none() || (self.regexp.is_none() && !self.backrefs),
            "search_string is mutually exclusive with regexp and backrefs"
        );
        let given = [&self.line, &self.regexp, &self.search_string].map(Option::is_some);
        match self.state {
            Presence::Present => {
                ensure!(!self.backrefs || given[1], "regexp is required with backrefs=true");
                ensure!(given[0], "line is required with state=present");
            }
            Presence::Absent => ensure!(
                given.contains(&true),
                "one of line, search_string, or regexp is required with state=absent"
            ),
        }
        Ok(())
    }

    fn is_the_line(&self, line: &str) -> bool {
        self.line.as_deref() == Some(line.trim_end_matches(['\r', '\n']))
    }

    fn selects(&self, regex: Option<&Regex>, line: &str) -> Result<bool> {
        Ok(match (regex, &self.search_string) {
            (Some(regex), _) => regex.is_match(line)?,
            (_, Some(text)) => line.contains(text),
            _ => self.is_the_line(line),
        })
    }

    fn choose(&self, found: Vec<usize>) -> Option<usize> {
        if self.firstmatch { found.first() } else { found.last() }.copied()
    }

    /// Returns what was done, or nothing.
    fn put(&self, regex: Option<&Regex>, lines: &mut Vec<String>) -> Result<&'static str> {
        let line = self.line.as_deref().context("line is required with state=present")?;
        let searches = regex.is_some() || self.search_string.is_some();
        let selected = self.choose(matching(lines, |it| Ok(searches && self.selects(regex, it)?))?);
        if let Some(index) = selected {
            let mut new = line.to_owned();
            if let Some(regex) = regex.filter(|_| self.backrefs)
                && let Some(found) = regex.search(&lines[index])?
            {
                new = regex.expand(&found, line)?;
            }
            return Ok(replace(&mut lines[index], &new));
        }

        let anchor = Anchor::new(self.insertafter.as_deref(), self.insertbefore.as_deref())?;
        let anchored = match anchor.regex() {
            Some(regex) => {
                self.choose(matching(lines, |it| Ok(!self.is_the_line(it) && regex.is_match(it)?))?)
            }
            None => None,
        };
        // With `firstmatch`, Ansible looks no further than the anchor for the line itself.
        let searched = anchored.filter(|_| self.firstmatch).unwrap_or(lines.len());
        if let Some(index) = lines[..searched].iter().rposition(|it| self.is_the_line(it)) {
            return Ok(replace(&mut lines[index], line));
        }
        let place = anchor.place(anchored, lines.len());
        if self.backrefs || lines.get(place).is_some_and(|next| self.is_the_line(next)) {
            return Ok("");
        }
        text_file::insert(lines, place, [format!("{line}\n")]);
        Ok("line added")
    }
}

fn replace(line: &mut String, new: &str) -> &'static str {
    let old = std::mem::replace(line, with_newline(new));
    if old == *line { "" } else { "line replaced" }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn the_last_match_is_replaced() {
        let planned =
            plan::<LineInFile>("{path: /f, regexp: ^a, line: a=3}", &[("/f", "a=1\na=2\nb\n")]);
        assert_eq!(planned, ["edit /f: a=1\na=3\nb\n"]);
    }

    #[test]
    fn a_line_that_is_there_needs_nothing() {
        let planned = plan::<LineInFile>("{path: /f, line: a}", &[("/f", "a\nb")]);
        assert!(planned.is_empty(), "{planned:?}");
    }

    #[test]
    fn an_unfinished_last_line_is_ended_first() {
        let planned = plan::<LineInFile>("{path: /f, line: b}", &[("/f", "a")]);
        assert_eq!(planned, ["edit /f: a\nb\n"]);
    }

    #[test]
    fn create_makes_the_folder_too() {
        let planned = plan::<LineInFile>("{path: /d/f, line: a, create: true}", &[]);
        assert_eq!(planned, ["mkdir /d", "create /d/f: a\n"]);
    }

    #[test]
    fn a_missing_file_fails_without_create() {
        let planned = plan::<LineInFile>("{path: /f, line: a}", &[]);
        assert_eq!(planned, ["fail: Destination /f does not exist !"]);
    }

    #[test]
    fn another_mode_alone_writes_nothing() {
        let planned = plan::<LineInFile>("{path: /f, line: a, mode: go-r}", &[("/f", "a\n")]);
        assert_eq!(planned, ["chmod 600 /f"]);
    }
}
