//! Ansible's INI inventories: `[group]`, `[group:vars]` and `[group:children]`.

use std::sync::Arc;

use indexmap::IndexMap;

use super::build::Builder;
use super::{Result, UNGROUPED, literal};
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::{Origin, SourceFile};
use crate::base::value::{Map, Value};
use crate::input::credentials;
use crate::input::text::{self, CURLY_QUOTES, STRAIGHTEN_QUOTES};
use crate::input::yaml::VALUE_LIMIT;

const WORD_LIMIT: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum Section {
    Hosts,
    Variables,
    Children,
}

/// A group that was used before any section defined it.
struct Awaited {
    origin: Origin,
    parents: Vec<usize>,
}

struct Reader<'a, 'b> {
    builder: &'a mut Builder<'b>,
    group: usize,
    section: Section,
    awaited: IndexMap<String, Awaited>,
}

pub fn read(builder: &mut Builder<'_>, file: &Arc<SourceFile>) -> Result<()> {
    // Each value follows a line break, `=`, `,` or bracket, so this bounds memory before any is built.
    if file.text.bytes().filter(|byte| b"\n=,[({".contains(byte)).count() > VALUE_LIMIT {
        let name = file.path.display();
        return Err(Diagnostic::new(format!("{name} is over the limit of {VALUE_LIMIT} values")));
    }
    let mut reader =
        Reader { builder, group: UNGROUPED, section: Section::Hosts, awaited: IndexMap::new() };
    for (number, line) in (1..).zip(file.text.lines()) {
        let content = line.trim();
        if !is_blank_or_comment(content) {
            let indentation = line.chars().take_while(|letter| letter.is_whitespace()).count();
            let origin = Origin::new(file, number, indentation as u32 + 1);
            reader.line(content, &origin).map_err(|error| error.at(Some(&origin)))?;
        }
    }
    match reader.awaited.first() {
        None => Ok(()),
        Some((name, awaited)) => {
            let defined = reader.builder.inventory.all_groups().filter(|group| group != name);
            Err(Diagnostic::new(format!("the group `{name}` is not defined"))
                .at(Some(&awaited.origin))
                .hint(format!("add a `[{name}]` section"))
                .suggest(name, defined))
        }
    }
}

pub fn is_blank_or_comment(text: &str) -> bool {
    text.is_empty() || text.starts_with(['#', ';'])
}

impl Reader<'_, '_> {
    fn line(&mut self, line: &str, origin: &Origin) -> Result<()> {
        let bracketed = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        match (bracketed, self.section) {
            _ if let Some(hint) = text::foreign_line(line) => {
                Err(Diagnostic::new("this line is not part of an inventory").hint(hint))
            }
            (Some((header, rest)), _) if is_blank_or_comment(rest.trim_start()) => {
                self.header(header, origin)
            }
            (_, Section::Hosts) => self.hosts(line, origin),
            (_, Section::Children) => self.child(line, origin),
            (_, Section::Variables) => {
                let (name, value) = variable(line, origin)?
                    .ok_or_else(|| Diagnostic::new("expected `name=value` in a `:vars` section"))?;
                if value.as_str().is_some_and(|text| text.contains(" #") && line.ends_with(text)) {
                    Diagnostic::about(&value, format!("the comment becomes part of `{name}`"))
                        .hint("move it to a line of its own, or quote the value")
                        .warn();
                }
                self.builder.set_group_variable(self.group, name, value)
            }
        }
    }

    fn header(&mut self, header: &str, origin: &Origin) -> Result<()> {
        let (name, section) = match header.split_once(':') {
            None => (header, Section::Hosts),
            Some((name, "hosts")) => (name, Section::Hosts),
            Some((name, "vars")) => (name, Section::Variables),
            Some((name, "children")) => (name, Section::Children),
            Some((_, kind)) => {
                return Err(Diagnostic::new(format!("`:{kind}` is not a kind of section"))
                    .hint("write `[GROUP]`, `[GROUP:vars]` or `[GROUP:children]`")
                    .suggest(kind, ["vars", "children"]));
            }
        };
        if name.is_empty() || name.contains(char::is_whitespace) {
            return Err(Diagnostic::new(
                "a group's name must be one word, with no spaces around it",
            ));
        }
        let name = &*self.builder.inventory.rules.group_name(name);
        if section == Section::Variables && !self.builder.inventory.groups.contains_key(name) {
            self.await_group(name, origin);
        }
        self.group = self.builder.inventory.declare_group(name, Some(origin));
        self.section = section;
        if section != Section::Variables {
            for parent in self.awaited.swap_remove(name).into_iter().flat_map(|a| a.parents) {
                self.builder.inventory.link(parent, self.group);
            }
        }
        Ok(())
    }

