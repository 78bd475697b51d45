//! Host patterns, as in `hosts:` and `--limit`: `web:&prod:!web[0]`, `db*`, `~regex`, `@file`.

use std::collections::HashSet;
use std::net::Ipv6Addr;
use std::sync::Arc;

use indexmap::IndexSet;

use super::{Inventory, Result, is_localhost};
use crate::base::diagnostic::Diagnostic;
use crate::input::text;

type Hosts = Vec<Arc<str>>;

impl Inventory {
    /// Unions come first, then `&` terms, then `!` terms, in whatever order they are written.
    pub fn select(&self, pattern: &str) -> Result<Hosts> {
        let mut terms = Vec::new();
        for term in split(pattern) {
            match term.strip_prefix('@') {
                Some(file) => terms.extend(read_terms(file)?),
                None => terms.push(term.to_owned()),
            }
        }
        let (filters, unions): (Vec<_>, Vec<_>) =
            terms.iter().partition(|term| term.starts_with(['&', '!']));
        let mut selected = IndexSet::new();
        if unions.is_empty() && !filters.is_empty() {
            selected.extend(self.hosts().iter().cloned());
        }
        for term in unions {
            selected.extend(self.matches(term)?);
        }
        for filter in filters {
            let matched: HashSet<_> = self.matches(&filter[1..])?.into_iter().collect();
            selected.retain(|host| matched.contains(host) == filter.starts_with('&'));
        }
        Ok(selected.into_iter().collect())
    }

    fn matches(&self, term: &str) -> Result<Hosts> {
        if let Some((host, _)) = self.hosts.get_key_value(term) {
            return Ok(vec![Arc::clone(host)]);
        }
        let Some((name, subscript)) = split_subscript(term) else { return self.named(term) };
        let hosts = self.named(name)?;
        let position = match subscript {
            Subscript::Range(first, last) => {
                return Ok(hosts.into_iter().take(last.saturating_add(1)).skip(first).collect());
            }
            _ if hosts.is_empty() => return Ok(hosts),
            Subscript::One(index) if index < 0 => hosts.len().checked_add_signed(index),
            Subscript::One(index) => Some(index.unsigned_abs()),
        };
        let host = position.and_then(|position| hosts.get(position)).ok_or_else(|| {
            Diagnostic::new(format!("`{term}` is out of range: `{name}` has {} hosts", hosts.len()))
        })?;
        Ok(vec![Arc::clone(host)])
    }

    fn named(&self, name: &str) -> Result<Hosts> {
        let (groups, hosts): (Vec<&str>, Vec<&Arc<str>>) = match matcher(name)? {
            Some(is_match) => (
                self.all_groups().filter(|group| is_match(group)).collect(),
                self.hosts.keys().filter(|host| is_match(host)).collect(),
            ),
            None if self.groups.contains_key(name) => (vec![name], Vec::new()),
            None => (Vec::new(), Vec::from_iter(self.hosts.get_key_value(name).map(|(h, _)| h))),
        };
        if groups.is_empty() && hosts.is_empty() {
            if is_localhost(name) {
                let listed = self.hosts.keys().find(|host| is_localhost(host));
                return Ok(vec![listed.cloned().unwrap_or_else(|| name.into())]);
            }
            Diagnostic::new(format!("no host or group matches `{name}`"))
                .suggest(name, self.all_groups().chain(self.hosts.keys().map(|host| &**host)))
                .warn();
        }
        let members = groups.into_iter().flat_map(|group| self.members(group));
        Ok(members.chain(hosts).cloned().collect::<IndexSet<_>>().into_iter().collect())
    }
}

fn read_terms(file: &str) -> Result<Vec<String>> {
    let content = text::read(&text::expand_home(file))?;
    let lines =
        content.lines().map(str::trim).filter(|line| !super::ini::is_blank_or_comment(line));
    Ok(lines.map(str::to_owned).collect())
}

