//! The `apt_repository` module.

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde::Deserialize;

use super::apt_key;
use super::locking::USUAL_PATIENCE;
use super::refresh::{Refresh, Retries};
use crate::map;
use crate::modules::support::http::Client;
use crate::modules::support::options::{Presence, one_line, text_of};
use crate::modules::support::{FileAttributes, HostFile, Mode, Saving, paths};
use crate::modules::{Change, Content, Module, Plan, Probe, Write};
use crate::remote::Command;

const FOLDER: &str = "/etc/apt/sources.list.d";

/// Adds and removes a line of apt's sources. If the lists then cannot be updated, the change is
/// undone. Returns `repo`, `state`, and the files in `sources_added` and `sources_removed`.
/// Unlike Ansible's, it rewrites only the lines that it changes.
#[derive(Deserialize)]
pub struct AptRepository {
    /// The line, such as `deb http://example.org/debian stable main`, or `ppa:owner/name`.
    repo: String,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// The file in `sources.list.d` for a new line, without `.list`. Default: made from the URL.
    filename: Option<String>,
    /// The permissions of that file.
    mode: Option<Mode>,
    /// Update the package lists after a change. Default: true.
    #[serde(alias = "update-cache")]
    update_cache: Option<bool>,
    /// The Ubuntu release to take a PPA's packages from. Default: the host's.
    codename: Option<String>,
    /// Check Launchpad's certificate when asking for a PPA's key. Default: true.
    validate_certs: Option<bool>,
    /// Has no effect, since python3-apt is not needed.
    #[serde(rename = "install_python_apt")]
    _install_python_apt: Option<bool>,
    #[serde(rename = "..")]
    retries: Retries,
}

/// A source's words, joined by single spaces, and whether it is commented out.
fn parse(line: &str) -> Option<(String, bool)> {
    let line = line.trim();
    let source = line.strip_prefix('#').unwrap_or(line).split('#').next()?;
    let words: Vec<_> = source.split_whitespace().collect();
    matches!(words[..], ["deb" | "deb-src", _, _, ..])
        .then(|| (words.join(" "), line.starts_with('#')))
}

