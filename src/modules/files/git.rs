//! The `git` module.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::git_client::{GitClient, Revision, RevisionKind};
use super::git_extras::Extras;
use crate::map;
use crate::modules::support::http::without_login;
use crate::modules::support::paths;
use crate::modules::{Change, Module, Plan, Probe};

/// Clones a repository, or brings a clone to a version.
///
/// Returns `before`, `after`, `remote_url_changed`, `git_dir_before` and `git_dir_now`.
/// Unlike Ansible's, it puts a password or token of `repo` in no argv, and not in `.git/config`.
#[derive(Deserialize)]
pub struct Git {
    /// The repository's address. A password or token in it is used, and not stored in the clone.
    #[serde(alias = "name")]
    repo: String,
    /// The clone's folder. Needed unless `clone` is false.
    dest: Option<String>,
    /// A branch, tag or commit. Default: `HEAD`, the server's default branch.
    version: Option<String>,
    /// The remote's name. Default: `origin`.
    remote: Option<String>,
    /// A further refspec to fetch, such as one that holds `version`.
    refspec: Option<String>,
    /// Clone if there is no clone yet. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    clone: bool,
    /// Fetch into a clone that exists. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    update: bool,
    /// Discard changes to tracked files, instead of failing.
    #[serde(default)]
    force: bool,
    /// Fetch only this many commits of history.
    depth: Option<i64>,
    /// Clone only the history of `version`.
    #[serde(default)]
    single_branch: bool,
    /// Make a repository with no working tree.
    #[serde(default)]
    bare: bool,
    /// A repository on the host to borrow objects from.
    reference: Option<String>,
    /// Where to keep the repository, apart from the working tree.
    separate_git_dir: Option<String>,
    /// Check the submodules out, too. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    recursive: bool,
    /// Move each submodule to the tip of its branch.
    #[serde(default)]
    track_submodules: bool,
    #[serde(rename = "..")]
    extras: Extras,
}

/// A clone as it is found.
#[derive(Default)]
struct Checkout {
    head: Option<String>,
    url: Option<String>,
    modified: bool,
    submodules: Option<String>,
    git_dir: String,
}

impl Module for Git {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        host.in_turn()?;
        let version = self.version.as_deref().unwrap_or("HEAD");
        for word in [version, self.remote(), self.refspec.as_deref().unwrap_or_default()] {
            ensure!(!word.starts_with('-'), "`{word}` is no valid name in git");
        }
        let git = self.extras.options.client(host, &self.repo).await?;
        let dest = host.optional_path(&self.dest).await?;
        ensure!(dest.is_some() || !self.clone, "dest is needed unless clone is false");
        let old = match &dest {
            Some(dest) => self.examine(host, &git, dest).await?,
            None => None,
        };
        let before = old.as_ref().and_then(|old| old.head.clone());
        let mut plan =
            Plan::new().with(map! { "before" => before.clone(), "after" => before.clone() });
        let dest = dest.unwrap_or_default();
        if old.is_some() && !self.update {
            return Ok(plan.then(async move |_| self.extras.archive(host, &git, &dest).await));
        }
        let modified = old.as_ref().is_some_and(|old| old.modified);
        if modified && !self.force {
            let message =
                format!("Local modifications exist in the destination: {dest} (force=no).");
            return Ok(Plan::failed(message).with(plan.result));
        }

        let wanted = git.resolve(version).await?;
        let moves = !before.as_ref().is_some_and(|head| head.starts_with(&wanted.commit));
        plan = plan.with(map! { "after" => &wanted.commit });
        let mut altered = modified;
        match &old {
            None if !self.clone => return Ok(plan.changed(true)),
            None => plan.push(self.cloning(host, &git, &dest, &wanted).await?),
            Some(old) => altered |= self.adjust(host, &git, &dest, old, &mut plan).await?,
        }
        if old.is_some() || self.refspec.is_some() {
            plan.push(self.fetching(&git, &dest, &wanted));
        }
        plan.changes.extend(self.checking_out(&git, &dest, &wanted));
        plan.changes.extend(self.extras.verifying(&git, &dest, &wanted));
        if moves {
            let line = |commit: &str| format!("{commit}\n");
            plan = plan.with_diff(
                &dest,
                before.as_deref().map(line).unwrap_or_default(),
                line(&wanted.commit),
            );
        }
        Ok(plan.changed(altered || moves).then(async move |outputs| {
            self.extras.check_signature(&outputs)?;
            let new = self.examine(host, &git, &dest).await?.context("the clone has vanished")?;
            let old = old.unwrap_or_default();
            let plan = self.extras.archive(host, &git, &dest).await?;
            let moved = (&old.head, &old.submodules) != (&new.head, &new.submodules);
            let changed = altered || moved || !plan.changes.is_empty();
            Ok(plan.changed(changed).with(map! { "after" => new.head }))
        }))
    }
}

impl Git {
    fn remote(&self) -> &str {
        self.remote.as_deref().unwrap_or("origin")
    }

    /// A commit that no branch or tag names may lie at any depth.
    fn depth_option(&self, wanted: &Revision) -> Option<String> {
        let reachable = wanted.kind != RevisionKind::Commit || self.refspec.is_some();
        self.depth.filter(|depth| *depth > 0 && reachable).map(|depth| format!("--depth={depth}"))
    }

