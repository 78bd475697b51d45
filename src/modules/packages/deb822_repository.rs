//! The `deb822_repository` module.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::openpgp;
use crate::map;
use crate::modules::support::http::Client;
use crate::modules::support::options::{Presence, one_line};
use crate::modules::support::{FileAttributes, HostFile, Mode, Saving};
use crate::modules::{Change, Module, Plan, Probe};

/// Writes a `.sources` file for apt, and downloads its key. It does not update the package lists.
/// Returns `repo`, `dest` and `key_filename`.
#[derive(Deserialize)]
pub struct Deb822Repository {
    /// Names the source, its file and its key's file.
    name: String,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// `deb` (the default), `deb-src` or both.
    types: Option<Vec<String>>,
    /// The archive's URLs.
    uris: Option<Vec<String>>,
    /// Releases, or a path that ends in `/`.
    suites: Option<Vec<String>>,
    /// Parts of a release, such as `main`.
    components: Option<Vec<String>>,
    /// The key: a URL, a keyring's path, fingerprints, or the key itself in ASCII armor.
    signed_by: Option<String>,
    /// Whether apt uses the source.
    enabled: Option<bool>,
    /// Trust the source without a signature.
    trusted: Option<bool>,
    /// The architectures to take from it.
    architectures: Option<Vec<String>>,
    /// The languages of descriptions to download.
    languages: Option<Vec<String>>,
    /// The kinds of index to download.
    targets: Option<Vec<String>>,
    /// The only packages to take from it. Needs apt 3.1.
    include: Option<Vec<String>>,
    /// Packages not to take from it. Needs apt 3.1.
    exclude: Option<Vec<String>>,
    /// Allow a source without a signature.
    allow_insecure: Option<bool>,
    /// Allow a signature with a weak hash.
    allow_weak: Option<bool>,
    /// Allow a source that was signed to stop being so.
    allow_downgrade_to_insecure: Option<bool>,
    /// Download indexes by their hashes.
    by_hash: Option<bool>,
    /// Download differences instead of whole indexes.
    pdiffs: Option<bool>,
    /// Check the release's dates against the host's clock.
    check_date: Option<bool>,
    /// Refuse a release that has expired.
    check_valid_until: Option<bool>,
    /// How many seconds a release's date may lie ahead.
    date_max_future: Option<i64>,
    /// Where the `InRelease` file is, relative to its usual place.
    inrelease_path: Option<String>,
    /// The file's permissions. Default: `0644`.
    mode: Option<Mode>,
    /// Has no effect, since python3-debian is not needed.
    #[serde(rename = "install_python_debian")]
    _install_python_debian: Option<bool>,
}

fn with_mode(mode: Option<Mode>) -> Saving {
    FileAttributes { mode: mode.or(Some(Mode::Exact(0o644))), ..FileAttributes::default() }.into()
}

impl Module for Deb822Repository {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(!self.name.contains('/'), "`name` cannot hold a slash");
        let stem = self.file_stem(host).await?;
        let (path, key_stem) = (sources_path(&stem), format!("/etc/apt/keyrings/{stem}"));
        let mut plan = Plan::new();
        if !self.state.is_present() {
            for path in [path.clone(), format!("{key_stem}.asc"), format!("{key_stem}.gpg")] {
                plan.changes
                    .extend(host.status(&path, false).await?.map(|_| Change::Remove { path }));
            }
            return Ok(plan.with(
                map! { "repo" => None::<&str>, "dest" => path, "key_filename" => None::<&str> },
            ));
        }

        let mut key_path = None;
        if let Some(url) =
            self.signed_by.as_ref().filter(|it| it.contains("://") && !it.contains('\n'))
        {
            let key = match url.strip_prefix("file://") {
                Some(path) => {
                    host.read(path).await?.with_context(|| format!("{path} does not exist"))?
                }
                None => Client::default().get(host, url).await?,
            };
            let path =
                format!("{key_stem}.{}", if openpgp::is_armored(&key) { "asc" } else { "gpg" });
            plan.append(
                HostFile::open(host, &path).await?.save(host, key, &with_mode(None)).await?,
            );
            key_path = Some(path);
        }
        let stanza = self.stanza(key_path.as_ref().or(self.signed_by.as_ref()))?;
        let file = HostFile::open(host, &path).await?;
        plan.append(file.save(host, stanza.clone().into(), &with_mode(self.mode.clone())).await?);
        Ok(plan.with(map! { "repo" => stanza, "dest" => path, "key_filename" => key_path }))
    }
}

fn sources_path(stem: &str) -> String {
    format!("/etc/apt/sources.list.d/{stem}.sources")
}

impl Deb822Repository {
    /// Older releases of Ansible simplified the name further, and their file stays in use.
    async fn file_stem(&self, host: &Probe) -> Result<String> {
        let mut older = self.name.to_lowercase().replace(['_', ' '], "-");
        older.retain(|sign| sign.is_ascii_alphanumeric() || sign == '-');
        let exists = host.status(&sources_path(&older), true).await?.is_some();
        Ok(if exists { older } else { self.name.replace(' ', "-") })
    }

    fn stanza(&self, key: Option<&String>) -> Result<String> {
        ensure!(
            self.include.is_none() || self.exclude.is_none(),
            "parameters are mutually exclusive: exclude|include"
        );
        let known = |kind: &String| ["deb", "deb-src"].contains(&kind.as_str());
        ensure!(self.types.iter().flatten().all(known), "`types` may hold only deb and deb-src");
        let flag = |flag: Option<bool>| flag.map(|on| if on { "yes" } else { "no" }.to_owned());
        let list = |items: &Option<Vec<String>>| items.as_ref().map(|items| items.join(" "));
        let fields = [
            ("Allow-Downgrade-To-Insecure", flag(self.allow_downgrade_to_insecure)),
            ("Allow-Insecure", flag(self.allow_insecure)),
            ("Allow-Weak", flag(self.allow_weak)),
            ("Architectures", list(&self.architectures)),
            ("By-Hash", flag(self.by_hash)),
            ("Check-Date", flag(self.check_date)),
            ("Check-Valid-Until", flag(self.check_valid_until)),
            ("Components", list(&self.components)),
            ("Date-Max-Future", self.date_max_future.map(|seconds| seconds.to_string())),
            ("Enabled", flag(self.enabled)),
            ("Exclude", list(&self.exclude)),
            ("Include", list(&self.include)),
            ("Inrelease-Path", self.inrelease_path.clone()),
            ("Languages", list(&self.languages)),
            ("X-Repolib-Name", Some(self.name.clone())),
            ("Pdiffs", flag(self.pdiffs)),
            ("Signed-By", key.cloned()),
            ("Suites", list(&self.suites)),
            ("Targets", list(&self.targets)),
            ("Trusted", flag(self.trusted)),
            ("Types", list(&self.types).or(Some("deb".to_owned()))),
            ("URIs", list(&self.uris)),
        ];
        let mut stanza = String::new();
        for (field, value) in fields.into_iter().filter_map(|(field, value)| Some((field, value?)))
        {
            if field == "Signed-By" && value.contains('\n') {
                let lines = value.trim().lines().map(str::trim);
                stanza.push_str("Signed-By:\n");
                stanza.extend(
                    lines.map(|line| format!("    {}\n", if line.is_empty() { "." } else { line })),
                );
            } else {
                one_line(field, &value)?;
                stanza.push_str(&format!("{field}: {value}\n"));
            }
        }
        Ok(stanza)
    }
}
