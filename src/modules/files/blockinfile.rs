//! The `blockinfile` module.

use anyhow::Result;
use serde::Deserialize;

use super::anchor::{Anchor, matching};
use super::text_file::{self, TextFile, with_newline};
use crate::map;
use crate::modules::support::options::Presence;
use crate::modules::support::{Retired, Saving};
use crate::modules::{Module, Plan, Probe};

/// Keeps a block of lines in a file, between two marker lines. Returns `msg` and `backup_file`.
#[derive(Deserialize)]
pub struct BlockInFile {
    /// The file. A link is followed.
    #[serde(alias = "dest", alias = "destfile", alias = "name")]
    path: String,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// The lines between the markers. If it is empty, the block is removed.
    #[serde(default, alias = "content")]
    block: String,
    /// The marker line, with `{mark}` in it. Default: `# {mark} ANSIBLE MANAGED BLOCK`.
    marker: Option<String>,
    /// `{mark}` in the first marker. Default: `BEGIN`.
    marker_begin: Option<String>,
    /// `{mark}` in the second marker. Default: `END`.
    marker_end: Option<String>,
    /// Put a new block after the last line that matches this expression, or at `EOF` (the
    /// default). With `(?m)`, the expression may span lines.
    insertafter: Option<String>,
    /// Put a new block before the last line that matches this expression, or at `BOF`.
    insertbefore: Option<String>,
    /// Keep a blank line before the block, unless it starts the file.
    #[serde(default)]
    prepend_newline: bool,
    /// Keep a blank line after the block, unless it ends the file.
    #[serde(default)]
    append_newline: bool,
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

impl Module for BlockInFile {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        if let Some(argument) = &self.follow {
            argument.warn("follow", "remove it: links are always followed");
        }
        let old = TextFile::open(host, &self.path, self.encoding.as_deref()).await?;
        let (path, present) = (&old.file.path, self.state == Presence::Present);
        let message = match (old.file.exists(), self.create) {
            (false, false) => {
                let failure = Plan::failed(format!("Path {path} does not exist !"));
                return Ok(failure.with(map! { "rc" => 257 }));
            }
            (false, true) if !present => {
                return Ok(Plan::new().with(map! { "msg" => format!("File {path} not present") }));
            }
            (false, true) => "File created",
            _ if present && !self.block.is_empty() => "Block inserted",
            _ => "Block removed",
        };
        old.save(host, &self.edit(&old.text)?, &self.saving, message).await
    }
}

impl BlockInFile {
    fn marker(&self, mark: Option<&str>, usual: &str) -> String {
        let marker = self.marker.as_deref().unwrap_or("# {mark} ANSIBLE MANAGED BLOCK");
        marker.replace("{mark}", mark.unwrap_or(usual)) + "\n"
    }

    fn edit(&self, text: &str) -> Result<String> {
        let begin = self.marker(self.marker_begin.as_deref(), "BEGIN");
        let end = self.marker(self.marker_end.as_deref(), "END");
        let anchor = Anchor::new(self.insertafter.as_deref(), self.insertbefore.as_deref())?;
        let mut lines = text_file::lines(text);
        let last = |marker: &str| lines.iter().rposition(|line| line == marker);
        let place = match (last(&begin), last(&end)) {
            (Some(one), Some(other)) => {
                lines.drain(one.min(other)..=one.max(other));
                one.min(other)
            }
            _ => anchor.place(self.anchored_line(&anchor, text, &lines)?, lines.len()),
        };

        let mut new = Vec::new();
        if self.state == Presence::Present {
            let parted = |line: Option<&String>| line.is_none_or(|line| line == "\n");
            if self.prepend_newline && !parted(lines[..place].last()) {
                new.push("\n".to_owned());
            }
            if !self.block.is_empty() {
                new.extend([begin, with_newline(&self.block), end]);
            }
            if self.append_newline && !parted(lines.get(place)) {
                new.push("\n".to_owned());
            }
        }
        text_file::insert(&mut lines, place, new);
        Ok(lines.concat())
    }

    fn anchored_line(
        &self,
        anchor: &Anchor,
        text: &str,
        lines: &[String],
    ) -> Result<Option<usize>> {
        let Some(regex) = anchor.regex() else { return Ok(None) };
        let source = self.insertafter.as_ref().or(self.insertbefore.as_ref());
        let flags = source.and_then(|source| source.strip_prefix("(?")).unwrap_or_default();
        if !flags.chars().take_while(char::is_ascii_lowercase).any(|flag| flag == 'm') {
            return Ok(matching(lines, |line| Ok(regex.is_match(line)?))?.pop());
        }
        Ok(regex.search(text)?.map(|found| {
            let range = found.range();
            let offset = if matches!(anchor, Anchor::After(_)) { range.end } else { range.start };
            text[..offset].matches('\n').count()
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn a_block_is_replaced_where_it_stands() {
        let planned = plan::<BlockInFile>(
            "{path: /f, marker: '#{mark}', block: new}",
            &[("/f", "a\n#BEGIN\nold\n#END\nb\n")],
        );
        assert_eq!(planned, ["edit /f: a\n#BEGIN\nnew\n#END\nb\n"]);
    }

    #[test]
    fn absent_takes_the_markers_too() {
        let planned = plan::<BlockInFile>(
            "{path: /f, marker: '#{mark}', state: absent}",
            &[("/f", "a\n#BEGIN\nold\n#END\n")],
        );
        assert_eq!(planned, ["edit /f: a\n"]);
    }
}