    async fn examine(
        &self,
        host: &Probe,
        git: &GitClient<'_>,
        dest: &str,
    ) -> Result<Option<Checkout>> {
        let mark = paths::join(dest, if self.bare { "config" } else { ".git" });
        if host.status(&mark, true).await?.is_none() {
            return Ok(None);
        }
        let url_key = format!("remote.{}.url", self.remote());
        let ask_url = ["config", "--get", &url_key];
        let (git_dir, head, url, changes, submodules) = tokio::try_join!(
            git.ask(dest, &["rev-parse", "--absolute-git-dir"]),
            git.try_ask(dest, &["rev-parse", "--verify", "HEAD"]),
            git.try_ask(dest, &ask_url),
            git.try_ask(
                dest,
                &[
                    "--no-optional-locks",
                    "status",
                    "--porcelain",
                    "--untracked-files=no",
                    "--ignore-submodules"
                ]
            ),
            git.try_ask(dest, &["submodule", "status", "--recursive"]),
        )?;
        // What follows the path is a description, which new tags change.
        let pinned = |line: &str| line.split(" (").next().unwrap_or(line).to_owned();
        let submodules = submodules.map(|status| status.lines().map(pinned).collect());
        let modified = changes.is_some_and(|changes| !changes.is_empty());
        Ok(Some(Checkout { head, url, modified, submodules, git_dir }))
    }

    async fn cloning(
        &self,
        host: &Probe,
        git: &GitClient<'_>,
        dest: &str,
        wanted: &Revision,
    ) -> Result<Change> {
        let separate = host.optional_path(&self.separate_git_dir).await?;
        ensure!(!(self.bare && separate.is_some()), "give bare or separate_git_dir, not both");
        let depth = self.depth_option(wanted);
        let narrow = (depth.is_some() || self.single_branch) && wanted.kind != RevisionKind::Commit;
        let command = (git.command(".", &["clone"]))
            .arg(if self.bare {
                "--bare".to_owned()
            } else {
                format!("--origin={}", self.remote())
            })
            .args(depth)
            .args(self.single_branch.then_some("--single-branch"))
            .args(narrow.then(|| format!("--branch={}", wanted.name)))
            .args(self.reference.iter().map(|path| format!("--reference={path}")))
            .args(separate.map(|path| format!("--separate-git-dir={path}")))
            .args(["--", &git.url, dest]);
        Ok(Change::Run(command))
    }

    /// Plans a new address and a new place for an existing clone, and tells whether it did.
    async fn adjust(
        &self,
        host: &Probe,
        git: &GitClient<'_>,
        dest: &str,
        old: &Checkout,
        plan: &mut Plan<'_>,
    ) -> Result<bool> {
        let plain = |url: &str| without_login(url).0.trim_start_matches("file://").to_owned();
        let readdressed = old.url.as_deref().map(plain) != Some(plain(&git.url));
        if readdressed {
            let verb = if old.url.is_some() { "set-url" } else { "add" };
            plan.push(Change::Run(
                git.command(dest, &["remote", verb, "--", self.remote(), &git.url]),
            ));
        }
        plan.result.extend(map! { "remote_url_changed" => readdressed });
        if let Some(path) = host.optional_path(&self.separate_git_dir).await?
            && host.status(&path, true).await?.is_none_or(|now| now.real_path != old.git_dir)
        {
            plan.push(Change::Run(git.command(dest, &["init", "--separate-git-dir", &path])));
            plan.result.extend(map! { "git_dir_before" => &old.git_dir, "git_dir_now" => path });
        }
        Ok(!plan.changes.is_empty())
    }

    fn fetching(&self, git: &GitClient<'_>, dest: &str, wanted: &Revision) -> Change {
        let (name, depth) = (&wanted.name, self.depth_option(wanted));
        let heads = if self.bare {
            "refs/heads".to_owned()
        } else {
            format!("refs/remotes/{}", self.remote())
        };
        let narrow = depth.is_some() || self.single_branch;
        let refspecs = match wanted.kind {
            RevisionKind::Branch if narrow => vec![format!("+refs/heads/{name}:{heads}/{name}")],
            RevisionKind::Tag if narrow => vec![format!("+refs/tags/{name}:refs/tags/{name}")],
            _ if depth.is_some() => Vec::new(),
            _ => vec![format!("+refs/heads/*:{heads}/*"), "+refs/tags/*:refs/tags/*".to_owned()],
        };
        let command =
            git.command(dest, &["fetch"]).args(depth).args(self.force.then_some("--force"));
        Change::Run(command.arg(self.remote()).args(refspecs).args(&self.refspec))
    }

    fn checking_out(&self, git: &GitClient<'_>, dest: &str, wanted: &Revision) -> Vec<Change> {
        if self.bare {
            return Vec::new();
        }
        let tip = format!("refs/remotes/{}/{}", self.remote(), wanted.name);
        let mut commands = vec![match wanted.kind {
            RevisionKind::Branch => {
                git.command(dest, &["checkout", "--force", "-B", &wanted.name, &tip, "--"])
            }
            _ => git.command(dest, &["checkout", "--force", "--detach", &wanted.commit, "--"]),
        }];
        if self.recursive {
            let update = git.command(dest, &["submodule", "update", "--init", "--recursive"]);
            commands.push(git.command(dest, &["submodule", "sync", "--recursive"]));
            commands.push(
                update
                    .args(self.track_submodules.then_some("--remote"))
                    .args(self.force.then_some("--force")),
            );
        }
        commands.into_iter().map(Change::Run).collect()
    }
}
