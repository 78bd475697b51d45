//! The `mount` module.

mod fstab;
mod point;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::base::secrets;
use crate::map;
use crate::modules::support::options::{Options, warn};
use crate::modules::support::{HostFile, Saving};
use crate::modules::{Attributes, Change, Content, Module, Plan, Probe, Write};
use crate::remote::{Command, Output};
use fstab::Entry;
use point::Point;

/// Manages a mount and its line in fstab. A mount whose source or type has changed is mounted
/// anew. Returns `name`, `src`, `fstype`, `opts`, `dump`, `passno`, `fstab` and `backup_file`.
/// Unlike Ansible's, it also mounts anew when the options of NFS or CIFS have changed, and gives a
/// CIFS password on standard input.
#[derive(Deserialize)]
pub struct Mount {
    /// The mount point.
    #[serde(alias = "name")]
    path: String,
    /// `mounted`: in fstab and mounted. `present`: only in fstab. `ephemeral`: only mounted, or
    /// remounted. `remounted`. `unmounted`: leaves fstab alone. `absent_from_fstab`: leaves the
    /// mount alone. `absent`: out of fstab and unmounted, with the mount point removed.
    state: State,
    /// The device, share or folder to mount.
    src: Option<String>,
    /// The type of file system.
    fstype: Option<String>,
    /// Mount options, separated by commas. Default: `defaults`.
    opts: Option<String>,
    /// Keep `opts` out of all output.
    #[serde(default)]
    opts_no_log: bool,
    /// False adds `noauto` to the options. Default: true.
    boot: Option<bool>,
    /// fstab's fifth field. Default: 0.
    dump: Option<String>,
    /// fstab's sixth field, the order of checks at boot. Default: 0.
    passno: Option<String>,
    /// The file to use instead of `/etc/fstab`.
    fstab: Option<String>,
    /// Keep a copy of the old fstab.
    #[serde(default)]
    backup: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum State {
    Mounted,
    Present,
    Ephemeral,
    Remounted,
    Unmounted,
    AbsentFromFstab,
    Absent,
}

impl Module for Mount {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let entry = self.entry(host).await?;
        let table_path = self.fstab.as_deref().unwrap_or("/etc/fstab");
        let (table, point) =
            tokio::try_join!(HostFile::open(host, table_path), Point::look(host, &entry.path))?;
        let saving = Saving { backup: self.backup, ..Saving::default() };
        let plan = match self.state {
            State::Present => {
                table.save(host, fstab::with(&table.content, &entry), &saving).await?
            }
            State::Mounted => self.mounted(host, &entry, table, point, &saving).await?,
            State::Ephemeral => self.ephemeral(host, &entry, &point).await?,
            State::Remounted => self.remount(&point),
            State::Unmounted => {
                Plan::of(point.mounted.as_ref().map(|_| Change::Run(point.unmount())))
            }
            _ if fstab::find(&table.content, &entry).is_none() => Plan::new(),
            State::AbsentFromFstab | State::Absent => {
                let mut plan =
                    table.save(host, fstab::without(&table.content, &entry), &saving).await?;
                // fstab goes last, so that the next run tries again if the mount is busy.
                if self.state == State::Absent && point.exists {
                    let unmount = point.mounted.as_ref().map(|_| point.unmount());
                    plan.changes.splice(..0, unmount.map(Change::Run));
                    plan.push(Change::Run(Command::tool(["rmdir", "--", &point.path])));
                }
                plan
            }
        };
        let mut report = map! {
            "name" => entry.path, "src" => entry.source, "fstype" => entry.kind,
            "opts" => entry.options, "dump" => entry.dump, "passno" => entry.pass,
            "fstab" => table_path, "boot" => if self.boot == Some(false) { "no" } else { "yes" },
            "backup_file" => "",
        };
        report.retain(|key, _| !plan.result.contains_key(key));
        Ok(plan.with(report))
    }
}

impl Mount {
    async fn entry(&self, host: &Probe) -> Result<Entry> {
        let given = |field: &Option<String>| field.clone().filter(|text| !text.is_empty());
        ensure!(!self.path.is_empty(), "`path` is empty");
        ensure!(
            ![State::Mounted, State::Present, State::Ephemeral].contains(&self.state)
                || (given(&self.src).is_some() && given(&self.fstype).is_some()),
            "this `state` needs `src` and `fstype`"
        );
        let mut options = given(&self.opts).unwrap_or_else(|| "defaults".to_owned());
        point::split_password(&options);
        if self.opts_no_log {
            secrets::register(&options);
        }
        let automatic = !options.split(',').any(|option| option == "noauto");
        if self.boot == Some(false) && automatic && self.state != State::Ephemeral {
            options.push_str(",noauto");
        }
        Ok(Entry {
            source: host.optional_path(&self.src).await?.unwrap_or_default(),
            path: host.path(&self.path).await?,
            kind: given(&self.fstype).unwrap_or_default(),
            options,
            dump: given(&self.dump).unwrap_or_else(|| "0".to_owned()),
            pass: given(&self.passno).unwrap_or_else(|| "0".to_owned()),
        })
    }

