//! The list of what a folder holds, and its form on the wire.
//!
//! All numbers are big-endian. The sender gives a `u64` length and that many bytes of entries: mode
//! `u32`, size `u64`, time `i64`, two `u16` lengths, the path and a link's target. The receiver
//! answers with the `u32` indices that it wants. Each wanted file then comes as its size `u64` and
//! time `i64` at the moment of reading, its bytes, and one byte: 1 if it was read whole, else 0.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use glob::Pattern;

use super::{PARTIAL, RECORDS, about};
use crate::diagnostic::Diagnostic;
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
    pub target: PathBuf,
}

/// Shell patterns. One with a slash is held against the whole path, others against each name.
#[derive(Clone, Debug, Default)]
pub struct Excludes(Vec<(String, Pattern)>);

impl Excludes {
    pub fn new(patterns: &[String]) -> std::result::Result<Self, Diagnostic> {
        let parse = |typed: &String| {
            let text = typed.trim_end_matches('/').replace("**", "*");
            let pattern = Pattern::new(text.trim_start_matches('/'))
                .map_err(|error| Diagnostic::new(format!("--exclude {typed}: {}", error.msg)))?;
            Ok((text, pattern))
        };
        patterns.iter().map(parse).collect::<std::result::Result<_, _>>().map(Self)
    }

    pub fn patterns(&self) -> Vec<&str> {
        self.0.iter().map(|(text, _)| text.as_str()).collect()
    }

    pub fn matches(&self, path: &Path) -> bool {
        self.0.iter().any(|(text, pattern)| {
            let part = if text.contains('/') { Some(path.as_os_str()) } else { path.file_name() };
            pattern.matches(&part.unwrap_or_default().to_string_lossy())
        })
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

/// Lists `root`'s contents, a folder before what it holds, or `only` one file of it.
pub fn scan(root: &Path, only: Option<&OsStr>, excludes: &Excludes) -> Result<Vec<Entry>> {
    if let Some(name) = only {
        let file = root.join(name);
        let status = fs::metadata(&file).map_err(about(&file))?;
        return Ok(Vec::from_iter(describe(root, name.into(), &status)?));
    }
    let (mut entries, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(folder) = folders.pop() {
        let place = root.join(&folder);
        for item in fs::read_dir(&place).map_err(about(&place))? {
            let item = item.map_err(about(&place))?;
            let name = item.file_name();
            let path = folder.join(&name);
            let is_ours = name == RECORDS || name.as_bytes().starts_with(PARTIAL.as_bytes());
            if is_ours || excludes.matches(&path) {
                continue;
            }
            let status = item.metadata().map_err(|error| about(&item.path())(error))?;
            if status.is_dir() {
                folders.push(path.clone());
            }
            entries.extend(describe(root, path, &status)?);
        }
    }
    Ok(entries)
}

fn describe(root: &Path, path: PathBuf, status: &Metadata) -> Result<Option<Entry>> {
    let Some(kind) = Kind::of(status.mode()) else {
        warn_of_special(path.display());
        return Ok(None);
    };
    let target = match kind {
        Kind::Link => fs::read_link(root.join(&path)).map_err(about(&path))?,
        _ => PathBuf::new(),
    };
    Ok(Some(Entry {
        path,
        kind,
        mode: status.mode(),
        size: status.len(),
        time: time_of(status),
        target,
    }))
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
