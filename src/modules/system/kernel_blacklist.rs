//! The `kernel_blacklist` module.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::map;
use crate::modules::support::options::{Presence, one_line, text_of};
use crate::modules::support::{HostFile, Saving, paths};
use crate::modules::{Module, Plan, Probe};

/// Keeps a kernel module from being loaded for its hardware. Returns `name`, `state` and `filename`.
#[derive(Deserialize)]
pub struct KernelBlacklist {
    /// The module.
    name: String,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// The file, which is made if it is missing. Default: `/etc/modprobe.d/blacklist-ansible.conf`.
    blacklist_file: Option<String>,
}

impl Module for KernelBlacklist {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        one_line("name", &self.name)?;
        let path =
            self.blacklist_file.as_deref().unwrap_or("/etc/modprobe.d/blacklist-ansible.conf");
        let folder = paths::parent(path);
        let (file, parent) =
            tokio::try_join!(HostFile::open(host, path), host.status(folder, true))?;
        ensure!(parent.is_some() || host.task.check_mode, "the folder {folder} does not exist");
        let report =
            map! { "name" => &self.name, "state" => self.state.name(), "filename" => path };
        let names_it = |line: &&str| line.split_whitespace().eq(["blacklist", self.name.trim()]);
        let lines = text_of(&file)?.lines();
        if file.exists() && lines.clone().any(|line| names_it(&line)) == self.state.is_present() {
            return Ok(Plan::new().with(report));
        }
        let mut new: String =
            lines.filter(|line| !names_it(line)).map(|it| format!("{it}\n")).collect();
        if self.state.is_present() {
            new += &format!("blacklist {}\n", self.name);
        }
        Ok(file.save(host, new.into(), &Saving::default()).await?.with(report))
    }
}
