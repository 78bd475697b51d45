//! The secrets that this process has seen, so that every output path can mask them.

mod embedded;
mod forms;
mod lines;
mod names;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

pub use lines::{quotable_line, without_quoted_secrets};
pub use names::{is_suggested_by, looks_secret};

pub const MASK: &str = "********";

/// Masking shorter text would garble ordinary output, and reveal the text by where it does.
pub const SHORTEST: usize = 4;

static KNOWN: RwLock<Option<Known>> = RwLock::new(None);

/// Indexed by their first bytes, so that a password for each of many hosts does not slow masking.
struct Known {
    /// As they were registered. Most are registered again for each host.
    secrets: HashSet<String>,
    texts: HashSet<Vec<u8>>,
    lengths: HashMap<[u8; SHORTEST], BTreeSet<usize>>,
    is_first_byte: [bool; 256],
}

impl Known {
    fn new() -> Self {
        Self {
            secrets: HashSet::new(),
            texts: HashSet::new(),
            lengths: HashMap::new(),
            is_first_byte: [false; 256],
        }
    }

    fn add(&mut self, text: Vec<u8>) {
        if let Some(start) = text.first_chunk::<SHORTEST>() {
            self.is_first_byte[usize::from(start[0])] = true;
            self.lengths.entry(*start).or_default().insert(text.len());
            self.texts.insert(text);
        }
    }

    /// The length of the longest secret that `text` starts with.
    fn longest_at(&self, text: &[u8]) -> Option<usize> {
        let lengths = self.lengths.get(text.first_chunk()?)?.range(..=text.len());
        lengths.rev().copied().find(|length| self.texts.contains(&text[..*length]))
    }
}

/// Every text that gives `secret` away.
fn forms_of(secret: &str) -> BTreeSet<String> {
    let mut all = forms::of(secret);
    all.extend(embedded::in_urls(secret).iter().flat_map(|password| forms::of(password)));
    all
}

/// From now on, `mask` hides this text: whole and line by line, however it is quoted or escaped.
pub fn register(secret: &str) {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    let known = known.get_or_insert_with(Known::new);
    if !known.secrets.contains(secret) {
        known.secrets.insert(secret.to_owned());
        forms_of(secret).into_iter().for_each(|form| known.add(form.into_bytes()));
    }
}

/// Registers the secrets in a job's variables and command. Returns the texts that its supervisors
/// must mask, which leave out secrets that the job is not given, such as other hosts' passwords.
pub fn register_job(variables: &BTreeMap<String, String>, argv: &[String]) -> BTreeSet<String> {
    let secret = variables.iter().filter(|(name, value)| is_secret_variable(name, value));
    let mut secrets: Vec<_> = secret.map(|(_, value)| value.clone()).collect();
    secrets.extend(embedded::in_command(argv));
    for text in variables.values().chain(argv) {
        secrets.extend(find(text).into_iter().map(|place| text[place].to_owned()));
    }
    secrets.iter().for_each(|secret| register(secret));
    secrets.iter().flat_map(|secret| forms_of(secret)).collect()
}

/// Whether an environment variable is a secret, or holds one.
pub fn is_secret_variable(name: &str, value: &str) -> bool {
    looks_secret(name, value) || !embedded::in_urls(value).is_empty() || !find(value).is_empty()
}

/// Where the secrets in `text` are. Those that overlap count as one.
fn find(text: &str) -> Vec<Range<usize>> {
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    let mut places: Vec<Range<usize>> = Vec::new();
    let Some(known) = known.as_ref() else { return places };
    for (start, byte) in text.bytes().enumerate() {
        if known.is_first_byte[usize::from(byte)]
            && let Some(length) = known.longest_at(&text.as_bytes()[start..])
        {
            match places.last_mut() {
                Some(last) if start < last.end => last.end = last.end.max(start + length),
                _ => places.push(start..start + length),
            }
        }
    }
    places
}

/// distgl_output.py does the same to a job's logs.
pub fn mask(text: &str) -> Cow<'_, str> {
    let (mut masked, mut done) = (String::new(), 0);
    for place in find(text) {
        masked.extend([&text[done..place.start], MASK]);
        done = place.end;
    }
    if done == 0 { text.into() } else { (masked + &text[done..]).into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_secrets_become_one_mask() {
        ["okapi-gnu", "gnu-tapir"].into_iter().for_each(register);
        assert_eq!(mask("<okapi-gnu-tapir> okapi-gnuokapi-gnu"), format!("<{MASK}> {MASK}{MASK}"));
    }

    #[test]
    fn supervisors_learn_only_the_secrets_of_their_job() {
        ["login-of-another-host", "also-in-the-command"].into_iter().for_each(register);
        let variables = [("DB", "pg://ada:ibex%21@db"), ("USE_AUTH", "true")];
        let variables = variables.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let texts = register_job(&variables, &["x=also-in-the-command".to_owned()]);
        assert!(texts.contains("ibex!") && texts.contains("also-in-the-command"));
        assert!(!texts.contains("true") && !texts.contains("login-of-another-host"));
        assert_eq!(mask("ibex! true"), format!("{MASK} true"));
    }

    #[test]
    fn the_longest_secret_is_masked_and_a_short_one_is_not() {
        ["quokka", "quokka22", "22-pässwörd", "abc"].into_iter().for_each(register);
        for (text, shown) in [
            ("a quokka22 b", "a ******** b"),
            ("quokka22-pässwörd!", "********!"),
            ("quokkaquokka2", "****************2"),
            ("abc quokk", "abc quokk"),
        ] {
            assert_eq!(mask(text), shown);
        }
    }
}
