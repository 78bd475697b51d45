//! The requests that read and change a host's files.

use std::collections::BTreeMap;

use serde::Serialize;

use super::scripts::{BATCH, READ, WRITE};
use super::{Group, Status, User};
use crate::request;

request! {
    /// `None` if nothing is there. `checksum` names one of Python's `hashlib` algorithms.
    pub Stat<'a> = READ.stat(path: &'a str, follow: bool, checksum: Option<&'a str>) -> Option<Status>;
    /// Sends the content as output. False if nothing is there.
    pub Read<'a> = READ.read(path: &'a str) -> bool;
    pub List<'a> = READ.list_directory(path: &'a str) -> Option<Vec<String>>;
    pub Glob<'a> = READ.glob(pattern: &'a str) -> Vec<String>;
    pub Which<'a> = READ.which(program: &'a str, folders: &'a [&'a str]) -> Option<String>;
    pub FindUser<'a> = READ.user(name: &'a str) -> Option<User>;
    pub FindGroup<'a> = READ.group(name: &'a str) -> Option<Group>;

    /// Writes the call's input, or a copy of the host's file `source`.
    pub Write<'a> =
        WRITE.write(path: &'a str, source: Option<&'a str>, options: WriteOptions) -> Option<Status>;
    /// Each path, whether it is a folder, and its attributes. The input has each file behind its length.
    pub WriteAll<'a> = BATCH.write_all(entries: Vec<(&'a str, bool, &'a Attributes)>) -> ();
    pub SetAttributes<'a> =
        WRITE.set_attributes(path: &'a str, attributes: &'a Attributes) -> Option<Status>;
    pub MakeDirectory<'a> =
        WRITE.make_directory(path: &'a str, attributes: &'a Attributes) -> Option<Status>;
    pub Link<'a> = WRITE.link(path: &'a str, target: &'a str, hard: bool) -> Option<Status>;
    pub Remove<'a> = WRITE.remove(path: &'a str) -> ();
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Attributes {
    /// A name or a number.
    pub owner: Option<String>,
    pub group: Option<String>,
    pub mode: Option<u32>,
}

#[derive(Default, Serialize)]
pub struct WriteOptions {
    /// What is `None` comes from the old file or, for a new one, from the user and the umask.
    pub attributes: Attributes,
    /// A command that must accept the new file first. `%s` in a word stands for its path.
    pub validate: Option<Vec<String>>,
    /// For that command.
    pub environment: BTreeMap<String, String>,
    /// Where to keep a copy of the old file.
    pub backup: Option<String>,
    /// Allows writing in place when the folder is not writable.
    pub unsafe_writes: bool,
}
