//! The `tempfile` module.

use anyhow::{Context, Result};
use serde::Deserialize;

use super::FILES;
use crate::modules::support::with_path_result;
use crate::modules::{Change, Module, Plan, Probe};
use crate::{map, request};

request! {
    MakeTemporary<'a> = FILES.make_temporary(
        folder: Option<&'a String>,
        prefix: &'a str,
        suffix: &'a str,
        directory: bool,
    ) -> String;
}

/// Makes a private file or folder with a new name. Returns `path` and its attributes. Check mode
/// skips it.
#[derive(Deserialize)]
pub struct TempFile {
    /// `file` (the default) or `directory`.
    state: Option<State>,
    /// The folder to make it in. Default: `$TMPDIR` or `/tmp`.
    path: Option<String>,
    /// The start of its name. Default: `ansible.`.
    prefix: Option<String>,
    /// The end of its name.
    #[serde(default)]
    suffix: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum State {
    File,
    Directory,
}

impl Module for TempFile {
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let folder = host.optional_path(&self.path).await?;
        let request = MakeTemporary {
            folder: folder.as_ref().or(host.task.environment.get("TMPDIR")),
            prefix: self.prefix.as_deref().unwrap_or("ansible."),
            suffix: &self.suffix,
            directory: self.state == Some(State::Directory),
        };
        let make = Change::primitive(request, None);
        Ok(Plan::of([make]).unpredictable().then(async move |outputs| {
            let path: String =
                serde_json::from_slice(&outputs.first().context("no answer")?.stdout)?;
            let status = host.status(&path, false).await?;
            let plan = Plan::new().with(map! { "path" => &path });
            Ok(with_path_result(plan, host, &path, status.as_ref()))
        }))
    }
}