fn file_name(text: &str) -> String {
    let words = text.split(|sign: char| !sign.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

impl Module for AptRepository {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        one_line("repo", self.repo.trim())?;
        let (source, usual_name) = self.source(host).await?;
        let mut names = host.glob(&format!("{FOLDER}/*.list")).await?;
        names.insert(0, "/etc/apt/sources.list".to_owned());
        let own =
            paths::join(FOLDER, &format!("{}.list", self.filename.as_ref().unwrap_or(&usual_name)));
        names.extend((!names.contains(&own)).then(|| own.clone()));
        let files = try_join_all(names.iter().map(|path| HostFile::open(host, path))).await?;

        let (mut plan, mut undo) = (Plan::new(), Vec::new());
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for (file, content) in self.edits(&files, &source, &own)? {
            let path = file.path.clone();
            if content.is_empty() {
                removed.push(path.clone());
                plan.push(Change::Remove { path: path.clone() });
            } else {
                let mode = self.mode.clone().or((!file.exists()).then_some(Mode::Exact(0o644)));
                let attributes = FileAttributes {
                    mode: mode.filter(|_| path == own),
                    ..FileAttributes::default()
                };
                plan.append(file.save(host, content.into(), &Saving::from(attributes)).await?);
            }
            undo.push(if file.exists() {
                Change::Write(Write {
                    path,
                    content: Content::Bytes(file.content.clone()),
                    ..Write::default()
                })
            } else {
                added.push(path.clone());
                Change::Remove { path }
            });
        }
        plan = plan.with(map! {
            "repo" => &self.repo, "state" => self.state.name(),
            "sources_added" => added, "sources_removed" => removed,
        });
        if plan.changes.is_empty() {
            return Ok(plan);
        }
        if self.state.is_present() && !host.task.check_mode {
            plan.changes.splice(..0, self.ppa_key(host).await?.map(Change::Run));
        }
        if self.update_cache == Some(false) {
            return Ok(plan);
        }
        Ok(plan.then(async move |_| {
            Ok(Refresh::new(host, self.retries, USUAL_PATIENCE).run(async move |outcome| {
                let Err(error) = outcome else { return Ok(Plan::new().changed(true)) };
                Ok(Plan { changes: undo, ..Plan::failed(error.to_string()) })
            }))
        }))
    }
}

impl AptRepository {
    /// A PPA's owner and name.
    fn ppa(&self) -> Option<(&str, &str)> {
        let ppa = self.repo.trim().strip_prefix("ppa:")?;
        Some(ppa.split_once('/').unwrap_or((ppa, "ppa")))
    }

    /// The line, and the name of the file that it goes to by default.
    async fn source(&self, host: &Probe) -> Result<(String, String)> {
        if let Some((owner, name)) = self.ppa() {
            let release = host.read_text("/etc/os-release").await?.unwrap_or_default();
            let own = release.lines().find_map(|line| line.strip_prefix("VERSION_CODENAME="));
            let codename =
                self.codename.as_deref().or(own).context("a PPA needs `codename` here")?;
            let line = format!(
                "deb https://ppa.launchpadcontent.net/{owner}/{name}/ubuntu {codename} main"
            );
            return Ok((line, file_name(&format!("{} {codename}", self.repo))));
        }
        let source = parse(&self.repo).filter(|(_, disabled)| !disabled);
        let (source, _) =
            source.with_context(|| format!("Invalid repository string: {}", self.repo))?;
        let rest = source.split_once(['[', ' ']).map_or("", |(_, rest)| rest);
        let rest =
            if rest.starts_with('[') { rest.split_once(']').map_or(rest, |it| it.1) } else { rest };
        let url = rest.split_whitespace().next().unwrap_or_default();
        let place = url.split_once("://").map_or(url, |(_, place)| place);
        let name = file_name(place.split_once('@').map_or(place, |(_, place)| place));
        Ok((source, name))
    }

    /// The files that change, with their new content.
    fn edits<'f>(
        &self,
        files: &'f [HostFile],
        source: &str,
        own: &str,
    ) -> Result<Vec<(&'f HostFile, String)>> {
        let (mut edits, mut found) = (Vec::new(), false);
        let is_source = |line: &str, disabled| parse(line) == Some((source.to_owned(), disabled));
        let has = |file: &HostFile, disabled| {
            String::from_utf8_lossy(&file.content).lines().any(|line| is_source(line, disabled))
        };
        let present = self.state.is_present();
        if present && files.iter().any(|file| has(file, false)) {
            return Ok(edits);
        }
        for file in files.iter().filter(|file| has(file, present)) {
            let mut content = String::new();
            for line in text_of(file)?.split_inclusive('\n') {
                if !is_source(line, present) {
                    content.push_str(line);
                } else if present {
                    content.push_str(if found {
                        line
                    } else {
                        line.trim_start_matches(['#', ' ', '\t'])
                    });
                    found = true;
                }
            }
            edits.extend((content.as_bytes() != file.content).then_some((file, content)));
        }
        if let Some(file) = files.iter().find(|file| present && !found && file.path == own) {
            edits.push((
                file,
                text_of(file)?.lines().chain([source]).map(|line| format!("{line}\n")).collect(),
            ));
        }
        Ok(edits)
    }

    /// The command that makes apt trust a PPA, if this is one and it is not trusted yet.
    async fn ppa_key(&self, host: &Probe) -> Result<Option<Command>> {
        #[derive(Deserialize)]
        struct Archive {
            signing_key_fingerprint: String,
        }
        let Some((owner, name)) = self.ppa() else { return Ok(None) };
        let client = Client { validate_certs: self.validate_certs, ..Client::default() };
        let url = format!("https://api.launchpad.net/1.0/~{owner}/+archive/{name}");
        let archive: Archive = serde_json::from_slice(&client.get(host, &url).await?)?;
        let key = archive.signing_key_fingerprint;
        ensure!(key.chars().all(|digit| digit.is_ascii_hexdigit()), "Launchpad named no valid key");
        if apt_key::trusted(host, None).await?.contains(&key) {
            return Ok(None);
        }
        let program = apt_key::program(host, &key).await?;
        apt_key::receive(host, program, "hkp://keyserver.ubuntu.com:80", &key).await.map(Some)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn a_disabled_source_is_enabled_where_it_stands() {
        let planned = plan::<AptRepository>(
            "{repo: deb http://x stable main}",
            &[("/etc/apt/sources.list", "# deb http://x stable main\n")],
        );
        assert_eq!(planned, ["edit /etc/apt/sources.list: deb http://x stable main\n"]);
    }
}
