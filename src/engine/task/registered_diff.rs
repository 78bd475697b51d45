//! The `diff` that `register` keeps, in the shape that each of Ansible's modules gives it.

use anyhow::Result;

use super::diff::{self, host_content};
use crate::base::value::{Map, Value};
use crate::engine::Outcome;
use crate::map;
use crate::modules::files::Tree;
use crate::modules::{Attributes, Change, Content, Diff, Plan, Probe, Status, Write};

/// A task whose first plan is about to be applied.
pub struct Planned<'a, 'p> {
    pub module: &'a str,
    pub plan: &'a Plan<'p>,
    pub probe: &'a Probe,
    /// Without it, a few modules give a `diff` that has no content.
    pub is_diff_mode: bool,
}

/// Both sides of what differs about a path.
#[derive(Default)]
struct Sides {
    before: Map,
    after: Map,
}

impl Sides {
    fn note(&mut self, name: &str, before: impl Into<Value>, after: impl Into<Value>) {
        let (before, after) = (before.into(), after.into());
        if before != after {
            self.before.insert(name.into(), before);
            self.after.insert(name.into(), after);
        }
    }
}

fn texts(before: impl Into<Value>, after: impl Into<Value>) -> Map {
    map! { "before" => before.into(), "after" => after.into() }
}

fn headed(mut diff: Map, header: &str) -> Map {
    diff.extend(map! { "before_header" => header, "after_header" => header });
    diff
}

impl Planned<'_, '_> {
    /// For the modules that change files, which must be looked at before they change.
    pub async fn diff(&self) -> Result<Option<Value>> {
        let is_on_host = |change: &Change| {
            matches!(change, Change::Write(Write { content: Content::HostFile(_), .. }))
        };
        let edited = self.plan.edited.as_deref().unwrap_or_default();
        Ok(match (self.module, self.is_diff_mode) {
            ("copy", _) if self.plan.changes.iter().any(is_on_host) => None,
            ("copy" | "template", false) => Some(Vec::<Value>::new().into()),
            ("copy" | "template" | "assemble", true) => match self.written().await? {
                written if written.is_empty() => self.of_path().await?,
                written => Some(written.iter().map(|it| self.of_copy(it)).collect()),
            },
            ("file", true) => self.of_path().await?,
            ("ini_file" | "lineinfile" | "blockinfile", _) if edited.is_empty() => None,
            ("ini_file", _) => Some(self.of_content(edited).await?.into()),
            ("lineinfile" | "blockinfile", _) => {
                let both = [self.of_content(edited).await?, self.of_attributes(edited).await?];
                Some(both.into_iter().collect())
            }
            ("replace" | "authorized_key" | "known_hosts" | "cron", true) => {
                self.written().await?.first().map(|it| self.of_edit(it).into())
            }
            ("apt_repository", true) => {
                Some(self.written().await?.iter().map(|it| self.of_edit(it)).collect())
            }
            ("pam_limits", true) => {
                self.written().await?.first().map(|(it, _)| texts(&it.before, &it.after).into())
            }
            ("kernel_blacklist", true) => self.written().await?.first().map(|(it, _)| {
                let lines = |text: &str| map! { "lines" => text.lines().collect::<Value>() };
                texts(lines(&it.before), lines(&it.after)).into()
            }),
            _ => None,
        })
    }

    /// Each with whether its file is new.
    async fn written(&self) -> Result<Vec<(Diff, bool)>> {
        let mut written = Vec::new();
        for change in &self.plan.changes {
            if let Change::Write(write) = change {
                let is_new = self.probe.status(&write.path, true).await?.is_none();
                written.extend(diff::of_change(change, self.probe).await?.map(|it| (it, is_new)));
            }
        }
        Ok(written)
    }

    fn of_copy(&self, (diff, is_new): &(Diff, bool)) -> Map {
        let mut entry = headed(texts(&diff.before, &diff.after), &diff.subject);
        entry.extend(self.plan.result.get("src").map(|src| ("after_header".into(), src.clone())));
        if *is_new {
            entry.shift_remove("before_header");
        }
        entry
    }

    fn of_edit(&self, (diff, is_new): &(Diff, bool)) -> Map {
        let mut entry = headed(texts(&diff.before, &diff.after), &diff.subject);
        if *is_new && matches!(self.module, "known_hosts" | "apt_repository") {
            entry.extend(map! { "before_header" => "/dev/null" });
        }
        entry
    }

    async fn of_content(&self, path: &str) -> Result<Map> {
        let sides = match self.is_diff_mode {
            false => texts("", ""),
            true => match self.written().await?.first() {
                Some((diff, _)) => texts(&diff.before, &diff.after),
                None => host_content(path, self.probe).await.map(|it| texts(&it, &it))?,
            },
        };
        Ok(headed(sides, &format!("{path} (content)")))
    }

