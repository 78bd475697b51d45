//! Plans that a file has a given content, with a backup and validation if they are asked for.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{FileAttributes, paths, split_words};
use crate::map;
use crate::modules::{Attributes, Change, Content, Plan, Probe, Status, Write};

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Saving {
    /// Keep the old file beside the new one, under a name with the time in it.
    pub backup: bool,
    /// A command that must accept the new file before it is put in place. `%s` stands for its
    /// path. No shell is involved.
    pub validate: Option<String>,
    #[serde(rename = "..")]
    pub attributes: FileAttributes,
}

impl From<FileAttributes> for Saving {
    fn from(attributes: FileAttributes) -> Self {
        Self { attributes, ..Self::default() }
    }
}

impl Saving {
    /// Replaces whatever is at `path`, which `old` describes. Returns `backup_file`.
    pub async fn write<'a>(
        &self,
        host: &Probe,
        path: &str,
        old: Option<&Status>,
        content: Content,
    ) -> Result<Plan<'a>> {
        let backup = (self.backup && old.is_some()).then(|| format!("{path}{}", backup_suffix()));
        let result = backup.as_ref().map(|name| map! { "backup_file" => name });
        let write = Write {
            path: path.to_owned(),
            content,
            attributes: self.attributes.for_file(host, old).await?,
            validate: self.validator(host).await?,
            backup,
            unsafe_writes: self.attributes.unsafe_writes,
        };
        let changes = [Change::Write(write)].into_iter().chain(self.attributes.set_flags(path));
        Ok(Plan::of(changes).with(result.unwrap_or_default()))
    }

    async fn validator(&self, host: &Probe) -> Result<Option<Vec<String>>> {
        let Some(command) = self.validate.as_deref().filter(|command| !command.is_empty()) else {
            return Ok(None);
        };
        ensure!(command.contains("%s"), "validate must contain %s: {command}");
        let mut words = split_words(&command.replace("%%", "%")).context("validate")?;
        for word in &mut words {
            *word = host.path(word).await?;
        }
        Ok(Some(words))
    }
}

/// In Ansible's form. Its number is a process id there, and random here, where one process may
/// make several backups within a second.
pub fn backup_suffix() -> String {
    let number = getrandom::u32().unwrap_or_else(|_| std::process::id()) % 4_000_000;
    format!(".{number}.{}~", jiff::ZonedDateTime::now().strftime("%Y-%m-%d@%H:%M:%S"))
}

/// A small file that is edited where it is, so a link to it stays a link.
pub struct HostFile {
    pub path: String,
    /// Of the file that `path` leads to. `None` if there is none.
    pub status: Option<Status>,
    /// Empty if there is no file.
    pub content: Vec<u8>,
}

impl HostFile {
    /// Costs one round trip. `path` is taken as it is: expand it first.
    pub async fn open(host: &Probe, path: &str) -> Result<Self> {
        let (status, content) = tokio::join!(host.status(path, true), host.read(path));
        let status = status?;
        ensure!(!status.as_ref().is_some_and(Status::is_directory), "Path {path} is a directory !");
        Ok(Self { path: path.to_owned(), status, content: content?.unwrap_or_default() })
    }

    pub fn exists(&self) -> bool {
        self.status.is_some()
    }

    /// Plans whatever is missing for the file to have `content` and the attributes, its parent
    /// folders included.
    pub async fn save<'a>(
        &self,
        host: &Probe,
        content: Vec<u8>,
        saving: &Saving,
    ) -> Result<Plan<'a>> {
        let Some(status) = &self.status else { return self.create(host, content, saving).await };
        if content == self.content {
            return Ok(Plan::of(saving.attributes.changes(host, &status.real_path, status).await?));
        }
        ensure!(status.is_file(), "{} is not a regular file", self.path);
        saving.write(host, &status.real_path, Some(status), Content::Bytes(content)).await
    }

    async fn create<'a>(
        &self,
        host: &Probe,
        content: Vec<u8>,
        saving: &Saving,
    ) -> Result<Plan<'a>> {
        let parent = paths::parent(&self.path);
        let (broken_link, folder) =
            tokio::try_join!(host.status(&self.path, false), host.status(parent, true))?;
        let path = broken_link.as_ref().map_or(&self.path, |link| &link.real_path);
        let mut plan = saving.write(host, path, None, Content::Bytes(content)).await?;
        if folder.is_none() {
            let attributes = Attributes::default();
            plan.changes.insert(0, Change::MakeDirectory { path: parent.to_owned(), attributes });
        }
        Ok(plan)
    }
}
