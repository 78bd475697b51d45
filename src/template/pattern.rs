//! Regular expressions in Python's dialect.

use std::collections::HashMap;
use std::fmt::Write;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use fancy_regex::{Captures, Error, RegexBuilder, RuntimeError};

use super::limits;
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::lock;

type Result<T> = std::result::Result<T, Diagnostic>;

const MAX_CACHED: usize = 512;

/// The engine does not tell how much it backtracked. So a search gets a small limit first, and a
/// template pays for each one that it outgrows.
const BACKTRACK_LIMITS: [usize; 5] = [128, 2_000, 16_000, 128_000, 1_000_000];

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
}

impl Flags {
    pub const NONE: Self = Self { ignore_case: false, multiline: false, dot_all: false };
    pub const MULTILINE: Self = Self { multiline: true, ..Self::NONE };
    pub const DOT_ALL: Self = Self { dot_all: true, ..Self::NONE };
}

/// Cheap to clone. Matching fails only when a pattern backtracks beyond the engine's limit.
#[derive(Clone, Debug)]
pub struct Regex(Arc<Engines>);

/// One for each of the backtrack limits.
#[derive(Debug)]
struct Engines {
    first: fancy_regex::Regex,
    later: [OnceLock<fancy_regex::Regex>; BACKTRACK_LIMITS.len() - 1],
    pattern: String,
}

fn engine(pattern: &str, backtrack_limit: usize) -> std::result::Result<fancy_regex::Regex, Error> {
    RegexBuilder::new(pattern).backtrack_limit(backtrack_limit).build()
}

pub struct Match<'t>(Captures<'t, str>);

pub fn compile(pattern: &str, flags: Flags) -> Result<Regex> {
    static CACHE: LazyLock<Mutex<HashMap<(String, Flags), Regex>>> = LazyLock::new(Mutex::default);
    let mut cache = lock(&CACHE);
    let key = (pattern.to_owned(), flags);
    if let Some(regex) = cache.get(&key) {
        return Ok(regex.clone());
    }
    limits::reserve(pattern.len() * 1024)?;
    let translated = translate(pattern, flags);
    let first = engine(&translated, BACKTRACK_LIMITS[0]).map_err(|error| {
        Diagnostic::new(format!("`{pattern}` is not a valid regular expression: {error}"))
    })?;
    if cache.len() >= MAX_CACHED {
        cache.clear();
    }
    let engines = Engines { first, later: Default::default(), pattern: translated };
    Ok(cache.entry(key).or_insert(Regex(Arc::new(engines))).clone())
}

/// Python's `re.escape`.
pub fn escape(text: &str) -> String {
    let is_special = |character: char| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(character);
    text.chars()
        .flat_map(|character| is_special(character).then_some('\\').into_iter().chain([character]))
        .collect()
}

fn translate(pattern: &str, flags: Flags) -> String {
    let mut translated = String::new();
    for (letter, is_set) in [('i', flags.ignore_case), ('m', flags.multiline), ('s', flags.dot_all)]
    {
        translated.extend(is_set.then(|| format!("(?{letter})")));
    }
    let inline_flags =
        |group: &str| group.chars().take_while(char::is_ascii_lowercase).any(|flag| flag == 'm');
    let multiline = flags.multiline || pattern.split("(?").skip(1).any(inline_flags);
    let mut in_class = false;
    let mut rest = pattern;
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        match character {
            '\\' => rest = translate_escape(rest, in_class, &mut translated),
            '[' | '&' | '~' | ' ' | '#' if in_class => push_literal(character, &mut translated),
            '-' if in_class && translated.ends_with('-') => push_literal('-', &mut translated),
            ']' if in_class => {
                in_class = false;
                translated.push(']');
            }
            '[' => {
                in_class = true;
                translated.push('[');
                for (opening, meaning) in [('^', "^"), (']', "\\]")] {
                    if let Some(after) = rest.strip_prefix(opening) {
                        translated.push_str(meaning);
                        rest = after;
                    }
                }
            }
            _ if in_class => translated.push(character),
            '$' if !multiline => translated.push_str(r"(?=\n?\z)"),
            '{' => match rest.split_once('}').filter(|(bounds, _)| is_repetition(bounds)) {
                Some(_) if rest.starts_with(',') => translated.push_str("{0"),
                Some(_) => translated.push('{'),
                None => translated.push_str("\\{"),
            },
            _ => translated.push(character),
        }
    }
    translated
}

fn is_repetition(bounds: &str) -> bool {
    !bounds.is_empty() && bounds.replacen(',', "", 1).bytes().all(|byte| byte.is_ascii_digit())
}

fn push_literal(character: char, translated: &mut String) {
    let _ = write!(translated, "\\x{{{:x}}}", u32::from(character));
}

/// Translates the escape that `rest` starts with, and returns what follows it.
fn translate_escape<'a>(rest: &'a str, in_class: bool, translated: &mut String) -> &'a str {
    let Some(character) = rest.chars().next() else {
        translated.push('\\');
        return rest;
    };
    if let Some((code, length)) = octal(rest) {
        push_literal(code, translated);
        return &rest[length..];
    }
    match character {
        'Z' => translated.push_str("\\z"),
        'b' if in_class => push_literal('\x08', translated),
        _ if character.is_ascii_alphanumeric() => translated.extend(['\\', character]),
        _ => push_literal(character, translated),
    }
    &rest[character.len_utf8()..]
}

