//! The methods of Python's strings.

use super::{Python, format, list, tuple};
use crate::template::arguments::Arguments;
use crate::template::error::{Result, fail};
use crate::template::{Val, limits};

/// `None` if there is no such method.
pub fn method(text: &str, name: &str, given: &mut Arguments) -> Result<Option<Val>> {
    if let Some(verdict) = classify(text, name) {
        return Ok(Some(verdict.into()));
    }
    Ok(Some(match name {
        "upper" => text.to_uppercase().into(),
        "lower" | "casefold" => text.to_lowercase().into(),
        "capitalize" => recase(text, |previous, _| previous.is_none()).into(),
        "title" => title(text).into(),
        "swapcase" => recase(text, |_, character| character.is_lowercase()).into(),
        "strip" | "lstrip" | "rstrip" => {
            strip(text, name, given.optional_text("chars")?.as_deref()).into()
        }
        "removeprefix" => text.strip_prefix(&given.text("prefix")?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(&given.text("suffix")?).unwrap_or(text).into(),
        "split" | "rsplit" => list(split(text, name == "rsplit", given)?),
        "splitlines" => list(lines(text, given.flag_or("keepends", false)?)?),
        "partition" | "rpartition" => {
            let separator = given.text("sep")?;
            tuple(match (name, text.split_once(&separator), text.rsplit_once(&separator)) {
                ("partition", Some((before, after)), _) | (_, _, Some((before, after))) => {
                    [before, &separator, after]
                }
                ("partition", ..) => [text, "", ""],
                _ => ["", "", text],
            })
        }
        "replace" => replace(text, given)?.into(),
        "join" => {
            let items = given.required("iterable")?.items()?;
            join(items.iter().map(|item| item.string().map(str::to_owned)), text)?.into()
        }
        "format" => format::braces(text, given)?,
        "center" | "ljust" | "rjust" => {
            let width = given.required("width")?.integer()?.max(0) as usize;
            pad(text, name, width, &given.text_or("fillchar", " ")?)?.into()
        }
        "zfill" => {
            let (sign, digits) = text.split_at(text.starts_with(['+', '-']).into());
            let width = given.size_or("width", 0)?.saturating_sub(sign.len());
            (sign.to_owned() + &pad(digits, "rjust", width, "0")?).into()
        }
        "startswith" | "endswith" | "find" | "rfind" | "index" | "rindex" | "count" => {
            search(text, name, given)?
        }
        // Text is always UTF-8 here, and there is no type for bytes.
        "encode" | "decode" => match given.text_or("encoding", "utf-8")?.to_lowercase().as_str() {
            "utf-8" | "utf8" => text.into(),
            "ascii" if text.is_ascii() => text.into(),
            other => fail!("the encoding `{other}` is not supported"),
        },
        _ => return Ok(None),
    }))
}

pub fn classify(text: &str, name: &str) -> Option<bool> {
    let all = |test: fn(char) -> bool| !text.is_empty() && text.chars().all(test);
    let (has_lower, has_upper) =
        (|| text.contains(char::is_lowercase), || text.contains(char::is_uppercase));
    Some(match name {
        "isdigit" | "isdecimal" | "isnumeric" => all(char::is_numeric),
        "isalpha" => all(char::is_alphabetic),
        "isalnum" => all(char::is_alphanumeric),
        "isspace" => all(char::is_whitespace),
        "isascii" => text.is_ascii(),
        "islower" => has_lower() && !has_upper(),
        "isupper" => has_upper() && !has_lower(),
        "istitle" => has_upper() && title(text) == text,
        "isidentifier" => {
            all(|character| character.is_alphanumeric() || character == '_')
                && !text.starts_with(char::is_numeric)
        }
        _ => return None,
    })
}

/// `is_upper` is given the previous character and the current one.
pub fn recase(text: &str, is_upper: impl Fn(Option<char>, char) -> bool) -> String {
    let mut recased = String::with_capacity(text.len());
    let mut previous = None;
    for character in text.chars() {
        match is_upper(previous.replace(character), character) {
            true => recased.extend(character.to_uppercase()),
            false => recased.extend(character.to_lowercase()),
        }
    }
    recased
}

fn title(text: &str) -> String {
    recase(text, |previous, _| !previous.is_some_and(char::is_alphabetic))
}

pub fn strip<'a>(text: &'a str, method: &str, characters: Option<&str>) -> &'a str {
    let is_stripped = |character: char| {
        characters.map_or(character.is_whitespace(), |set| set.contains(character))
    };
    match method {
        "lstrip" => text.trim_start_matches(is_stripped),
        "rstrip" => text.trim_end_matches(is_stripped),
        _ => text.trim_matches(is_stripped),
    }
}

