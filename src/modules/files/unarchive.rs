//! The `unarchive` module.

use anyhow::{Context, Result, ensure};
use indexmap::IndexSet;
use serde::Deserialize;

use super::source::content_on_controller;
use super::tree;
use super::unpacking::{ARCHIVE, Survey, Unpacking};
use crate::modules::support::http::{Client, Request, without_login};
use crate::modules::support::{paths, with_path_result};
use crate::modules::{Change, Module, Plan, Probe};
use crate::{map, request};

request! {
    /// Keeps a download, or the call's input, in a file with no name. Returns a path to it.
    Hold = ARCHIVE.hold(request: Option<Request>) -> String;
    Release = ARCHIVE.release(path: String) -> ();
}

/// Unpacks a tar or zip file, unless the folder has all of it already.
///
/// Returns `dest`, `src`, `handler`, `files` and the folder's attributes. Check mode skips it,
/// except for a zip file that is on the host.
/// Unlike Ansible's, it compares zip members by content and mode.
#[derive(Deserialize)]
pub struct Unarchive {
    /// The archive, looked for in `files/`. With `remote_src`, a path on the host or a URL.
    src: String,
    /// The folder to unpack into, which must exist.
    dest: String,
    /// `src` is on the host, or the host downloads it.
    remote_src: Option<bool>,
    /// The opposite of `remote_src`.
    copy: Option<bool>,
    /// If this path exists, the task is skipped.
    creates: Option<String>,
    /// Decrypt an archive that is a vault file. Default: true.
    #[serde(default = "crate::modules::support::yes")]
    decrypt: bool,
    /// Return the archive's entries as `files`.
    #[serde(default)]
    list_files: bool,
    /// Check the certificate of the server that `src` names. Default: true.
    validate_certs: Option<bool>,
    /// Tunes Ansible's own reading of zip files, and makes no difference here.
    #[serde(rename = "io_buffer_size")]
    _io_buffer_size: Option<u64>,
    #[serde(rename = "..")]
    unpacking: Unpacking,
}

impl Module for Unarchive {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(
            self.copy.is_none() || self.remote_src.is_none(),
            "give copy or remote_src, not both"
        );
        if let Some(path) = host.optional_path(&self.creates).await?
            && host.status(&path, true).await?.is_some()
        {
            let message = format!("skipped, since {path} exists");
            return Ok(Plan::new().with(map! { "skipped" => true, "msg" => message }));
        }
        let dest = host.path(&self.dest).await?;
        let folder = host.status(&dest, true).await?.filter(|status| status.is_directory());
        let folder = folder.with_context(|| format!("dest '{dest}' must be an existing dir"))?;
        let known = map! { "dest" => &dest, "src" => without_login(&self.src).0 };
        let known = with_path_result(Plan::new().with(known), host, &dest, Some(&folder)).result;

        let (request, input) = if !self.remote_src.unwrap_or(self.copy == Some(false)) {
            let path = host.task.templar.find("files", &self.src)?;
            (None, Some(content_on_controller(host, &path, self.decrypt)?))
        } else if self.src.contains("://") {
            let client = Client { validate_certs: self.validate_certs, ..Client::default() };
            (Some(client.request(host, &self.src, 30).await?), None)
        } else {
            let src = host.path(&self.src).await?;
            let archive = host.status(&src, true).await?;
            let archive = archive.with_context(|| format!("Source '{src}' does not exist"))?;
            return Ok(self.unpack(host, archive.real_path, folder.real_path).await?.with(known));
        };
        let hold = Change::primitive(Hold { request }, input);
        Ok(Plan::of([hold]).changed(false).unpredictable().with(known).then(async move |outputs| {
            let archive = serde_json::from_slice(&outputs.first().context("no answer")?.stdout)?;
            self.unpack(host, archive, folder.real_path).await
        }))
    }
}

impl Unarchive {
    async fn unpack<'a>(
        &'a self,
        host: &'a Probe,
        archive: String,
        folder: String,
    ) -> Result<Plan<'a>> {
        let Survey { handler, names, unpack } =
            self.unpacking.survey(host, &archive, &folder).await?;
        let mut plan = Plan::new().with(map! { "handler" => handler });
        if self.list_files {
            plan = plan.with(map! { "files" => names.clone() });
        }
        plan.unpredictable = handler != "ZipArchive";
        let unpacks = unpack.is_some();
        if host.task.check_mode {
            return Ok(
                plan.changed(unpacks || !self.settle(host, &folder, &names).await?.is_empty())
            );
        }
        plan.changes.extend(unpack.map(Change::Run));
        plan.push(Change::primitive(Release { path: archive }, None));
        Ok(plan.changed(unpacks).then(async move |_| {
            let changes = self.settle(host, &folder, &names).await?;
            let changed = unpacks || !changes.is_empty();
            Ok(Plan::of(changes).changed(changed))
        }))
    }

    /// Gives the attributes to what was unpacked, and to the top folders that it implies.
    async fn settle(&self, host: &Probe, folder: &str, names: &[String]) -> Result<Vec<Change>> {
        let attributes = &self.unpacking.attributes;
        if attributes.is_empty() {
            return Ok(Vec::new());
        }
        let names = names.iter().map(|name| name.trim_matches('/'));
        let names = names.filter(|name| name.split('/').all(|part| part != ".."));
        let tops = names.clone().filter_map(|name| name.split('/').next());
        // Children first, in case the mode closes their folder.
        let names: IndexSet<_> = tops.chain(names).collect();
        let targets: Vec<_> = names.iter().rev().map(|name| paths::join(folder, name)).collect();
        let mut changes = Vec::new();
        for (path, status) in targets.iter().zip(tree::statuses(host, &targets, None).await?) {
            // An archive's own link must not lead the attributes out of the folder.
            let inside = |real: &str| std::path::Path::new(real).starts_with(folder);
            if let Some(status) = status.filter(|it| it.is_link() || inside(&it.real_path)) {
                changes.extend(attributes.changes(host, path, &status).await?);
            }
        }
        Ok(changes)
    }
}
