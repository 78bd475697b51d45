//! Reads the user's files, encrypted or not, and parses each one once.

use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::Result;
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::SourceFile;
use crate::base::sync::lock;
use crate::base::value::{Kind, Map, Value};
use crate::input::text;
use crate::input::vault::{self, Keyring, locked};

/// Inode, size and change time. A task may rewrite a file that a later task includes.
type Stamp = (u64, u64, i64, i64);

#[derive(Default)]
pub struct Loader {
    keyring: Keyring,
    parsed: Mutex<HashMap<PathBuf, (Stamp, Value)>>,
}

impl Loader {
    pub fn new(keyring: Keyring) -> Self {
        Self { keyring, parsed: Mutex::default() }
    }

    pub fn keyring(&self) -> &Keyring {
        &self.keyring
    }

    /// A file's exact bytes, of any size, decrypted if it is a vault file.
    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        self.unseal(path, std::fs::read(path).map_err(|error| text::unreadable(path, &error))?)
    }

    /// Decrypts the content of `path` if it is a vault file's.
    pub fn unseal(&self, path: &Path, bytes: Vec<u8>) -> Result<Vec<u8>> {
        if !vault::is_sealed(&bytes) {
            return Ok(bytes);
        }
        self.keyring.open(&String::from_utf8_lossy(&bytes)).map_err(|error| locked(path, error))
    }

    /// A file as text for a parser, which must register the values of a `confidential` one.
    pub fn source(&self, path: &Path) -> Result<Arc<SourceFile>> {
        let mut text = text::read(path)?;
        let confidential = vault::is_sealed(text.trim_start().as_bytes());
        if confidential {
            let plaintext = self.keyring.reveal(&text).map_err(|error| locked(path, error))?;
            text = text::decode(path, plaintext)?;
        }
        Ok(if confidential { SourceFile::secret(path, text) } else { SourceFile::new(path, text) })
    }

    pub fn load(&self, path: &Path) -> Result<Value> {
        self.load_with(path, |_| {})
    }

    /// For tasks that inherit `no_log`: no diagnostic quotes their file, even while it is parsed.
    pub fn load_under_no_log(&self, path: &Path) -> Result<Value> {
        self.load_with(path, SourceFile::put_under_no_log)
    }

    fn load_with(&self, path: &Path, mark: fn(&SourceFile)) -> Result<Value> {
        let file = path.metadata().map_err(|error| text::unreadable(path, &error))?;
        let stamp = (file.ino(), file.len(), file.ctime(), file.ctime_nsec());
        let mut parsed = lock(&self.parsed);
        if let Some((_, value)) = parsed.get(path).filter(|(known, _)| *known == stamp) {
            value.origin().inspect(|origin| mark(&origin.file));
            return Ok(value.clone());
        }
        let source = self.source(path)?;
        mark(&source);
        let value = super::parse(&source)?;
        parsed.insert(path.into(), (stamp, value.clone()));
        Ok(value)
    }

    /// An empty file has no variables.
    pub fn load_vars(&self, path: &Path) -> Result<Map> {
        into_variables(&self.load(path)?)
    }
}

/// `value` as a mapping of variables; null is an empty one.
pub fn into_variables(value: &Value) -> Result<Map> {
    let hint = match value.kind() {
        Kind::Map(map) => return Ok(Map::clone(map)),
        Kind::Null => return Ok(Map::default()),
        Kind::Text(text) if vault::is_sealed(text.as_bytes()) => {
            "a vault file must start with `$ANSIBLE_VAULT`; remove the lines above that"
        }
        Kind::Text(text) if text.contains(":\u{a0}") => {
            "retype the no-break space after the colon as a space"
        }
        Kind::Text(text) if text.contains('=') => "YAML takes `name: value`, not `name=value`",
        _ => "write one `name: value` per line, with a space after the colon",
    };
    let message = format!("expected a mapping of variables, found {}", value.describe_type());
    Err(Diagnostic::about(value, message).hint(hint))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Folder, assert_refused};

    #[test]
    fn a_rewritten_file_is_read_again() {
        let (folder, loader) = (Folder::new(), Loader::default());
        assert!(loader.load_vars(&folder.write("v.yml", "# nothing")).unwrap().is_empty());
        assert_eq!(loader.load_vars(&folder.write("v.yml", "a: 1")).unwrap().len(), 1);
    }

    #[test]
    fn an_endless_file_is_refused() {
        assert_refused(Loader::default().load(Path::new("/dev/zero")), "limit of 16 MiB");
    }
}
