//! Splits a shell's text into words and operators, and keeps the place of each.
//!
//! Crates that split words drop both the operators and the places, which `pipelines` needs.

use std::ops::Range;

/// Longest first.
const REDIRECTIONS: [&str; 12] =
    ["&>>", "<<<", "<<-", "&>", ">>", ">&", "<&", ">|", "<>", "<<", ">", "<"];
const OPERATORS: [&str; 10] = ["&&", "||", "|&", ";;", "|", "&", ";", "\n", "(", ")"];
const DEEPEST_NESTING: usize = 64;

#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub kind: Kind,
    /// Without its quotes. Substitutions stay as they were typed.
    pub text: String,
    pub span: Range<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Word,
    Operator,
    /// Such as `2>`. The word after it is its target.
    Redirection,
}

impl Token {
    /// Whether it is this operator, or this word with no quotes, as a keyword must be.
    pub fn is(&self, text: &str) -> bool {
        self.text == text && self.span.len() == text.len()
    }
}

/// `None` if a quote or a bracket is left open.
pub fn split(source: &str) -> Option<Vec<Token>> {
    let (mut tokens, mut rest) = (Vec::new(), source);
    loop {
        rest = rest.trim_start_matches([' ', '\t']);
        if let Some(continued) = rest.strip_prefix("\\\n") {
            rest = continued;
            continue;
        } else if rest.starts_with('#') {
            rest = rest.trim_start_matches(|letter| letter != '\n');
        }
        if rest.is_empty() {
            return Some(tokens);
        }
        let start = source.len() - rest.len();
        let (kind, text) = match symbol(rest) {
            Some((kind, symbol)) => {
                rest = &rest[symbol.len()..];
                (kind, symbol.to_owned())
            }
            None => (Kind::Word, word(&mut rest)?),
        };
        tokens.push(Token { kind, text, span: start..source.len() - rest.len() });
    }
}

fn symbol(text: &str) -> Option<(Kind, &str)> {
    let after_number = text.trim_start_matches(|letter: char| letter.is_ascii_digit());
    if after_number.starts_with("<(") || after_number.starts_with(">(") {
        return None;
    }
    let number = text.len() - after_number.len();
    let fits = |symbol: &&str| {
        after_number.starts_with(symbol) && !(number > 0 && symbol.starts_with('&'))
    };
    if let Some(symbol) = REDIRECTIONS.into_iter().find(fits) {
        return Some((Kind::Redirection, &text[..number + symbol.len()]));
    }
    OPERATORS.into_iter().find(|symbol| text.starts_with(symbol)).map(|it| (Kind::Operator, it))
}

/// Takes one word off the front of `rest`.
fn word(rest: &mut &str) -> Option<String> {
    let (mut text, mut is_quoted) = (String::new(), false);
    while let Some(letter) = rest.chars().next() {
        let is_process = !is_quoted && (rest.starts_with("<(") || rest.starts_with(">("));
        let is_ansi = !is_quoted && rest.starts_with("$'");
        let mut length = letter.len_utf8();
        match letter {
            _ if is_process || is_ansi || starts_substitution(rest) => {
                length = enclosed_length(rest, 0)?;
                text.push_str(&rest[..length]);
            }
            '"' => is_quoted = !is_quoted,
            '\'' if !is_quoted => {
                length = enclosed_length(rest, 0)?;
                text.push_str(&rest[1..length - 1]);
            }
            '\\' => {
                let escaped = rest[1..].chars().next()?;
                length += escaped.len_utf8();
                text.extend((is_quoted && !"$`\"\\\n".contains(escaped)).then_some('\\'));
                text.extend((escaped != '\n').then_some(escaped));
            }
            ' ' | '\t' | '\n' | '|' | '&' | ';' | '(' | ')' | '<' | '>' if !is_quoted => break,
            _ => text.push(letter),
        }
        *rest = &rest[length..];
    }
    (!is_quoted).then_some(text)
}

fn starts_substitution(text: &str) -> bool {
    ["$(", "${", "`"].iter().any(|opening| text.starts_with(opening))
}

/// The length of the quoted or bracketed text with which `text` starts.
fn enclosed_length(text: &str, depth: usize) -> Option<usize> {
    let opening = text.find(['\'', '"', '`', '(', '{']).filter(|_| depth < DEEPEST_NESTING)?;
    let closing = match text.as_bytes()[opening] {
        b'(' => ')',
        b'{' => '}',
        quote => char::from(quote),
    };
    let mut place = opening + 1;
    loop {
        let rest = &text[place..];
        let letter = rest.chars().next()?;
        place += match (closing, letter) {
            _ if letter == closing => return Some(place + 1),
            ('\'', _) if opening == 0 => letter.len_utf8(),
            (_, '\\') => 1 + rest[1..].chars().next()?.len_utf8(),
            ('\'' | '`', _) => letter.len_utf8(),
            (')', '(') | (')' | '}', '\'' | '"') => enclosed_length(rest, depth + 1)?,
            _ if starts_substitution(rest) => enclosed_length(rest, depth + 1)?,
            _ => letter.len_utf8(),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(source: &str) -> Vec<String> {
        split(source).unwrap().into_iter().map(|token| token.text).collect()
    }

    #[test]
    fn operators_need_no_spaces() {
        assert_eq!(
            texts("a;b&&c|&d 2>&1 &>f"),
            ["a", ";", "b", "&&", "c", "|&", "d", "2>&", "1", "&>", "f"]
        );
    }

    #[test]
    fn quotes_and_substitutions_hide_operators() {
        let source = r#"'a|b' "c;\"d" e\&f $(g | h ")") "${i:-|}" `j|k` <(l|m) $'\'|' é # n | o"#;
        let expected =
            ["a|b", "c;\"d", "e&f", "$(g | h \")\")", "${i:-|}", "`j|k`", "<(l|m)", r"$'\'|'", "é"];
        assert_eq!(texts(source), expected);
    }

    #[test]
    fn what_is_left_open_or_nests_without_end_is_not_split() {
        for source in ["'a", "\"a", "$(a", "a\\", &"$(".repeat(100_000)] {
            assert_eq!(split(source), None);
        }
    }
}
