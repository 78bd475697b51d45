//! The `assemble` module.

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde::Deserialize;

use super::copy_folder::names_in;
use super::placing::Placing;
use super::source::{Source, is_vault, unreadable};
use crate::map;
use crate::modules::support::{Saving, paths};
use crate::modules::{Module, Plan, Probe};
use crate::template::pattern::{self, Flags};

/// Joins the files of a folder into one, in the order of their names. Returns what `copy` does.
#[derive(Deserialize)]
pub struct Assemble {
    /// The folder with the parts.
    src: String,
    /// The file to write.
    dest: String,
    /// `src` is on the host. If false, it is looked for in `files/`. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    remote_src: bool,
    /// A line to put between the parts. `\n` and `\t` in it are read as escapes.
    #[serde(default)]
    delimiter: String,
    /// Take only the files whose names this Python regular expression finds.
    #[serde(default)]
    regexp: String,
    /// Leave out the files whose names start with a dot.
    #[serde(default)]
    ignore_hidden: bool,
    /// Decrypt the parts on the controller that are vault files. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    decrypt: bool,
    /// If `dest` is a link, write to its target instead of replacing the link.
    #[serde(default)]
    follow: bool,
    #[serde(rename = "..")]
    saving: Saving,
}

impl Module for Assemble {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let (parts, confidential) = match self.remote_src {
            true => (self.parts_on_host(host).await?, false),
            false => self.parts_on_controller(host)?,
        };
        let source = Source { confidential, ..Source::bytes(self.join(&parts)) };
        let placing = Placing::at(&self.dest, self.follow, &self.saving);
        Ok(placing
            .place(host, source, None)
            .await?
            .with(map! { "src" => &self.src, "msg" => "OK" }))
    }
}

impl Assemble {
    fn chosen(&self, names: Vec<String>) -> Result<Vec<String>> {
        let regex = pattern::compile(&self.regexp, Flags::NONE)?;
        let mut chosen = Vec::new();
        for name in names {
            if regex.is_match(&name)? && !(self.ignore_hidden && name.starts_with('.')) {
                chosen.push(name);
            }
        }
        Ok(chosen)
    }

    async fn parts_on_host(&self, host: &Probe) -> Result<Vec<Vec<u8>>> {
        let folder = host.path(&self.src).await?;
        let names = host.list(&folder).await?;
        let names = names.with_context(|| format!("Source ({folder}) is not a directory"))?;
        let read = async |name: String| {
            let path = paths::join(&folder, &name);
            match host.status(&path, true).await? {
                Some(status) if status.is_file() => host.read(&path).await,
                _ => Ok(None),
            }
        };
        Ok(try_join_all(self.chosen(names)?.into_iter().map(read))
            .await?
            .into_iter()
            .flatten()
            .collect())
    }

    /// Also tells whether any came out of a vault.
    fn parts_on_controller(&self, host: &Probe) -> Result<(Vec<Vec<u8>>, bool)> {
        let folder = host.task.templar.find("files", &self.src)?;
        ensure!(folder.is_dir(), "Source ({}) is not a directory", folder.display());
        let (mut parts, mut confidential) = (Vec::new(), false);
        let paths = self.chosen(names_in(&folder)?)?.into_iter().map(|name| folder.join(name));
        for path in paths.filter(|path| path.is_file()) {
            if self.decrypt && is_vault(&path)? {
                confidential = true;
                parts.push(host.task.loader.read(&path)?);
            } else {
                parts.push(std::fs::read(&path).with_context(|| unreadable(&path))?);
            }
        }
        Ok((parts, confidential))
    }

    fn join(&self, parts: &[Vec<u8>]) -> Vec<u8> {
        let unescape =
            |text: &str| text.replace("\\n", "\n").replace("\\t", "\t").replace("\\r", "\r");
        let delimiter = self.delimiter.split("\\\\").map(unescape).collect::<Vec<_>>().join("\\");
        let mut whole = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            if index > 0 && !parts[index - 1].ends_with(b"\n") {
                whole.push(b'\n');
            }
            if index > 0 && !delimiter.is_empty() {
                whole.extend(delimiter.bytes().chain([b'\n']));
            }
            whole.extend(part);
        }
        whole
    }
}
