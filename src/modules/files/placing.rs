//! Puts one whole file at its destination, for `copy`, `template` and `assemble`.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::source::Source;
use super::tree;
use crate::map;
use crate::modules::support::{FileAttributes, Mode, Retired, Saving, paths, with_path_result};
use crate::modules::{Change, Content, Plan, Probe, Status};

#[derive(Deserialize)]
pub struct Placing {
    /// Where the file goes. If this is a folder or ends in `/`, it goes inside under its own name.
    pub dest: String,
    /// Replace a file that differs. If false, whatever exists is left alone. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    pub force: bool,
    /// The name that older Ansible releases had for `force`.
    pub thirsty: Option<Retired>,
    /// If the destination is a link, write to its target instead of replacing the link.
    #[serde(default)]
    pub follow: bool,
    /// The mode of the folders that are made.
    pub directory_mode: Option<Mode>,
    /// The SHA-1 checksum that the source must have.
    pub checksum: Option<String>,
    #[serde(rename = "..")]
    pub saving: Saving,
}

impl Placing {
    pub fn at(dest: &str, follow: bool, saving: &Saving) -> Self {
        let (thirsty, directory_mode, checksum) = Default::default();
        Self {
            dest: dest.to_owned(),
            force: true,
            thirsty,
            follow,
            directory_mode,
            checksum,
            saving: saving.clone(),
        }
    }

    pub fn forces(&self) -> bool {
        self.thirsty.as_ref().map_or(self.force, Retired::as_force)
    }

    /// The checksum to ask the host for.
    pub fn comparison(&self) -> Option<&'static str> {
        self.forces().then_some("sha1")
    }

    pub fn folder_attributes(&self) -> FileAttributes {
        let mode = self.directory_mode.clone();
        FileAttributes { mode, attributes: None, ..self.saving.attributes.clone() }
    }

    /// `name` is the source's own, if it has one.
    pub async fn place<'a>(
        &self,
        host: &'a Probe,
        source: Source,
        name: Option<&str>,
    ) -> Result<Plan<'a>> {
        let dest = host.path(&self.dest).await?;
        ensure!(!dest.is_empty(), "dest is empty");
        let inside = paths::join(&dest, name.unwrap_or("."));
        let asked = [dest.clone(), inside.clone(), paths::join(paths::parent(&dest), ".")];
        let mut found = tree::statuses(host, &asked, self.comparison()).await?.into_iter();
        let [at_dest, at_inside, parent] = std::array::from_fn(|_| found.next().flatten());

        let is_folder = match &at_dest {
            Some(link) if link.is_link() => {
                host.status(&dest, true).await?.is_some_and(|target| target.is_directory())
            }
            other => other.as_ref().is_some_and(Status::is_directory),
        };
        let mut plan = Plan::new();
        let (path, old) = if is_folder || dest.ends_with('/') {
            name.context("can not use content with a dir as dest")?;
            if !is_folder {
                let attributes = self.folder_attributes().for_new_directory(host).await?;
                plan.push(Change::MakeDirectory { path: dest, attributes });
            }
            (inside, at_inside)
        } else {
            // In check mode, an earlier task may have been about to make the folder.
            let folder = paths::parent(&dest);
            let expected = parent.is_some() || host.task.check_mode;
            ensure!(expected, "Destination directory {folder} does not exist");
            (dest, at_dest)
        };

        let (path, old) = self.through_link(host, path, old).await?;
        let is_on_host = matches!(source.content, Content::HostFile(_));
        let writes = self.must_write(&source, old.as_ref()).await?;
        let replaced = old.as_ref().filter(|it| is_on_host && it.is_file() && writes);
        let placing = match replaced {
            Some(old) => &self.inheriting_nothing(host, old).await?,
            None => self,
        };
        let mut result = map! { "dest" => &path };
        if host.task.shows_result {
            result.extend(map! { "checksum" => source.sha1().await? });
        }
        if !writes {
            result.extend(map! { "path" => &path });
        } else if host.task.shows_result {
            result.extend(map! { "md5sum" => source.md5(host).await? });
        }
        plan.append(placing.put(host, &path, old.as_ref(), source).await?);
        Ok(with_path_result(plan.with(result), host, &path, old.as_ref()))
    }

    /// As in Ansible, a file of the host's that replaces `old` keeps its own mode, and belongs to
    /// whoever copies it, unless the task says otherwise.
    async fn inheriting_nothing(&self, host: &Probe, old: &Status) -> Result<Self> {
        let mut placing = Self::at(&self.dest, self.follow, &self.saving);
        placing.checksum = self.checksum.clone();
        let uid = host.executor().await?.identity().uid;
        let gid = host.user(&uid.to_string()).await?.map_or(old.gid, |user| user.gid);
        let FileAttributes { owner, group, mode, .. } = &mut placing.saving.attributes;
        mode.get_or_insert(Mode::Preserve);
        for (wanted, own, former) in [(owner, uid, old.uid), (group, gid, old.gid)] {
            if wanted.is_none() && own != former {
                *wanted = Some(own.to_string());
            }
        }
        Ok(placing)
    }

    /// The path to write, and what is there, once `follow` has had its say.
    pub async fn through_link(
        &self,
        host: &Probe,
        path: String,
        old: Option<Status>,
    ) -> Result<(String, Option<Status>)> {
        match old {
            Some(link) if self.follow && link.is_link() => {
                let target = host.status_with_checksum(&link.real_path, false, "sha1").await?;
                Ok((link.real_path, target))
            }
            other => Ok((path, other)),
        }
    }

    async fn must_write(&self, source: &Source, old: Option<&Status>) -> Result<bool> {
        let Some(old) = old else { return Ok(true) };
        Ok(self.forces() && old.checksum != Some(source.sha1().await?))
    }

    /// Plans the content and attributes of exactly `path`.
    pub async fn put<'a>(
        &self,
        host: &Probe,
        path: &str,
        old: Option<&Status>,
        source: Source,
    ) -> Result<Plan<'a>> {
        let mut saving = Cow::Borrowed(&self.saving);
        if saving.attributes.mode == Some(Mode::Preserve) {
            saving.to_mut().attributes.mode = source.permissions.map(Mode::Exact);
        }
        match old {
            Some(_) if !self.forces() => return Ok(Plan::new()),
            Some(old) if !self.must_write(&source, Some(old)).await? => {
                return Ok(Plan::of(saving.attributes.changes(host, path, old).await?));
            }
            Some(old) => ensure!(old.is_file() || old.is_link(), "{path} is not a regular file"),
            None => {}
        }
        if let Some(expected) = &self.checksum
            && let found = source.sha1().await?
            && found != *expected
        {
            let message = "Copied file does not match the expected checksum. Transfer failed.";
            let sums = map! { "checksum" => found, "expected_checksum" => expected };
            return Ok(Plan::failed(message).with(sums));
        }
        if self.forces() && !saving.backup {
            host.overwrites(path);
        }
        let mut plan = saving.write(host, path, old, source.content).await?;
        plan.confidential = source.confidential;
        Ok(plan)
    }
}
