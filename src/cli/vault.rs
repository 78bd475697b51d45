//! `distgl vault`: encrypts files and values as `ansible-vault` does.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};

use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::input::config::Config;
use crate::input::text;
use crate::input::vault::{self, Keyring, files};
use crate::report;

/// As a file's name: standard input or output.
const STREAM: &str = "-";

#[derive(Args)]
pub struct Vault {
    #[command(subcommand)]
    action: Action,
    /// A vault password's source, as [LABEL@]FILE or [LABEL@]prompt
    #[arg(long, global = true, value_name = "ID")]
    vault_id: Vec<String>,
    /// A file that holds a vault password, or a program that prints one
    #[arg(long, global = true, alias = "vault-pass-file", value_name = "FILE")]
    vault_password_file: Vec<PathBuf>,
    /// Ask for the vault password, as happens when no other is given
    #[arg(short = 'J', long, global = true, alias = "ask-vault-password")]
    ask_vault_pass: bool,
    /// Among several passwords, the one to encrypt with
    #[arg(long, global = true, value_name = "LABEL")]
    encrypt_vault_id: Option<String>,
}

#[derive(Subcommand)]
enum Action {
    /// Encrypt files in place
    Encrypt(Conversion),
    /// Decrypt files in place
    Decrypt(Conversion),
    /// Print encrypted files
    View {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Write a new encrypted file in $EDITOR
    Create { file: PathBuf },
    /// Change an encrypted file in $EDITOR
    Edit { file: PathBuf },
    /// Encrypt files again, with another password
    Rekey {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// The new password's source, as [LABEL@]FILE or [LABEL@]prompt
        #[arg(long, alias = "new-vault-password-file", value_name = "ID")]
        new_vault_id: Option<String>,
    },
    /// Print a `!vault` value to paste into a YAML file
    #[command(name = "encrypt_string", alias = "encrypt-string")]
    EncryptString {
        /// The text. Leave it out to type or pipe it, which keeps it out of the shell's history
        text: Option<String>,
        /// The variable's name
        #[arg(short, long, visible_alias = "stdin-name")]
        name: Option<String>,
    },
}

#[derive(Args)]
struct Conversion {
    /// `-` is standard input
    #[arg(default_value = STREAM)]
    files: Vec<PathBuf>,
    /// Write here, and leave the file as it is; `-` is standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Vault {
    pub fn run(self) -> Result<Exit> {
        let config = Config::load()?;
        let label = self.encrypt_vault_id.as_deref().or(config.vault_encrypt_identity.as_deref());
        let given = config.keyring(&self.vault_id, &self.vault_password_file, false)?;
        let asks = given.is_empty() || self.ask_vault_pass || config.ask_vault_pass;
        let keyring = |ask: fn(&mut Keyring, Option<&str>) -> Result<(), Diagnostic>| {
            let mut keyring = given.clone();
            if asks { ask(&mut keyring, None).map(|()| keyring) } else { Ok(keyring) }
        };
        match &self.action {
            Action::Encrypt(Conversion { files, output }) => {
                let keyring = keyring(Keyring::add_typed_twice)?;
                convert(files, output.as_deref(), |path| {
                    let plaintext = read(path)?;
                    ensure!(
                        !vault::is_sealed(&plaintext),
                        "{} is already encrypted",
                        path.display()
                    );
                    Ok(keyring.seal(&plaintext, label)?.into())
                })?;
            }
            Action::Decrypt(Conversion { files, output }) => {
                let keyring = keyring(Keyring::add_typed)?;
                convert(files, output.as_deref(), |path| Ok(open(&keyring, path)?.1))?;
            }
            Action::View { files } => {
                let keyring = keyring(Keyring::add_typed)?;
                for path in files {
                    report::write_exactly(&open(&keyring, path)?.1)?;
                }
            }
            Action::Create { file } => {
                let name = file.display();
                ensure!(
                    file.symlink_metadata().is_err(),
                    "{name} already exists; use `vault edit`"
                );
                let keyring = keyring(Keyring::add_typed_twice)?;
                // What can fail must do so before the user has typed the content.
                keyring.seal(b"", label)?;
                files::check_writable(file)?;
                files::create(file, keyring.seal(&files::edit(file, b"")?, label)?.as_bytes())?;
            }
            Action::Edit { file } => {
                edit(&keyring(Keyring::add_typed)?, file, self.encrypt_vault_id.as_deref())?;
            }
            Action::Rekey { files, new_vault_id } => {
                let (old, mut new) = (keyring(Keyring::add_typed)?, Keyring::default());
                let id = new_vault_id.as_deref().unwrap_or("prompt");
                match id.strip_suffix("prompt").filter(|l| l.is_empty() || l.ends_with('@')) {
                    Some(label) => new.add_typed_twice(label.strip_suffix('@'))?,
                    None => new.add_id(id)?,
                }
                let label = self.encrypt_vault_id.as_deref();
                convert(files, None, |path| Ok(new.seal(&open(&old, path)?.1, label)?.into()))?;
            }
            Action::EncryptString { text, name } => {
                let keyring = keyring(Keyring::add_typed_twice)?;
                let sealed = keyring.seal(&string_to_encrypt(text.as_deref())?, label)?;
                let key = name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
                let block: String =
                    sealed.lines().map(|line| format!("          {line}\n")).collect();
                report::write_exactly(format!("{key}!vault |\n{block}").as_bytes())?;
            }
        }
        Ok(Exit::SUCCESS)
    }
}

/// Converts every file before it writes any, so that a wrong password changes none.
fn convert(
    paths: &[PathBuf],
    output: Option<&Path>,
    conversion: impl Fn(&Path) -> Result<Vec<u8>>,
) -> Result<()> {
    ensure!(output.is_none() || paths.len() == 1, "--output takes a single input file");
    let contents = paths.iter().map(|path| conversion(path)).collect::<Result<Vec<_>>>()?;
    for (path, content) in paths.iter().zip(contents) {
        match output.unwrap_or(path) {
            stream if stream == STREAM => report::write_exactly(&content)?,
            file => files::replace(file, &content)?,
        }
    }
    Ok(())
}

fn edit(keyring: &Keyring, path: &Path, label: Option<&str>) -> Result<()> {
    let (sealed, before) = open(keyring, path)?;
    let seal = |content: &[u8]| match label {
        Some(_) => keyring.seal(content, label),
        None => keyring.seal_like(content, &sealed),
    };
    seal(b"")?;
    files::check_writable(path)?;
    let after = files::edit(path, &before)?;
    if after != before || label.is_some() {
        files::replace(path, seal(&after)?.as_bytes())?;
    }
    Ok(())
}

fn string_to_encrypt(argument: Option<&str>) -> Result<Vec<u8>> {
    let text = match argument.filter(|text| *text != STREAM) {
        Some(text) => text.into(),
        None if std::io::stdin().is_terminal() => {
            rpassword::prompt_password("Text to encrypt (hidden): ")?.into()
        }
        None => read(Path::new(STREAM))?,
    };
    ensure!(!text.is_empty(), "the text to encrypt is empty");
    if text.ends_with(b"\n") {
        Diagnostic::new("the text ends with a line break, which becomes part of the value")
            .hint("pipe it from `printf %s`, not from `echo`")
            .warn();
    }
    Ok(text)
}

/// A vault file's text, and its plaintext.
fn open(keyring: &Keyring, path: &Path) -> Result<(String, Vec<u8>)> {
    let content = read(path)?;
    if !vault::is_sealed(content.trim_ascii_start()) {
        bail!("{} is not encrypted", path.display());
    }
    let sealed = String::from_utf8_lossy(&content).into_owned();
    let plaintext = keyring.reveal(&sealed).map_err(|error| vault::locked(path, error))?;
    Ok((sealed, plaintext))
}

fn read(path: &Path) -> Result<Vec<u8>, Diagnostic> {
    let mut piped = Vec::new();
    match path == STREAM {
        true => std::io::stdin().read_to_end(&mut piped).map(|_| piped),
        false => std::fs::read(path),
    }
    .map_err(|error| text::unreadable(path, &error))
}
