//! The `get_url` module.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::map;
use crate::modules::support::http::{Client, Download, Response};
use crate::modules::support::{Retired, backup_suffix, paths, with_path_result};
use crate::modules::{Module, Plan, Probe, Status};

/// Has the host download a file. The old file stays unless the new one is whole and verified.
///
/// Returns `dest`, `url`, `status_code`, `msg`, `elapsed`, `checksum_src`, `checksum_dest`,
/// `md5sum`, `backup_file` and the file's attributes.
/// Unlike Ansible's, it sends credentials only to the server that was named, not through redirects.
#[derive(Deserialize)]
pub struct GetUrl {
    /// An `http`, `https`, `ftp` or `file` URL.
    url: String,
    /// The file to write. In a folder, the server or the URL names the file, and it is downloaded
    /// every time.
    dest: String,
    /// Download even if the server says that the file is not newer than `dest`.
    #[serde(default)]
    force: bool,
    /// The name that older Ansible releases had for `force`.
    thirsty: Option<Retired>,
    /// `ALGORITHM:DIGEST`, or `ALGORITHM:URL` of a list of digests. A file that has it is not
    /// downloaded again.
    checksum: Option<String>,
    /// The older form of `checksum: sha256:…`.
    sha256sum: Option<Retired>,
    /// Keep the old file beside the new one, under a name with the time in it.
    #[serde(default)]
    backup: bool,
    /// Seconds for which the server may be silent. Default: 10.
    timeout: Option<u32>,
    /// The folder that holds the download while it lasts. Default: that of `dest`.
    tmp_dest: Option<String>,
    #[serde(rename = "..")]
    client: Client,
}

impl Module for GetUrl {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let dest = host.path(&self.dest).await?;
        let mut request = self.client.request(host, &self.url, self.timeout.unwrap_or(10)).await?;
        let checksum = self.expected_checksum(host, &request.url).await?;
        let old = match &checksum {
            Some((algorithm, _)) => host.status_with_checksum(&dest, true, algorithm).await?,
            None => host.status(&dest, true).await?,
        };
        let old = old.filter(|old| !old.is_directory());
        let known = map! { "dest" => &dest, "url" => &request.url, "elapsed" => 0 };

        let force = self.thirsty.as_ref().map_or(self.force, Retired::as_force);
        match (old.as_ref().filter(|_| !force), &checksum) {
            (Some(old), Some((_, digest))) if old.checksum.as_ref() == Some(digest) => {
                let plan = self.settle(host, &dest, old).await?;
                return Ok(plan.with(known).with(map! { "msg" => "file already exists" }));
            }
            (Some(old), None) => request.modified_since = Some(old.mtime),
            _ if force || old.is_some() => request.suggest("Cache-Control", "no-cache"),
            _ => {}
        }
        if host.task.check_mode {
            request.method = "HEAD".to_owned();
            let response = request.ask(host, false).await?;
            return Ok(verdict(&response).changed(response.status == 200).with(known));
        }

        let target = Download {
            path: dest,
            accepted: vec![200],
            checksum,
            spool: host.optional_path(&self.tmp_dest).await?,
            backup_suffix: self.backup.then(backup_suffix),
        };
        let file = (&self.client.attributes, old.as_ref());
        let plan = Plan::of([request.download(host, None, &target, file).await?]).with(known);
        let start = Instant::now();
        Ok(plan.changed(false).then(async move |outputs| {
            let plan = self.conclude(host, &target, &Response::of(&outputs)?).await?;
            Ok(plan.with(map! { "elapsed" => start.elapsed().as_secs() }))
        }))
    }
}

fn verdict<'a>(response: &Response) -> Plan<'a> {
    let plan = match response.status {
        200 | 304 => Plan::new().with(map! { "msg" => response.message() }),
        -1 => Plan::failed(response.message()),
        _ => Plan::failed(format!("Request failed: {}", response.message()))
            .with(map! { "response" => response.message() }),
    };
    plan.with(map! { "status_code" => response.status })
}

impl GetUrl {
    async fn settle<'a>(&self, host: &'a Probe, path: &str, now: &Status) -> Result<Plan<'a>> {
        let changes = self.client.attributes.changes(host, &now.real_path, now).await?;
        Ok(with_path_result(Plan::of(changes), host, path, Some(now)))
    }

    async fn conclude<'a>(
        &self,
        host: &'a Probe,
        target: &Download,
        response: &Response,
    ) -> Result<Plan<'a>> {
        let verdict = verdict(response);
        if verdict.failure.is_some() {
            return Ok(verdict);
        }
        let path = response.saved.as_ref().map_or(&target.path, |saved| &saved.path);
        let now = host.status(path, true).await?.with_context(|| format!("{path} is missing"))?;
        let mut plan = self.settle(host, path, &now).await?.with(verdict.result);
        let mut changed = !plan.changes.is_empty();
        if let Some(saved) = &response.saved {
            changed |= saved.changed();
            plan = plan.with(map! {
                "dest" => path, "md5sum" => &saved.md5,
                "checksum_src" => &saved.sha1, "checksum_dest" => saved.old_sha1.clone(),
            });
            if let Some(suffix) = target.backup_suffix.as_ref().filter(|_| saved.changed()) {
                let backup = saved.old_sha1.as_ref().map(|_| format!("{path}{suffix}"));
                plan.result.extend(backup.map(|backup| ("backup_file".into(), backup.into())));
            }
        }
        Ok(plan.changed(changed))
    }

    async fn expected_checksum(&self, host: &Probe, url: &str) -> Result<Option<(String, String)>> {
        let older = self.sha256sum.as_ref().map(|digest| {
            digest.warn("sha256sum", "use `checksum: sha256:…`");
            format!("sha256:{}", digest.0)
        });
        let Some(given) = self.checksum.clone().filter(|it| !it.is_empty()).or(older) else {
            return Ok(None);
        };
        let (algorithm, digest) = given
            .split_once(':')
            .context("The checksum parameter has to be in format <algorithm>:<checksum>")?;
        let mut digest = digest.trim().to_owned();
        if digest.contains("://") {
            let list = String::from_utf8_lossy(&self.client.get(host, &digest).await?).into_owned();
            let name = paths::base_name(url.split(['?', '#']).next().unwrap_or(url));
            let listed = digest_in(&list, name).map(str::to_owned);
            digest =
                listed.with_context(|| format!("Unable to find a checksum for file '{name}'"))?;
        }
        digest.retain(char::is_alphanumeric);
        let is_hexadecimal = !digest.is_empty() && digest.chars().all(|it| it.is_ascii_hexdigit());
        ensure!(is_hexadecimal, "The checksum format is invalid");
        Ok(Some((algorithm.to_lowercase(), digest.to_lowercase())))
    }
}

/// Reads a lone digest, `sha256sum`'s lines, or BSD's `SHA256 (name) = digest`.
fn digest_in<'t>(list: &'t str, name: &str) -> Option<&'t str> {
    if list.split_whitespace().count() == 1 {
        return Some(list.trim());
    }
    list.lines().find_map(|line| {
        let (first, rest) = line.trim().split_once([' ', '\t'])?;
        let bsd = rest.strip_prefix('(').and_then(|rest| rest.rsplit_once(") = "));
        let (listed, digest) = bsd.unwrap_or((rest, first));
        (listed.trim_start_matches([' ', '*']).trim_start_matches("./") == name).then_some(digest)
    })
}
