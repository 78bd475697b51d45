//! The vault passwords of a run, and where they come from.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use secrecy::{ExposeSecret, SecretSlice};

use super::envelope::Envelope;
use crate::base::diagnostic::Diagnostic;
use crate::base::secrets;
use crate::base::sync::lock;
use crate::input::{credentials, text};

type Result<T> = std::result::Result<T, Diagnostic>;

const DEFAULT_LABEL: &str = "default";
const PASSWORD_LIMIT: u64 = 1 << 20;

#[derive(Clone, Default)]
pub struct Keyring {
    keys: Vec<Arc<Key>>,
    /// Deriving a key is slow by design, and each host would ask for the same values.
    opened: Arc<Mutex<HashMap<String, Opened>>>,
}

struct Key {
    label: String,
    password: SecretSlice<u8>,
}

#[derive(Clone)]
struct Opened {
    plaintext: Vec<u8>,
    key: Arc<Key>,
}

impl Keyring {
    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn add_password(&mut self, label: Option<&str>, password: &[u8]) -> Result<()> {
        let label = label.filter(|label| !label.is_empty()).unwrap_or(DEFAULT_LABEL);
        if label.contains(|letter: char| letter == ';' || letter.is_control()) {
            return Err(Diagnostic::new(format!("{label:?} cannot be a vault id")));
        }
        if password.is_empty() {
            return Err(Diagnostic::new("the vault password is empty"));
        }
        secrets::register(&String::from_utf8_lossy(password));
        self.keys.push(Arc::new(Key { label: label.into(), password: password.to_vec().into() }));
        Ok(())
    }

    /// `--vault-password-file`: a file that holds the password, or a program that prints it.
    pub fn add_file(&mut self, path: &Path) -> Result<()> {
        self.add_labelled_file(None, path)
    }

    /// `--vault-id`: `[LABEL@]SOURCE`, where the source is a file, a program or `prompt`.
    pub fn add_id(&mut self, id: &str) -> Result<()> {
        let (label, source) = id.split_once('@').map_or((None, id), |(l, s)| (Some(l), s));
        match source {
            "prompt" | "prompt_ask_vault_pass" => self.add_typed(label),
            _ => self.add_labelled_file(label, &text::expand_home(source)),
        }
    }

    /// `--ask-vault-pass`.
    pub fn add_typed(&mut self, label: Option<&str>) -> Result<()> {
        let which = label.map(|label| format!(" ({label})")).unwrap_or_default();
        self.add_password(label, ask_password(&format!("Vault password{which}: "))?.as_bytes())
    }

    /// For a password to encrypt with, where a slip would lock the data away for good.
    pub fn add_typed_twice(&mut self, label: Option<&str>) -> Result<()> {
        let password = ask_password("New vault password: ")?;
        if password != ask_password("The same again: ")? {
            return Err(Diagnostic::new("the two passwords differ"));
        }
        self.add_password(label, password.as_bytes())
    }

    fn add_labelled_file(&mut self, label: Option<&str>, path: &Path) -> Result<()> {
        let password = match text::is_executable(path) {
            true => run_program(path, label.unwrap_or(DEFAULT_LABEL))?,
            false => read_file(path)?,
        };
        if password.is_empty() {
            return Err(Diagnostic::new(format!("{} gave no vault password", path.display())));
        }
        self.add_password(label, &password)
    }

    /// Decrypts, and registers the plaintext as a secret.
    pub fn open(&self, ciphertext: &str) -> Result<Vec<u8>> {
        let plaintext = self.reveal(ciphertext)?;
        if let Ok(text) = std::str::from_utf8(&plaintext) {
            secrets::register(text);
        }
        Ok(plaintext)
    }

    /// Decrypts for a caller that registers the secrets itself, or that was asked to show them.
    pub fn reveal(&self, ciphertext: &str) -> Result<Vec<u8>> {
        Ok(self.unlock(ciphertext)?.plaintext)
    }

