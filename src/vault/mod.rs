//! Ansible Vault: encrypted files and values, in formats 1.1 and 1.2.

mod envelope;
mod keyring;

pub use keyring::{Keyring, ask_password};

const MAGIC: &str = "$ANSIBLE_VAULT";

pub fn is_sealed(content: &[u8]) -> bool {
    content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content).starts_with(MAGIC.as_bytes())
}
