//! Splits a command line into words, as Ansible does where no shell is involved.

use anyhow::{Context, Result};

/// Unlike in a shell, `#` starts no comment, and `\$` inside double quotes keeps its backslash.
pub fn split_words(line: &str) -> Result<Vec<String>> {
    const UNCLOSED: &str = "the command has a quote that is never closed";
    let (mut words, mut word) = (Vec::new(), None::<String>);
    let mut symbols = line.chars().peekable();
    while let Some(symbol) = symbols.next() {
        if matches!(symbol, ' ' | '\t' | '\r' | '\n') {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match symbol {
            '\\' => word.push(symbols.next().context("the command ends in a backslash")?),
            '\'' | '"' => loop {
                match symbols.next().context(UNCLOSED)? {
                    end if end == symbol => break,
                    '\\' if symbol == '"' => {
                        word.push(symbols.next_if(|next| "\\\"".contains(*next)).unwrap_or('\\'));
                    }
                    other => word.push(other),
                }
            },
            _ => word.push(symbol),
        }
    }
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_group_words_and_a_hash_is_text() {
        assert_eq!(
            split_words(r#"a 'b c' "d\"\$" '' #e"#).unwrap(),
            ["a", "b c", r#"d"\$"#, "", "#e"]
        );
    }

    #[test]
    fn an_unfinished_line_is_refused() {
        assert!(split_words("a 'b").is_err() && split_words("a \\").is_err());
    }
}
