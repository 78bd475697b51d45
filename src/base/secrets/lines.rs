//! Which lines of the user's files may hold a secret that is not registered.
//!
//! The file may be one that does not parse, so this goes by indentation and words alone.

use std::os::unix::fs::MetadataExt;

use super::{MASK, SHORTEST, embedded, is_suggested_by, looks_secret, mask};
use crate::base::origin::{Origin, SourceFile};

/// In lines, each way. A long file may earn a warning on every line.
const REACH: usize = 400;
/// The same for `no_log`, which may stand at the far end of a long play.
const NO_LOG_REACH: usize = 4000;
/// In bytes. A longer line is not searched, and never quoted: drawing it costs many times its length.
const LONGEST_LINE: usize = 4096;

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a str,
    indentation: usize,
    /// Where its content starts, behind the marks that open a list's item or a mapping.
    column: usize,
}

impl<'a> Line<'a> {
    fn new(text: &'a str) -> Self {
        let text = &text[..text.floor_char_boundary(LONGEST_LINE)];
        let behind = |marks: &[char]| text.len() - text.trim_start_matches(marks).len();
        Self { text, indentation: behind(&[' ', '\t']), column: behind(&[' ', '\t', '-', '{']) }
    }

    fn is_content(&self) -> bool {
        self.column < self.text.len() && !self.text[self.column..].starts_with('#')
    }

    /// The two sides of `name: value` or `name=value`. Base64's closing `=` sets nothing.
    fn entry(&self) -> Option<(&'a str, &'a str)> {
        let content = &self.text[self.column..];
        let (name, rest) = content.split_at(content.find([':', '='])?);
        let value = rest[1..].trim();
        let is_entry = match rest.starts_with(':') {
            true => value.is_empty() || rest[1..].starts_with(char::is_whitespace),
            false => !value.trim_matches('=').is_empty(),
        };
        is_entry.then_some((name.trim().trim_matches(['"', '\'']), value))
    }

    /// Whether its entry is a secret, which may go on in the lines below.
    fn opens_secret(&self) -> bool {
        self.entry().is_some_and(|(name, value)| {
            let name = name.rsplit(' ').next().unwrap_or(name);
            is_suggested_by(name) || (name != "key" && sets_secret(name, value))
        })
    }

    /// Where a secret may start: behind the first word that suggests one.
    fn secret_start(&self) -> Option<usize> {
        let mut end = 0;
        for word in self.text.split_inclusive(|c: char| !is_in_name(c)) {
            end += word.len();
            let name = word.trim_end_matches(|c| !is_in_name(c));
            let rest = self.text[end..].trim_start_matches([':', ' ']);
            // In YAML a value may have spaces, as `Authorization: Bearer abc` does.
            let value =
                rest.split(if word.ends_with('=') { [' ', ','] } else { [',', '}'] }).next();
            let value = value.unwrap_or_default();
            let is_set = word.ends_with([':', '=']) || self.text[end..].starts_with(':');
            let is_set = is_set && name != "key";
            if is_suggested_by(name) || (is_set && sets_secret(name, value)) {
                return Some(end - word.len() + name.len());
            }
        }
        (!embedded::in_urls(self.text).is_empty()).then_some(0)
    }

    fn has_open_quote(&self) -> bool {
        let value = self.entry().map_or("", |(_, value)| value);
        ['"', '\''].iter().any(|quote| value.matches(*quote).count() % 2 == 1)
    }

    fn turns_on_no_log(&self) -> bool {
        self.text.split_once("no_log").is_some_and(|(_, rest)| {
            let value = rest.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty());
            !matches!(value, Some("false" | "False" | "no"))
        })
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_-".contains(c)
}

fn sets_secret(name: &str, value: &str) -> bool {
    let value = value.trim_matches(['"', '\'']);
    !value.starts_with("{{") && looks_secret(name, value)
}

/// The lines with content, nearest first.
fn lines(
    file: &SourceFile,
    numbers: impl Iterator<Item = usize>,
) -> impl Iterator<Item = Line<'_>> {
    numbers.map_while(|number| file.line(number)).map(Line::new).filter(Line::is_content)
}

