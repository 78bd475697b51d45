//! The `ini_file` module.

use std::ops::Range;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::text_file::{self, TextFile, with_newline};
use crate::map;
use crate::modules::support::options::Presence;
use crate::modules::support::{FileAttributes, Saving, with_path_result};
use crate::modules::{Module, Plan, Probe};

/// Sets or removes an option or a section of an INI file, and leaves the rest as it is.
///
/// Returns `msg`, `path`, `backup_file` and the file's attributes.
#[derive(Deserialize)]
pub struct IniFile {
    /// The file.
    #[serde(alias = "dest")]
    path: String,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// The section. Default: the lines before the first one.
    section: Option<String>,
    /// Among sections of that name, take the first that has all of these: a list of mappings with
    /// `option`, and `value` or `values`.
    #[serde(default)]
    section_has_values: Vec<Setting>,
    /// The option. Without one, `absent` removes the section.
    option: Option<String>,
    /// The option's value.
    value: Option<String>,
    /// Several values, one line each.
    values: Option<Vec<String>>,
    /// Replace, or remove, all lines of the option, whatever their values. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    exclusive: bool,
    /// Allow an option with no `=` and no value.
    #[serde(default)]
    allow_no_value: bool,
    /// Write `a=b` instead of `a = b`.
    #[serde(default)]
    no_extra_spaces: bool,
    /// Keep a line that differs only in the spaces around `=`.
    #[serde(default)]
    ignore_spaces: bool,
    /// Replace a line on which the option is commented out. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    modify_inactive_option: bool,
    /// Make the file, and its folder, if it is missing. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    create: bool,
    /// If the path is a link, write to its target instead of replacing the link.
    #[serde(default)]
    follow: bool,
    /// Keep the old file beside the new one, under a name with the time in it.
    #[serde(default)]
    backup: bool,
    #[serde(rename = "..")]
    attributes: FileAttributes,
}

#[derive(Deserialize)]
struct Setting {
    option: String,
    value: Option<String>,
    #[serde(default)]
    values: Vec<String>,
}

/// A line that sets an option.
#[derive(PartialEq)]
struct Entry<'t> {
    commented: bool,
    /// `None` if there is no `=`.
    value: Option<&'t str>,
}

fn entry<'t>(line: &'t str, option: &str) -> Option<Entry<'t>> {
    const BLANK: [char; 2] = [' ', '\t'];
    let line = line.trim_end_matches(['\r', '\n']).trim_start_matches(BLANK);
    let uncommented = line.strip_prefix(['#', ';']);
    let rest = uncommented.unwrap_or(line).trim_start_matches(BLANK).strip_prefix(option)?;
    let value = match rest.trim_start_matches(BLANK) {
        "" => None,
        rest => Some(rest.strip_prefix('=')?.trim_start_matches(BLANK)),
    };
    Some(Entry { commented: uncommented.is_some(), value })
}

fn active_value<'t>(line: &'t str, option: &str) -> Option<&'t str> {
    entry(line, option).filter(|it| !it.commented).map(|it| it.value.unwrap_or_default())
}

impl Module for IniFile {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(self.value.is_none() || self.values.is_none(), "give value or values, not both");
        ensure!(
            self.state == Presence::Absent || self.allow_no_value || !self.wanted().is_empty(),
            "Parameter 'value(s)' must be defined if state=present and allow_no_value=False."
        );
        let mut old = TextFile::open(host, &self.path, None).await?;
        let path = old.file.path.clone();
        if !old.file.exists() && !self.create {
            let failure = Plan::failed(format!("Destination {path} does not exist!"));
            return Ok(failure.with(map! { "rc" => 257 }));
        }
        let original = with_newline(old.text.trim_start_matches('\u{feff}'));
        let mut lines = text_file::lines(&original);
        let message = self.edit(&mut lines);
        let edited = lines.concat();
        let changes = edited != original || !(old.text.is_empty() || old.text.ends_with('\n'));

        let saving = Saving { backup: self.backup, ..self.attributes.clone().into() };
        if let Some(status) = old.file.status.as_mut().filter(|_| changes && !self.follow) {
            status.real_path = path.clone();
        }
        let plan = match (changes, old.file.exists()) {
            (true, _) => old.save(host, &edited, &saving, message).await?,
            (false, true) => old.save(host, &old.text, &saving, "").await?,
            (false, false) => Plan::new(),
        };
        let result = map! { "path" => &path, "msg" => if changes { message } else { "OK" } };
        Ok(with_path_result(plan.with(result), host, &path, old.file.status.as_ref()))
    }
}

