//! Syntax that Jinja has and minijinja lacks, respelled so that minijinja reads it. Every line
//! stays where it was.

use std::ops::Range;

use minijinja::machinery::{self, Token};
use minijinja::syntax::SyntaxConfig;

use super::Syntax;

/// `{% print a, b %}` becomes a `do` that calls this.
pub const PRINT: &str = "__distgl_print";

/// The words after which a value begins.
const KEYWORDS: [&str; 8] = ["and", "elif", "else", "if", "in", "not", "or", "print"];

type Piece<'a> = (Token<'a>, Range<usize>);
type Edits = Vec<(Range<usize>, String)>;

pub fn respell(source: &str, is_expression: bool, config: &SyntaxConfig) -> String {
    let mut plain = with_plain_spaces(source);
    let (mut edits, mut texts, mut tag) = (Edits::new(), Vec::new(), Vec::new());
    let tokens = machinery::tokenize(&plain, is_expression, config.clone());
    for (token, span) in tokens.map_while(Result::ok) {
        let place = span.start_offset as usize..span.end_offset as usize;
        if matches!(token, Token::TemplateData(_) | Token::Str(_) | Token::String(_)) {
            texts.push(place.clone());
        }
        match token {
            Token::TemplateData(_) | Token::VariableStart | Token::BlockStart => tag.clear(),
            Token::VariableEnd => {
                operators(&tag, &mut edits);
                enclose_tuple(&tag, &mut edits);
                tag.clear();
            }
            Token::BlockEnd => statement(&std::mem::take(&mut tag), &mut edits),
            _ => tag.push((token, place)),
        }
    }
    operators(&tag, &mut edits);
    for place in texts {
        plain.replace_range(place.clone(), &source[place]);
    }
    edits.sort_by_key(|(place, _)| (place.start, place.end));
    let (mut respelled, mut done) = (String::new(), 0);
    for (place, text) in edits {
        respelled.extend([&plain[done..place.start], &text]);
        done = place.end;
    }
    respelled + &plain[done..]
}

/// Jinja keeps the newline after a line comment, and minijinja does not. So each becomes an
/// ordinary comment.
pub fn without_line_comments(source: &str, syntax: &Syntax, config: &SyntaxConfig) -> String {
    let tokens = machinery::tokenize(source, false, config.clone()).map_while(Result::ok);
    let spans = Vec::from_iter(tokens.map(|(_, span)| (span.start_offset, span.end_offset)));
    let is_in_token = |at: u32| {
        let next = spans.get(spans.partition_point(|(_, end)| *end <= at));
        next.is_some_and(|(start, _)| *start <= at)
    };
    let ([open, close], mut respelled, mut done) = (&syntax.comment, String::new(), 0);
    for (start, _) in source.match_indices(&syntax.line[1]) {
        if start < done || is_in_token(start as u32) {
            continue;
        }
        let before = &source[done..start];
        // Otherwise it stands in an ordinary comment.
        if before.rfind(open) <= before.rfind(close) {
            respelled.extend([before.trim_end_matches([' ', '\t']), open, " +", close]);
            done = source[start..].find('\n').map_or(source.len(), |length| start + length);
        }
    }
    respelled + &source[done..]
}

/// Inside a tag, Jinja takes any space of Unicode's. Each keeps its length in bytes here.
fn with_plain_spaces(source: &str) -> String {
    let mut plain = String::with_capacity(source.len());
    for character in source.chars() {
        match character.is_whitespace() && !character.is_ascii_whitespace() {
            true => plain.extend(std::iter::repeat_n(' ', character.len_utf8())),
            false => plain.push(character),
        }
    }
    plain
}

fn statement(mut tag: &[Piece<'_>], edits: &mut Edits) {
    if let [rest @ .., (Token::Colon, place)] = tag {
        edits.push((place.clone(), String::new()));
        tag = rest;
    }
    operators(tag, edits);
    let word_at = |from: usize, words: &[&str]| {
        outermost(tag).find(|&index| index >= from && is_word(tag, index, words))
    };
    match tag {
        [(Token::Ident("if" | "elif"), _), condition @ ..] => enclose_tuple(condition, edits),
        [(Token::Ident("for"), _), ..] => {
            let Some(start) = word_at(1, &["in"]).map(|index| index + 1) else { return };
            let end = word_at(start + 1, &["if", "recursive"]).unwrap_or(tag.len());
            enclose_tuple(&tag[start..end], edits);
        }
        [(Token::Ident("with"), _), rest @ ..] => {
            let end = outermost(rest).find(|&index| matches!(rest[index].0, Token::Assign));
            enclose_tuple(&rest[..end.unwrap_or(0)], edits);
        }
        [(Token::Ident("print"), word), .., (_, last)] => {
            edits.extend([(word.clone(), format!("do {PRINT}(")), (last.end..last.end, ")".into())])
        }
        _ => {}
    }
}

/// Handles a `+` in front of a value, and a tuple as a subscript.
fn operators(tag: &[Piece<'_>], edits: &mut Edits) {
    for (index, (token, place)) in tag.iter().enumerate() {
        let follows_value = || index > 0 && ends_value(tag, index - 1);
        match token {
            Token::Plus if !follows_value() => edits.push((place.clone(), " - -".into())),
            Token::BracketOpen if follows_value() => {
                let length = outermost(&tag[index..]).next().unwrap_or(1);
                enclose_tuple(&tag[index + 1..index + length], edits);
            }
            _ => {}
        }
    }
}

fn ends_value(tag: &[Piece<'_>], index: usize) -> bool {
    match tag[index].0 {
        Token::Ident(_) => !is_word(tag, index, &KEYWORDS),
        Token::Str(_) | Token::String(_) | Token::Int(_) | Token::Int128(_) | Token::Float(_) => {
            true
        }
        Token::ParenClose | Token::BracketClose | Token::BraceClose => true,
        _ => false,
    }
}

/// An attribute may have a keyword's name.
fn is_word(tag: &[Piece<'_>], index: usize, words: &[&str]) -> bool {
    matches!(tag[index].0, Token::Ident(word) if words.contains(&word))
        && (index == 0 || !matches!(tag[index - 1].0, Token::Dot))
}

/// The places of the tokens after which no bracket is open.
fn outermost<'a>(tokens: &'a [Piece<'_>]) -> impl Iterator<Item = usize> + 'a {
    let mut depth = 0;
    (0..tokens.len()).filter(move |&index| {
        match tokens[index].0 {
            Token::ParenOpen | Token::BracketOpen | Token::BraceOpen => depth += 1,
            Token::ParenClose | Token::BracketClose | Token::BraceClose => depth -= 1,
            _ => {}
        }
        depth == 0
    })
}

fn enclose_tuple(tokens: &[Piece<'_>], edits: &mut Edits) {
    if let [(_, first), .., (_, last)] = tokens
        && outermost(tokens).any(|index| matches!(tokens[index].0, Token::Comma))
    {
        edits.extend([(first.start..first.start, "(".into()), (last.end..last.end, ")".into())]);
    }
}