/// Whether `line` is part of a secret that starts in one of the lines `above`.
fn continues_secret<'a>(line: Line<'a>, above: impl Iterator<Item = Line<'a>>) -> bool {
    let (mut inner, mut is_loose) = (line, line.entry().is_none());
    for (distance, outer) in above.enumerate() {
        // A list may stand at the indentation of its name.
        let is_listed = inner.column > inner.indentation && outer.column == inner.indentation;
        let encloses = outer.column < inner.indentation || is_listed;
        let runs_on = is_loose || (distance < 10 && outer.has_open_quote());
        if (encloses || runs_on) && outer.opens_secret() {
            return true;
        }
        is_loose &= outer.entry().is_none() && !outer.text.starts_with('[');
        if encloses {
            inner = outer;
        }
    }
    false
}

/// Whether one of `others` sets `no_log` on a mapping that holds what starts in `column`.
fn is_under_no_log<'a>(
    mut column: usize,
    mut others: impl Iterator<Item = Line<'a>>,
    may_enclose: fn(&Line) -> bool,
) -> bool {
    others.any(|other| {
        let applies = other.column <= column && may_enclose(&other) && other.turns_on_no_log();
        column = column.min(other.indentation);
        applies
    })
}

/// The text at `origin` that may be a secret, with the lines that are indented under it.
fn secret_text(origin: &Origin) -> Option<String> {
    let (file, number) = (&*origin.file, origin.line as usize);
    let line = Line::new(file.line(number)?);
    let above = |reach| lines(file, (1..number).rev().take(reach));
    let below = |reach| lines(file, (number + 1..).take(reach));
    let start = if file.confidential || continues_secret(line, above(REACH)) {
        0
    } else if file.is_under_no_log()
        || line.turns_on_no_log()
        || is_under_no_log(line.indentation, above(NO_LOG_REACH), |_| true)
        // Below, a line that opens an item starts another task.
        || is_under_no_log(line.column, below(NO_LOG_REACH), |it| it.column == it.indentation)
    {
        line.column + line.entry().map_or(0, |(name, _)| name.len())
    } else {
        line.secret_start()?
    };
    let inner = below(REACH).take_while(|inner| inner.indentation > line.column);
    let first = line.text.get(start..).unwrap_or(line.text);
    Some(inner.fold(first.to_owned(), |text, inner| text + "\n" + inner.text))
}

/// A file of variables that holds one secret may hold others, under any name. A file of one word
/// may be a password that was given to the wrong flag.
fn is_secrets_file(file: &SourceFile) -> bool {
    let name = file.path.file_name().unwrap_or_default().to_string_lossy();
    let mut content = lines(file, 1..=REACH).peekable();
    let sets_variables = content.peek().is_some_and(|first| {
        let is_item = first.text.trim_start().starts_with('-');
        let name = first.entry().map(|(name, _)| name.trim_start_matches("export "));
        !is_item && name.is_some_and(|name| !name.contains([' ', '\t']))
    });
    let is_private = || file.path.metadata().is_ok_and(|file| file.mode() & 0o044 == 0);
    let is_one_word = || !file.text.trim().contains(char::is_whitespace) && file.path.is_file();
    name.split('.').any(is_suggested_by)
        || file.text.starts_with("-----BEGIN")
        || is_one_word()
        || (sets_variables && (is_private() || content.any(|line| line.opens_secret())))
}

/// The line at `origin`, unless it may hold a secret.
pub fn quotable_line(origin: &Origin) -> Option<&str> {
    origin.file.line(origin.line as usize).filter(|line| {
        (1..=LONGEST_LINE).contains(&line.len())
            && mask(line) == *line
            && secret_text(origin).is_none()
            && !is_secrets_file(&origin.file)
    })
}

