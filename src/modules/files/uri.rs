//! The `uri` module.

use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::request_body::BodyFormat;
use super::source::content_on_controller;
use crate::base::value::{Map, Value};
use crate::map;
use crate::modules::support::http::{Client, Download, Request, Response};
use crate::modules::support::{Retired, with_path_result};
use crate::modules::{Content, Module, Plan, Probe};

/// Has the host make an HTTP request.
///
/// Returns `status`, `msg`, `url`, `redirected`, `elapsed`, `cookies`, `cookies_string`, `content`,
/// `json`, `path`, and each header under its name in lower case with `_` for `-`. Check mode skips it.
/// Unlike Ansible's, it sends credentials only to the server that was named, not through redirects,
/// and keeps at most 64 MiB of a body.
#[derive(Deserialize)]
pub struct Uri {
    /// An `http` or `https` URL.
    url: String,
    /// Default: `GET`.
    method: Option<String>,
    /// What to send.
    body: Option<Value>,
    /// How to encode `body`: `raw` (the default), `json`, `form-urlencoded` or `form-multipart`.
    #[serde(default)]
    body_format: BodyFormat,
    /// A file to send instead of `body`, looked for in `files/`.
    src: Option<String>,
    /// `src` is on the host.
    #[serde(default)]
    remote_src: bool,
    /// The statuses that count as success. Default: 200.
    status_code: Option<Vec<i32>>,
    /// Return the response's body as `content`.
    #[serde(default)]
    return_content: bool,
    /// A file or folder on the host to save the body in.
    dest: Option<String>,
    /// `safe` (the default) follows the redirects of GET and HEAD. Or `all`, or `none`.
    follow_redirects: Option<Redirects>,
    /// Ask for a fresh copy, not a cached one.
    #[serde(default)]
    force: bool,
    /// The name that older Ansible releases had for `force`.
    thirsty: Option<Retired>,
    /// Seconds for which the server may be silent. Default: 30.
    timeout: Option<u32>,
    /// If this path exists, nothing is sent.
    creates: Option<String>,
    /// Unless this path exists, nothing is sent.
    removes: Option<String>,
    /// A PEM file on the host with the authority to trust.
    ca_path: Option<String>,
    /// A Unix socket to connect to, instead of the URL's host.
    unix_socket: Option<String>,
    #[serde(rename = "..")]
    client: Client,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Redirects {
    #[serde(alias = "yes", alias = "urllib2")]
    All,
    #[serde(alias = "no")]
    None,
    Safe,
}

impl Module for Uri {
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        if host.task.check_mode {
            return Ok(Plan::new().unpredictable());
        }
        for (path, stops_if) in [(&self.creates, true), (&self.removes, false)] {
            if let Some(path) = host.optional_path(path).await?
                && host.status(&path, true).await?.is_some() == stops_if
            {
                let state = if stops_if { "exists" } else { "does not exist" };
                return Ok(Plan::new()
                    .with(map! { "stdout" => format!("skipped, since '{path}' {state}") }));
            }
        }
        let (mut request, body) = self.request(host).await?;
        let dest = host.optional_path(&self.dest).await?;
        let change = match &dest {
            None => request.send(body, self.return_content),
            Some(path) => {
                let old = host.status(path, true).await?.filter(|old| old.is_file());
                request.modified_since =
                    old.as_ref().filter(|_| !self.forces()).map(|old| old.mtime);
                let target = Download {
                    path: path.clone(),
                    accepted: self.accepted(),
                    ..Download::default()
                };
                request
                    .download(host, body, &target, (&self.client.attributes, old.as_ref()))
                    .await?
            }
        };
        let start = Instant::now();
        Ok(Plan::of([change]).changed(false).then(async move |outputs| {
            let response = Response::of(&outputs)?;
            let redirected = response.url != request.url;
            let timing =
                map! { "elapsed" => start.elapsed().as_secs(), "redirected" => redirected };
            Ok(self.conclude(host, response, dest).await?.with(timing))
        }))
    }
}

impl Uri {
    fn accepted(&self) -> Vec<i32> {
        self.status_code.clone().unwrap_or(vec![200])
    }

