//! What a host tells about a path, a user or a group.

use serde::Deserialize;

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Status {
    /// With the file type's bits. See `permissions`.
    pub mode: u32,
    pub uid: u32,
    pub gid: u32,
    /// `None` if the id has no name.
    pub owner: Option<String>,
    pub group: Option<String>,
    pub size: u64,
    pub ino: u64,
    pub dev: u64,
    pub rdev: u64,
    pub nlink: u64,
    pub blocks: u64,
    pub blksize: u64,
    pub atime: f64,
    pub mtime: f64,
    pub ctime: f64,
    pub readable: bool,
    pub writable: bool,
    pub executable: bool,
    /// The absolute path with every link resolved.
    pub real_path: String,
    pub link_target: Option<String>,
    /// In hexadecimal, if it was asked for and this is a readable regular file.
    pub checksum: Option<String>,
}

impl Status {
    pub fn permissions(&self) -> u32 {
        self.mode & 0o7777
    }

    pub fn file_type(&self) -> u32 {
        self.mode & 0o170_000
    }

    pub fn is_file(&self) -> bool {
        self.file_type() == 0o100_000
    }

    pub fn is_directory(&self) -> bool {
        self.file_type() == 0o040_000
    }

    pub fn is_link(&self) -> bool {
        self.file_type() == 0o120_000
    }
}

#[derive(Clone, Debug, Deserialize)]
pub struct User {
    pub name: String,
    pub uid: u32,
    pub gid: u32,
    pub comment: String,
    pub home: String,
    pub shell: String,
}

#[derive(Clone, Debug, Deserialize)]
pub struct Group {
    pub name: String,
    pub gid: u32,
}
