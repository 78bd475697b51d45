//! Orders version numbers under each of the schemes that the `version` test knows.

use std::cmp::Ordering;

use super::Table;
use crate::template::Val;
use crate::template::arguments::Arguments;
use crate::template::error::{Result, TemplateError, fail};
use crate::template::pattern::{self, Flags};
use crate::template::python::{self, Python, operators};

pub const FILTERS: Table = &[("version_sort", |input, given| {
    let keyed = input.items()?.into_iter().map(|version| Ok((loose(version.string()?), version)));
    let sorted = operators::sort(keyed.collect::<Result<_>>()?, given.flag_or("reverse", false)?)?;
    Ok(python::list(sorted.into_iter().map(|(_, version)| version)))
})];

pub fn compare(input: &Val, given: &mut Arguments) -> Result<bool> {
    let (left, right) = (input.text()?, given.text("version")?);
    let operator = given.text_or("operator", "eq")?;
    let default_scheme = if given.flag_or("strict", false)? { "strict" } else { "loose" };
    let scheme = given.text_or("version_type", default_scheme)?;
    if left.is_empty() || right.is_empty() {
        fail!("a version cannot be empty");
    }
    let ordering = match scheme.as_str() {
        "loose" => operators::order(&loose(&left), &loose(&right))?.unwrap_or(Ordering::Equal),
        "strict" => strict(&left)?.cmp(&strict(&right)?),
        "semver" | "semantic" => semantic(&left)?.cmp(&semantic(&right)?),
        "pep440" => pep440(&left)?.cmp(&pep440(&right)?),
        _ => fail!("`{scheme}` is not one of: loose, strict, semver, semantic, pep440"),
    };
    Ok(match operator.as_str() {
        "==" | "=" | "eq" => ordering.is_eq(),
        "!=" | "<>" | "ne" => ordering.is_ne(),
        "<" | "lt" => ordering.is_lt(),
        "<=" | "le" => ordering.is_le(),
        ">" | "gt" => ordering.is_gt(),
        ">=" | "ge" => ordering.is_ge(),
        _ => fail!("`{operator}` is not one of: ==, !=, <, <=, >, >=, eq, ne, lt, le, gt, ge"),
    })
}

/// Runs of digits, of small letters and of anything else. A number and a word do not compare.
fn loose(version: &str) -> Val {
    let class = |character: &char| {
        (character.is_ascii_digit(), character.is_ascii_lowercase(), *character == '.')
    };
    let characters: Vec<char> = version.chars().collect();
    let runs = characters
        .chunk_by(|a, b| class(a) == class(b))
        .filter(|run| run[0] != '.')
        .map(String::from_iter);
    python::list(runs.map(|run| run.parse::<u64>().map_or_else(|_| run.into(), Val::from)))
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Earliest,
    Number(u128),
    Word(String),
    Latest,
}

type Key = Vec<Vec<Part>>;

fn groups(version: &str, scheme: &str, grammar: &str) -> Result<Vec<Option<String>>> {
    let regex = pattern::compile(grammar, Flags::NONE)?;
    let found = regex.search(version)?;
    let found = found
        .ok_or_else(|| TemplateError::new(format!("`{version}` is not a {scheme} version")))?;
    Ok((1..=regex.group_count()).map(|index| found.group(index).map(str::to_owned)).collect())
}

/// The dotted parts of a group, or `absent` in their place.
fn parts(group: &Option<String>, absent: Part) -> Vec<Part> {
    let part = |text: &str| text.parse().map_or_else(|_| Part::Word(text.into()), Part::Number);
    group.as_ref().map_or(vec![absent], |text| text.split('.').map(part).collect())
}

fn number(group: &Option<String>) -> Vec<Part> {
    parts(&group.clone().filter(|digits| !digits.is_empty()), Part::Number(0))
}

fn strict(version: &str) -> Result<Key> {
    let found = groups(version, "strict", r"^(\d+\.\d+)(?:\.(\d+))?(?:([ab])(\d+))?$")?;
    Ok(vec![
        number(&found[0]),
        number(&found[1]),
        parts(&found[2], Part::Latest),
        number(&found[3]),
    ])
}

fn semantic(version: &str) -> Result<Key> {
    let found = groups(version, "semantic", r"^(\d+\.\d+\.\d+)(?:-([\w.-]+))?(?:\+[\w.-]+)?$")?;
    Ok(vec![number(&found[0]), parts(&found[1], Part::Latest)])
}

fn pep440(version: &str) -> Result<Key> {
    let spellings = [
        ("alpha", "a"),
        ("beta", "b"),
        ("preview", "rc"),
        ("pre", "rc"),
        ("rev", "post"),
        ("_", "."),
        ("-", "."),
    ];
    let version = spellings
        .iter()
        .fold(version.trim().to_lowercase(), |text, (long, short)| text.replace(long, short));
    let grammar = r"^v?(?:(\d+)!)?(\d+(?:\.\d+)*?)(?:\.0+)*(?:\.?(a|b|r?c)\.?(\d*))?(?:\.?post\.?(\d*))?(?:\.?dev\.?(\d*))?(?:\+([a-z\d.]+))?$";
    let found = groups(&version, "PEP 440", grammar)?;
    let (post, development) = (&found[4], &found[5]);
    let without_stage =
        if post.is_none() && development.is_some() { Part::Earliest } else { Part::Latest };
    let optional =
        |group: &Option<String>, absent| if group.is_some() { number(group) } else { vec![absent] };
    Ok(vec![
        number(&found[0]),
        number(&found[1]),
        parts(&found[2].as_ref().map(|stage| stage.replace("rc", "c")), without_stage),
        number(&found[3]),
        optional(post, Part::Earliest),
        optional(development, Part::Latest),
        parts(&found[6], Part::Earliest),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_ascending(scheme: fn(&str) -> Result<Key>, versions: &str) {
        let keys: Vec<_> = versions.split(' ').map(|version| scheme(version).unwrap()).collect();
        assert!(keys.is_sorted_by(|a, b| a < b), "{versions}");
    }

    #[test]
    fn pep_440_orders_stages_and_local_versions() {
        assert_ascending(
            pep440,
            "1.0.dev1 1.0a1.dev1 1.0a1 1.0b2 1.0rc1 1.0 1.0+cu118 1.0.post1 1.9 1.10 1!0.1",
        );
        assert!(pep440("v1.0.0-alpha1").unwrap() == pep440("1a1").unwrap());
    }

    #[test]
    fn a_semantic_prerelease_comes_before_its_release() {
        assert_ascending(semantic, "1.0.0-2 1.0.0-11 1.0.0-alpha 1.0.0-alpha.1 1.0.0 1.10.0");
        assert!(semantic("1.0").is_err());
    }

    #[test]
    fn a_strict_version_has_two_or_three_numbers() {
        assert_ascending(strict, "1.2a1 1.2b1 1.2 1.2.1 1.10");
        assert!(strict("1.2.3.4").is_err());
    }
}