    fn forces(&self) -> bool {
        self.thirsty.as_ref().map_or(self.force, Retired::as_force)
    }

    async fn request(&self, host: &Probe) -> Result<(Request, Option<Content>)> {
        let mut request = self.client.request(host, &self.url, self.timeout.unwrap_or(30)).await?;
        request.method = self.method.as_deref().unwrap_or("GET").to_uppercase();
        let is_word = request.method.chars().all(|symbol| symbol.is_ascii_uppercase());
        ensure!(is_word, "method must be a single word, such as GET or POST");
        request.follow = match self.follow_redirects.unwrap_or(Redirects::Safe) {
            Redirects::All => true,
            Redirects::None => false,
            Redirects::Safe => ["GET", "HEAD"].contains(&request.method.as_str()),
        };
        request.ca_path = host.optional_path(&self.ca_path).await?;
        request.unix_socket = host.optional_path(&self.unix_socket).await?;
        if self.forces() {
            request.suggest("Cache-Control", "no-cache");
        }
        ensure!(self.body.is_none() || self.src.is_none(), "give body or src, not both");
        let mut body = None;
        if let Some(value) = &self.body {
            let (bytes, content_type) = self.body_format.encode(host, value)?;
            content_type.inspect(|content_type| request.suggest("Content-Type", content_type));
            body = Some(Content::Bytes(bytes));
        } else if matches!(self.body_format, BodyFormat::Json) {
            request.suggest("Content-Type", "application/json");
        }
        if self.remote_src {
            request.body_file = host.optional_path(&self.src).await?;
        } else if let Some(src) = &self.src {
            body = Some(content_on_controller(host, &host.task.templar.find("files", src)?, true)?);
        }
        Ok((request, body))
    }

    async fn conclude<'a>(
        &self,
        host: &'a Probe,
        response: Response,
        dest: Option<String>,
    ) -> Result<Plan<'a>> {
        let (status, accepted) = (response.status, self.accepted());
        let is_json = response.header("content-type").is_some_and(|kind| kind.contains("json"));
        let mut body = response.body()?;
        let mut plan = Plan::new();
        if !accepted.contains(&status) {
            plan = Plan::failed(format!(
                "Status code was {status} and not {accepted:?}: {}",
                response.message()
            ));
        } else if let Some(path) = response.saved.as_ref().map(|saved| saved.path.clone()).or(dest)
        {
            let now = host.status(&path, true).await?;
            if let Some(now) = &now {
                plan.changes = self.client.attributes.changes(host, &now.real_path, now).await?;
            }
            if response.saved.is_some() && (self.return_content || is_json) {
                body = host.read(&path).await?.unwrap_or_default();
            }
            let changed = response.saved.is_some() || !plan.changes.is_empty();
            plan = with_path_result(
                plan.changed(changed).with(map! { "path" => &path }),
                host,
                &path,
                now.as_ref(),
            );
        }
        let mut result = describe(&response);
        if let Some(json) =
            serde_json::from_slice::<serde_json::Value>(&body).ok().filter(|_| is_json)
        {
            result.extend(map! { "json" => json });
        }
        if self.return_content {
            result.extend(map! { "content" => &*String::from_utf8_lossy(&body) });
        }
        Ok(plan.with(result))
    }
}

fn describe(response: &Response) -> Map {
    /// A server must not decide how the task went.
    const OURS: [&str; 8] = [
        "changed",
        "failed",
        "skipped",
        "unreachable",
        "rc",
        "warnings",
        "ansible_facts",
        "results",
    ];
    let mut result = Map::default();
    for (name, value) in &response.headers {
        let name = name.to_lowercase().replace('-', "_");
        if !OURS.contains(&name.as_str()) {
            let known = result.entry(name.into()).or_default();
            *known =
                known.as_str().map_or(value.clone(), |known| format!("{known}, {value}")).into();
        }
    }
    let cookies: Map =
        response.cookies.iter().map(|(name, value)| (name.into(), value.into())).collect();
    let pairs: Vec<_> = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
    result.extend(map! {
        "status" => response.status, "url" => &response.url, "msg" => response.message(),
        "cookies" => cookies, "cookies_string" => pairs.join("; "),
    });
    result
}