/// At commas if there are any; else at colons and spaces, outside brackets and IPv6 addresses.
fn split(pattern: &str) -> Vec<&str> {
    let is_address = pattern.trim().trim_start_matches(['&', '!']).parse::<Ipv6Addr>().is_ok();
    let at_commas = pattern.contains(',') || pattern.starts_with('@') || is_address;
    let mut is_in_brackets = false;
    let is_separator = |letter: char| {
        is_in_brackets = (is_in_brackets || letter == '[') && letter != ']';
        match at_commas {
            true => letter == ',',
            false => !is_in_brackets && (letter == ':' || letter.is_whitespace()),
        }
    };
    pattern.split(is_separator).map(str::trim).filter(|term| !term.is_empty()).collect()
}

enum Subscript {
    One(isize),
    /// Both ends are included.
    Range(usize, usize),
}

fn split_subscript(term: &str) -> Option<(&str, Subscript)> {
    let (name, inside) = term.strip_suffix(']')?.rsplit_once('[')?;
    if name.is_empty() || name.starts_with('~') {
        return None;
    }
    if let Ok(index) = inside.parse() {
        return Some((name, Subscript::One(index)));
    }
    let (first, last) = inside.split_once([':', '-'])?;
    let bound = |text: &str, open| if text.is_empty() { Some(open) } else { text.parse().ok() };
    Some((name, Subscript::Range(bound(first, 0)?, bound(last, usize::MAX)?)))
}

type Matcher = Box<dyn Fn(&str) -> bool>;

/// `None` for a plain name.
fn matcher(term: &str) -> Result<Option<Matcher>> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Diagnostic::new(format!("the host pattern `{term}` is invalid: {cause}"))
    };
    if let Some(expression) = term.strip_prefix('~') {
        let regex = fancy_regex::Regex::new(expression).map_err(|error| invalid(&error))?;
        let at_start = move |name: &str| matches!(regex.find(name), Ok(Some(m)) if m.start() == 0);
        return Ok(Some(Box::new(at_start)));
    }
    if !term.contains(['*', '?', '[']) {
        return Ok(None);
    }
    // To `glob`, `**` is about folders.
    let mut letters: Vec<char> = term.chars().collect();
    letters.dedup_by(|a, b| *a == '*' && *b == '*');
    let glob =
        glob::Pattern::new(&String::from_iter(letters)).map_err(|error| invalid(&error.msg))?;
    Ok(Some(Box::new(move |name| glob.matches(name))))
}

#[cfg(test)]
mod tests {
    use crate::testing::{Folder, assert_refused, inventory};

    fn select(pattern: &str) -> String {
        let hosts = inventory("[web]\nw[1:4]\n[gpu]\nw[3:4]\ng1\n[v6]\nfe80::1").unwrap();
        hosts.select(pattern).unwrap().join(" ")
    }

    #[test]
    fn filters_apply_after_unions_wherever_they_stand() {
        assert_eq!(select("!w3:&gpu:web"), "w4");
        assert_eq!(select("!web"), "g1 fe80::1");
        assert_eq!(select("gpu, web"), "w3 w4 g1 w1 w2");
    }

    #[test]
    fn a_subscript_includes_both_ends() {
        assert_eq!(
            [select("web[1:2]"), select("web[2:]"), select("web[-1]")],
            ["w2 w3", "w3 w4", "w4"]
        );
        assert_refused(inventory("[web]\nw1").unwrap().select("web[1]"), "out of range");
    }

    #[test]
    fn a_regular_expression_matches_from_the_start() {
        assert_eq!(select(r"~w[12]"), "w1 w2");
        assert_eq!(select("~1"), "");
    }

    #[test]
    fn an_ipv6_address_is_one_term() {
        assert_eq!(select("fe80::1"), "fe80::1");
    }

    #[test]
    fn a_limit_can_come_from_a_file() {
        let folder = Folder::new();
        let limit = format!("@{}", folder.write("again.retry", "n3\r\n\r\nn1\r\n").display());
        assert_eq!(inventory("n[1:4]").unwrap().select(&limit).unwrap().join(" "), "n3 n1");
    }
}
