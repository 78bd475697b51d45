//! What must happen to a folder on the controller to match a host's manifest.
//!
//! Nothing here looks or writes through a link: a manifest's folder counts as present only if a
//! real folder is there, and links are made after everything else.

use std::collections::HashSet;
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};

use super::guards::Findings;
use super::manifest::{Entry, Kind, SECOND, time_of};
use super::{CopyRules, PARTIAL, RECORDS, SECRETS};
use crate::remote::{RemoteError, Result};

const OWNER: u32 = 0o700;

pub struct Changes<'a> {
    root: &'a Path,
    entries: &'a [Entry],
    new_folders: HashSet<&'a Path>,
    /// Files and links, with their place in the manifest.
    pub wanted: Vec<(u32, &'a Entry)>,
    modes: Vec<&'a Entry>,
    /// A folder where a file belongs, or the reverse.
    obstacles: Vec<&'a Path>,
    /// Folders that cannot be read here, and those within them.
    closed: HashSet<&'a Path>,
    /// Folders in which nothing is deleted, because the source could not list them.
    incomplete: HashSet<&'a Path>,
    /// What `--delete` removes, a folder after what it holds.
    extras: Vec<PathBuf>,
    pub findings: Findings,
}

impl<'a> Changes<'a> {
    /// Changes nothing.
    pub fn find(root: &'a Path, entries: &'a [Entry], settings: &CopyRules) -> Result<Self> {
        let (new_folders, wanted, modes, obstacles, closed, extras, findings) = Default::default();
        let incomplete =
            entries.iter().filter(|it| it.is_incomplete()).map(|it| &*it.path).collect();
        let mut changes = Self {
            root,
            entries,
            new_folders,
            wanted,
            modes,
            obstacles,
            closed,
            incomplete,
            extras,
            findings,
        };
        (0..).zip(entries).try_for_each(|(index, entry)| changes.compare(index, entry))?;
        if let (Some(path), false) = (changes.obstacles.first(), settings.delete) {
            return Err(RemoteError::failed(format!(
                "{} is a folder on one side only; --delete replaces it",
                root.join(path).display()
            )));
        }
        if settings.delete && root.is_dir() {
            let listed = entries.iter().map(|entry| entry.path.as_path());
            let listed = listed.filter(|path| !changes.obstacles.contains(path)).collect();
            changes
                .find_extras(Path::new(""), &listed, settings)
                .map_err(RemoteError::about_local(root))?;
        }
        let goes = |path: &Path| changes.extras.iter().any(|extra| extra == path);
        if let Some(path) = changes.obstacles.iter().find(|path| !goes(path)) {
            return Err(RemoteError::failed(format!(
                "{} is a folder on one side only, and replacing it would delete what must be kept",
                root.join(path).display()
            )));
        }
        changes.findings.extras =
            changes.extras.iter().map(|it| it.display().to_string()).collect();
        Ok(changes)
    }