    fn unlock(&self, ciphertext: &str) -> Result<Opened> {
        let mut cache = lock(&self.opened);
        if let Some(opened) = cache.get(ciphertext) {
            return Ok(opened.clone());
        }
        let envelope = Envelope::parse(ciphertext)?;
        let label = envelope.label.as_deref().unwrap_or(DEFAULT_LABEL);
        let (named, others): (Vec<_>, Vec<_>) = self.keys.iter().partition(|k| k.label == label);
        let opened = named.into_iter().chain(others).find_map(|key| {
            let plaintext = envelope.open(key.password.expose_secret())?;
            Some(Opened { plaintext, key: Arc::clone(key) })
        });
        let opened = opened.ok_or_else(|| match self.is_empty() {
            true => no_password(),
            false => Diagnostic::new("the vault password is wrong, or the data was altered"),
        })?;
        cache.insert(ciphertext.to_owned(), opened.clone());
        Ok(opened)
    }

    /// Encrypts with the password named `label`, which may be left out if there is only one.
    pub fn seal(&self, plaintext: &[u8], label: Option<&str>) -> Result<String> {
        let labels = || self.keys.iter().map(|key| &*key.label).collect::<Vec<_>>().join(", ");
        let same = |a: &Key, b: &Key| {
            a.label == b.label && a.password.expose_secret() == b.password.expose_secret()
        };
        let key = match (label, &self.keys[..]) {
            (_, []) => return Err(no_password()),
            (Some(label), keys) => keys.iter().find(|key| key.label == label).ok_or_else(|| {
                Diagnostic::new(format!("no vault id is named `{label}`; given: {}", labels()))
            })?,
            (None, [first, rest @ ..]) if rest.iter().all(|key| same(key, first)) => first,
            (None, _) => {
                let message = format!("several vault passwords could encrypt: {}", labels());
                return Err(Diagnostic::new(message).hint("choose one with --encrypt-vault-id"));
            }
        };
        let label = Some(&*key.label).filter(|label| *label != DEFAULT_LABEL);
        Ok(Envelope::seal(plaintext, key.password.expose_secret(), label)?.to_text())
    }

    /// Encrypts new content with the password and the vault id of `former`.
    pub fn seal_like(&self, plaintext: &[u8], former: &str) -> Result<String> {
        let (key, label) = (self.unlock(former)?.key, Envelope::parse(former)?.label);
        Ok(Envelope::seal(plaintext, key.password.expose_secret(), label.as_deref())?.to_text())
    }
}

fn no_password() -> Diagnostic {
    Diagnostic::new("a vault password is needed")
        .hint("pass --ask-vault-pass or --vault-password-file FILE")
}

/// Asks on the terminal, without echo.
fn ask_password(prompt: &str) -> Result<String> {
    let typed = rpassword::prompt_password(prompt).map_err(|error| {
        Diagnostic::new(format!("cannot ask for the vault password: {error}"))
            .hint("without a terminal, pass --vault-password-file FILE")
    })?;
    Ok(typed.trim().to_owned())
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut content = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(PASSWORD_LIMIT + 1).read_to_end(&mut content))
        .map_err(|error| {
            Diagnostic::new(format!("no vault password: {}", text::unreadable(path, &error)))
        })?;
    if content.len() as u64 > PASSWORD_LIMIT {
        return Err(Diagnostic::new(format!("{} is too large for a password", path.display())));
    }
    if !content.trim_ascii().is_empty() {
        credentials::warn_if_readable(path);
    }
    Ok(content.trim_ascii().to_vec())
}

fn run_program(path: &Path, label: &str) -> Result<Vec<u8>> {
    let failed = |cause: String| {
        Diagnostic::new(format!("the vault password program {} failed: {cause}", path.display()))
    };
    let mut command = Command::new(Path::new(".").join(path));
    if path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with("-client")) {
        command.args(["--vault-id", label]);
    }
    let output = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| {
        failed(error.to_string()).hint("if the file holds the password itself, `chmod -x` it")
    })?;
    if !output.status.success() {
        return Err(failed(output.status.to_string()));
    }
    let is_content = |byte: &u8| !b"\r\n".contains(byte);
    let start = output.stdout.iter().position(is_content).unwrap_or(0);
    let end = output.stdout.iter().rposition(is_content).map_or(0, |last| last + 1);
    Ok(output.stdout[start..end].to_vec())
}
