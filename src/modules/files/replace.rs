//! The `replace` module.

use std::ops::Range;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::text_file::TextFile;
use crate::map;
use crate::modules::support::{Retired, Saving};
use crate::modules::{Module, Plan, Probe};
use crate::template::pattern::{self, Flags};

/// Replaces every match of a regular expression in a file. Returns `msg` and `backup_file`.
/// Unlike Ansible's, it warns when it turns CRLF into LF, which both do.
#[derive(Deserialize)]
pub struct Replace {
    /// The file. A link is followed.
    #[serde(alias = "dest", alias = "destfile", alias = "name")]
    path: String,
    /// A Python regular expression, in which `^` and `$` match on every line.
    regexp: String,
    /// The new text, which may use `\1` and `\g<name>`. Default: nothing.
    #[serde(default)]
    replace: String,
    /// Replace only after the first match of this expression, in which `.` matches newlines too.
    #[serde(default)]
    after: String,
    /// Replace only before this expression: its last match, or the first one after `after`.
    #[serde(default)]
    before: String,
    /// The file's encoding, by Python's name. Default: `utf-8`.
    encoding: Option<String>,
    /// Has no effect. Older Ansible releases took it.
    follow: Option<Retired>,
    #[serde(rename = "..")]
    saving: Saving,
}

impl Module for Replace {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        if let Some(argument) = &self.follow {
            argument.warn("follow", "remove it: links are always followed");
        }
        let old = TextFile::open(host, &self.path, self.encoding.as_deref()).await?;
        let old = old.with_unix_endings();
        if !old.file.exists() {
            let message = format!("Path {} does not exist !", old.file.path);
            return Ok(Plan::failed(message).with(map! { "rc" => 257 }));
        }
        let Some(section) = self.section(&old.text)? else {
            let message = "Pattern for before/after params did not match the given file";
            return Ok(Plan::new().with(map! { "msg" => message, "rc" => 0 }));
        };
        let regex = pattern::compile(&self.regexp, Flags::MULTILINE)?;
        // A faulty replacement is an error even when nothing matches.
        if let Some(nothing) = pattern::compile("", Flags::NONE)?.search("")? {
            regex.expand(&nothing, &self.replace).context("Unable to process replace")?;
        }
        let (replaced, count) = regex.replace(&old.text[section.clone()], &self.replace, 0)?;
        let mut text = old.text.clone();
        text.replace_range(section, &replaced);
        let message = format!("{count} replacements made");
        Ok(old.save(host, &text, &self.saving, &message).await?.with(map! { "rc" => 0 }))
    }
}

impl Replace {
    /// The part of `text` between `after` and `before`.
    fn section(&self, text: &str) -> Result<Option<Range<usize>>> {
        let compile = |expression| pattern::compile(expression, Flags::DOT_ALL);
        let Some(start) = compile(&self.after)?.search(text)?.map(|found| found.range().end) else {
            return Ok(None);
        };
        if self.before.is_empty() {
            return Ok(Some(start..text.len()));
        }
        let ends = compile(&self.before)?;
        let mut ends = ends.matches(&text[start..]);
        let end = if self.after.is_empty() { ends.last() } else { ends.next() };
        Ok(end.transpose()?.map(|found| start..start + found.range().start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn only_text_past_after_is_replaced() {
        let planned = plan::<Replace>(
            "{path: /f, regexp: x, replace: z, after: mid}",
            &[("/f", "x\nmid\nx\n")],
        );
        assert_eq!(planned, ["edit /f: x\nmid\nz\n"]);
    }
}
