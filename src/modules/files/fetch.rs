//! The `fetch` module.

use std::path::{Component, Path, PathBuf};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::controller_path;
use super::source::checksum;
use crate::map;
use crate::modules::support::{Retired, paths};
use crate::modules::{Change, Module, Plan, Probe, Status};

const MISMATCH: &str = "checksum mismatch: the file changed while it was fetched";
const LARGE: u64 = 16 << 20;

/// Copies a file from the host to the controller. Nothing that the host says can make it write
/// outside `dest`. Returns `dest`, `file`, `checksum`, `remote_checksum` and `md5sum`.
/// Unlike Ansible's, it refuses a `src` whose `..` would lead out of `dest/HOST`.
#[derive(Deserialize)]
pub struct Fetch {
    /// The file on the host.
    src: String,
    /// The folder on the controller. The file goes to `dest/HOST/src`. A relative path starts from
    /// the playbook's folder.
    dest: String,
    /// `dest` is the file itself or, if it ends in `/`, its folder.
    #[serde(default)]
    flat: bool,
    /// Fail if the file cannot be read. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    fail_on_missing: bool,
    /// Fail if the copy's checksum differs from the source's. Default: true. For a first copy of
    /// over 16 MiB whose result is not registered, the source's size and times are compared instead.
    #[serde(default = "crate::modules::support::yes")]
    validate_checksum: bool,
    /// The name that older Ansible releases had for `validate_checksum`.
    validate_md5: Option<Retired>,
}

impl Module for Fetch {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        if host.task.check_mode {
            return Ok(Plan::new().unpredictable());
        }
        let validates = self.validate_md5.as_ref().map_or(self.validate_checksum, |argument| {
            argument.warn("validate_md5", "use `validate_checksum`");
            argument.0.to_flag() != Some(false)
        });
        let source = host.path(&self.src).await?;
        let destination = self.destination(host, &source)?;
        let plan = Plan::new().with(map! { "file" => &source });
        if !destination.exists()
            && !host.task.shows_result
            && let Some(before) = host.status(&source, true).await?
            && before.is_file()
            && before.readable
            && before.size > LARGE
        {
            return Ok(unhashed(host, source, destination, validates.then_some(before)));
        }
        let status = host.status_with_checksum(&source, true, "sha1").await?;
        let Some(expected) = status.as_ref().and_then(|status| status.checksum.clone()) else {
            let problem = match status {
                None => "the remote file does not exist",
                Some(status) if status.is_directory() => "the remote file is a directory",
                Some(_) => "the remote file cannot be read",
            };
            ensure!(!self.fail_on_missing, "{problem}: {source}");
            return Ok(plan.with(map! { "msg" => format!("{problem}, not transferring, ignored") }));
        };

        let mut plan = plan.with(map! { "dest" => &*destination.to_string_lossy() });
        if !destination.is_file() || checksum::<sha1::Sha1>(&destination).await? != expected {
            plan.push(Change::Fetch { source, destination: destination.clone() });
        }
        Ok(plan.then(async move |_| {
            let found = checksum::<sha1::Sha1>(&destination).await?;
            let plan = match validates && found != expected {
                true => Plan::failed(MISMATCH),
                false => Plan::new(),
            };
            let md5 = match host.task.shows_result {
                true => Some(checksum::<md5::Md5>(&destination).await?),
                false => None,
            };
            Ok(plan
                .with(map! { "checksum" => found, "remote_checksum" => expected, "md5sum" => md5 }))
        }))
    }
}

impl Fetch {
    fn destination(&self, host: &Probe, source: &str) -> Result<PathBuf> {
        let dest = controller_path(host, &self.dest)?;
        if !self.flat {
            return below(&below(&dest, &host.task.host_name)?, source);
        }
        if self.dest.ends_with('/') {
            return below(&dest, paths::base_name(source));
        }
        ensure!(
            !dest.is_dir(),
            "dest is an existing directory, use a trailing slash if you want to fetch src into it"
        );
        Ok(dest)
    }
}

/// SSH protects the bytes on their way, so only a change of the source can spoil the copy.
fn unhashed(
    host: &Probe,
    source: String,
    destination: PathBuf,
    before: Option<Status>,
) -> Plan<'_> {
    Plan::of([Change::Fetch { source: source.clone(), destination }]).then(async move |_| {
        let stamp = |status: Status| (status.ino, status.size, status.mtime, status.ctime);
        let after = host.status(&source, true).await?.map(stamp);
        ensure!(before.is_none_or(|before| after == Some(stamp(before))), MISMATCH);
        Ok(Plan::new())
    })
}

/// `folder/path`, unless the `..` in `path` would lead out of `folder`.
fn below(folder: &Path, path: &str) -> Result<PathBuf> {
    let mut inner = PathBuf::new();
    for component in Path::new(path).components() {
        match component {
            Component::Normal(name) => inner.push(name),
            Component::ParentDir => {
                ensure!(inner.pop(), "`{path}` leads outside {}", folder.display());
            }
            _ => {}
        }
    }
    Ok(folder.join(inner))
}
