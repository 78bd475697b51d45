//! The secrets that this process has seen, so that every output path can mask them.

use std::borrow::Cow;
use std::sync::{PoisonError, RwLock};

pub const MASK: &str = "********";

/// Masking shorter text would garble ordinary output, and reveal the text by where it does.
pub const SHORTEST: usize = 4;

/// Longest first, so that a secret that contains another is masked whole.
static KNOWN: RwLock<Vec<String>> = RwLock::new(Vec::new());

/// From now on, `mask` hides this text: as it is, line by line, and as JSON or Python quote it.
pub fn register(secret: &str) {
    let json = serde_json::Value::from(secret).to_string();
    let python = crate::value::quote_as_python(secret);
    let unquoted = |quoted: &str| quoted[1..quoted.len() - 1].to_owned();
    let lines = secret.lines().map(|line| line.trim().to_owned());
    let forms = [secret.trim().to_owned(), unquoted(&json), unquoted(&python)];

    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    for form in forms.into_iter().chain(lines).filter(|form| form.len() >= SHORTEST) {
        let place = known.binary_search_by(|other| (form.len(), &form).cmp(&(other.len(), other)));
        if let Err(index) = place {
            known.insert(index, form);
        }
    }
}

pub fn mask(text: &str) -> Cow<'_, str> {
    let mut masked = Cow::Borrowed(text);
    for secret in KNOWN.read().unwrap_or_else(PoisonError::into_inner).iter() {
        if masked.contains(secret.as_str()) {
            masked = Cow::Owned(masked.replace(secret.as_str(), MASK));
        }
    }
    masked
}

/// Whether a variable's name, or a line that sets one, suggests a secret.
pub fn is_suggested_by(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    ["password", "passwd", "passphrase", "_pass", "secret", "token"]
        .iter()
        .any(|word| name.contains(word))
}