    async fn of_attributes(&self, path: &str) -> Result<Map> {
        let mut sides = Sides::default();
        for change in self.plan.changes.iter().filter(|_| self.is_diff_mode) {
            let (path, attributes) = match change {
                Change::Write(write) => (&write.path, &write.attributes),
                Change::SetAttributes { path, attributes } => (path, attributes),
                _ => continue,
            };
            let old = self.probe.status(path, true).await?;
            self.note_attributes(&mut sides, old.as_ref(), 0o666, attributes).await?;
        }
        let sides =
            if sides.after.is_empty() { Map::default() } else { texts(sides.before, sides.after) };
        Ok(headed(sides, &format!("{path} (file attributes)")))
    }

    /// As the `file` module gives it.
    async fn of_path(&self) -> Result<Option<Value>> {
        let (result, probe) = (&self.plan.result, self.probe);
        let Some(subject) = result.get("path").or(result.get("dest")) else { return Ok(None) };
        let subject = subject.to_string();
        let old = probe.status(&subject, false).await?;
        let state = match &old {
            None if self.plan.changes.is_empty() => return Ok(None),
            None => "absent",
            Some(old) if old.is_link() => "link",
            Some(old) if old.is_directory() => "directory",
            Some(old) if old.nlink > 1 => "hard",
            Some(_) => "file",
        };
        let mut sides =
            Sides { before: map! { "path" => &subject }, after: map! { "path" => &subject } };
        for change in &self.plan.changes {
            match change {
                Change::MakeDirectory { attributes, .. } => {
                    sides.note("state", state, "directory");
                    self.note_attributes(&mut sides, None, 0o777, attributes).await?;
                }
                Change::Write(write) => {
                    sides.note("state", state, "touch");
                    self.note_attributes(&mut sides, None, 0o666, &write.attributes).await?;
                }
                Change::Link { target, hard: false, .. } if state == "link" => {
                    sides.note(
                        "src",
                        old.as_ref().and_then(|old| old.link_target.as_ref()),
                        target,
                    );
                }
                Change::Link { hard, .. } => {
                    sides.note("state", state, if *hard { "hard" } else { "link" })
                }
                Change::Remove { .. } => {
                    sides.note("state", state, "absent");
                    if state == "directory" {
                        sides
                            .before
                            .extend(map! { "path_content" => self.content_of(&subject).await? });
                    }
                }
                Change::SetAttributes { path, attributes }
                    if !path.starts_with(&format!("{subject}/")) =>
                {
                    let old = probe.status(path, false).await?;
                    self.note_attributes(&mut sides, old.as_ref(), 0o666, attributes).await?;
                }
                _ => {}
            }
        }
        Ok(Some(texts(sides.before, sides.after).into()))
    }

    async fn content_of(&self, folder: &str) -> Result<Map> {
        let entries = Tree::walk(self.probe, folder, None, false).await?.entries;
        let listed = |folders: bool| -> Value {
            let chosen = entries.iter().filter(|(_, status)| status.is_directory() == folders);
            chosen.map(|(below, _)| format!("{}/{below}", folder.trim_end_matches('/'))).collect()
        };
        Ok(map! { "directories" => listed(true), "files" => listed(false) })
    }

    /// A new path counts as first made with the user's own ids, and `full_mode` less the umask.
    async fn note_attributes(
        &self,
        sides: &mut Sides,
        old: Option<&Status>,
        full_mode: u32,
        wanted: &Attributes,
    ) -> Result<()> {
        let (probe, executor) = (self.probe, self.probe.executor().await?);
        let own = executor.identity();
        if let Some(name) = &wanted.owner {
            let uid = probe.user(name).await?.map(|user| user.uid).or(name.parse().ok());
            sides.note("owner", old.map_or(own.uid, |old| old.uid), uid);
        }
        if let Some(name) = &wanted.group {
            let gid = probe.group(name).await?.map(|group| group.gid).or(name.parse().ok());
            let own_gid = probe.user(&own.uid.to_string()).await?.map(|user| user.gid);
            sides.note("group", old.map(|old| old.gid).or(own_gid), gid);
        }
        if let Some(mode) = wanted.mode {
            let before = old.map_or(full_mode & !own.umask, Status::permissions);
            sides.note("mode", format!("{before:04o}"), format!("{mode:04o}"));
        }
        Ok(())
    }
}

/// For the modules that change something other than files, from what `--diff` shows.
pub fn of_outcome(module: &str, outcome: &Outcome) -> Option<Value> {
    let Diff { subject, before, after } = outcome.diffs.first()?;
    let named = |text: &str| map! { "name" => text.trim_end() };
    let diff = match module {
        "apt" | "package" => {
            let said = outcome.values.get("stdout").map(Value::to_string).unwrap_or_default();
            map! { "prepared" => apt_summary(&said).unwrap_or(after) }
        }
        "synchronize" => map! { "prepared" => after },
        "cron" => headed(texts(before, after), subject),
        "hostname" => texts(format!("hostname = {before}"), format!("hostname = {after}")),
        "timezone" => texts(named(before), named(after)),
        "git" | "debconf" => texts(before, after),
        _ => return None,
    };
    Some(diff.into())
}

/// What apt says that it will do, up to its counts.
fn apt_summary(said: &str) -> Option<&str> {
    let summary = &said[said.find("The following")?..];
    let counts = summary.find(" upgraded, ")?;
    Some(&summary[..summary[counts..].find('\n').map_or(summary.len(), |end| counts + end)])
}
