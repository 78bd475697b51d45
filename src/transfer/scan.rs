//! Lists what `push` offers, without what is excluded and without secrets.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::manifest::{Entry, Kind, time_of, warn_of_special};
use super::{Excludes, FileSet, PARTIAL, RECORDS, SECRETS};
use crate::remote::{RemoteError, Result};

pub struct Scan {
    root: PathBuf,
    excludes: Excludes,
    /// If set, all other paths are excluded too.
    wanted: Option<HashSet<PathBuf>>,
    secrets: FileSet,
    /// A secrets file has turned out to have another name, which may have been listed already.
    is_outdated: bool,
    /// A folder comes before what it holds.
    pub entries: Vec<Entry>,
    /// The files that hold secrets.
    pub left_out: Vec<PathBuf>,
}

impl Scan {
    /// Lists `root`'s contents, or `only` one file of it, which may then be a secret.
    pub fn of(
        root: PathBuf,
        only: Option<&OsStr>,
        excludes: Excludes,
        secrets: FileSet,
    ) -> Result<Self> {
        let mut scan = Self { excludes, is_outdated: only.is_none(), ..Self::blank(root, secrets) };
        if let Some(name) = only.filter(|name| !scan.excludes.matches(Path::new(name), false)) {
            let file = scan.root.join(name);
            fs::metadata(&file)
                .and_then(|it| scan.add(name.into(), &it))
                .map_err(RemoteError::about_local(&file))?;
        }
        scan.finish()
    }

    /// Lists those of `root`'s paths that are `wanted`.
    pub fn among(root: PathBuf, wanted: HashSet<PathBuf>, secrets: FileSet) -> Result<Self> {
        Self { wanted: Some(wanted), ..Self::blank(root, secrets) }.finish()
    }

    fn blank(root: PathBuf, secrets: FileSet) -> Self {
        let (excludes, wanted, entries, left_out) = Default::default();
        Self { root, excludes, wanted, secrets, is_outdated: true, entries, left_out }
    }

    fn finish(mut self) -> Result<Self> {
        while std::mem::take(&mut self.is_outdated) {
            self.walk()?;
        }
        Ok(self)
    }

    fn walk(&mut self) -> Result<()> {
        (self.entries, self.left_out) = Default::default();
        self.list(Path::new("")).map_err(RemoteError::about_local(&self.root))?;
        let mut index = 0;
        while let Some(entry) = self.entries.get(index) {
            if entry.kind == Kind::Folder
                && let Err(error) = self.list(&entry.path.clone())
            {
                self.entries[index].target = error.to_string().into();
            }
            index += 1;
        }
        Ok(())
    }

    /// Lists what it can, even when it fails.
    fn list(&mut self, folder: &Path) -> io::Result<()> {
        let mut outcome = Ok(());
        for item in fs::read_dir(self.root.join(folder))? {
            match self.consider(folder, &item?) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => outcome = Err(error),
                _ => {}
            }
        }
        outcome
    }

    fn consider(&mut self, folder: &Path, item: &DirEntry) -> io::Result<()> {
        let name = item.file_name();
        let path = folder.join(&name);
        let is_ours = name == RECORDS || name.as_bytes().starts_with(PARTIAL.as_bytes());
        let is_unwanted = self.wanted.as_ref().is_some_and(|wanted| !wanted.contains(&path));
        if is_ours || is_unwanted || self.excludes.matches(&path, item.file_type()?.is_dir()) {
            return Ok(());
        }
        let status = item.metadata()?;
        let is_named_so = name.to_str().is_some_and(is_name_for_secrets);
        if is_named_so && (status.is_symlink() || status.nlink() > 1) {
            let file = item.path().metadata();
            self.is_outdated |= file.is_ok_and(|file| file.is_file() && self.secrets.insert(&file));
        }
        if (is_named_so && !status.is_dir()) || self.secrets.contains(&status) {
            self.left_out.push(path);
            return Ok(());
        }
        self.add(path, &status)
    }

    fn add(&mut self, path: PathBuf, status: &Metadata) -> io::Result<()> {
        let Some(kind) = Kind::of(status.mode()) else {
            warn_of_special(path.display());
            return Ok(());
        };
        let target = match kind {
            Kind::Link => fs::read_link(self.root.join(&path))?,
            _ => PathBuf::new(),
        };
        let (mode, size, time) = (status.mode(), status.len(), time_of(status));
        self.entries.push(Entry { path, kind, mode, size, time, target });
        Ok(())
    }
}

/// The file that `init` makes, and the usual names for a vault's password.
fn is_name_for_secrets(name: &str) -> bool {
    let stem = name.strip_suffix(".txt").unwrap_or(name).trim_start_matches('.');
    let rest = stem.strip_prefix("vault").map(|rest| rest.trim_start_matches(['_', '-', '.']));
    name == SECRETS || matches!(rest, Some("pass" | "passwd" | "password" | "pw"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_left_out_under_each_of_their_names() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        fs::create_dir(at("deep")).unwrap();
        for name in ["key", "real.yml", ".vault_pass.txt", "vault_pass.py", "vault.yml"] {
            fs::write(at(name), "").unwrap();
        }
        fs::hard_link(at("key"), at("deep/second-name")).unwrap();
        std::os::unix::fs::symlink("../real.yml", at("deep/.secrets.yml")).unwrap();
        let mut secrets = FileSet::default();
        secrets.add_file(&at("key"));

        let mut scan = Scan::of(at(""), None, Excludes::default(), secrets).unwrap();
        scan.left_out.sort();
        let left_out = ".vault_pass.txt deep/.secrets.yml deep/second-name key real.yml";
        assert_eq!(scan.left_out, Vec::from_iter(left_out.split(' ').map(PathBuf::from)));
        assert_eq!(scan.entries.len(), 3);
    }
}
