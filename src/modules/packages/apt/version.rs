//! Debian's order of versions, and the `name=version` forms that select among them.

use std::cmp::Ordering;

use anyhow::{Result, ensure};

pub fn compare(left: &str, right: &str) -> Ordering {
    let parts = parts(left).into_iter().zip(parts(right));
    parts.fold(Ordering::Equal, |order, (left, right)| order.then(compare_part(left, right)))
}

/// The epoch, the upstream version and the revision.
fn parts(version: &str) -> [&str; 3] {
    let (epoch, rest) = version.split_once(':').unwrap_or(("", version));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, revision]
}

fn compare_part(mut left: &str, mut right: &str) -> Ordering {
    while !left.is_empty() || !right.is_empty() {
        let order = take_run(&mut left).cmp(&take_run(&mut right));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// Takes off leading text and the number after it, in a form that sorts: `~` comes before the
/// text's end, and letters come before other signs.
fn take_run<'a>(rest: &mut &'a str) -> (Vec<i32>, usize, &'a str) {
    let (text, after) =
        rest.split_at(rest.find(|c: char| c.is_ascii_digit()).unwrap_or(rest.len()));
    *rest = after.trim_start_matches(|c: char| c.is_ascii_digit());
    let number = after[..after.len() - rest.len()].trim_start_matches('0');
    let weight = |byte: u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => i32::from(byte),
        _ => i32::from(byte) + 256,
    };
    (text.bytes().map(weight).chain([0]).collect(), number.len(), number)
}

/// One entry of `name`.
#[derive(Clone)]
pub struct Request {
    pub name: String,
    pub version: Wanted,
}

#[derive(Clone)]
pub enum Wanted {
    Any,
    Matching(glob::Pattern),
    AtLeast(String),
}

impl Request {
    pub fn parse(text: &str) -> Result<Self> {
        let (name, version) = match (text.split_once(">="), text.split_once('=')) {
            (Some((name, least)), _) => (name, Wanted::AtLeast(least.trim().to_owned())),
            (_, Some((name, exact))) => (name, Wanted::Matching(glob::Pattern::new(exact.trim())?)),
            _ => (text, Wanted::Any),
        };
        let name = name.trim();
        ensure!(
            !name.is_empty() && !name.starts_with('-') && text.matches('=').count() < 2,
            "invalid package spec: {text}"
        );
        Ok(Self { name: name.to_owned(), version })
    }

    pub fn has_wildcard(&self) -> bool {
        self.name.contains(['*', '?', '['])
    }
}

impl Wanted {
    pub fn accepts(&self, version: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Matching(pattern) => pattern.matches(version),
            Self::AtLeast(least) => compare(version, least).is_ge(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_as_in_dpkg() {
        let rising = ["1.0~rc1", "1.0", "1.0-1", "1.0a", "1.0+b1", "1.9", "1.10", "1:0.1"];
        for pair in rising.windows(2) {
            assert!(compare(pair[0], pair[1]).is_lt(), "{pair:?}");
        }
        assert!(compare("0:1.00", "1.0").is_eq());
    }

    #[test]
    fn an_option_is_no_package() {
        assert!(Request::parse("--purge").is_err() && Request::parse("a==1").is_err());
    }
}