pub fn split<'a>(text: &'a str, from_end: bool, given: &mut Arguments) -> Result<Vec<&'a str>> {
    let separator = given.optional_text("sep")?;
    let most = usize::try_from(given.integer_or("maxsplit", -1)?).unwrap_or(usize::MAX);
    let mut parts = Vec::new();
    let mut rest = Some(text);
    while let Some(mut text) = rest {
        let cut = match (separator.as_deref(), from_end) {
            (Some(""), _) => fail!("the separator is empty"),
            (Some(separator), false) => text.split_once(separator),
            (Some(separator), true) => text.rsplit_once(separator),
            (None, false) => {
                text = text.trim_start();
                text.split_once(char::is_whitespace)
            }
            (None, true) => {
                text = text.trim_end();
                text.rsplit_once(char::is_whitespace)
            }
        };
        let cut = cut
            .filter(|_| parts.len() < most)
            .map(|(left, right)| if from_end { (right, left) } else { (left, right) });
        if separator.is_some() || !text.is_empty() {
            parts.push(cut.map_or(text, |(part, _)| part));
        }
        limits::check_items(parts.len())?;
        rest = cut.map(|(_, rest)| rest);
    }
    if from_end {
        parts.reverse();
    }
    Ok(parts)
}

pub fn lines(text: &str, keep_ends: bool) -> Result<Vec<&str>> {
    let is_break = |character| matches!(character, '\n'..='\r' | '\x1c'..='\x1e' | '\u{85}' | '\u{2028}' | '\u{2029}');
    let mut lines = Vec::new();
    let mut rest = text;
    while !rest.is_empty() {
        let (end, ending) = rest.match_indices(is_break).next().unwrap_or((rest.len(), ""));
        let next = end + if rest[end..].starts_with("\r\n") { 2 } else { ending.len() };
        lines.push(&rest[..if keep_ends { next } else { end }]);
        limits::check_items(lines.len())?;
        rest = &rest[next..];
    }
    Ok(lines)
}

pub fn replace(text: &str, given: &mut Arguments) -> Result<String> {
    let (old, new) = (given.text("old")?, given.text("new")?);
    let count = usize::try_from(given.integer_or("count", -1)?).unwrap_or(usize::MAX);
    let found = text.matches(&old).take(count).take(limits::MAX_TEXT_BYTES / 4).count();
    limits::spend(found)?;
    limits::allow_text(found.saturating_mul(new.len()))?;
    Ok(text.replacen(&old, &new, count))
}

pub fn join(parts: impl Iterator<Item = Result<String>>, separator: &str) -> Result<String> {
    let mut joined = String::new();
    for (index, part) in parts.enumerate() {
        joined += if index > 0 { separator } else { "" };
        joined += &part?;
        limits::check_text(joined.len())?;
    }
    Ok(joined)
}

pub fn pad(text: &str, method: &str, width: usize, fill: &str) -> Result<String> {
    limits::allow_text(width.saturating_mul(fill.len()))?;
    let missing = width.saturating_sub(text.chars().count());
    let left = match method {
        "ljust" => 0,
        "rjust" => missing,
        "middle" => missing / 2,
        // With an odd number to add, the extra one goes left only if the width is odd too.
        _ => missing / 2 + (missing & width & 1),
    };
    Ok(fill.repeat(left) + text + &fill.repeat(missing - left))
}

fn search(whole: &str, method: &str, given: &mut Arguments) -> Result<Val> {
    let wanted = given.required("sub")?;
    let length = whole.chars().count() as i64;
    let mut bound = |name: &str, default: i64| -> Result<usize> {
        let index = given.integer_or(name, default)?;
        let index = if index < 0 { (index + length).max(0) } else { index };
        Ok(whole.char_indices().nth(index as usize).map_or(whole.len(), |(offset, _)| offset))
    };
    let start = bound("start", 0)?;
    let text = whole.get(start..bound("end", length)?).unwrap_or_default();
    let found = match method {
        "startswith" | "endswith" => {
            let choices = wanted.one_or_many()?;
            let choices = choices.iter().map(Python::string).collect::<Result<Vec<_>>>()?;
            let fits = |choice: &&str| {
                if method == "endswith" { text.ends_with(choice) } else { text.starts_with(choice) }
            };
            return Ok(choices.iter().any(fits).into());
        }
        "count" => return Ok(text.matches(wanted.string()?).count().into()),
        "find" | "index" => text.find(wanted.string()?),
        _ => text.rfind(wanted.string()?),
    };
    match found {
        Some(offset) => Ok(whole[..start + offset].chars().count().into()),
        None if method.ends_with("find") => Ok((-1).into()),
        None => fail!("the text does not hold what was searched for"),
    }
}