/// An octal escape starts with 0 or has three digits. Other digits name a group.
fn octal(escape: &str) -> Option<(char, usize)> {
    let length = escape.chars().take(3).take_while(|digit| digit.is_digit(8)).count();
    let code = u8::from_str_radix(&escape[..length], 8).ok()?;
    (length == 3 || escape.starts_with('0')).then_some((code.into(), length))
}

fn gave_up(error: fancy_regex::Error) -> Diagnostic {
    Diagnostic::new(format!("the regular expression could not be matched: {error}"))
}

impl Regex {
    fn run<T>(&self, search: impl Fn(&fancy_regex::Regex) -> fancy_regex::Result<T>) -> Result<T> {
        let mut result = search(&self.0.first);
        for (slot, bounds) in self.0.later.iter().zip(BACKTRACK_LIMITS.windows(2)) {
            if !matches!(result, Err(Error::RuntimeError(RuntimeError::BacktrackLimitExceeded))) {
                break;
            }
            limits::spend(bounds[0] * 2)?;
            result = search(match slot.get() {
                Some(known) => known,
                None => {
                    let made = engine(&self.0.pattern, bounds[1]).map_err(gave_up)?;
                    slot.get_or_init(|| made)
                }
            });
        }
        result.map_err(gave_up)
    }

    pub fn is_match(&self, text: &str) -> Result<bool> {
        limits::parse(text.len())?;
        self.run(|engine| engine.is_match(text))
    }

    /// Python's `re.search`.
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        limits::parse(text.len())?;
        Ok(self.run(|engine| engine.captures(text))?.map(Match))
    }

    /// Python's `re.match`.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>> {
        Ok(self.search(text)?.filter(|found| found.range().start == 0))
    }

    /// Python's `re.finditer`, which also finds an empty match right after another match.
    pub fn matches<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Match<'t>>> {
        let mut next = Some(0);
        std::iter::from_fn(move || {
            let from = next.take()?;
            let found = limits::spend(2)
                .map_err(Diagnostic::from)
                .and_then(|()| self.run(|engine| engine.captures_from_pos(text, from)));
            let found = found.transpose()?.map(Match);
            if let Ok(range) = found.as_ref().map(Match::range) {
                let following =
                    text[range.end..].chars().next().map(|next| range.end + next.len_utf8());
                next = if range.is_empty() { following } else { Some(range.end) };
            }
            Some(found)
        })
    }

    /// Python's `re.subn`: the new text and the number of replacements. A `count` of 0 means all.
    pub fn replace(&self, text: &str, replacement: &str, count: usize) -> Result<(String, usize)> {
        let (mut replaced, mut copied, mut made) = (String::new(), 0, 0);
        for found in self.matches(text).take(if count == 0 { usize::MAX } else { count }) {
            let found = found?;
            replaced += &text[copied..found.range().start];
            replaced += &self.expand(&found, replacement)?;
            limits::check_text(replaced.len().saturating_sub(text.len()))?;
            (copied, made) = (found.range().end, made + 1);
        }
        Ok((replaced + &text[copied..], made))
    }

    /// Python's `Match.expand`: fills in `\1` and `\g<name>`, and reads escapes such as `\n`.
    pub fn expand(&self, found: &Match<'_>, replacement: &str) -> Result<String> {
        let mut expanded = String::new();
        let mut rest = replacement;
        while let Some((before, escape)) = rest.split_once('\\') {
            expanded += before;
            let digits = escape.chars().take(2).take_while(char::is_ascii_digit).count();
            let named = escape.strip_prefix("g<").and_then(|name| name.split_once('>'));
            rest = if let Some((character, length)) = octal(escape) {
                expanded.push(character);
                &escape[length..]
            } else if let Some((name, after)) =
                named.or((digits > 0).then(|| escape.split_at(digits)))
            {
                expanded += found.group(self.group_index(name)?).unwrap_or_default();
                limits::spend(0)?;
                after
            } else {
                let (character, length) = replacement_escape(escape)?;
                expanded.push(character);
                &escape[length..]
            };
        }
        Ok(expanded + rest)
    }

    /// The number of groups, not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.0.first.captures_len() - 1
    }

    /// The index of the group with this name or number.
    pub fn group_index(&self, name: &str) -> Result<usize> {
        let by_name = || self.0.first.capture_names().position(|group| group == Some(name));
        (name.parse().ok().or_else(by_name).filter(|index| *index <= self.group_count()))
            .ok_or_else(|| Diagnostic::new(format!("the regular expression has no group `{name}`")))
    }
}

fn replacement_escape(escape: &str) -> Result<(char, usize)> {
    let known = "abfnrtv\\".chars().zip("\x07\x08\x0c\n\r\t\x0b\\".chars());
    match (escape.chars().next(), known.into_iter().find(|(letter, _)| escape.starts_with(*letter)))
    {
        (_, Some((_, character))) => Ok((character, 1)),
        (Some(other), _) if !other.is_ascii_alphabetic() => Ok(('\\', 0)),
        (other, _) => Err(Diagnostic::new(format!(
            "bad escape `\\{}` in the replacement",
            String::from_iter(other)
        ))
        .hint("write `\\\\` for a backslash")),
    }
}

impl<'t> Match<'t> {
    /// The bytes that the whole match covers.
    pub fn range(&self) -> std::ops::Range<usize> {
        self.0.get(0).map_or(0..0, |whole| whole.range())
    }

    pub fn group(&self, index: usize) -> Option<&'t str> {
        self.0.get(index).map(|group| group.as_str())
    }

    pub fn named(&self, name: &str) -> Option<&'t str> {
        self.0.name(name).map(|group| group.as_str())
    }
}