    fn by_table(&self, command: Command, point: &Point) -> Command {
        command.option("--fstab", self.fstab.as_ref()).args(["--target", &point.path])
    }

    async fn mounted<'a>(
        &self,
        host: &Probe,
        entry: &Entry,
        table: HostFile,
        point: Point,
        saving: &Saving,
    ) -> Result<Plan<'a>> {
        let old = fstab::find(&table.content, entry);
        let mut plan = table.save(host, fstab::with(&table.content, entry), saving).await?;
        let mount = self.by_table(Command::tool(["mount"]), &point);
        let edited = !plan.changes.is_empty();
        if let Some(live) = &point.mounted {
            let remote = point::is_remote(&live.kind);
            if !edited {
                if remote && !point.shows(host, entry).await? {
                    let (path, source) = (&point.path, &live.source);
                    warn(
                        host,
                        format!("{path} is mounted from {source}, not from {}", entry.source),
                    )?;
                }
                return Ok(plan);
            }
            let replace = match &old {
                Some(old) if remote => {
                    (&old.source, &old.options) != (&entry.source, &entry.options)
                }
                Some(old) if old.source == entry.source => false,
                _ => !point.shows(host, entry).await?,
            };
            if !replace {
                plan.append(self.remount(&point));
                return Ok(plan);
            }
            plan.changes.insert(0, Change::Run(point.unmount()));
        }

        let folders = point.missing_folders(host).await?;
        plan.changes.extend(make_folder(&point));
        plan.push(Change::Try(mount.clone()));
        Ok(plan.then(async move |outputs| {
            let Some(mut undo) = failure(&point.path, &outputs, folders)? else {
                return Ok(Plan::new());
            };
            // A line that does not mount could stop the next boot.
            if edited {
                let path = table.status.map_or(table.path, |status| status.real_path);
                let content = Content::Bytes(table.content);
                undo.push(Change::Write(Write { path, content, ..Write::default() }));
                undo.changes.extend(point.mounted.and(old).map(|_| Change::Try(mount)));
            }
            Ok(undo)
        }))
    }

    /// Without `opts`, a mount that cannot be remounted is unmounted and mounted.
    fn remount<'a>(&self, point: &Point) -> Plan<'a> {
        let options = self.opts.as_deref().filter(|options| !["", "defaults"].contains(options));
        let kind = point.mounted.as_ref().map_or("", |live| &live.kind);
        if let Some(options) = options.filter(|_| self.state == State::Remounted) {
            let remount = point::mount_with(&format!("remount,{options}"), kind);
            return Plan::of([Change::Run(self.by_table(remount, point))]);
        }
        let remount = self.by_table(Command::tool(["mount", "-o", "remount"]), point);
        let anew = [point.unmount(), self.by_table(Command::tool(["mount"]), point)];
        Plan::of([Change::Try(remount)]).then(async move |outputs| {
            let done = outputs.last().is_some_and(Output::succeeded);
            Ok(Plan::of(anew.into_iter().filter(|_| !done).map(Change::Run)))
        })
    }

    async fn ephemeral<'a>(&self, host: &Probe, entry: &Entry, point: &Point) -> Result<Plan<'a>> {
        let mount = |options: &str| {
            let place = ["-t", &entry.kind, "--source", &entry.source, "--target", &point.path];
            point::mount_with(options, &entry.kind).args(place)
        };
        if let Some(live) = &point.mounted {
            ensure!(
                point.shows(host, entry).await?,
                "{} is already mounted from another source, {}; unmount it first",
                point.path,
                live.source
            );
            return Ok(Plan::of([Change::Run(mount(&format!("remount,{}", entry.options)))]));
        }
        let (folders, path) = (point.missing_folders(host).await?, point.path.clone());
        let changes = make_folder(point).into_iter().chain([Change::Try(mount(&entry.options))]);
        Ok(Plan::of(changes)
            .then(async move |outputs| Ok(failure(&path, &outputs, folders)?.unwrap_or_default())))
    }
}

fn make_folder(point: &Point) -> Option<Change> {
    let (path, attributes) = (point.path.clone(), Attributes::default());
    (!point.exists).then_some(Change::MakeDirectory { path, attributes })
}

/// If the last command failed: a plan that fails, and removes the `folders` made for it.
fn failure<'a>(path: &str, outputs: &[Output], folders: Vec<String>) -> Result<Option<Plan<'a>>> {
    let output = outputs.last().context("mount gave no output")?;
    if output.succeeded() {
        return Ok(None);
    }
    let mut plan = Plan::failed(format!("Error mounting {path}: {}", output.stderr_text().trim()));
    if !folders.is_empty() {
        plan.push(Change::Try(Command::tool(["rmdir", "--"]).args(folders)));
    }
    Ok(Some(plan))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn a_space_in_a_path_is_escaped() {
        let planned = plan::<Mount>(
            "{path: /a b, src: 's:/x', fstype: nfs, state: present}",
            &[("/etc/fstab", "# note"), ("/proc/self/mountinfo", "")],
        );
        assert_eq!(planned, ["edit /etc/fstab: # note\ns:/x /a\\040b nfs defaults 0 0\n"]);
    }
}
