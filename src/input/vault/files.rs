//! Writes and edits vault files so that none is half-written and no plaintext stays behind.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::NamedTempFile;

use crate::base::diagnostic::Diagnostic;
use crate::input::text;

type Result<T> = std::result::Result<T, Diagnostic>;

/// Replaces a file, or the target of a link, in one step. The result has mode 0600.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let write = || match target.metadata() {
        // A device or a pipe, such as /dev/stdout, must not be renamed over.
        Ok(former) if !former.is_file() => std::fs::write(&target, content),
        former => {
            let staged = stage(&target, content)?;
            if let Ok(former) = former {
                // Only root can give a file away, and only root has need to.
                let _ = std::os::unix::fs::fchown(&staged, Some(former.uid()), Some(former.gid()));
            }
            staged.persist(&target).map(drop).map_err(|failure| failure.error)
        }
    };
    write().map_err(|error| unwritable(path, &error))
}

/// As `replace`, but never over anything that exists.
pub fn create(path: &Path, content: &[u8]) -> Result<File> {
    stage(path, content)
        .and_then(|staged| staged.persist_noclobber(path).map_err(|failure| failure.error))
        .map_err(|error| unwritable(path, &error))
}

pub fn check_writable(path: &Path) -> Result<()> {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    stage(&target, b"").map(drop).map_err(|error| unwritable(path, &error))
}

fn stage(path: &Path, content: &[u8]) -> io::Result<NamedTempFile> {
    let mut staged = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    staged.write_all(content)?;
    staged.as_file().sync_all()?;
    Ok(staged)
}

fn unwritable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::new(format!("cannot write {}: {}", path.display(), error.kind()))
}

/// Lets the user edit `content` under the name of `path`, and returns what they saved.
pub fn edit(path: &Path, content: &[u8]) -> Result<Vec<u8>> {
    let chosen = |name| std::env::var(name).ok().filter(|editor: &String| !editor.is_empty());
    let editor = chosen("ANSIBLE_EDITOR").or_else(|| chosen("EDITOR")).unwrap_or("vi".into());
    let failed = |cause: &dyn std::fmt::Display| {
        Diagnostic::new(format!("editing with `{editor}` failed, so nothing was saved: {cause}"))
    };
    let words = shlex::split(&editor).unwrap_or_default();
    let (program, arguments) = words.split_first().ok_or_else(|| failed(&"check $EDITOR"))?;

    // A whole folder, because editors put swap files and backups beside the file.
    let mut private = tempfile::Builder::new();
    private.prefix("distgl-").permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = private.tempdir_in("/dev/shm").or_else(|_| private.tempdir());
    let folder = folder.map_err(|error| failed(&error))?;
    // Removes the folder once its input closes, which also happens if this process is killed.
    let mut janitor = Command::new("/bin/sh")
        .args(["-c", r#"read -r _; rm -rf -- "$0""#])
        .arg(folder.path())
        .stdin(Stdio::piped())
        .process_group(0)
        .spawn()
        .map_err(|error| failed(&error))?;

    let draft = folder.path().join(path.file_name().unwrap_or("vault".as_ref()));
    let edited = create(&draft, content).and_then(|_| {
        let status = Command::new(program).args(arguments).arg(&draft).status();
        match status.map_err(|error| failed(&error))? {
            status if status.success() => {
                std::fs::read(&draft).map_err(|error| text::unreadable(&draft, &error))
            }
            status => Err(failed(&status)),
        }
    });
    // Dropping `folder` covers a janitor that failed.
    let _ = janitor.wait();
    edited
}