/// Masks what a message about `origin` quotes from a secret there. Names stay.
pub fn without_quoted_secrets(message: &str, origin: &Origin) -> String {
    const QUOTES: [char; 3] = ['`', '\'', '"'];
    let mut message = message.to_owned();
    let Some(secret) = message.contains(QUOTES).then(|| secret_text(origin)).flatten() else {
        return message;
    };
    let is_part = |quoted: &str| {
        secret.match_indices(quoted).any(|(start, _)| {
            let (before, after) = (&secret[..start], &secret[start + quoted.len()..]);
            let is_in_template =
                before.rfind("{{") > before.rfind("}}") && !before.ends_with(QUOTES);
            let is_set = after.starts_with(": ") || after.starts_with(":\n") || after == ":";
            let is_set = is_set || (after.starts_with('=') && !after.starts_with("=="));
            let is_name = quoted.chars().all(|c| is_in_name(c) || c == '.');
            !(quoted == "!unsafe" || is_name && (is_in_template || is_set))
        })
    };
    // A quotation may also hold the secret's name, as `password:hunter2` does.
    let holds_secret = |quoted: &str| {
        let value = secret.trim_matches(|c: char| !c.is_alphanumeric());
        value.len() >= SHORTEST && quoted.len() > value.len() && quoted.contains(value)
    };
    for quote in QUOTES {
        let parts: Vec<_> = message.split(quote).collect();
        let shown = parts.iter().enumerate().map(|(index, part)| {
            let is_quoted = index % 2 == 1 && index + 1 < parts.len();
            let pieces = || part.split(['\\', '\n']).filter(|piece| piece.len() >= SHORTEST);
            if is_quoted && (pieces().any(is_part) || holds_secret(part)) { MASK } else { part }
        });
        message = shown.collect::<Vec<_>>().join(&quote.to_string());
    }
    message
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The place of the line that holds `HERE`.
    fn place(text: &str) -> Origin {
        let line = text.lines().position(|line| line.contains("HERE")).unwrap();
        Origin::new(&SourceFile::new("any.yml", text), line as u32 + 1, 1)
    }

    #[test]
    fn lines_that_may_hold_a_secret_are_not_quoted() {
        for text in [
            "mount_pasword: HERE",
            "mount_password HERE",
            "web ansible_ssh_pas=HERE",
            "- vars:\n    tls_key: |\n      first\n      then: HERE",
            "- vars:\n    api_tokens:\n    - first\n    - HERE",
            "- vars:\n    secrets:\n      db:\n        ada: HERE",
            "- vars:\n    password: 'open\n    HERE: shut'",
            "[all:vars]\nansible_password=first\nHERE==",
            "unknown: HERE\nmount_password: other",
            "list: [1]\nunknown: HERE\napi_key: other",
            "UNKNOWN=HERE\nexport HF_TOKEN=other",
            "-----BEGIN PRIVATE KEY-----\nHERE",
            "- uri: {headers: {Authorization: Bearer HERE}}",
            "- uri: {headers: {\"X-Auth\": \"HERE\"}}",
            "- get_url: url=https://ada:HERE@host/x",
            "- copy:\n    content: HERE\n  no_log: true",
            "- no_log: true\n  block:\n  - ping:\n  - command: HERE",
            "- hosts: all\n  tasks:\n    - command: HERE\n    - ping:\n  no_log: yes",
            "- {command: HERE,\n   no_log: true}",
        ] {
            assert_eq!(quotable_line(&place(text)), None, "{text}");
        }
    }

    #[test]
    fn ordinary_lines_are_quoted() {
        for text in [
            "max_tokens: HERE",
            "- name: Set the password\n  user:\n    nmae: HERE",
            "- user:\n    password: x\n    nmae: HERE",
            "- authorized_key:\n    key: HERE",
            "- command: a\n  no_log: true\n- command: HERE\n- no_log: true\n  command: b",
            "- command: HERE\n  no_log: false",
            "[a:vars]\nansible_password=x\n[b]\nweb HERE",
        ] {
            assert!(quotable_line(&place(text)).is_some(), "{text}");
        }
    }

    #[test]
    fn a_message_keeps_names_and_loses_values() {
        let shown = |text, message| without_quoted_secrets(message, &place(text));
        assert_eq!(shown("{password:HERE}", "`password:HERE` is bad"), format!("`{MASK}` is bad"));
        assert_eq!(shown("token: [HERE]", "found 'HERE'"), format!("found '{MASK}'"));
        let task = "- file: {pth1: x, state: HERE, mode: '{{ mode1 }}'}\n  no_log: true";
        assert_eq!(shown(task, "`file` `pth1` `mode1`"), "`file` `pth1` `mode1`");
        assert_eq!(shown(task, "`HERE` is no state"), format!("`{MASK}` is no state"));
        assert_eq!(shown("state: HERE", "`HERE` is no state"), "`HERE` is no state");
    }
}
