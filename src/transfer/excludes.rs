//! `--exclude`, with rsync's meaning.
//!
//! Each pattern is respelt as a glob, of which `globset` makes a regular expression. Both ends of a
//! transfer apply those same expressions, so they cannot disagree on what is excluded.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use globset::GlobBuilder;
use regex::bytes::Regex;
use serde::Serialize;

use crate::base::diagnostic::Diagnostic;

/// rsync's `**` crosses slashes wherever it stands; a glob's does so only between two slashes.
const ACROSS_FOLDERS: &str = "{*,*/**/*}";

/// The first rule that fits a path decides.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Excludes(Vec<Rule>);

#[derive(Clone, Debug, Serialize)]
struct Rule {
    /// Over the bytes of a whole relative path, with `.` matching a newline too.
    expression: String,
    #[serde(skip)]
    compiled: Regex,
    folders_only: bool,
    excludes: bool,
}

impl Excludes {
    pub fn new(patterns: &[String]) -> Result<Self, Diagnostic> {
        let mut all = Self::default();
        for typed in patterns {
            match typed.split_at_checked(2) {
                _ if typed == "!" => all.0.clear(),
                Some((sign @ ("+ " | "- "), pattern)) => all.add(typed, pattern, sign == "- ")?,
                _ => all.add(typed, typed, true)?,
            }
        }
        Ok(all)
    }

    fn add(&mut self, typed: &str, pattern: &str, excludes: bool) -> Result<(), Diagnostic> {
        let has_wildcards = pattern.contains(['*', '?', '[']);
        let folders_only = pattern.ends_with('/');
        let pattern = pattern.trim_start_matches("./").trim_end_matches('/');
        let after_stars = pattern.strip_prefix("**").map(|rest| rest.trim_start_matches('*'));
        let (depth, body) = match pattern.strip_prefix('/') {
            Some(anchored) => ("", anchored),
            None => ("**/", after_stars.and_then(|rest| rest.strip_prefix('/')).unwrap_or(pattern)),
        };
        // `data/***` is the folder as well as what it holds.
        let folder =
            body.strip_suffix("***").and_then(|rest| rest.trim_end_matches('*').strip_suffix('/'));
        for (body, folders_only) in [(body, folders_only), (folder.unwrap_or_default(), true)] {
            if body.is_empty() {
                continue;
            }
            let (expression, compiled) = compile(depth, body, has_wildcards)
                .map_err(|why| Diagnostic::new(format!("--exclude {typed}: {why}")))?;
            self.0.push(Rule { expression, compiled, folders_only, excludes });
        }
        Ok(())
    }

    /// Says nothing of the folders above `path`: a walk does not enter those that are excluded.
    pub fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let mut rules = self.0.iter().filter(|rule| is_folder || !rule.folders_only);
        let first = rules.find(|rule| rule.compiled.is_match(path.as_os_str().as_bytes()));
        first.is_some_and(|rule| rule.excludes)
    }
}

fn compile(depth: &str, body: &str, has_wildcards: bool) -> Result<(String, Regex), String> {
    let glob = GlobBuilder::new(&(depth.to_owned() + &as_glob(body, has_wildcards)?))
        .literal_separator(true)
        .backslash_escape(true)
        .build()
        .map_err(|error| error.kind().to_string())?;
    let expression = glob.regex().trim_start_matches("(?-u)");
    let compiled = Regex::new(&format!("(?s-u){expression}")).map_err(|error| error.to_string())?;
    Ok((expression.to_owned(), compiled))
}

/// To rsync, braces are plain text, and so is a backslash in a pattern without wildcards.
fn as_glob(mut rest: &str, has_wildcards: bool) -> Result<String, &'static str> {
    let mut glob = String::new();
    while let Some(letter) = take(&mut rest) {
        match letter {
            '*' if rest.starts_with('*') => {
                rest = rest.trim_start_matches('*');
                glob.push_str(ACROSS_FOLDERS);
            }
            '*' | '?' | '/' => glob.push(letter),
            '[' => glob.push_str(&take_class(&mut rest)?),
            '\\' if has_wildcards => {
                glob.extend(['\\', take(&mut rest).ok_or("it ends in a backslash")?]);
            }
            _ => glob.extend(['\\', letter]),
        }
    }
    Ok(glob)
}