    fn compare(&mut self, index: u32, entry: &'a Entry) -> Result<()> {
        let place = self.root.join(&entry.path);
        let folder = entry.path.parent().unwrap_or(Path::new(""));
        let is_skipped = self.new_folders.contains(folder) || self.closed.contains(folder);
        let found = match (!is_skipped).then(|| place.symlink_metadata()).transpose() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) if folder != Path::new("") => {
                self.findings.closed.push(format!("{}/: {error}", folder.display()));
                self.closed.insert(folder);
                None
            }
            other => other.map_err(RemoteError::about_local(&place))?,
        };
        if self.closed.contains(folder) {
            match entry.kind {
                Kind::Folder => drop(self.closed.insert(&entry.path)),
                _ => self.findings.shut_out += 1,
            }
            return Ok(());
        }
        if found.as_ref().is_some_and(|found| found.is_dir() != (entry.kind == Kind::Folder)) {
            self.obstacles.push(&entry.path);
        }
        match (entry.kind, found.filter(|found| Kind::of(found.mode()) == Some(entry.kind))) {
            (Kind::Folder, None) => drop(self.new_folders.insert(&entry.path)),
            (Kind::Folder, Some(_)) => {}
            (Kind::Link, Some(_)) if fs::read_link(&place).is_ok_and(|to| to == entry.target) => {}
            (Kind::File, Some(found)) if found.len() == entry.size && has_time(&found, entry) => {
                if found.mode() & 0o7777 != permissions(entry).mode() {
                    self.modes.push(entry);
                }
            }
            _ => self.wanted.push((index, entry)),
        }
        Ok(())
    }

    /// Says whether anything stays in `folder`.
    fn find_extras(
        &mut self,
        folder: &Path,
        listed: &HashSet<&Path>,
        settings: &CopyRules,
    ) -> io::Result<bool> {
        let items = fs::read_dir(self.root.join(folder))?
            .map(|item| item.and_then(|item| Ok((item.file_name(), item.metadata()?))))
            .filter(|item| !item.as_ref().is_err_and(|it| it.kind() == io::ErrorKind::NotFound));
        let mut stays = false;
        for (name, status) in items.collect::<io::Result<Vec<_>>>()? {
            let (path, is_file) = (folder.join(&name), !status.is_dir());
            let is_listed = listed.contains(path.as_path());
            let mut is_kept = name == RECORDS
                || name == SECRETS
                || settings.excludes.matches(&path, status.is_dir())
                || self.closed.contains(path.as_path())
                || (is_listed && self.incomplete.contains(path.as_path()));
            if !is_kept && settings.in_use.contains(&status) {
                is_kept = true;
                self.findings.in_use.extend((!is_listed).then(|| path.display().to_string()));
            }
            if !is_kept && status.is_dir() {
                is_kept = self.find_extras(&path, listed, settings).unwrap_or_else(|error| {
                    self.findings.closed.push(format!("{}/: {error}", path.display()));
                    true
                });
            }
            self.findings.all_files += usize::from(is_file);
            if is_kept || is_listed {
                stays = true;
            } else {
                self.findings.extra_files += usize::from(is_file);
                self.extras.push(path);
            }
        }
        Ok(stays)
    }

    /// Clears the way for the files, and makes their folders writable.
    pub fn prepare(&self) -> Result<()> {
        fs::create_dir_all(self.root).map_err(RemoteError::about_local(self.root))?;
        let is_new = |entry: &Entry| self.new_folders.contains(entry.path.as_path());
        let writable = |entry: &Entry| permissions(entry).mode() | OWNER;
        let is_locked = |entry: &Entry| entry.mode & OWNER != OWNER && !entry.is_incomplete();
        for entry in self.folders().filter(|entry| !is_new(entry) && is_locked(entry)) {
            let mode = Permissions::from_mode(writable(entry));
            self.change(&entry.path, |place| fs::set_permissions(place, mode))?;
        }
        self.remove_extras(true)?;
        self.folders().filter(|entry| is_new(entry)).try_for_each(|entry| {
            self.change(&entry.path, |new| fs::DirBuilder::new().mode(writable(entry)).create(new))
        })
    }

    /// Does all that is left once the files are in place.
    pub fn complete(&self) -> Result<()> {
        for entry in &self.modes {
            self.change(&entry.path, |place| fs::set_permissions(place, permissions(entry)))?;
        }
        self.remove_extras(false)?;
        for (_, entry) in self.wanted.iter().filter(|(_, entry)| entry.kind == Kind::Link) {
            self.change(&entry.path, |place| {
                let link = tempfile::Builder::new()
                    .prefix(PARTIAL)
                    .make_in(place.parent().unwrap_or(self.root), |partial| {
                        std::os::unix::fs::symlink(&entry.target, partial)
                    })?;
                set_time(link.path(), entry.time)?;
                Ok(link.persist(place)?)
            })?;
        }
        // The mode that kept the source's folder from being read must not lock this one.
        self.folders().rev().filter(|entry| !entry.is_incomplete()).try_for_each(|entry| {
            self.change(&entry.path, |place| {
                let found = place.symlink_metadata()?;
                if found.is_dir() && found.mode() != entry.mode {
                    fs::set_permissions(place, permissions(entry))?;
                }
                if has_time(&found, entry) { Ok(()) } else { set_time(place, entry.time) }
            })
        })
    }

    fn remove_extras(&self, in_the_way: bool) -> Result<()> {
        let is_due = |path: &&PathBuf| {
            self.obstacles.iter().any(|obstacle| path.starts_with(obstacle)) == in_the_way
        };
        self.extras.iter().filter(is_due).try_for_each(|path| {
            self.change(path, |place| match place.symlink_metadata()?.is_dir() {
                true => fs::remove_dir(place),
                false => fs::remove_file(place),
            })
        })
    }

    fn folders(&self) -> impl DoubleEndedIterator<Item = &'a Entry> {
        let folders = self.entries.iter().filter(|entry| entry.kind == Kind::Folder);
        folders.filter(|entry| !self.closed.contains(entry.path.as_path()))
    }

    fn change(&self, path: &Path, work: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
        let place = self.root.join(path);
        work(&place).map_err(RemoteError::about_local(&place))
    }
}

/// A host's file never becomes set-user-ID or set-group-ID on the controller.
pub fn permissions(entry: &Entry) -> Permissions {
    Permissions::from_mode(entry.mode & if entry.kind == Kind::File { 0o777 } else { 0o7777 })
}

pub fn timestamps(time: i64) -> Timestamps {
    let time = Timespec { tv_sec: time.div_euclid(SECOND), tv_nsec: time.rem_euclid(SECOND) as _ };
    Timestamps { last_access: time, last_modification: time }
}

fn set_time(path: &Path, time: i64) -> io::Result<()> {
    Ok(utimensat(CWD, path, &timestamps(time), AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Allows for a file system that keeps only microseconds, or only seconds.
fn has_time(found: &Metadata, entry: &Entry) -> bool {
    let kept = time_of(found);
    kept / 1000 == entry.time / 1000 || kept == entry.time / SECOND * SECOND
}
