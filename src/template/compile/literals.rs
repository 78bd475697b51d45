//! Backslashes in quoted text, which Ansible reads differently from place to place.

use crate::template::error::{Result, TemplateError};

/// Hides a source's backslashes from the parser behind a character that the source lacks.
#[derive(Clone, Copy)]
pub struct Backslashes(char);

impl Backslashes {
    pub fn for_source(source: &str) -> Result<Self> {
        let unused = ('\u{fdd0}'..='\u{fdef}').find(|candidate| !source.contains(*candidate));
        unused.map(Self).ok_or_else(|| TemplateError::new("the template is not text"))
    }

    pub fn hide(self, source: &str) -> String {
        let mut hidden = String::with_capacity(source.len());
        let mut escaped = false;
        for character in source.chars() {
            // The parser must still see that an escaped quote does not end its text.
            if escaped && matches!(character, '\'' | '"') {
                hidden.push('\\');
            }
            escaped = character == '\\' && !escaped;
            hidden.push(if character == '\\' { self.0 } else { character });
        }
        hidden
    }

    /// A piece of the hidden source as it was typed.
    pub fn restore(self, hidden: &str) -> String {
        hidden.replace('\\', "").replace(self.0, "\\")
    }
}

/// Reads Python's escapes. One that Python does not know keeps its backslash.
pub fn unescape(typed: &str) -> String {
    let mut text = String::with_capacity(typed.len());
    let mut rest = typed;
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        let (character, length) = escape(after).unwrap_or((Some('\\'), 0));
        text.extend(character);
        rest = &after[length..];
    }
    text + rest
}

/// The character for the escape that `text` starts with, and that escape's length.
fn escape(text: &str) -> Option<(Option<char>, usize)> {
    let (character, length) = match text.chars().next()? {
        '\n' => return Some((None, 1)),
        '0'..='7' => {
            let length = text.chars().take(3).take_while(|digit| digit.is_digit(8)).count();
            (char::from_u32(u32::from_str_radix(&text[..length], 8).ok()?)?, length)
        }
        _ => crate::input::keyvalue::escape(text)?,
    };
    Some((Some(character), length))
}

/// A one-line literal that minijinja reads as `text`.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_pythons() {
        assert_eq!(unescape("\\101\\n\\d\\\nx\\8"), "A\n\\dx\\8");
    }

    #[test]
    fn hidden_backslashes_come_back_as_typed() {
        let source = "'\\d \\' \\\\' \u{fdd0}";
        let backslashes = Backslashes::for_source(source).unwrap();
        assert_eq!(backslashes.hide(source).matches('\\').count(), 1);
        assert_eq!(backslashes.restore(&backslashes.hide(source)), source);
    }
}