/// Reads from behind a `[`. A glob's class knows no backslash and may match a slash, so the
/// members are spelt out.
fn take_class(rest: &mut &str) -> Result<String, &'static str> {
    const UNCLOSED: &str = "a `[` is not closed; write `\\[` for the bracket itself";
    let take_member = |rest: &mut &str| match take(rest) {
        Some('\\') => take(rest).ok_or(UNCLOSED),
        other => other.ok_or(UNCLOSED),
    };
    let is_negated = rest.starts_with(['!', '^']);
    *rest = &rest[usize::from(is_negated)..];
    let mut members = BTreeSet::new();
    while members.is_empty() || !rest.starts_with(']') {
        let named = rest.strip_prefix("[:").and_then(|text| text.split_once(']'));
        if let Some((name, after)) =
            named.and_then(|(it, after)| Some((it.strip_suffix(':')?, after)))
        {
            members.extend(named_class(name).ok_or("it names an unknown character class")?);
            *rest = after;
            continue;
        }
        let first = take_member(rest)?;
        members.insert(first);
        if let Some(after) = rest.strip_prefix('-').filter(|after| !after.starts_with(']')) {
            *rest = after;
            members.extend(first..=take_member(rest)?);
        }
    }
    *rest = &rest[1..];
    members.remove(&'/');
    // `]` must come first and `-` last. No name holds a NUL, so that can keep a `!` from being first.
    let first = if members.remove(&']') { "]" } else { "\0" };
    let last = if members.remove(&'-') { "-" } else { "" };
    let (negation, slash) = if is_negated { ("!", "/") } else { ("", "") };
    Ok(format!("[{negation}{first}{slash}{}{last}]", String::from_iter(members)))
}

fn named_class(name: &str) -> Option<Vec<char>> {
    const NAMES: &str = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit";
    let name = NAMES.split(' ').find(|known| *known == name)?;
    let class = Regex::new(&format!("[[:{name}:]]")).ok()?;
    Some((1..128).filter(|byte| class.is_match(&[*byte])).map(char::from).collect())
}

fn take(rest: &mut &str) -> Option<char> {
    let letter = rest.chars().next()?;
    *rest = &rest[letter.len_utf8()..];
    Some(letter)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A path that ends in a slash is a folder.
    fn is_excluded(patterns: &[&str], path: &str) -> bool {
        let patterns = Vec::from_iter(patterns.iter().map(ToString::to_string));
        let plain = Path::new(path.trim_end_matches('/'));
        Excludes::new(&patterns).unwrap().matches(plain, path.ends_with('/'))
    }

    #[test]
    fn patterns_mean_what_they_mean_to_rsync() {
        for (pattern, fits, misses) in [
            ("**/*.pt", "x.pt a/b/x.pt", "x.pth"),
            ("/data", "data data/", "a/data"),
            ("data/", "data/ a/data/", "data"),
            ("./data", "data a/data/", "database"),
            ("a/*.pt", "a/x.pt b/a/x.pt", "a/b/x.pt ba/x.pt"),
            ("a/**/x", "a/b/x c/a/b/b/x", "a/x"),
            ("a**x", "ax a/b/x b/a/x", "ba/x"),
            ("a/**", "a/x a/b/", "a/"),
            ("a/***", "a/ a/x", "a"),
            ("{a,b}", "{a,b}", "a"),
            ("a[!x]b", "a-b", "axb a/b"),
            ("a[[:punct:]]b", "a]b a-b", "a/b aab"),
            (r"[\]!]", "] !", r"\"),
            (r"a\b", r"a\b", "ab"),
            (r"a\*", "a*", "ab"),
        ] {
            fits.split(' ')
                .for_each(|path| assert!(is_excluded(&[pattern], path), "{pattern} {path}"));
            misses
                .split(' ')
                .for_each(|path| assert!(!is_excluded(&[pattern], path), "{pattern} {path}"));
        }
    }

    #[test]
    fn the_first_rule_decides() {
        assert!(!is_excluded(&["+ best.pt", "*.pt"], "best.pt"));
        assert!(is_excluded(&["- *.pt", "+ best.pt"], "best.pt"));
        assert!(!is_excluded(&["*.pt", "!"], "best.pt"));
    }

    #[test]
    fn a_pattern_that_could_match_nothing_is_refused() {
        for pattern in ["[", "[]", "a[b-", "*\\", "[[:vowel:]]"] {
            assert!(Excludes::new(&[pattern.into()]).is_err(), "{pattern}");
        }
    }
}
