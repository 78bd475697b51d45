//! The `file` module.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::links::Linking;
use super::times::{Stamp, Stamping};
use super::tree::Tree;
use crate::map;
use crate::modules::support::{Retired, paths, state_of, with_path_result};
use crate::modules::{Change, Module, Plan, Probe, Status, Write};

/// Makes or removes a folder, link or empty file, and sets a path's attributes.
///
/// Returns `path` (`dest` for links and `touch`), `state`, `owner`, `group`, `uid`, `gid`, `mode`
/// and `size`.
/// Unlike Ansible's, it refuses to remove `/`. `recurse`, like `copy` of a folder, refuses names
/// that are not UTF-8.
#[derive(Deserialize)]
pub struct File {
    /// The path to manage.
    #[serde(alias = "dest", alias = "name")]
    path: String,
    /// `absent`, `directory`, `link`, `hard`, `touch`, or `file`, which makes nothing. Default:
    /// what the path is now.
    state: Option<State>,
    /// What a link points to. A relative path starts from the link's folder.
    src: Option<String>,
    /// Set the attributes on all that is in the folder, too.
    #[serde(default)]
    recurse: bool,
    /// Let a link replace a file or an empty folder, or point to nothing.
    #[serde(default)]
    force: bool,
    /// The name that older Ansible releases had for `force`.
    thirsty: Option<Retired>,
    /// Set the attributes on a link's target instead of the link. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    follow: bool,
    #[serde(rename = "..")]
    stamping: Stamping,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    Absent,
    Directory,
    File,
    Hard,
    Link,
    Touch,
}

impl Module for File {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let path = host.path(&self.path).await?;
        if self.state == Some(State::Absent) {
            return remove(host, path).await;
        }
        ensure!(!path.is_empty(), "path is empty");
        let usual_time = if self.state == Some(State::Touch) { "now" } else { "preserve" };
        let stamp = self.stamping.resolve(host, usual_time).await?;
        let src = host.optional_path(&self.src).await?;
        let force = self.thirsty.as_ref().map_or(self.force, Retired::as_force);
        let linking = Linking { host, path: &path, src, force, follow: self.follow, stamp: &stamp };
        let (old, source) = tokio::try_join!(host.status(&path, false), linking.source())?;

        let state = self.state.unwrap_or(match &old {
            Some(old) if old.is_link() && !self.recurse => State::Link,
            Some(old) if old.is_directory() => State::Directory,
            _ if self.recurse => State::Directory,
            _ => State::File,
        });
        ensure!(
            !self.recurse || state == State::Directory,
            "recurse option requires state to be 'directory'"
        );
        let key = match state {
            State::Link => return linking.symbolic(old, source).await,
            State::Hard => return linking.hard(old, source).await,
            _ if linking.src.is_some() => bail!("src option requires state to be 'link' or 'hard'"),
            State::Touch => "dest",
            _ => "path",
        };
        let (path, old) = match old {
            Some(link) if link.is_link() && self.follow => {
                (link.real_path.clone(), host.status(&link.real_path, false).await?)
            }
            other => (path.clone(), other),
        };
        let plan = self.settle(host, state, &path, old.as_ref(), &stamp).await?;
        Ok(with_path_result(plan.with(map! { key => &path }), host, &path, old.as_ref()))
    }
}

impl File {
    async fn settle<'a>(
        &self,
        host: &Probe,
        state: State,
        path: &str,
        old: Option<&Status>,
        stamp: &Stamp<'_>,
    ) -> Result<Plan<'a>> {
        let now = old.map_or("absent", state_of);
        let making = match (state, old) {
            (State::Directory, None) => {
                let attributes = stamp.attributes.for_new_directory(host).await?;
                Change::MakeDirectory { path: path.to_owned(), attributes }
            }
            (State::Touch, None) => {
                let attributes = stamp.attributes.for_file(host, None).await?;
                Change::Write(Write { path: path.to_owned(), attributes, ..Write::default() })
            }
            (State::Directory, Some(old)) if !old.is_directory() => {
                return Ok(Plan::failed(format!("{path} already exists as a {now}")));
            }
            (_, Some(old)) if state != State::File || matches!(now, "file" | "hard") => {
                let mut plan = Plan::of(stamp.changes(host, path, old).await?);
                if self.recurse && !stamp.is_empty() {
                    plan.changes.extend(self.changes_below(host, path, stamp).await?);
                }
                return Ok(plan);
            }
            _ => {
                let failure = Plan::failed(format!("file ({path}) is {now}, cannot continue"));
                return Ok(failure.with(map! { "state" => now }));
            }
        };
        Ok(Plan::of([making].into_iter().chain(stamp.after_making(path))))
    }

    async fn changes_below(
        &self,
        host: &Probe,
        root: &str,
        stamp: &Stamp<'_>,
    ) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for (below, status) in Tree::walk(host, root, None, self.follow).await?.complete()? {
            changes.extend(stamp.changes(host, &paths::join(root, &below), &status).await?);
            if self.follow
                && status.is_link()
                && let Some(target) = host.status(&status.real_path, false).await?
            {
                changes.extend(stamp.changes(host, &status.real_path, &target).await?);
            }
        }
        Ok(changes)
    }
}

async fn remove<'a>(host: &Probe, path: String) -> Result<Plan<'a>> {
    let plan = Plan::new().with(map! { "path" => &path, "state" => "absent" });
    let Some(old) = host.status(paths::without_trailing_slash(&path), false).await? else {
        return Ok(plan);
    };
    ensure!(
        old.is_link() || old.real_path != "/",
        "refusing to remove `{path}`, which is the root folder; is a variable empty?"
    );
    Ok(Plan { changes: vec![Change::Remove { path }], ..plan })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn touch_empties_no_file_that_appears() {
        let planned = plan::<File>("{path: /f, state: touch}", &[]);
        assert_eq!(planned, ["create /f: "]);
    }

    #[test]
    fn a_link_replaces_no_file_that_appears() {
        let planned = plan::<File>("{path: /l, src: /f, state: link}", &[("/f", "")]);
        assert_eq!(planned, ["create /l -> /f"]);
    }

    #[test]
    fn the_root_folder_is_never_removed() {
        let planned = plan::<File>("{path: /, state: absent}", &[("/f", "")]);
        assert_eq!(
            planned,
            ["fail: refusing to remove `/`, which is the root folder; is a variable empty?"]
        );
    }
}
