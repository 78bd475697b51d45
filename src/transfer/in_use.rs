//! The controller's files that a command was given, known by identity so that no spelling, link or
//! second name hides one.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::manifest::time_of;

/// Files and folders by device and inode, each with its time of modification.
#[derive(Clone, Debug, Default)]
pub struct FileSet(HashMap<(u64, u64), i64>);

impl FileSet {
    pub fn contains(&self, status: &Metadata) -> bool {
        self.0.contains_key(&(status.dev(), status.ino()))
    }

    /// Says whether it is new to the set.
    pub fn insert(&mut self, status: &Metadata) -> bool {
        self.0.insert((status.dev(), status.ino()), time_of(status)).is_none()
    }

    /// Adds a file, and the link by which it is named.
    pub fn add_file(&mut self, path: &Path) {
        for status in [path.symlink_metadata(), path.metadata()].iter().flatten() {
            self.insert(status);
        }
    }

    /// Adds all that reading `path` depends on: the links on the way, and what a folder holds.
    pub fn add_all_of(&mut self, path: &Path) {
        self.add_links_to(path);
        if path.metadata().is_ok_and(|status| self.insert(&status) && status.is_dir()) {
            for item in fs::read_dir(path).into_iter().flatten().flatten() {
                self.add_all_of(&item.path());
            }
        }
    }

    fn add_links_to(&mut self, path: &Path) {
        for step in path.components().as_path().ancestors() {
            if step.symlink_metadata().is_ok_and(|found| found.is_symlink() && self.insert(&found))
                && let (Some(folder), Ok(target)) = (step.parent(), step.read_link())
            {
                self.add_links_to(&folder.join(target));
            }
        }
    }

    /// How a node knows these files, should it be the controller or share a disk with it. Device
    /// numbers differ from one machine to the next, so inode and time stand in.
    pub fn marks(&self) -> Vec<(u64, i64)> {
        self.0.iter().map(|((_, inode), time)| (*inode, *time)).collect()
    }
}
