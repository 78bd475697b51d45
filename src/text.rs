//! Turns a file as people save it (BOM, UTF-16, CRLF) into plain text.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::diagnostic::Diagnostic;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The largest inventory, playbook or variables file, in bytes.
pub const SIZE_LIMIT: usize = 16 << 20;

/// What word processors and chat programs put in the place of `"` and `'`.
pub const CURLY_QUOTES: [char; 6] = ['“', '”', '„', '‘', '’', '‚'];
pub const STRAIGHTEN_QUOTES: &str = "curly quotes do not quote; retype them as \" or '";

/// What to do about a line that came along from another format, if `line` is one.
pub fn foreign_line(line: &str) -> Option<&'static str> {
    match line.trim_start() {
        line if line.starts_with("```") => Some("remove the Markdown fence around the text"),
        line if line.starts_with("// ") => Some("a comment starts with `#`, not `//`"),
        _ => None,
    }
}

/// Reads and decodes a file. It stops at the size limit, so an endless file does no harm.
pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(SIZE_LIMIT as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, &error))?;
    decode(path, bytes)
}

/// The result has no BOM, and its lines end in `\n`. `path` is for messages.
pub fn decode(path: &Path, bytes: Vec<u8>) -> Result<String> {
    let name = path.display();
    if bytes.len() > SIZE_LIMIT {
        let limit = SIZE_LIMIT >> 20;
        return Err(Diagnostic::new(format!("{name} is larger than the limit of {limit} MiB")));
    }
    let text = match bytes[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => from_utf16(&bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => from_utf16(&bytes, u16::from_be_bytes),
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            format!("line {} is not UTF-8", valid.split(|byte| *byte == b'\n').count())
        }),
    };
    let refuse = |cause: &str| {
        Diagnostic::new(format!("cannot read {name} as text: {cause}")).hint("save it as UTF-8")
    };
    let mut text = text.map_err(|cause| refuse(&cause))?;
    if text.contains('\0') {
        return Err(refuse("it holds NUL bytes"));
    }
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    if text.contains('\r') {
        text = text.replace("\r\n", "\n").replace('\r', "\n");
    }
    Ok(text)
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> std::result::Result<String, String> {
    let (pairs, odd) = bytes.as_chunks();
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<std::result::Result<String, _>>()
        .ok()
        .filter(|_| odd.is_empty())
        .ok_or_else(|| "it starts as UTF-16, but is cut short or damaged".to_owned())
}

/// The error for a file that could not be opened or read.
pub fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let name = path.display();
    Diagnostic::new(match error.kind() {
        io::ErrorKind::NotFound => format!("{name} does not exist"),
        io::ErrorKind::IsADirectory => format!("{name} is a folder, not a file"),
        _ => format!("cannot read {name}: {error}"),
    })
}

/// From `HOME` alone: a static build cannot ask the user database.
pub fn home() -> Option<PathBuf> {
    std::env::var_os("HOME").filter(|home| !home.is_empty()).map(PathBuf::from)
}

/// Replaces a leading `~`, which no shell has seen in a file or after `=` or `@`.
pub fn expand_home(path: &str) -> PathBuf {
    match (Path::new(path).strip_prefix("~"), home()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

/// Whether `path` is a file with an execute bit, which makes it a script to Ansible.
pub fn is_executable(path: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// From the root, with `.` and `..` worked out and links left as they are, as Python does it.
pub fn absolute(path: &Path) -> PathBuf {
    let mut absolute = PathBuf::new();
    for part in std::env::current_dir().unwrap_or_default().join(path).components() {
        match part {
            std::path::Component::ParentDir => _ = absolute.pop(),
            _ => absolute.push(part),
        }
    }
    absolute
}
