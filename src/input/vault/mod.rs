//! Ansible Vault: encrypted files and values, in formats 1.1 and 1.2.

mod envelope;
pub mod files;
mod keyring;

use std::path::Path;

pub use keyring::Keyring;

use crate::base::diagnostic::Diagnostic;

const MAGIC: &str = "$ANSIBLE_VAULT";

pub fn is_sealed(content: &[u8]) -> bool {
    content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content).starts_with(MAGIC.as_bytes())
}

/// Puts the file's name on an error from the keyring.
pub fn locked(path: &Path, error: Diagnostic) -> Diagnostic {
    Diagnostic { message: format!("cannot decrypt {}: {}", path.display(), error.message), ..error }
}
