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

#[cfg(test)]
mod tests {
    use std::path::{Path, PathBuf};

    use super::*;
    use crate::input::yaml::Loader;
    use crate::testing::{Folder, assert_refused};

    /// A file that `ansible-vault` encrypted.
    fn fixture(name: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs/vaults").join(name)
    }

    fn keyring(passwords: &[(&str, &str)]) -> Keyring {
        let mut keyring = Keyring::default();
        for (label, password) in passwords {
            keyring.add_password(Some(label), password.as_bytes()).unwrap();
        }
        keyring
    }

    #[test]
    fn ansibles_files_open_and_become_secrets() {
        let loader = Loader::new(keyring(&[("prod", "not this one"), ("other", "correct horse")]));
        let variables = loader.load(&fixture("format-1.1.yml")).unwrap();
        assert_eq!(
            variables.to_string(),
            "{'api_key': 'vaulted-marker', 'pin': 97531, 'enabled': True}"
        );
        assert!(variables.origin().unwrap().file.confidential);
        assert_eq!(loader.read(&fixture("format-1.2.txt")).unwrap(), b"labelled-marker");
        let masked = crate::base::secrets::mask("vaulted-marker 97531 labelled-marker true");
        assert_eq!(masked, "******** ******** ******** true");
    }

    #[test]
    fn a_vault_file_survives_a_windows_editor() {
        let text = std::fs::read_to_string(fixture("format-1.1.yml")).unwrap();
        let folder = Folder::new();
        let path = folder.write("v.yml", format!("\u{feff}{}", text.replace('\n', " \r\n")));
        let loader = Loader::new(keyring(&[("", "correct horse")]));
        assert_eq!(loader.load_vars(&path).unwrap().len(), 3);
        assert!(loader.read(&path).unwrap().starts_with(b"api_key"));
    }

    #[test]
    fn each_failure_has_its_own_message() {
        let path = fixture("format-1.1.yml");
        let text = std::fs::read_to_string(&path).unwrap();
        let right = keyring(&[("", "correct horse")]);
        assert_refused(Loader::default().load(&path), "--ask-vault-pass");
        assert_refused(keyring(&[("", "wrong horse")]).open(&text), "password is wrong");
        assert_refused(right.open(&format!("{}3030", text.trim_end())), "altered");
        let marked = Folder::new();
        assert_refused(
            Loader::default().load_vars(&marked.write("v", format!("---\n{text}"))),
            "must start with",
        );
        assert_refused(right.open(&text[..100]), "cut short");
        assert_refused(right.open(&text.replace('\n', " ")), "`!vault |`");
        assert_refused(keyring(&[("a", "first key"), ("b", "second key")]).seal(b"", None), "a, b");
    }

    #[test]
    fn sealed_data_opens_again() {
        let keyring = keyring(&[("", "first key"), ("prod", "second key")]);
        for (plaintext, label, header) in
            [(&[][..], "default", "1.1;AES256\n"), (&[0xff; 16], "prod", "1.2;AES256;prod\n")]
        {
            let sealed = keyring.seal(plaintext, Some(label)).unwrap();
            assert!(sealed.starts_with(&format!("$ANSIBLE_VAULT;{header}")));
            assert_eq!(keyring.open(&sealed).unwrap(), plaintext);
        }
    }
}
