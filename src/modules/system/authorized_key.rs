//! The `authorized_key` module.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::map;
use crate::modules::support::http::Client;
use crate::modules::support::options::{Presence, one_line, text_of};
use crate::modules::support::{HostFile, paths};
use crate::modules::{Attributes, Change, Content, Module, Plan, Probe, Write};

/// Adds and removes the keys that may log in as a user. Returns its arguments and `keyfile`.
/// Unlike Ansible's, it keeps the spacing of other lines, and does not give the user a `.ssh` that
/// is a link.
#[derive(Deserialize)]
pub struct AuthorizedKey {
    /// The user.
    user: String,
    /// Public keys, one to a line, or an `http`, `https` or `file` URL that gives them.
    key: String,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// Options to put before each key, such as `no-pty,from="10.0.0.1"`.
    key_options: Option<String>,
    /// Replaces each key's comment.
    comment: Option<String>,
    /// Remove every other line.
    #[serde(default)]
    exclusive: bool,
    /// The file. Default: `.ssh/authorized_keys` in the user's home.
    path: Option<String>,
    /// Make the file's folder, and give it to the user alone. Default: true.
    manage_dir: Option<bool>,
    /// If the file is a link, edit its target instead of replacing it.
    #[serde(default)]
    follow: bool,
    /// Check the certificate of a URL's server. Default: true.
    validate_certs: Option<bool>,
}

struct Key {
    options: String,
    kind: String,
    data: String,
    comment: String,
}

/// Splits at each `separator` outside of double quotes.
fn split_unquoted(text: &str, separator: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let (mut quoted, mut escaped) = (false, false);
    let is_separator = move |sign: char| {
        quoted ^= sign == '"' && !escaped;
        escaped = sign == '\\';
        !quoted && separator(sign)
    };
    text.split(is_separator).filter(|part| !part.is_empty())
}

impl Key {
    fn parse(line: &str) -> Option<Self> {
        let is_kind =
            |word: &str| ["ssh-", "ecdsa-", "sk-", "rsa-"].iter().any(|it| word.starts_with(it));
        let line = Some(line.trim()).filter(|line| !line.starts_with('#'))?;
        let first = split_unquoted(line, char::is_whitespace).next()?;
        let options = if is_kind(first) { "" } else { first };
        let mut words = line[options.len()..].split_whitespace();
        Some(Self {
            options: options.to_owned(),
            kind: words.next().filter(|word| is_kind(word))?.to_owned(),
            data: words.next()?.to_owned(),
            comment: words.collect::<Vec<_>>().join(" "),
        })
    }

    fn details(&self) -> (BTreeSet<&str>, &str, &str) {
        (split_unquoted(&self.options, |sign| sign == ',').collect(), &self.kind, &self.comment)
    }

    fn line(&self) -> String {
        let Self { options, kind, data, comment } = self;
        format!("{options} {kind} {data} {comment}").trim_start().to_owned()
    }
}

impl Module for AuthorizedKey {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let (keys, user) = tokio::try_join!(self.keys(host), host.user(&self.user))?;
        if user.is_none() && host.task.check_mode {
            // An earlier task would have made the user.
            return Ok(Plan::new().changed(self.state.is_present()));
        }
        let user = user.with_context(|| format!("Failed to lookup user {}", self.user))?;
        let path = host.optional_path(&self.path).await?;
        let path = path.unwrap_or_else(|| paths::join(&user.home, ".ssh/authorized_keys"));
        let folder = paths::parent(&path).to_owned();
        let (file, old_folder) =
            tokio::try_join!(HostFile::open(host, &path), host.status(&folder, true)).context(
                "cannot read the keys (a home on NFS may be closed to root: use `become_user`)",
            )?;
        let manage_dir = self.manage_dir.unwrap_or(true);
        let mut plan = Plan::new().with(map! {
            "user" => &self.user, "key" => &self.key, "keyfile" => &path, "path" => self.path.clone(),
            "state" => self.state.name(), "exclusive" => self.exclusive, "manage_dir" => manage_dir,
            "key_options" => self.key_options.clone(), "comment" => self.comment.clone(),
            "follow" => self.follow, "validate_certs" => self.validate_certs.unwrap_or(true),
        });
        let Some(content) = self.edit(text_of(&file)?, &keys) else { return Ok(plan) };

