//! The list of what a folder holds, and its form on the wire.
//!
//! All numbers are big-endian. The sender gives a `u64` length and that many bytes of entries: mode
//! `u32`, size `u64`, time `i64`, two `u16` lengths, the path and the target. The receiver
//! answers with the `u32` indices that it wants. Each wanted file then comes as its size `u64` and
//! time `i64` at the moment of reading, its bytes, and one byte: 1 if it was read whole, else 0.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use crate::base::diagnostic::Diagnostic;
use crate::remote::{RemoteError, Result};

pub const SECOND: i64 = 1_000_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Link,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// Relative, with plain names only.
    pub path: PathBuf,
    pub kind: Kind,
    /// As `stat` gives it, with the kind.
    pub mode: u32,
    pub size: u64,
    /// Of the last change, in nanoseconds.
    pub time: i64,
    /// Where a link leads. For a folder that could not be listed whole, the reason.
    pub target: PathBuf,
}

impl Entry {
    /// The source may hold more in this folder than is listed, so nothing in it may be deleted.
    pub fn is_incomplete(&self) -> bool {
        self.kind == Kind::Folder && !self.target.as_os_str().is_empty()
    }

    pub fn listing_problem(&self) -> Option<String> {
        self.is_incomplete().then(|| format!("{}/: {}", self.path.display(), self.target.display()))
    }
}

impl Kind {
    pub fn of(mode: u32) -> Option<Self> {
        match mode & 0o170_000 {
            0o100_000 => Some(Self::File),
            0o040_000 => Some(Self::Folder),
            0o120_000 => Some(Self::Link),
            _ => None,
        }
    }
}

pub fn time_of(status: &Metadata) -> i64 {
    status.mtime().saturating_mul(SECOND).saturating_add(status.mtime_nsec())
}

pub fn warn_of_special(path: impl std::fmt::Display) {
    Diagnostic::new(format!("skipping {path}: it is a socket, a pipe or a device")).warn();
}

/// Puts the length in front.
pub fn block(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u64).to_be_bytes(), bytes].concat()
}

pub fn encode(entries: &[Entry]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for entry in entries {
        let texts = [&entry.path, &entry.target].map(|path| path.as_os_str().as_bytes());
        bytes.extend(entry.mode.to_be_bytes());
        bytes.extend(entry.size.to_be_bytes());
        bytes.extend(entry.time.to_be_bytes());
        bytes.extend(texts.iter().flat_map(|text| (text.len() as u16).to_be_bytes()));
        texts.iter().for_each(|text| bytes.extend_from_slice(text));
    }
    block(&bytes)
}

/// Reads a host's list. Each path must be new, and a plain name inside a folder listed before it,
/// so that none leads out through `..` or through a link.
pub fn decode(mut bytes: &[u8]) -> Result<Vec<Entry>> {
    let (mut entries, mut kinds) = (Vec::new(), HashMap::new());
    while !bytes.is_empty() {
        let (path, entry) = take_entry(&mut bytes)
            .ok_or_else(|| RemoteError::failed("the host's list of files is malformed"))?;
        let slash = path.iter().rposition(|&byte| byte == b'/');
        let name = &path[slash.map_or(0, |slash| slash + 1)..];
        let is_inside = slash.is_none_or(|slash| kinds.get(&path[..slash]) == Some(&Kind::Folder));
        let is_plain = !matches!(name, b"" | b"." | b"..") && !name.contains(&0);
        if !is_inside || !is_plain || kinds.insert(path, entry.kind).is_some() {
            let path = entry.path.display();
            return Err(RemoteError::failed(format!(
                "refusing `{path}` from the host: it could lead out of the folder"
            )));
        }
        entries.push(entry);
    }
    Ok(entries)
}

fn take_entry<'a>(bytes: &mut &'a [u8]) -> Option<(&'a [u8], Entry)> {
    fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
        bytes.split_off(..N)?.try_into().ok()
    }
    let mode = u32::from_be_bytes(take(bytes)?);
    let (size, time) = (u64::from_be_bytes(take(bytes)?), i64::from_be_bytes(take(bytes)?));
    let lengths = [take(bytes)?, take(bytes)?].map(|pair| usize::from(u16::from_be_bytes(pair)));
    let (text, target) = (bytes.split_off(..lengths[0])?, bytes.split_off(..lengths[1])?);
    let [path, target] = [text, target].map(|text| PathBuf::from(OsStr::from_bytes(text)));
    Some((text, Entry { path, kind: Kind::of(mode)?, mode, size, time, target }))
}
