//! The `known_hosts` module.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha1::Sha1;

use crate::map;
use crate::modules::support::options::{Presence, text_of};
use crate::modules::support::{HostFile, Saving};
use crate::modules::{Change, Module, Plan, Probe};

/// Adds, replaces and removes a host's keys in a known_hosts file. Returns its arguments.
#[derive(Deserialize)]
pub struct KnownHosts {
    /// The host, or `[host]:port`.
    #[serde(alias = "host")]
    name: String,
    /// The host's line, as ssh-keyscan prints it. It replaces a key of the same type. Without it,
    /// `state: absent` removes all of the host's keys.
    key: Option<String>,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// The file. Default: `~/.ssh/known_hosts`.
    path: Option<String>,
    /// Write a hash in place of the host's name.
    #[serde(default)]
    hash_host: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Entry<'t> {
    /// `@cert-authority` or `@revoked`.
    marker: Option<&'t str>,
    hosts: &'t str,
    kind: &'t str,
    data: &'t str,
}

impl<'t> Entry<'t> {
    fn parse(line: &'t str) -> Option<Self> {
        let mut words = line.split_whitespace().peekable();
        let marker = words.next_if(|word| word.starts_with('@'));
        let hosts = words.next().filter(|word| !word.starts_with('#'))?;
        Some(Self { marker, hosts, kind: words.next()?, data: words.next()? })
    }

    fn is_hashed(&self) -> bool {
        self.hosts.starts_with("|1|")
    }

    fn is_for(&self, name: &str) -> bool {
        if self.is_hashed() {
            let salt =
                self.hosts.split('|').nth(2).and_then(|salt| BASE64_STANDARD.decode(salt).ok());
            return salt.and_then(|salt| hashed(name, &salt)).as_deref() == Some(self.hosts);
        }
        let matches = |pattern: &str| {
            let pattern = regex::escape(pattern).replace(r"\*", ".*").replace(r"\?", ".");
            regex::Regex::new(&format!("(?i)^{pattern}$"))
                .is_ok_and(|pattern| pattern.is_match(name))
        };
        let matches = |pattern: &str| {
            pattern.eq_ignore_ascii_case(name) || (pattern.contains(['*', '?']) && matches(pattern))
        };
        let mut refusals = self.hosts.split(',').filter_map(|pattern| pattern.strip_prefix('!'));
        self.hosts.split(',').any(matches) && !refusals.any(matches)
    }
}

fn hashed(name: &str, salt: &[u8]) -> Option<String> {
    let hash = Hmac::<Sha1>::new_from_slice(salt).ok()?.chain_update(name).finalize().into_bytes();
    Some(format!("|1|{}|{}", BASE64_STANDARD.encode(salt), BASE64_STANDARD.encode(hash)))
}

impl Module for KnownHosts {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let path = host.path(self.path.as_deref().unwrap_or("~/.ssh/known_hosts")).await?;
        let file = HostFile::open(host, &path).await?;
        let name = self.name.to_lowercase();
        let mut lines: Vec<String> = text_of(&file)?.lines().map(String::from).collect();
        let before = lines.clone();
        let given = self.key.iter().flat_map(|key| key.lines()).map(str::trim);
        let given: Vec<_> =
            given.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
        if given.is_empty() {
            ensure!(!self.state.is_present(), "No key specified when adding a host");
            lines.retain(|line| {
                !Entry::parse(line).is_some_and(|old| old.marker.is_none() && old.is_for(&name))
            });
        }
        for line in &given {
            self.apply(&name, line, &mut lines)?;
        }

        let mut plan = Plan::new();
        if lines != before {
            let content: String = lines.into_iter().map(|line| line + "\n").collect();
            plan = file.save(host, content.into(), &Saving::default()).await?;
            // ssh-keygen, which Ansible removes hosts with, leaves this copy.
            if let (true, Some(Change::Write(write))) = (given.is_empty(), plan.changes.last_mut())
            {
                write.backup = Some(format!("{path}.old"));
            }
        }
        Ok(plan.with(map! {
            "name" => &self.name, "key" => self.key.clone(), "path" => path,
            "hash_host" => self.hash_host, "state" => self.state.name(),
        }))
    }
}

impl KnownHosts {
    fn apply(&self, name: &str, line: &str, lines: &mut Vec<String>) -> Result<()> {
        let new = Entry::parse(line).filter(|new| new.is_for(name));
        let new = new.context("Host parameter does not match hashed host field in supplied key")?;
        let same_kind =
            |old: &Entry<'_>| (old.marker, old.kind) == (new.marker, new.kind) && old.is_for(name);
        let same_key = |line: &str| {
            Entry::parse(line).is_some_and(|old| same_kind(&old) && old.data == new.data)
        };
        if !self.state.is_present() {
            lines.retain(|line| !same_key(line));
            return Ok(());
        }
        let to_hash = self.hash_host && !new.is_hashed();
        let same_hosts = |old: Entry<'_>| {
            if to_hash || new.is_hashed() { old.is_hashed() } else { old.hosts == new.hosts }
        };
        if lines.iter().any(|line| same_key(line) && Entry::parse(line).is_some_and(same_hosts)) {
            return Ok(());
        }
        // A host can have several authorities and revoked keys of one type.
        let outdated = |line: &String| Entry::parse(line).is_some_and(|old| same_kind(&old));
        if let Some(place) = lines.iter().position(outdated).filter(|_| new.marker.is_none()) {
            lines.remove(place);
        }
        let mut salt = [0; 20];
        getrandom::fill(&mut salt).map_err(|error| anyhow::anyhow!("{error}"))?;
        let hosts = hashed(name, &salt).filter(|_| to_hash);
        lines.push(line.replacen(new.hosts, hosts.as_deref().unwrap_or(new.hosts), 1));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn a_hosts_key_of_the_same_type_is_replaced() {
        let planned = plan::<KnownHosts>(
            "{path: /k, name: h, key: h ssh-ed25519 BBBB}",
            &[("/k", "g ssh-ed25519 AAAA\nh ssh-ed25519 AAAA\n")],
        );
        assert_eq!(planned, ["edit /k: g ssh-ed25519 AAAA\nh ssh-ed25519 BBBB\n"]);
    }
}
