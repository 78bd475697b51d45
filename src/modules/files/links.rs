//! The `file` module's symbolic and hard links.

use anyhow::{Context, Result, bail, ensure};

use super::times::Stamp;
use crate::map;
use crate::modules::support::{path_result, paths, state_of, with_path_result};
use crate::modules::{Change, Plan, Probe, Status};
use crate::remote::Command;

pub struct Linking<'a, 's> {
    pub host: &'a Probe,
    pub path: &'s str,
    pub src: Option<String>,
    pub force: bool,
    pub follow: bool,
    pub stamp: &'s Stamp<'s>,
}

impl<'a> Linking<'a, '_> {
    /// What the link would lead to.
    pub async fn source(&self) -> Result<Option<Status>> {
        let Some(src) = &self.src else { return Ok(None) };
        match self.host.status(&paths::join(paths::parent(self.path), src), true).await {
            // A loop of links, or a folder that is closed to this user.
            Err(_) if self.force => Ok(None),
            other => other,
        }
    }

    pub async fn symbolic(&self, old: Option<Status>, source: Option<Status>) -> Result<Plan<'a>> {
        let Self { host, path, .. } = *self;
        let pointed = old.as_ref().and_then(|old| old.link_target.as_ref());
        let src =
            self.src.as_ref().or(pointed).context("src is required for creating new symlinks")?;
        let source = if self.src.is_some() { source } else { host.status(path, true).await? };
        ensure!(
            source.is_some() || self.force || self.src.is_none(),
            "src file does not exist, use \"force=yes\" if you really want to create the link: {src}"
        );
        let mut plan = Plan::new().with(map! { "dest" => path, "src" => src });
        if let Some(old) = old.as_ref().filter(|old| !old.is_link()) {
            ensure!(self.force, "refusing to convert from {} to symlink for {path}", state_of(old));
            if old.is_directory() {
                let empty = host.list(path).await?.is_none_or(|names| names.is_empty());
                ensure!(empty, "the directory {path} is not empty, refusing to convert it");
                // Unlike `Remove`, this spares what has been put there since.
                plan.push(Change::Run(Command::tool(["rmdir", "--", path])));
            }
        }
        let kept = old.as_ref().filter(|_| pointed == Some(src));
        if kept.is_none() {
            plan.push(Change::Link { path: path.to_owned(), target: src.clone(), hard: false });
        }
        match (self.follow, &source, kept) {
            _ if self.stamp.is_empty() => {}
            (true, Some(target), _) => {
                plan.changes.extend(self.stamp.changes(host, &target.real_path, target).await?);
            }
            (true, None, _) => {
                plan = plan.warning(format!(
                    "the target of {path} does not exist, so it gets no attributes; \
                     `follow: false` sets them on the link"
                ));
            }
            (false, _, Some(link)) => {
                plan.changes.extend(self.stamp.changes(host, path, link).await?)
            }
            (false, _, None) => plan.changes.extend(self.stamp.attributes.own_link(path)),
        }
        Ok(with_path_result(plan, host, path, old.as_ref()))
    }

    pub async fn hard(&self, old: Option<Status>, source: Option<Status>) -> Result<Plan<'a>> {
        let host = self.host;
        let Some(src) = &self.src else {
            let old = old.filter(|old| state_of(old) == "hard");
            let old = old.context("src is required for creating new hardlinks")?;
            let plan = Plan::of(self.stamp.changes(host, self.path, &old).await?);
            return Ok(plan.with(map! { "dest" => self.path }).with(path_result(&old)));
        };
        // Unlike a symbolic link's, a relative source starts from the working folder.
        let source = if src.starts_with('/') { source } else { host.status(src, true).await? };
        let source = source.with_context(|| format!("src does not exist: {src}"))?;
        let (path, old) = match old {
            Some(folder) if folder.is_directory() => {
                let inside = paths::join(self.path, paths::base_name(src));
                let old = host.status(&inside, false).await?;
                (inside, old)
            }
            other => (self.path.to_owned(), other),
        };
        let mut plan = Plan::new().with(map! { "dest" => &path, "src" => src });
        match &old {
            Some(old) if (old.dev, old.ino) == (source.dev, source.ino) => {}
            Some(old) if !self.force && !old.is_link() => {
                bail!("Cannot link, {} exists at destination {path}", state_of(old));
            }
            _ => {
                let target = source.real_path.clone();
                plan.push(Change::Link { path: path.clone(), target, hard: true });
            }
        }
        plan.changes.extend(self.stamp.changes(host, &path, &source).await?);
        Ok(with_path_result(plan, host, &path, old.as_ref()))
    }
}