impl IniFile {
    fn wanted(&self) -> Vec<&str> {
        let all = self.value.iter().chain(self.values.iter().flatten()).map(String::as_str);
        all.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    fn line(&self, option: &str, value: Option<&str>) -> String {
        let equals = if self.no_extra_spaces { "=" } else { " = " };
        value.map_or_else(|| format!("{option}\n"), |value| format!("{option}{equals}{value}\n"))
    }

    /// The lines of the section, with its heading.
    fn find_section(&self, lines: &[String]) -> Option<Range<usize>> {
        let end_from = |start: usize| {
            (start..lines.len()).find(|at| lines[*at].starts_with('[')).unwrap_or(lines.len())
        };
        let Some(name) = self.section.as_deref().filter(|name| !name.is_empty()) else {
            return Some(0..end_from(0));
        };
        let is_heading = |line: &str| {
            let heading = line.trim().strip_prefix('[').map(str::trim_start);
            let rest = heading.and_then(|heading| heading.strip_prefix(name.trim()));
            rest.is_some_and(|rest| rest.trim_start().starts_with(']'))
        };
        let has = |section: &[String], setting: &Setting| {
            let mut present = section.iter().filter_map(|it| active_value(it, &setting.option));
            let wanted: Vec<_> = setting.value.iter().chain(&setting.values).collect();
            present.any(|value| wanted.is_empty() || wanted.iter().any(|it| *it == value))
        };
        let starts = (0..lines.len()).filter(|at| is_heading(&lines[*at]));
        starts.map(|start| start..end_from(start + 1)).find(|range| {
            self.section_has_values.iter().all(|setting| has(&lines[range.clone()], setting))
        })
    }

    /// Returns what was done, if anything was.
    fn edit(&self, lines: &mut Vec<String>) -> &'static str {
        let option = self.option.as_deref().filter(|option| !option.is_empty());
        let Some(range) = self.find_section(lines) else {
            return match self.state {
                Presence::Present => self.add_section(lines, option),
                Presence::Absent => "OK",
            };
        };
        let mut section = lines[range.clone()].to_vec();
        let message = match (self.state, option) {
            (Presence::Present, Some(option)) => self.set(&mut section, option),
            (Presence::Present, None) => "OK",
            (Presence::Absent, Some(option)) => {
                let wanted = self.wanted();
                let goes = |value| self.exclusive || wanted.contains(&value);
                section = (lines[range.clone()].iter())
                    .filter(|line| !active_value(line, option).is_some_and(goes))
                    .cloned()
                    .collect();
                "option changed"
            }
            (Presence::Absent, None) => {
                section.clear();
                "section removed"
            }
        };
        lines.splice(range, section);
        message
    }

    fn add_section(&self, lines: &mut Vec<String>, option: Option<&str>) -> &'static str {
        lines.push(format!("[{}]\n", self.section.as_deref().unwrap_or_default()));
        for Setting { option: name, value, values } in &self.section_has_values {
            let values: Vec<_> = value.iter().chain(values).map(String::as_str).collect();
            let set_below = |value| Some(name.as_str()) == option && self.wanted().contains(value);
            let others = values.iter().filter(|value| !set_below(*value));
            lines.extend(others.map(|value| self.line(name, Some(value))));
            lines.extend((values.is_empty() && self.allow_no_value).then(|| self.line(name, None)));
        }
        let Some(option) = option else { return "only section added" };
        lines.extend(self.values_or_none().into_iter().map(|value| self.line(option, value)));
        "section and option added"
    }

    fn values_or_none(&self) -> Vec<Option<&str>> {
        let values: Vec<_> = self.wanted().into_iter().map(Some).collect();
        if values.is_empty() { vec![None] } else { values }
    }

    fn set(&self, section: &mut Vec<String>, option: &str) -> &'static str {
        let (mut missing, mut spare) = (self.values_or_none(), Vec::new());
        // Lines that have a wanted value keep their place.
        for (index, line) in section.iter_mut().enumerate() {
            let found = entry(line, option);
            let Some(found) = found.filter(|it| self.modify_inactive_option || !it.commented)
            else {
                continue;
            };
            let fits =
                |value: &Option<&str>| value.is_none_or(|it| it == found.value.unwrap_or(""));
            match missing.iter().position(fits).map(|at| missing.remove(at)) {
                Some(value)
                    if self.ignore_spaces && found == (Entry { commented: false, value }) => {}
                Some(value) => *line = self.line(option, value),
                None => spare.push(index),
            }
        }
        if self.exclusive && !self.allow_no_value {
            for index in spare {
                let value = (!missing.is_empty()).then(|| missing.remove(0));
                section[index] = value.map(|value| self.line(option, value)).unwrap_or_default();
            }
        }
        let is_filler =
            |line: &String| line.trim().is_empty() || line.trim().starts_with(['#', ';']);
        let end = section.iter().rposition(|line| !is_filler(line)).map_or(0, |last| last + 1);
        section.splice(end..end, missing.iter().map(|value| self.line(option, *value)));
        if missing.is_empty() { "option changed" } else { "option added" }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn an_option_changes_in_its_own_section_only() {
        let planned = plan::<IniFile>(
            "{path: /f, section: b, option: k, value: 2}",
            &[("/f", "[a]\nk = 1\n[b]\nk = 1\n")],
        );
        assert_eq!(planned, ["edit /f: [a]\nk = 1\n[b]\nk = 2\n"]);
    }
}
