//! The arguments that set a path's owner, group, mode and flags.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Mode, paths};
use crate::modules::{Attributes, Change, Probe, Status};
use crate::remote::Command;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct FileAttributes {
    /// The owner, by name or number.
    pub owner: Option<String>,
    /// The group, by name or number.
    pub group: Option<String>,
    /// Permissions, in octal (`"0644"`) or as for chmod (`u=rw,go=r`). `copy` and `template` also
    /// take `preserve`, for those of the source.
    pub mode: Option<Mode>,
    /// Flags as for chattr: `+i` adds, `-i` removes, and `i` or `=i` sets exactly.
    #[serde(alias = "attr")]
    pub attributes: Option<String>,
    /// Write in place when the file's folder is not writable. A reader may then see half a file.
    pub unsafe_writes: bool,
    /// The SELinux user. It has no effect without SELinux, and is refused with it.
    pub seuser: Option<String>,
    /// The SELinux role. It has no effect without SELinux, and is refused with it.
    pub serole: Option<String>,
    /// The SELinux type. It has no effect without SELinux, and is refused with it.
    pub setype: Option<String>,
    /// The SELinux level. It has no effect without SELinux, and is refused with it.
    pub selevel: Option<String>,
}

impl FileAttributes {
    pub fn is_empty(&self) -> bool {
        (&self.owner, &self.group, &self.mode, &self.attributes) == (&None, &None, &None, &None)
    }

    /// For a file that is written whole, over `old` if there is one.
    pub async fn for_file(&self, host: &Probe, old: Option<&Status>) -> Result<Attributes> {
        let umask = self.umask(host).await?;
        let current = old.filter(|old| old.is_file()).map_or(0o666 & !umask, Status::permissions);
        Ok(self.resolved(current, false, umask))
    }

    pub async fn for_new_directory(&self, host: &Probe) -> Result<Attributes> {
        let umask = self.umask(host).await?;
        Ok(self.resolved(0o777 & !umask, true, umask))
    }

    /// Gives a new link its owner and group, if any are wanted.
    pub fn own_link(&self, path: &str) -> Option<Change> {
        let attributes = Attributes { mode: None, ..self.resolved(0, false, 0) };
        (attributes != Attributes::default())
            .then(|| Change::SetAttributes { path: path.to_owned(), attributes })
    }

    fn resolved(&self, current: u32, is_directory: bool, umask: u32) -> Attributes {
        let mode = self.mode.as_ref().map(|mode| mode.applied_to(current, is_directory, umask));
        Attributes { owner: self.owner.clone(), group: self.group.clone(), mode }
    }

    /// What gives these attributes to `path` itself, which `status` describes.
    pub async fn changes(&self, host: &Probe, path: &str, status: &Status) -> Result<Vec<Change>> {
        let wanted =
            self.resolved(status.permissions(), status.is_directory(), self.umask(host).await?);
        let (owner, group, flags) = tokio::try_join!(
            other_owner(host, wanted.owner, status),
            other_group(host, wanted.group, status),
            self.flags_differ(host, path, status),
        )?;
        // chown clears the setuid bit, so the mode is set again after it.
        let chown = owner.is_some() || group.is_some();
        let mode = wanted
            .mode
            .filter(|mode| !status.is_link() && (chown || *mode != status.permissions()));
        let attributes = Attributes { owner, group, mode };
        let mut changes = Vec::new();
        if attributes != Attributes::default() {
            changes.push(Change::SetAttributes { path: path.to_owned(), attributes });
        }
        changes.extend(self.set_flags(path).filter(|_| flags));
        Ok(changes)
    }

    /// Sets the chattr flags, if any are given. It follows the change that makes `path`.
    pub fn set_flags(&self, path: &str) -> Option<Change> {
        let (operator, letters) = self.flags()?;
        let words = ["chattr".to_owned(), format!("{operator}{letters}"), paths::as_operand(path)];
        Some(Change::Run(Command::tool(words)))
    }

    /// Every way of giving attributes starts here, so SELinux is looked for here too.
    async fn umask(&self, host: &Probe) -> Result<u32> {
        let label = [&self.seuser, &self.serole, &self.setype, &self.selevel];
        if label.into_iter().flatten().any(|part| !part.is_empty()) {
            refuse_selinux(host).await?;
        }
        Ok(host.executor().await?.identity().umask)
    }

    fn flags(&self) -> Option<(&str, &str)> {
        let flags = self.attributes.as_deref()?;
        Some(if flags.starts_with(['+', '-', '=']) { flags.split_at(1) } else { ("=", flags) })
    }

    async fn flags_differ(&self, host: &Probe, path: &str, status: &Status) -> Result<bool> {
        let Some((operator, letters)) = self.flags().filter(|_| !status.is_link()) else {
            return Ok(false);
        };
        let listing = host.inspect(Command::tool(["lsattr", "-d", "--", path])).await?;
        ensure!(listing.succeeded(), "{}", listing.stderr_text().trim());
        let listing = listing.stdout_text();
        let present = listing.split(' ').next().unwrap_or_default().replace('-', "");
        let lacking = letters.chars().any(|flag| !present.contains(flag));
        Ok(match operator {
            "+" => lacking,
            "-" => letters.chars().any(|flag| present.contains(flag)),
            // The file system itself keeps `e`, for extents.
            _ => lacking || present.chars().any(|flag| flag != 'e' && !letters.contains(flag)),
        })
    }
}

/// For arguments that have no effect without SELinux.
pub async fn refuse_selinux(host: &Probe) -> Result<()> {
    let switch = host.status("/sys/fs/selinux/enforce", false).await?;
    ensure!(switch.is_none(), "this host runs SELinux, whose labels distgl does not support");
    Ok(())
}

/// `wanted`, unless it is the present owner under any of its names.
async fn other_owner(host: &Probe, wanted: Option<String>, now: &Status) -> Result<Option<String>> {
    let Some(name) = wanted.filter(|name| Some(name) != now.owner.as_ref()) else {
        return Ok(None);
    };
    let uid = match name.parse() {
        Ok(uid) => uid,
        Err(_) => host.user(&name).await?.with_context(|| unknown("chown", "user", &name))?.uid,
    };
    Ok((uid != now.uid).then_some(name))
}

async fn other_group(host: &Probe, wanted: Option<String>, now: &Status) -> Result<Option<String>> {
    let Some(name) = wanted.filter(|name| Some(name) != now.group.as_ref()) else {
        return Ok(None);
    };
    let gid = match name.parse() {
        Ok(gid) => gid,
        Err(_) => host.group(&name).await?.with_context(|| unknown("chgrp", "group", &name))?.gid,
    };
    Ok((gid != now.gid).then_some(name))
}

fn unknown(action: &str, kind: &str, name: &str) -> String {
    format!("{action} failed: failed to look up {kind} {name}")
}
