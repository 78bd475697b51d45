//! Ansible's `key=value` arguments, mixed with free-form text such as a command.

use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value};

type Result<T> = std::result::Result<T, Diagnostic>;

const JINJA_BLOCKS: [(&str, &str); 3] = [("{{", "}}"), ("{%", "%}"), ("{#", "#}")];

/// The pairs whose key passes `is_argument`, and the rest of the text with its spacing.
pub fn parse(text: &Value, is_argument: impl Fn(&str) -> bool) -> Result<(Map, Option<Value>)> {
    let piece = |piece: &str| {
        let value = if text.is_templatable() { Value::authored(piece) } else { piece.into() };
        value.placed_like(text)
    };
    let mut pairs = Map::default();
    let mut free_form: Option<String> = None;
    for word in split(&text.to_string()).map_err(|error| error.at(text.origin()))? {
        let decoded = unescape(&word);
        let kept = match separator(&decoded) {
            Some(at) if is_argument(&decoded[..at]) => {
                pairs.insert(piece(decoded[..at].trim()), piece(unquote(decoded[at + 1..].trim())));
                continue;
            }
            None if decoded.contains('=') => decoded.replace("\\=", "="),
            _ => word,
        };
        match &mut free_form {
            Some(so_far) if so_far.is_empty() || so_far.ends_with('\n') => so_far.push_str(&kept),
            Some(so_far) => so_far.extend([" ", &kept]),
            None => free_form = Some(kept),
        }
    }
    Ok((pairs, free_form.as_deref().map(piece)))
}

/// The quotes and Jinja blocks that are open, inside which a space does not end a word.
#[derive(Default)]
struct Nesting {
    quote: Option<char>,
    depths: [usize; 3],
}

impl Nesting {
    fn is_open(&self) -> bool {
        self.quote.is_some() || self.depths != [0; 3]
    }

    fn pass(&mut self, chunk: &str) {
        let mut previous = ' ';
        for letter in chunk.chars() {
            match self.quote {
                _ if previous == '\\' => {}
                Some(quote) if quote == letter => self.quote = None,
                None if letter == '"' || letter == '\'' => self.quote = Some(letter),
                _ => {}
            }
            previous = letter;
        }
        for (depth, (open, close)) in self.depths.iter_mut().zip(JINJA_BLOCKS) {
            let opened = *depth + chunk.matches(open).count();
            *depth = opened.saturating_sub(chunk.matches(close).count());
        }
    }
}

/// Each word carries the white space after it, less the one space that joining puts back.
fn split(text: &str) -> Result<Vec<String>> {
    fn append(words: &mut Vec<String>, text: &str) {
        match words.last_mut() {
            Some(last) => last.push_str(text),
            None => words.push(text.to_owned()),
        }
    }
    let (mut words, mut nesting) = (Vec::new(), Nesting::default());
    let mut line_break = "";
    for line in text.split('\n') {
        if !line_break.is_empty() {
            append(&mut words, line_break);
        }
        line_break = "\n";
        for (index, chunk) in line.split(' ').enumerate() {
            match chunk {
                "" if index == 0 => {}
                "" => append(&mut words, " "),
                "\\" if nesting.quote.is_none() => line_break = "",
                _ if nesting.is_open() => {
                    append(&mut words, if index == 0 { "" } else { " " });
                    append(&mut words, chunk);
                    nesting.pass(chunk);
                }
                _ => {
                    words.push(chunk.to_owned());
                    nesting.pass(chunk);
                }
            }
        }
    }
    match nesting.quote {
        Some(quote) => Err(Diagnostic::new(format!("a {quote} quote is never closed"))
            .hint("for a lone quote in a command, even in a comment, pass the command as `cmd:`")),
        None if nesting.is_open() => {
            Err(Diagnostic::new("a Jinja block (`{{`, `{%` or `{#`) is never closed"))
        }
        None => Ok(words),
    }
}

/// The first `=` that is neither escaped nor the word's first character.
fn separator(word: &str) -> Option<usize> {
    word.match_indices('=').map(|(at, _)| at).find(|at| *at > 0 && !word[..*at].ends_with('\\'))
}

/// Takes off one pair of matching quotes.
pub fn unquote(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).filter(|inner| !inner.ends_with('\\')).unwrap_or(text)
}

/// Decodes Python's one-letter and hexadecimal escapes, and leaves any other backslash alone.
fn unescape(word: &str) -> String {
    let mut decoded = String::with_capacity(word.len());
    let mut rest = word;
    while let Some((before, after)) = rest.split_once('\\') {
        let (letter, length) = escape(after).unwrap_or(('\\', 0));
        decoded.push_str(before);
        decoded.push(letter);
        rest = &after[length..];
    }
    decoded + rest
}

/// The character that `text` names when it follows a backslash, and the bytes that this takes.
pub fn escape(text: &str) -> Option<(char, usize)> {
    let hexadecimal = |count: usize| {
        let digits = text.get(1..=count).filter(|d| d.bytes().all(|b| b.is_ascii_hexdigit()))?;
        Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, count + 1))
    };
    let letter = match text.chars().next()? {
        'x' => return hexadecimal(2),
        'u' => return hexadecimal(4),
        'U' => return hexadecimal(8),
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        same @ ('\\' | '\'' | '"') => same,
        _ => return None,
    };
    Some((letter, 1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_refused;

    fn parsed(text: &str) -> (String, Option<String>) {
        let (pairs, rest) = parse(&text.into(), |key| ["a", "b"].contains(&key)).unwrap();
        (Value::from(pairs).to_string(), rest.map(|rest| rest.to_string()))
    }

    #[test]
    fn quotes_and_jinja_blocks_hold_a_value_together() {
        assert_eq!(
            parsed("a='x  y' b={{ p | f(q=1) }}"),
            ("{'a': 'x  y', 'b': '{{ p | f(q=1) }}'}".into(), None)
        );
    }

    #[test]
    fn a_command_keeps_its_spacing_quotes_and_own_assignments() {
        let (pairs, rest) = parsed("CC=gcc make  'a=1 2' a=/src\n  install");
        assert_eq!(pairs, "{'a': '/src'}");
        assert!(rest.as_ref().unwrap().starts_with("CC=gcc make  'a=1 2' "), "{rest:?}");
    }

    #[test]
    fn known_escapes_are_decoded_and_others_stay() {
        assert_eq!(unescape(r"\x41\u00e9\t\d\x4\"), "Aé\t\\d\\x4\\");
    }

    #[test]
    fn what_is_never_closed_is_refused() {
        assert_refused(parse(&"echo it's".into(), |_| true), "' quote is never closed");
        assert_refused(parse(&"a={{ x".into(), |_| true), "Jinja block");
    }
}
