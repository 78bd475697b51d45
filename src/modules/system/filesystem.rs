//! The `filesystem` module.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::modules::support::options::{Options, Presence, answer_of, system_tool};
use crate::modules::{Change, Module, Plan, Probe, Status};
use crate::remote::Command;

/// What `blkid` exits with when it finds nothing.
const NOTHING_FOUND: i32 = 2;

/// Makes, grows and wipes a file system on a device or in an image file.
/// Unlike Ansible's, it has no `ufs`, and cannot grow bcachefs, f2fs or vfat.
#[derive(Deserialize)]
pub struct Filesystem {
    /// The device or the file.
    #[serde(alias = "device")]
    dev: String,
    /// `ext2`, `ext3`, `ext4`, `ext4dev`, `xfs`, `btrfs`, `bcachefs`, `f2fs`, `gfs2`, `ocfs2`,
    /// `reiserfs`, `vfat`, `swap` or `lvm`.
    #[serde(alias = "type")]
    fstype: Option<Kind>,
    /// `present` (the default), or `absent` to wipe the signatures of any file system.
    #[serde(default)]
    state: Presence,
    /// Make it anew even if the device holds a file system, whose data is then lost.
    #[serde(default)]
    force: bool,
    /// Further words for `mkfs`, separated by spaces.
    #[serde(default)]
    opts: String,
    /// Grow it to the size of the device. For ext, lvm, and a mounted xfs or btrfs.
    #[serde(default)]
    resizefs: bool,
    /// Its UUID, which is set on every run. For ext, xfs and lvm, and a new bcachefs or gfs2.
    uuid: Option<String>,
    /// The lock table of a new gfs2.
    label: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Bcachefs,
    Btrfs,
    Ext2,
    Ext3,
    Ext4,
    Ext4dev,
    F2fs,
    Gfs2,
    Lvm,
    Ocfs2,
    Reiserfs,
    Swap,
    Vfat,
    Xfs,
}

impl Kind {
    fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    fn is_ext(self) -> bool {
        matches!(self, Self::Ext2 | Self::Ext3 | Self::Ext4 | Self::Ext4dev)
    }
}

impl Module for Filesystem {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(!self.resizefs || self.uuid.is_none(), "give `resizefs` or `uuid`, not both");
        let wanted = match self.state {
            Presence::Present => Some(self.fstype.context("`state: present` needs `fstype`")?),
            Presence::Absent => None,
        };
        let path = host.path(&self.dev).await?;
        let (status, blkid) =
            tokio::try_join!(host.status(&path, true), system_tool(host, "blkid"))?;
        let Some(status) = status else {
            ensure!(wanted.is_none() || host.task.check_mode, "Device {path} not found.");
            return Ok(Plan::new().changed(wanted.is_some()));
        };
        // blkid would call such a device empty.
        ensure!(status.readable, "cannot read {path}; set `become: true`");
        let device = status.real_path.clone();
        let probed = host
            .inspect(blkid.args(["-c", "/dev/null", "-o", "value", "-s", "TYPE", &device]))
            .await?;
        ensure!(
            [0, NOTHING_FOUND].contains(&probed.code) || self.force,
            "blkid cannot tell what is on {path}: {}",
            probed.stderr_text().trim()
        );
        let found = probed.stdout_text().trim().replace("LVM2_member", "lvm");
        let command = match wanted {
            None if found.is_empty() => return Ok(Plan::new()),
            None => system_tool(host, "wipefs").await?.arg("--all"),
            Some(kind) => match (found == kind.name(), &self.uuid) {
                (true, _) if self.resizefs => return grow(host, kind, status).await,
                (true, Some(uuid)) if !self.force => relabel(host, kind, uuid).await?,
                (true, None) if !self.force => return Ok(Plan::new()),
                _ if found.is_empty() || self.force => self.make(host, kind).await?,
                _ => bail!("'{path}' is already used as {found}, use force=true to overwrite"),
            },
        };
        let command = command.arg(device);
        let shown = format!("{command}\n");
        Ok(Plan::of([Change::Run(command)]).with_diff(path, "", shown))
    }
}