        let (owner, group) = (Some(user.uid.to_string()), Some(user.gid.to_string()));
        let private =
            |mode| Attributes { owner: owner.clone(), group: group.clone(), mode: Some(mode) };
        match old_folder {
            // A user could link the folder to one of root's, which must not become theirs.
            Some(_) if manage_dir => {
                plan.push(Change::SetAttributes { path: folder, attributes: private(0o700) })
            }
            None if manage_dir => {
                plan.push(Change::MakeDirectory { path: folder, attributes: private(0o700) })
            }
            None => {
                plan.push(Change::MakeDirectory { path: folder, attributes: Attributes::default() })
            }
            Some(_) => {}
        }
        let path = file.status.filter(|_| self.follow).map_or(path, |status| status.real_path);
        let content = Content::Bytes(content.into());
        plan.push(Change::Write(Write {
            path,
            content,
            attributes: private(0o600),
            ..Write::default()
        }));
        Ok(plan)
    }
}

impl AuthorizedKey {
    async fn keys(&self, host: &Probe) -> Result<Vec<Key>> {
        let text = if let Some(path) = self.key.strip_prefix("file://") {
            host.read_text(path).await?.with_context(|| format!("{path} does not exist"))?
        } else if self.key.starts_with("http") {
            let client = Client { validate_certs: self.validate_certs, ..Client::default() };
            String::from_utf8(client.get(host, &self.key).await?)?
        } else {
            self.key.clone()
        };
        one_line("key_options", self.key_options.as_deref().unwrap_or_default())?;
        one_line("comment", self.comment.as_deref().unwrap_or_default())?;
        let key = |line: &str| {
            // The line is not quoted, since a common slip is to give the private key.
            let key = Key::parse(line).context("invalid key specified: a line is no public key")?;
            let options =
                self.key_options.as_deref().map_or(key.options, |it| it.trim().to_owned());
            Ok(Key { options, comment: self.comment.clone().unwrap_or(key.comment), ..key })
        };
        text.lines()
            .filter(|line| !line.trim().is_empty() && !line.starts_with('#'))
            .map(key)
            .collect()
    }

    /// The new content, if it must change.
    fn edit(&self, old: &str, keys: &[Key]) -> Option<String> {
        let present = self.state.is_present();
        let mut lines: Vec<_> =
            old.lines().map(|line| (line.to_owned(), Key::parse(line))).collect();
        let count = lines.len();
        lines.retain(|(_, old)| {
            match old.as_ref().and_then(|old| keys.iter().find(|key| key.data == old.data)) {
                Some(key) => {
                    present && old.as_ref().is_some_and(|old| old.details() == key.details())
                }
                None => !(present && self.exclusive),
            }
        });
        let mut changed = lines.len() < count;
        for key in keys.iter().filter(|_| present) {
            if !lines.iter().any(|(_, old)| old.as_ref().is_some_and(|old| old.data == key.data)) {
                lines.push((key.line(), Key::parse(&key.line())));
                changed = true;
            }
        }
        changed.then(|| lines.into_iter().map(|(line, _)| line + "\n").collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::canned::plan;

    #[test]
    fn exclusive_drops_the_other_keys() {
        let planned = plan::<AuthorizedKey>(
            "{user: root, key: ssh-ed25519 BBBB new, exclusive: true, manage_dir: false}",
            &[("/root/.ssh/authorized_keys", "ssh-ed25519 AAAA old\n")],
        );
        assert_eq!(planned, ["edit /root/.ssh/authorized_keys: ssh-ed25519 BBBB new\n"]);
    }
}
