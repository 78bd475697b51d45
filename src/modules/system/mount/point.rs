//! A mount point and what is mounted on it, learned without touching a mount that may be dead.

use anyhow::{Context, Result};

use super::fstab::Entry;
use crate::base::secrets;
use crate::modules::Probe;
use crate::modules::support::options::Options;
use crate::modules::support::paths;
use crate::modules::system::mount_table::{self, Mounted};
use crate::remote::Command;

pub struct Point {
    /// As the kernel names it.
    pub path: String,
    pub exists: bool,
    /// The topmost mount.
    pub mounted: Option<Mounted>,
}

impl Point {
    pub async fn look(host: &Probe, path: &str) -> Result<Self> {
        let table = host.read("/proc/self/mountinfo").await?.context("/proc is not mounted")?;
        let mut table = mount_table::parse(&String::from_utf8_lossy(&table));
        let (mut path, mut exists) = (paths::without_trailing_slash(path).to_owned(), true);
        if !table.iter().any(|mount| mount.path == path) {
            match host.status(&path, true).await? {
                Some(status) => path = status.real_path,
                None => exists = false,
            }
        }
        table.retain(|mount| mount.path == path);
        Ok(Self { path, exists, mounted: table.pop() })
    }

    /// The folders that making the mount point would add, innermost first.
    pub async fn missing_folders(&self, host: &Probe) -> Result<Vec<String>> {
        let (mut missing, mut folder) = (Vec::new(), self.path.as_str());
        while !self.exists && folder.len() > 1 && host.status(folder, true).await?.is_none() {
            missing.push(folder.to_owned());
            folder = paths::parent(folder);
        }
        Ok(missing)
    }

    pub fn unmount(&self) -> Command {
        Command::tool(["umount", "--no-canonicalize", "--", &self.path])
    }

    /// Whether what is mounted comes from the entry's source.
    pub async fn shows(&self, host: &Probe, entry: &Entry) -> Result<bool> {
        let Some(mounted) = &self.mounted else { return Ok(false) };
        if mounted.source.trim_end_matches('/') == entry.source.trim_end_matches('/') {
            return Ok(true);
        }
        if is_remote(&mounted.kind) {
            return Ok(false);
        }
        let source = match entry.source.split_once('=') {
            Some((tag, name)) if !tag.contains('/') => {
                format!("/dev/disk/by-{}/{name}", tag.to_lowercase())
            }
            _ => entry.source.clone(),
        };
        let backing = format!("/sys/block/{}/loop/backing_file", paths::base_name(&mounted.source));
        let (source, top, backing) = tokio::try_join!(
            host.status(&source, true),
            host.status(&self.path, true),
            host.read_text(&backing),
        )?;
        let (Some(source), Some(top)) = (source, top) else { return Ok(false) };
        Ok((source.dev, source.ino) == (top.dev, top.ino)
            || source.rdev == top.dev
            || backing.is_some_and(|file| file.trim_end() == source.real_path))
    }
}

/// A remount of these changes neither their source nor most options.
pub fn is_remote(kind: &str) -> bool {
    ["nfs", "nfs4", "cifs", "smb3"].contains(&kind)
}

/// Takes a CIFS password out of the options, where a doubled comma stands for a comma.
pub fn split_password(options: &str) -> (String, Option<String>) {
    let (mut kept, mut password) = (Vec::new(), None);
    let protected = options.replace(",,", "\0");
    for option in protected.split(',') {
        match option.split_once('=') {
            Some(("password" | "pass", secret)) => password = Some(secret.replace('\0', ",")),
            _ => kept.push(option.replace('\0', ",,")),
        }
    }
    password.iter().for_each(|password| secrets::register(password));
    (kept.join(","), password)
}

/// `mount -o OPTIONS`, with any CIFS password on stdin instead.
pub fn mount_with(options: &str, kind: &str) -> Command {
    let (rest, password) = split_password(options);
    match password.filter(|_| ["cifs", "smb3"].contains(&kind)) {
        Some(password) => {
            let command = Command::tool(["mount"]).env("PASSWD_FD", "0").stdin(password);
            command.option("-o", Some(rest).filter(|rest| !rest.is_empty()))
        }
        None => Command::tool(["mount", "-o", options]),
    }
}
