//! The syntax of `ansible.cfg`, which is that of Python's configparser.

use std::path::Path;

use indexmap::IndexMap;

use super::Result;
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::{Origin, SourceFile};
use crate::input::text;

pub struct Entry {
    pub text: String,
    pub origin: Origin,
}

/// The entries by `section.key`.
pub fn read(path: &Path) -> Result<IndexMap<String, Entry>> {
    let file = SourceFile::new(path, text::read(path)?);
    let mut entries = IndexMap::<String, Entry>::new();
    let (mut section, mut is_in_entry) = (None, false);
    for (number, line) in (1..).zip(file.text.lines()) {
        let content = without_comment(line).trim();
        if content.is_empty() {
            continue;
        }
        let column = line.chars().take_while(|letter| letter.is_whitespace()).count() as u32 + 1;
        let origin = Origin::new(&file, number, column);
        let refuse = |message: &str| Diagnostic::new(message).at(Some(&origin));
        let continued = entries.last_mut().filter(|(_, e)| is_in_entry && column > e.origin.column);
        if let Some((_, entry)) = continued {
            entry.text.extend([if entry.text.is_empty() { "" } else { "\n" }, content]);
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|s| s.split_once(']')) {
            (section, is_in_entry) = (Some(name), false);
        } else {
            let section =
                section.ok_or_else(|| refuse("expected a section first, such as `[defaults]`"))?;
            let (key, text) =
                content.split_once(['=', ':']).ok_or_else(|| refuse("expected `name = value`"))?;
            let key = format!("{section}.{}", key.trim().to_lowercase());
            if entries.contains_key(&key) {
                return Err(refuse(&format!("`{}` is set twice", short_name(&key))));
            }
            entries.insert(key, Entry { text: text.trim().to_owned(), origin });
            is_in_entry = true;
        }
    }
    Ok(entries)
}

pub fn short_name(key: &str) -> &str {
    key.rsplit('.').next().unwrap_or(key)
}

/// After a value, only `;` starts a comment.
fn without_comment(line: &str) -> &str {
    if line.trim_start().starts_with(['#', ';']) {
        return "";
    }
    let mut marks = line.match_indices(';').map(|(at, _)| &line[..at]);
    marks.find(|before| before.ends_with(char::is_whitespace)).unwrap_or(line)
}
