//! Compares an archive on a host with a folder, and words the command that unpacks it.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::tree;
use crate::modules::Probe;
use crate::modules::support::http::HTTP;
use crate::modules::support::{FileAttributes, paths};
use crate::remote::{Command, Script};
use crate::{request, script};

pub static ARCHIVE: Script = script!("distgl_archive", &HTTP);

request! {
    /// `None` for another kind of file.
    ZipMembers<'a> = ARCHIVE.zip_members(path: &'a str, folder: &'a str) -> Option<Vec<Member>>;
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Unpacking {
    /// Unpack only these entries.
    include: Vec<String>,
    /// Shell patterns of the entries to leave out.
    exclude: Vec<String>,
    /// Further words for `tar` or `unzip`.
    extra_opts: Vec<String>,
    /// Leave alone the files that are newer than the archive's.
    keep_newer: bool,
    #[serde(rename = "..")]
    pub attributes: FileAttributes,
}

pub struct Survey {
    /// Ansible's name for the kind of archive.
    pub handler: &'static str,
    /// As they are unpacked, relative to the folder.
    pub names: Vec<String>,
    /// `None` if the folder has all of it already.
    pub unpack: Option<Command>,
}

#[derive(Deserialize)]
struct Member {
    name: String,
    permissions: u32,
    modified: f64,
    same: bool,
}

impl Unpacking {
    pub async fn survey(&self, host: &Probe, archive: &str, folder: &str) -> Result<Survey> {
        ensure!(
            self.include.is_empty() || self.exclude.is_empty(),
            "give include or exclude, not both"
        );
        match host.query_in_turn(ZipMembers { path: archive, folder }).await? {
            Some(members) => self.survey_zip(host, archive, folder, members).await,
            None => self.survey_tar(host, archive, folder).await,
        }
    }

    async fn survey_zip(
        &self,
        host: &Probe,
        archive: &str,
        folder: &str,
        mut members: Vec<Member>,
    ) -> Result<Survey> {
        let listed =
            |patterns: &[String], name: &str| patterns.iter().any(|it| paths::matches(it, name));
        members.retain(|Member { name, .. }| {
            (self.include.is_empty() || listed(&self.include, name)) && !listed(&self.exclude, name)
        });
        let names: Vec<_> = members.iter().map(|member| member.name.clone()).collect();
        let targets: Vec<_> =
            names.iter().map(|it| paths::join(folder, it.trim_start_matches('/'))).collect();
        let found = tree::statuses(host, &targets, None).await?;
        let is_there = members.iter().zip(found).all(|(member, status)| {
            status.is_some_and(|status| {
                let own_mode =
                    self.attributes.mode.is_none() && status.is_file() && member.permissions != 0;
                let right_mode = !own_mode || status.mode & 0o777 == member.permissions;
                (member.same && right_mode) || (self.keep_newer && status.mtime >= member.modified)
            })
        });
        let installed = is_there || host.which("unzip").await?.is_some();
        ensure!(installed, "the host has no `unzip`; install that package first");
        let unpack = Command::tool(["unzip", if self.keep_newer { "-ou" } else { "-o" }])
            .args(&self.extra_opts)
            .arg(paths::as_operand(archive))
            .args(&self.include)
            .args((!self.exclude.is_empty()).then_some("-x"))
            .args(&self.exclude)
            .args(["-d", folder]);
        Ok(Survey { handler: "ZipArchive", names, unpack: (!is_there).then_some(unpack) })
    }

    async fn survey_tar(&self, host: &Probe, archive: &str, folder: &str) -> Result<Survey> {
        let tar = |action: &[&str]| {
            Command::tool(["tar", "--force-local", "--quoting-style=literal", "-C", folder])
                .args(action.iter().copied())
                .args(&self.extra_opts)
                .args(self.exclude.iter().map(|pattern| format!("--exclude={pattern}")))
                .args(["-f", archive, "--"])
                .args(&self.include)
        };
        let (listing, comparison) = tokio::try_join!(
            host.inspect_in_turn(tar(&["--list", "--show-transformed-names"])),
            host.inspect_in_turn(tar(&["--diff"])),
        )?;
        ensure!(
            listing.succeeded(),
            "tar cannot read the archive: {}",
            listing.stderr_text().trim()
        );
        ensure!(listing.dropped == 0, "the archive has too many entries to list");
        let names = (listing.stdout_text().lines())
            .map(|name| name.trim_start_matches('/').to_owned())
            .filter(|name| !name.is_empty())
            .collect::<Vec<_>>();
        ensure!(!names.is_empty(), "the archive is empty, or is neither a tar nor a zip file");

        // Only root unpacks the archive's owners, and given attributes overrule the archive's.
        let is_root = host.executor().await?.identity().uid == 0;
        let FileAttributes { owner, group, mode, .. } = &self.attributes;
        let signs = [
            (": Uid differs", is_root && owner.is_none()),
            (": Gid differs", is_root && group.is_none()),
            (": Mode differs", mode.is_none()),
            (": Mod time differs", true),
            (": Size differs", true),
            (": Contents differ", true),
            (": Symlink differs", true),
            (": File type differs", true),
            (": No such file or directory", true),
        ];
        let report = comparison.stdout_text() + &comparison.stderr_text();
        // `--strip-components` leaves the top folder with an empty name, which tar then misses.
        let differs = (report.lines().filter(|line| !line.starts_with("tar: : ")))
            .any(|line| signs.iter().any(|(sign, counts)| *counts && line.contains(sign)));
        let action: &[_] =
            if self.keep_newer { &["--extract", "--keep-newer-files"] } else { &["--extract"] };
        Ok(Survey { handler: "TarArchive", names, unpack: differs.then(|| tar(action)) })
    }
}