impl Filesystem {
    async fn make(&self, host: &Probe, kind: Kind) -> Result<Command> {
        let program = match kind {
            Kind::Swap => "mkswap".to_owned(),
            Kind::Lvm => "pvcreate".to_owned(),
            _ => format!("mkfs.{}", kind.name()),
        };
        let unasked = match kind {
            Kind::Vfat => None,
            Kind::Bcachefs => Some("--force"),
            Kind::Gfs2 => Some("-O"),
            Kind::Ocfs2 => Some("-Fx"),
            Kind::Reiserfs => Some("-q"),
            _ if kind.is_ext() => Some("-F"),
            _ => Some("-f"),
        };
        ensure!(
            self.label.is_none() || kind == Kind::Gfs2,
            "`label` is for gfs2; use `opts: -L NAME`"
        );
        let own = Vec::from_iter(self.opts.split_whitespace());
        let sets_uuid =
            |word: &&str| ["-U", "-u", "--uuid"].contains(word) || word.contains("uuid=");
        let command = system_tool(host, &program).await?.args(unasked);
        let command = match (self.uuid.as_deref().filter(|_| !own.iter().any(sets_uuid)), kind) {
            (None, _) => command,
            (Some(uuid), Kind::Xfs) => command.args(["-m", &format!("uuid={uuid}")]),
            (Some(uuid), Kind::Lvm) => command.args(["-u", uuid, "--norestorefile"]),
            (Some(uuid), Kind::Bcachefs | Kind::Gfs2) => command.args(["-U", uuid]),
            (Some(uuid), _) if kind.is_ext() => command.args(["-U", uuid]),
            _ => bail!("`uuid` is not supported for {}", kind.name()),
        };
        Ok(command.option("-t", self.label.as_ref().filter(|_| !own.contains(&"-t"))).args(own))
    }
}

async fn relabel(host: &Probe, kind: Kind, uuid: &str) -> Result<Command> {
    Ok(match kind {
        Kind::Xfs => system_tool(host, "xfs_admin").await?.args(["-U", uuid]),
        // It takes no value, and draws one.
        Kind::Lvm => system_tool(host, "pvchange").await?.arg("-u"),
        _ if kind.is_ext() => system_tool(host, "tune2fs").await?.args(["-U", uuid]),
        _ => bail!("the UUID of an existing {} cannot be set", kind.name()),
    })
}

/// A file system may leave the end of its device unused, so only its size afterwards tells
/// whether it has grown.
async fn grow<'a>(host: &'a Probe, kind: Kind, status: Status) -> Result<Plan<'a>> {
    let device = status.real_path.clone();
    let (before, unit) = size(host, kind, &device).await?;
    let room = match status.is_file() {
        true => status.size,
        false => {
            let blockdev = system_tool(host, "blockdev").await?.args(["--getsize64", &device]);
            answer_of(host, blockdev).await?.trim().parse()?
        }
    };
    if room < before + unit {
        return Ok(Plan::new());
    }
    let command = match kind {
        Kind::Xfs => system_tool(host, "xfs_growfs").await?.arg(mount_point(host, &device).await?),
        Kind::Btrfs => {
            let resize = system_tool(host, "btrfs").await?.args(["filesystem", "resize", "max"]);
            resize.arg(mount_point(host, &device).await?)
        }
        Kind::Lvm => system_tool(host, "pvresize").await?.arg(&device),
        _ => system_tool(host, "resize2fs").await?.arg(&device),
    };
    Ok(Plan::of([Change::Run(command)])
        .then(async move |_| Ok(Plan::new().changed(size(host, kind, &device).await?.0 != before))))
}

/// In bytes, with the least that it can grow by.
async fn size(host: &Probe, kind: Kind, device: &str) -> Result<(u64, u64)> {
    let (program, words, pattern): (_, &[&str], _) = match kind {
        Kind::Xfs => ("xfs_info", &[], r"data\s*=\s*bsize=(?<unit>\d+)\s+blocks=(?<count>\d+)"),
        Kind::Btrfs => {
            ("btrfs", &["filesystem", "show", "--raw"], r"devid\s+\d+\s+size (?<count>\d+)")
        }
        Kind::Lvm => ("pvs", &["--noheadings", "--units", "b", "-o", "pv_size"], r"(?<count>\d+)B"),
        _ if kind.is_ext() => {
            ("tune2fs", &["-l"], r"(?s)Block count:\s+(?<count>\d+).*Block size:\s+(?<unit>\d+)")
        }
        _ => bail!("`resizefs` is not supported for {}", kind.name()),
    };
    let command = system_tool(host, program).await?.args(words.iter().copied()).arg(device);
    let said = answer_of(host, command).await?;
    let found = regex::Regex::new(pattern)?.captures(&said);
    let found = found.with_context(|| format!("{program} did not say the size of {device}"))?;
    let unit = found.name("unit").map_or(Ok(1), |unit| unit.as_str().parse())?;
    Ok((found["count"].parse::<u64>()?.saturating_mul(unit), unit))
}

async fn mount_point(host: &Probe, device: &str) -> Result<String> {
    let findmnt = system_tool(host, "findmnt").await?;
    let found =
        host.inspect(findmnt.args(["-n", "-f", "-o", "TARGET", "--source", device])).await?;
    ensure!(found.succeeded(), "{device} must be mounted to grow");
    Ok(found.stdout_text().trim_end_matches('\n').to_owned())
}