    fn await_group(&mut self, name: &str, origin: &Origin) -> &mut Awaited {
        let awaited = || Awaited { origin: origin.clone(), parents: Vec::new() };
        self.awaited.entry(name.to_owned()).or_insert_with(awaited)
    }

    fn child(&mut self, line: &str, origin: &Origin) -> Result<()> {
        let (name, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        if !is_blank_or_comment(rest.trim_start()) {
            return Err(Diagnostic::new("expected one group's name in a `:children` section"));
        }
        let (parent, name) = (self.group, &*self.builder.inventory.rules.group_name(name));
        match self.builder.inventory.groups.get_index_of(name) {
            Some(child) => self.builder.inventory.link(parent, child),
            None => self.await_group(name, origin).parents.push(parent),
        }
        Ok(())
    }

    fn hosts(&mut self, line: &str, origin: &Origin) -> Result<()> {
        let mut words = words(line, origin)?.into_iter();
        let Some((entry, _)) = words.next() else { return Ok(()) };
        // First, as `<YOUR IP>` or `- host` would otherwise be blamed on their second word.
        super::address::check_name(&entry)?;
        let mut variables = Map::default();
        for (word, origin) in words {
            let (name, value) = variable(&word, &origin)?.ok_or_else(|| {
                let hint = match line.contains(CURLY_QUOTES) {
                    true => STRAIGHTEN_QUOTES,
                    false => "write one host per line, and quote a value that has spaces",
                };
                Diagnostic::new("expected `name=value` after the host").at(Some(&origin)).hint(hint)
            })?;
            variables.insert(name, value);
        }
        let entry = Value::from(entry).with_origin(origin.clone());
        self.builder.add_hosts(&entry, self.group, variables)
    }
}

/// Reads `name=value`; `None` if there is no `=`.
fn variable(pair: &str, origin: &Origin) -> Result<Option<(Value, Value)>> {
    let Some((name, text)) = pair.split_once('=') else { return Ok(None) };
    let skipped = pair[..pair.len() - text.trim_start().len()].chars().count() as u32;
    let place = Origin { column: origin.column + skipped, ..origin.clone() };
    let (name, text) = (name.trim(), text.trim());
    if name.is_empty() {
        return Err(Diagnostic::new("a variable's name is missing before `=`").at(Some(origin)));
    }
    let value = literal::parse(text, &place).unwrap_or_else(|| {
        if text.starts_with(CURLY_QUOTES) {
            let warning = Diagnostic::new("these curly quotes become part of the value");
            warning.at(Some(&place)).hint(STRAIGHTEN_QUOTES).warn();
        }
        Value::authored(text).with_origin(place.clone())
    });
    let name = Value::from(name).with_origin(origin.clone());
    credentials::notice_written(&name, &value);
    if origin.file.confidential {
        credentials::register_scalars(&value);
    }
    Ok(Some((name, value)))
}

/// Splits a host's line as a shell would, except that `#` starts a comment even inside a word.
fn words(line: &str, origin: &Origin) -> Result<Vec<(String, Origin)>> {
    let mut words: Vec<(String, Origin)> = Vec::new();
    let (mut quote, mut is_in_word) = (None, false);
    let mut letters = line.chars().zip(origin.column..).peekable();
    while let Some((letter, column)) = letters.next() {
        let here = || Origin { column, ..origin.clone() };
        let kept = match (letter, quote) {
            (' ' | '\t', None) => {
                is_in_word = false;
                continue;
            }
            ('#' | ';', None) if !is_in_word => break,
            ('#', None) => {
                if words.last().is_some_and(|(word, _)| word.contains('=')) {
                    let warning = Diagnostic::new("this `#` starts a comment and cuts the value");
                    warning.at(Some(&here())).hint("quote the value").warn();
                }
                break;
            }
            ('"' | '\'', None) => {
                quote = Some(letter);
                None
            }
            (_, Some(open)) if open == letter => {
                quote = None;
                None
            }
            ('\\', None) => {
                let stray = || Diagnostic::new("a line cannot go on after `\\`").at(Some(&here()));
                Some(letters.next().ok_or_else(stray)?.0)
            }
            ('\\', Some('"')) => {
                Some(letters.next_if(|(next, _)| "\"\\".contains(*next)).map_or('\\', |(c, _)| c))
            }
            _ => Some(letter),
        };
        match words.last_mut().filter(|_| is_in_word) {
            Some((word, _)) => word.extend(kept),
            None => words.push((kept.into_iter().collect(), here())),
        }
        is_in_word = true;
        if words.len() > WORD_LIMIT {
            return Err(Diagnostic::new(format!("a line is over the limit of {WORD_LIMIT} words")));
        }
    }
    match quote {
        Some(quote) => Err(Diagnostic::new(format!("a {quote} quote is never closed"))),
        None => Ok(words),
    }
}
