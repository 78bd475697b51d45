//! The secrets that this process has seen, so that every output path can mask them.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{PoisonError, RwLock};

pub const MASK: &str = "********";

/// Masking shorter text would garble ordinary output, and reveal the text by where it does.
pub const SHORTEST: usize = 4;

static KNOWN: RwLock<Option<Known>> = RwLock::new(None);

/// Indexed by their first bytes, so that a password for each of many hosts does not slow masking.
struct Known {
    texts: HashSet<Vec<u8>>,
    lengths: HashMap<[u8; SHORTEST], BTreeSet<usize>>,
    is_first_byte: [bool; 256],
}

impl Known {
    fn new() -> Self {
        Self { texts: HashSet::new(), lengths: HashMap::new(), is_first_byte: [false; 256] }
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

/// From now on, `mask` hides this text: as it is, line by line, and as JSON or Python quote it.
pub fn register(secret: &str) {
    let json = serde_json::Value::from(secret).to_string();
    let python = crate::value::quote_as_python(secret);
    let unquoted = |quoted: &str| quoted[1..quoted.len() - 1].to_owned();
    let lines = secret.lines().map(|line| line.trim().to_owned());
    let forms = [secret.trim().to_owned(), unquoted(&json), unquoted(&python)];

    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    let known = known.get_or_insert_with(Known::new);
    forms.into_iter().chain(lines).for_each(|form| known.add(form.into_bytes()));
}

/// Secrets that overlap become one mask.
pub fn mask(text: &str) -> Cow<'_, str> {
    let known = KNOWN.read().unwrap_or_else(PoisonError::into_inner);
    let Some(known) = known.as_ref() else { return text.into() };
    let (mut masked, mut done) = (String::new(), 0);
    for (start, byte) in text.bytes().enumerate() {
        if known.is_first_byte[usize::from(byte)]
            && let Some(length) = known.longest_at(&text.as_bytes()[start..])
        {
            if start >= done {
                masked.extend([&text[done..start], MASK]);
            }
            done = done.max(start + length);
        }
    }
    if done == 0 { text.into() } else { (masked + &text[done..]).into() }
}

/// Whether a variable's name, or a line that sets one, suggests a secret.
pub fn is_suggested_by(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["password", "passwd", "passphrase", "_pass", "secret", "token"]
        .iter()
        .any(|word| name.contains(word))
}
