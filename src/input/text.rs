//! Turns a file as people save it (BOM, UTF-16, CRLF) into plain text.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::base::diagnostic::Diagnostic;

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
    // A BOM overrides this. Without one, UTF-16 shows as a zero beside the first ASCII letter.
    let assumed = match bytes[..] {
        [1..=0x7f, 0, ..] => UTF_16LE,
        [0, 1..=0x7f, ..] => UTF_16BE,
        _ => UTF_8,
    };
    let (text, encoding, is_damaged) = assumed.decode(&bytes);
    let refuse = |cause: &str| {
        Diagnostic::new(format!("cannot read {name} as text: {cause}")).hint("save it as UTF-8")
    };
    if is_damaged && encoding == UTF_8 {
        let line = bytes[..Encoding::utf8_valid_up_to(&bytes)].split(|byte| *byte == b'\n').count();
        return Err(refuse(&format!("line {line} is not UTF-8")));
    }
    if is_damaged {
        return Err(refuse("it starts as UTF-16, but is cut short or damaged"));
    }
    if text.contains('\0') {
        return Err(refuse("it holds NUL bytes"));
    }
    // An editor that does not know BOMs keeps the old one as text, and the next editor adds its own.
    let text = text.trim_start_matches('\u{feff}');
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into()
    })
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::assert_refused;

    fn decoded(bytes: impl Into<Vec<u8>>) -> Result<String> {
        decode(Path::new("hosts"), bytes.into())
    }

    #[test]
    fn utf16_is_read_in_both_byte_orders_with_or_without_a_bom() {
        for text in ["a é😀\r\n", "\u{feff}a é😀\r\n"] {
            for order in [u16::to_le_bytes, u16::to_be_bytes] {
                let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
                assert_eq!(decoded(bytes).unwrap(), "a é😀\n");
            }
        }
    }

    #[test]
    fn boms_go_and_every_line_ending_becomes_a_newline() {
        assert_eq!(decoded("\u{feff}\u{feff}a\r\nb\rc\n").unwrap(), "a\nb\nc\n");
        assert_eq!(decoded("").unwrap(), "");
    }

    #[test]
    fn damage_is_refused_and_never_replaced() {
        assert_refused(decoded(*b"a\nb user=Ren\xe9"), "line 2 is not UTF-8");
        assert_refused(decoded(*b"\xef\xbb\xbf\n\n\xff"), "line 3 is not UTF-8");
        assert_refused(decoded(*b"\xff\xfea\0b"), "UTF-16");
        assert_refused(decoded(*b"a\0\x00\xd8b\0"), "UTF-16");
        assert_refused(decoded(*b"PK\x03\x04\0\0"), "NUL bytes");
        assert_refused(decoded(*b"\xff\xfe\0\0a\0\0\0"), "NUL bytes");
    }

    #[test]
    fn an_absolute_path_has_no_dots() {
        assert_eq!(absolute(Path::new("/a/./b/../../../c/")), Path::new("/c"));
    }
}
