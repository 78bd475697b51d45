//! The `modprobe` module.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use serde::Deserialize;

use crate::map;
use crate::modules::support::options::{Presence, one_line, system_tool, text_of};
use crate::modules::support::{HostFile, Saving, paths, split_words};
use crate::modules::{Change, Module, Plan, Probe};

/// Loads and unloads a kernel module. Returns `name`, `params` and `state`.
#[derive(Deserialize)]
pub struct Modprobe {
    /// The module.
    name: String,
    /// Its parameters, separated by spaces.
    #[serde(default)]
    params: String,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// Whether it is loaded at boot, with `params`: `present`, `absent`, or `disabled` (the
    /// default) to leave that alone.
    #[serde(default)]
    persistent: Persistence,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Persistence {
    #[default]
    Disabled,
    Present,
    Absent,
}

impl Module for Modprobe {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let name = &self.name;
        ensure!(
            !name.starts_with('-') && !name.contains(['/', ' ', '\n']),
            "`{name}` is no module's name"
        );
        one_line("params", &self.params)?;
        let mut plan = Plan::new()
            .with(map! { "name" => name, "params" => &self.params, "state" => self.state.name() });
        if self.is_loaded(host).await? != self.state.is_present() {
            let modprobe = system_tool(host, "modprobe").await?;
            plan.push(Change::Run(match self.state {
                Presence::Present => modprobe.arg(name).args(split_words(&self.params)?),
                Presence::Absent => modprobe.args(["-r", name]),
            }));
        }
        if self.persistent != Persistence::Disabled {
            let options = self.params.split_whitespace().map(|it| format!("options {name} {it}"));
            plan.append(self.persist(host, "/etc/modules-load.d", name, vec![name.clone()]).await?);
            plan.append(
                self.persist(
                    host,
                    "/etc/modprobe.d",
                    &format!("options {name}"),
                    options.collect(),
                )
                .await?,
            );
        }
        Ok(plan)
    }
}

impl Modprobe {
    async fn is_loaded(&self, host: &Probe) -> Result<bool> {
        let (loaded, release) = tokio::try_join!(
            host.read_text("/proc/modules"),
            host.read_text("/proc/sys/kernel/osrelease")
        )?;
        let is_it = |name: &str| name.replace('-', "_") == self.name.replace('-', "_");
        if loaded.unwrap_or_default().lines().filter_map(|line| line.split(' ').next()).any(is_it) {
            return Ok(true);
        }
        let list = format!("/lib/modules/{}/modules.builtin", release.unwrap_or_default().trim());
        let built_in = host.read_text(&list).await?.unwrap_or_default();
        Ok(built_in.lines().any(|path| is_it(paths::base_name(path).trim_end_matches(".ko"))))
    }

    /// Makes the lines that begin with the words of `start`, in all of a folder's files, say what
    /// `lines` say, or nothing if the module is not to persist.
    async fn persist<'a>(
        &self,
        host: &Probe,
        folder: &str,
        start: &str,
        mut lines: Vec<String>,
    ) -> Result<Plan<'a>> {
        lines.retain(|_| self.persistent == Persistence::Present);
        let own = format!("{folder}/{}.conf", self.name);
        let mut names = BTreeSet::from_iter(host.glob(&format!("{folder}/*.conf")).await?);
        names.insert(own.clone());
        let files = try_join_all(names.iter().map(|path| HostFile::open(host, path))).await?;
        let words = |line: &str| -> Vec<String> {
            line.split_whitespace()
                .take_while(|word| !word.starts_with('#'))
                .map(String::from)
                .collect()
        };
        let concerns = |line: &&str| words(line).starts_with(&words(start));
        let mut said = BTreeSet::new();
        for file in &files {
            said.extend(text_of(file)?.lines().filter(concerns).flat_map(words));
        }
        let mut plan = Plan::new();
        if said == lines.iter().flat_map(|line| words(line)).collect() {
            return Ok(plan);
        }
        for file in &files {
            let is_rewritten = file.path == own && !lines.is_empty();
            let old = text_of(file)?.lines();
            let new: String = if is_rewritten {
                let kept = old.filter(|line| !concerns(line));
                kept.chain(lines.iter().map(String::as_str))
                    .map(|line| format!("{line}\n"))
                    .collect()
            } else if old.clone().any(|line| concerns(&line)) {
                old.map(|line| format!("{}{line}\n", if concerns(&line) { "#" } else { "" }))
                    .collect()
            } else {
                continue;
            };
            plan.append(file.save(host, new.into(), &Saving::default()).await?);
        }
        Ok(plan)
    }
}
