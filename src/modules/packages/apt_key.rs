//! The `apt_key` module.

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde::Deserialize;

use super::openpgp::fingerprints;
use crate::map;
use crate::modules::support::http::Client;
use crate::modules::support::options::{Options, Presence};
use crate::modules::{Change, Module, Plan, Probe};
use crate::remote::Command;

/// Adds and removes a key that apt trusts, with apt-key. Returns `id`, `key_id`, `fp`, `short_id`,
/// and the trusted keys `before` and `after`.
/// Unlike Ansible's, it counts an expired key as present, and refuses a key that is not the `id`
/// asked for before adding it. With no `apt-key`, only a task that must change a key fails.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct AptKey {
    /// The key's id or fingerprint. If it is trusted already, nothing is downloaded.
    id: Option<String>,
    /// `present` (the default) or `absent`, which needs `id`.
    state: Presence,
    /// Where the host downloads the key.
    url: Option<String>,
    /// The key itself, in ASCII armor.
    data: Option<String>,
    /// A file on the host that holds the key.
    file: Option<String>,
    /// The key server to ask for `id`.
    keyserver: Option<String>,
    /// The keyring to use instead of apt's own.
    keyring: Option<String>,
    /// Check the certificate of the server at `url`. Default: true.
    validate_certs: Option<bool>,
}

fn last(digits: usize, id: &str) -> &str {
    &id[id.len().saturating_sub(digits)..]
}

fn long_ids(fingerprints: &[String]) -> Vec<&str> {
    fingerprints.iter().map(|fingerprint| last(16, fingerprint)).collect()
}

impl Module for AptKey {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let sources = [&self.url, &self.data, &self.file, &self.keyserver];
        ensure!(
            sources.into_iter().flatten().count() < 2,
            "parameters are mutually exclusive: data|file|keyserver|url"
        );
        let keyring = host.optional_path(&self.keyring).await?;
        let mut data = None;
        let id = match self.id.as_deref().filter(|id| !id.is_empty()) {
            Some(id) => id.to_uppercase().trim_start_matches("0X").replace(' ', ""),
            None => {
                let found = fingerprints(data.insert(self.key_data(host).await?));
                last(16, found.first().context("Unable to extract key: the data holds none")?)
                    .to_owned()
            }
        };
        ensure!(
            (id.len() == 8 || id.len() >= 16) && id.chars().all(|digit| digit.is_ascii_hexdigit()),
            "Invalid key_id: it must have 8, or 16 or more, hexadecimal digits"
        );
        let before = trusted(host, keyring.as_deref()).await?;
        let plan = Plan::new().with(map! {
            "id" => &id, "key_id" => &id, "fp" => last(16, &id), "short_id" => last(8, &id),
            "before" => long_ids(&before),
        });
        let present = self.state.is_present();
        if before.iter().any(|fingerprint| fingerprint.ends_with(&id)) == present {
            return Ok(plan);
        }

        let apt_key = program(host, &id).await?.option("--keyring", keyring.as_ref());
        let command = match (&self.keyserver, data) {
            _ if !present => apt_key.args(["del", &id]),
            (Some(server), _) => receive(host, apt_key, server, &id).await?,
            (None, Some(data)) => apt_key.args(["add", "-"]).stdin(data),
            (None, None) => {
                let data = self.key_data(host).await?;
                let fits = fingerprints(&data).iter().any(|fingerprint| fingerprint.ends_with(&id));
                ensure!(fits, "the key that was given or downloaded is not {id}");
                apt_key.args(["add", "-"]).stdin(data)
            }
        };
        let (old, new) = if present {
            (String::new(), format!("{id}\n"))
        } else {
            (format!("{id}\n"), String::new())
        };
        let plan = Plan::of([Change::Run(command)]).with(plan.result).with_diff("keys", old, new);
        Ok(plan.then(async move |_| {
            let after = trusted(host, keyring.as_deref()).await?;
            let done = after.iter().any(|fingerprint| fingerprint.ends_with(&id)) == present;
            if !done {
                let message =
                    format!("apt-key reported no error, but left {id} as it was; is it a subkey?");
                return Ok(Plan::failed(message));
            }
            Ok(Plan::new().with(map! { "after" => long_ids(&after) }))
        }))
    }
}

impl AptKey {
    async fn key_data(&self, host: &Probe) -> Result<Vec<u8>> {
        if let Some(path) = host.optional_path(&self.file).await? {
            return host.read(&path).await?.with_context(|| format!("{path} does not exist"));
        }
        if let Some(url) = &self.url {
            return Client { validate_certs: self.validate_certs, ..Client::default() }
                .get(host, url)
                .await;
        }
        Ok(self
            .data
            .clone()
            .context("give `url`, `data` or `file`, or `keyserver` with `id`")?
            .into())
    }
}

/// apt-key, which apt 3 no longer has, for a change to the key `id`.
pub async fn program(host: &Probe, id: &str) -> Result<Command> {
    ensure!(
        host.which("apt-key").await?.is_some(),
        "cannot change apt's trust in the key {id}: this host has no apt-key, which apt 3 dropped. \
         Use deb822_repository with `signed_by`, or keep the key as a file in /etc/apt/trusted.gpg.d"
    );
    Ok(Command::tool(["apt-key"]))
}

/// gpg does not read the proxy from the environment by itself.
pub async fn receive(host: &Probe, apt_key: Command, server: &str, id: &str) -> Result<Command> {
    let proxy = host.variable("http_proxy").await?.map(|_| "honor-http-proxy");
    let command = apt_key.args(["adv", "--no-tty", "--keyserver", server]);
    Ok(command.option("--keyserver-options", proxy).args(["--recv-keys", id]))
}

/// The fingerprints in one keyring, or in all of apt's.
pub async fn trusted(host: &Probe, keyring: Option<&str>) -> Result<Vec<String>> {
    let mut paths = vec![keyring.unwrap_or("/etc/apt/trusted.gpg").to_owned()];
    if keyring.is_none() {
        let parts = host.glob("/etc/apt/trusted.gpg.d/*").await?.into_iter();
        paths.extend(parts.filter(|path| path.ends_with(".gpg") || path.ends_with(".asc")));
    }
    let keyrings = try_join_all(paths.iter().map(|path| host.read(path))).await?;
    Ok(keyrings.into_iter().flatten().flat_map(|data| fingerprints(&data)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn only_a_change_needs_apt_key() {
        let without = [("which apt-key", "")];
        let add = "{id: E79F873D6289D288, keyserver: keys.example}";
        assert!(plan::<AptKey>(add, &[])[0].starts_with("run apt-key adv"));
        let [failure] = &plan::<AptKey>(add, &without)[..] else { panic!("more than a failure") };
        assert!(failure.starts_with("fail: ") && failure.contains("has no apt-key"), "{failure}");
        assert_eq!(plan::<AptKey>("{id: E79F873D6289D288, state: absent}", &without), [""; 0]);
    }
}
