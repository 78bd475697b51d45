//! The `stat` module.

use anyhow::Result;
use serde::Deserialize;

use super::FILES;
use crate::base::value::{Map, Value};
use crate::modules::support::{Retired, refuse_selinux};
use crate::modules::{Module, Plan, Probe, Status};
use crate::{map, request};

request! {
    /// What a program prints about a path. `None` if it fails.
    AskTool<'a> = FILES.ask_tool(path: &'a str, argv: &'a [&'a str]) -> Option<String>;
}

/// Describes a path. Returns `stat`, with `exists` and, if so, the fields that Ansible gives.
#[derive(Deserialize)]
pub struct Stat {
    /// The path.
    #[serde(alias = "dest", alias = "name")]
    path: String,
    /// Describe a link's target instead of the link.
    #[serde(default)]
    follow: bool,
    /// Return a file's `checksum`. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    get_checksum: bool,
    /// `md5`, `sha1` (the default), `sha224`, `sha256`, `sha384` or `sha512`.
    #[serde(default, alias = "checksum", alias = "checksum_algo")]
    checksum_algorithm: Algorithm,
    /// Return `mimetype` and `charset`, from the `file` program. Default: true.
    #[serde(
        default = "crate::modules::support::yes",
        alias = "mime",
        alias = "mime_type",
        alias = "mime-type"
    )]
    get_mime: bool,
    /// Return `attributes`, `attr_flags` and `version`, from `lsattr`. Default: true.
    #[serde(default = "crate::modules::support::yes", alias = "attr", alias = "attributes")]
    get_attributes: bool,
    /// Return `md5`, as older Ansible releases did.
    get_md5: Option<Retired>,
    /// Return `selinux_context`, which is three nulls without SELinux. With it, this is refused.
    #[serde(default)]
    get_selinux_context: bool,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    Md5,
    #[default]
    Sha1,
    Sha224,
    Sha256,
    Sha384,
    Sha512,
}

impl Algorithm {
    pub fn name(self) -> &'static str {
        ["md5", "sha1", "sha224", "sha256", "sha384", "sha512"][self as usize]
    }
}

const FLAG_NAMES: [(char, &str); 20] = [
    ('A', "noatime"),
    ('a', "append"),
    ('c', "compressed"),
    ('C', "nocow"),
    ('d', "nodump"),
    ('D', "dirsync"),
    ('e', "extents"),
    ('E', "encrypted"),
    ('h', "blocksize"),
    ('i', "immutable"),
    ('I', "indexed"),
    ('j', "journalled"),
    ('N', "inline"),
    ('s', "zero"),
    ('S', "synchronous"),
    ('t', "notail"),
    ('T', "blockroot"),
    ('u', "undelete"),
    ('X', "compressedraw"),
    ('Z', "compresseddirty"),
];

impl Module for Stat {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let path = host.path(&self.path).await?;
        let ask = async |wanted: bool, argv: &[&str]| match wanted {
            true => host.query(AskTool { path: &path, argv }).await,
            false => Ok(None),
        };
        let look = async {
            match self.get_checksum.then_some(self.checksum_algorithm.name()) {
                Some(algorithm) => host.status_with_checksum(&path, self.follow, algorithm).await,
                None => host.status(&path, self.follow).await,
            }
        };
        let (status, mime, flags) = tokio::try_join!(
            look,
            ask(self.get_mime, &["file", "--brief", "--mime-type", "--mime-encoding"]),
            ask(self.get_attributes, &["lsattr", "-vd"]),
        )?;
        let wants_md5 = self.get_md5.as_ref().is_some_and(|argument| {
            argument.warn("get_md5", "use `checksum_algorithm: md5`");
            argument.0.to_flag() == Some(true)
        });
        let Some(status) = status else {
            return Ok(Plan::new().with(map! { "stat" => map! { "exists" => false } }));
        };

        let mut stat = map! { "exists" => true };
        stat.extend(common_fields(&path, &status));
        stat.extend(own_fields(&status));
        if self.get_mime {
            let parts = mime.as_deref().and_then(|mime| mime.trim().split_once("; charset="));
            let (mimetype, charset) = parts.unwrap_or(("unknown", "unknown"));
            stat.extend(map! { "mimetype" => mimetype, "charset" => charset });
        }
        if self.get_attributes {
            stat.extend(flag_fields(&flags.unwrap_or_default()));
        }
        if self.get_selinux_context {
            refuse_selinux(host).await?;
            stat.extend(map! { "selinux_context" => vec![None::<&str>; 3] });
        }
        if wants_md5 && status.is_file() {
            let hashed = host.status_with_checksum(&path, true, "md5").await?;
            stat.extend(map! { "md5" => hashed.and_then(|hashed| hashed.checksum) });
        }
        Ok(Plan::new().with(map! { "stat" => stat }))
    }
}

/// The fields that `find` gives too.
pub fn common_fields(path: &str, status: &Status) -> Map {
    let mut fields = map! {
        "path" => path, "mode" => format!("{:04o}", status.permissions()),
        "uid" => status.uid, "gid" => status.gid, "size" => status.size,
        "inode" => status.ino, "dev" => status.dev, "nlink" => status.nlink,
        "atime" => status.atime, "mtime" => status.mtime, "ctime" => status.ctime,
        "blocks" => status.blocks, "disk_usage_bytes" => status.blocks.saturating_mul(512),
    };
    let types = ["isfifo", "ischr", "isdir", "isblk", "isreg", "islnk", "issock"];
    for (name, code) in types.into_iter().zip([1, 2, 4, 6, 8, 10, 12]) {
        fields.insert(name.into(), (status.file_type() >> 12 == code).into());
    }
    let bits = ["xoth", "woth", "roth", "xgrp", "wgrp", "rgrp", "xusr", "wusr", "rusr"];
    for (bit, name) in bits.into_iter().enumerate().chain([(10, "isgid"), (11, "isuid")]) {
        fields.insert(name.into(), (status.mode >> bit & 1 == 1).into());
    }
    let optional =
        [("pw_name", &status.owner), ("gr_name", &status.group), ("checksum", &status.checksum)];
    for (name, value) in optional {
        fields.extend(value.as_ref().map(|value| (name.into(), value.into())));
    }
    fields
}

fn own_fields(status: &Status) -> Map {
    let mut fields = map! {
        "block_size" => status.blksize, "device_type" => status.rdev,
        "readable" => status.readable, "writeable" => status.writable,
        "executable" => status.executable,
    };
    if let Some(target) = &status.link_target {
        fields.extend(map! { "lnk_source" => &status.real_path, "lnk_target" => target });
    }
    fields
}

fn flag_fields(listing: &str) -> Map {
    let mut words = listing.split_whitespace();
    let (version, flags) = (words.next(), words.next().unwrap_or_default().replace('-', ""));
    let name = |flag| FLAG_NAMES.iter().find(|known| known.0 == flag).map(|known| known.1);
    let names: Value = flags.chars().filter_map(name).collect();
    map! { "version" => version, "attributes" => names, "attr_flags" => flags }
}
