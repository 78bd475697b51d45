//! The `copy` module.

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::copy_folder;
use super::placing::Placing;
use super::source::Source;
use crate::base::value::{Kind, Value};
use crate::map;
use crate::modules::support::paths;
use crate::modules::{Module, Plan, Probe};

/// Copies a file or a folder to the host, or writes given text. Files of any size are streamed.
///
/// Returns `dest`, `src`, `checksum`, `md5sum`, `backup_file` and the file's `owner`, `group`,
/// `uid`, `gid`, `mode`, `size` and `state`.
#[derive(Deserialize)]
pub struct Copy {
    /// A file or folder, looked for in `files/`. A folder that ends in `/` gives only what is in it.
    src: Option<String>,
    /// The file's text, instead of `src`. A list or mapping is written as JSON.
    content: Option<Value>,
    /// `src` is on the host. A file that replaces another then keeps its own mode, and belongs to the
    /// task's user, unless `mode`, `owner` and `group` are given.
    #[serde(default)]
    remote_src: bool,
    /// Decrypt a source that is a vault file. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    decrypt: bool,
    /// Copy what the links in a source folder point to, instead of the links. Default: true on
    /// the controller, false with `remote_src`.
    local_follow: Option<bool>,
    #[serde(rename = "..")]
    placing: Placing,
}

impl Module for Copy {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        match (self.src.as_deref().filter(|src| !src.is_empty()), &self.content) {
            (Some(src), None) if self.remote_src => self.copy_on_host(host, src).await,
            (Some(src), None) => self.upload(host, src).await,
            (None, Some(content)) => {
                let text = match content.kind() {
                    Kind::List(_) | Kind::Map(_) => crate::template::to_json(content, None, false),
                    _ => content.to_string(),
                };
                self.placing.place(host, Source::bytes(text.into_bytes()), None).await
            }
            (None, None) => bail!("src (or content) is required"),
            _ => bail!("src and content are mutually exclusive"),
        }
    }
}

impl Copy {
    async fn upload<'a>(&self, host: &'a Probe, src: &str) -> Result<Plan<'a>> {
        let path = host.task.templar.find("files", paths::without_trailing_slash(src))?;
        let plan = if path.is_dir() {
            let follow = self.local_follow.unwrap_or(true);
            let items = copy_folder::on_controller(host, &path, follow, self.decrypt).await?;
            copy_folder::plan(host, &self.placing, paths::base_name(src), items).await?
        } else {
            let source = Source::on_controller(host, &path, self.decrypt).await?;
            let name = paths::base_name(paths::without_trailing_slash(src));
            self.placing.place(host, source, Some(name)).await?
        };
        Ok(plan.with(map! { "src" => &*path.to_string_lossy() }))
    }

    async fn copy_on_host<'a>(&self, host: &'a Probe, src: &str) -> Result<Plan<'a>> {
        let src = host.path(src).await?;
        let status = host.status_with_checksum(&src, true, "sha1").await?;
        let status = status.with_context(|| format!("Source {src} not found"))?;
        let name = paths::base_name(&src);
        let plan = if status.is_directory() {
            let follow = self.local_follow.unwrap_or(false);
            let items = copy_folder::on_host(host, &src, &status, follow).await?;
            copy_folder::plan(host, &self.placing, name, items).await?
        } else {
            self.placing.place(host, Source::on_host(&src, &status)?, Some(name)).await?
        };
        Ok(plan.with(map! { "src" => &src }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn a_forced_copy_replaces_whatever_appears() {
        let planned = plan::<Copy>("{dest: /d/f, content: a}", &[("/d/other", "")]);
        assert_eq!(planned, ["overwrite /d/f: a"]);
    }

    #[test]
    fn an_unforced_copy_only_creates() {
        let planned = plan::<Copy>("{dest: /d/f, content: a, force: false}", &[("/d/other", "")]);
        assert_eq!(planned, ["create /d/f: a"]);
    }

    #[test]
    fn a_copy_with_backup_replaces_nothing_unsaved() {
        let planned = plan::<Copy>("{dest: /d/f, content: a, backup: true}", &[("/d/other", "")]);
        assert_eq!(planned, ["create /d/f: a"]);
    }
}
