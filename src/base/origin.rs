//! Where a value was written.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

/// A file that was read, kept so that errors can quote it.
#[derive(Debug)]
pub struct SourceFile {
    /// As the user would type it; a label such as `-e` for text that has no file.
    pub path: PathBuf,
    pub text: String,
    /// Set for decrypted files, whose lines are never quoted.
    pub confidential: bool,
    is_under_no_log: AtomicBool,
    line_starts: OnceLock<Vec<u32>>,
}

impl SourceFile {
    pub fn new(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Self::with(path.into(), text.into(), false)
    }

    pub fn secret(path: impl Into<PathBuf>, text: impl Into<String>) -> Arc<Self> {
        Self::with(path.into(), text.into(), true)
    }

    fn with(path: PathBuf, text: String, confidential: bool) -> Arc<Self> {
        let (is_under_no_log, line_starts) = Default::default();
        Arc::new(Self { path, text, confidential, is_under_no_log, line_starts })
    }

    /// For a file of tasks that inherit `no_log` from another file. Its lines are never quoted.
    pub fn put_under_no_log(&self) {
        self.is_under_no_log.store(true, Ordering::Relaxed);
    }

    pub fn is_under_no_log(&self) -> bool {
        self.is_under_no_log.load(Ordering::Relaxed)
    }

    /// Counts from 1. It takes no search, as a long file may earn a warning on every line.
    pub fn line(&self, number: usize) -> Option<&str> {
        let starts = self.line_starts.get_or_init(|| {
            let after_breaks = self.text.match_indices('\n').map(|(offset, _)| offset as u32 + 1);
            std::iter::once(0).chain(after_breaks).collect()
        });
        self.text.get(*starts.get(number.checked_sub(1)?)? as usize..)?.lines().next()
    }
}

/// A place in a file. Lines and columns count from 1, columns in characters.
#[derive(Clone)]
pub struct Origin {
    pub file: Arc<SourceFile>,
    pub line: u32,
    pub column: u32,
    /// How an unquoted number or boolean was typed: `3.10` and `0644` lose that when parsed.
    pub spelling: Option<Box<str>>,
}

impl Origin {
    pub fn new(file: &Arc<SourceFile>, line: u32, column: u32) -> Self {
        Self { file: Arc::clone(file), line, column, spelling: None }
    }

    pub fn path(&self) -> &Path {
        &self.file.path
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.path().display(), self.line, self.column)
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
