//! The `openssh_keypair` module.

use anyhow::{Result, bail, ensure};
use serde::Deserialize;
use sha1::{Digest, Sha1};

use super::keygen;
use crate::map;
use crate::modules::support::options::{Options, Presence, answer_of, one_line};
use crate::modules::support::{FileAttributes, paths};
use crate::modules::{Attributes, Change, Content, Module, Plan, Probe, Status, Write};
use crate::remote::Command;

/// Makes an SSH key pair with ssh-keygen. Returns `filename`, `type`, `size`, `fingerprint`,
/// `public_key` and `comment`.
/// Unlike Ansible's, it has no other back end, and no `rsa1` or `mldsa44`.
#[derive(Deserialize)]
pub struct OpensshKeypair {
    /// The private key's file. The public key's has `.pub` added.
    path: String,
    /// `present` (the default) or `absent`.
    #[serde(default)]
    state: Presence,
    /// `rsa` (the default), `dsa`, `ecdsa` or `ed25519`.
    #[serde(rename = "type")]
    kind: Option<String>,
    /// In bits. Default: 4096 for RSA and 256 for ECDSA.
    size: Option<u32>,
    /// The key's comment.
    comment: Option<String>,
    /// Protects the private key. It is never part of a command line.
    passphrase: Option<String>,
    /// `auto` (the default), `ssh`, `pkcs1` or `pkcs8`.
    #[serde(default)]
    private_key_format: Format,
    /// When to replace a key: `partial_idempotence` (the default) if it differs,
    /// `full_idempotence` also if it cannot be read, `always`, `never`, or `fail` if it differs.
    #[serde(default)]
    regenerate: Regenerate,
    /// The same as `regenerate: always`.
    #[serde(default)]
    force: bool,
    /// Has no effect, since ssh-keygen does everything.
    #[serde(rename = "backend")]
    _backend: Option<String>,
    #[serde(rename = "..")]
    attributes: FileAttributes,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Regenerate {
    Never,
    Fail,
    #[default]
    PartialIdempotence,
    FullIdempotence,
    Always,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Format {
    #[default]
    Auto,
    Ssh,
    Pkcs1,
    Pkcs8,
}

/// What a private key says about itself.
struct Key {
    /// The type and the data, without a comment.
    public: String,
    size: u32,
    fingerprint: String,
    kind: String,
    format: Format,
}

impl Module for OpensshKeypair {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        one_line("comment", self.comment.as_deref().unwrap_or_default())?;
        let path = paths::as_operand(&host.path(&self.path).await?);
        // Hosts that share the folder each need a draft of their own.
        let owner = hex::encode(&Sha1::digest(host.task.host_name.as_bytes())[..4]);
        let draft =
            format!("{}/.distgl-{}-{owner}.tmp", paths::parent(&path), paths::base_name(&path));
        let public_draft = format!("{draft}.pub");
        let (mut plan, left_over) =
            tokio::try_join!(self.settle(host, path, &draft), host.status(&public_draft, false))?;
        // An interrupted run leaves a draft, and so does a plan that another host's key came before.
        if left_over.is_some() {
            plan.changes.splice(..0, [draft, public_draft].map(|path| Change::Remove { path }));
        }
        Ok(plan)
    }
}

impl OpensshKeypair {
    async fn settle<'a>(&'a self, host: &'a Probe, path: String, draft: &str) -> Result<Plan<'a>> {
        let public_path = format!("{path}.pub");
        let (private, public) =
            tokio::try_join!(host.status(&path, true), host.status(&public_path, true))?;
        ensure!(!private.as_ref().is_some_and(Status::is_directory), "{path} is a directory");
        let report = map! { "filename" => &path, "type" => self.kind(), "size" => self.size()? };
        if !self.state.is_present() {
            let files = [private.map(|_| path), public.map(|_| public_path)];
            return Ok(Plan::of(files.into_iter().flatten().map(|path| Change::Remove { path }))
                .with(report));
        }
        let policy = if self.force { Regenerate::Always } else { self.regenerate };
        if private.is_some() && policy != Regenerate::Always {
            match self.read_key(host, &path).await? {
                Some(key) if policy == Regenerate::Never || self.fits(&key)? => {
                    return self.complete(host, path, key).await;
                }
                Some(_) => ensure!(
                    policy != Regenerate::Fail,
                    "Key has wrong type and/or size; set `force` to replace it"
                ),
                None => ensure!(
                    policy == Regenerate::FullIdempotence,
                    "Unable to read the key. It is broken, open to others, or has another passphrase; \
                     set `force` to replace it"
                ),
            }
        }
        let umask = host.executor().await?.identity().umask;
        let changes = self.generate(&path, draft, [private, public], umask)?;
        Ok(Plan { changes, confidential: true, ..Plan::new() }.with(report).then(async move |_| {
            let Some(key) = self.read_key(host, &path).await? else {
                bail!("cannot read the new key")
            };
            self.complete(host, path, key).await
        }))
    }

    fn kind(&self) -> &str {
        self.kind.as_deref().unwrap_or("rsa")
    }

    fn size(&self) -> Result<u32> {
        Ok(match (self.kind(), self.size) {
            ("rsa", None) => 4096,
            ("rsa", Some(size @ 1024..)) | ("ecdsa", Some(size @ (256 | 384 | 521))) => size,
            ("dsa", None | Some(1024)) => 1024,
            ("ed25519", _) | ("ecdsa", None) => 256,
            (kind @ ("rsa" | "dsa" | "ecdsa"), Some(size)) => {
                bail!("no {kind} key has {size} bits")
            }
            (kind, _) => bail!("`type` must be rsa, dsa, ecdsa or ed25519, not {kind}"),
        })
    }

    fn keygen(&self) -> Result<Command> {
        keygen::with_passphrase(self.passphrase.as_deref().unwrap_or_default())
    }

    fn fits(&self, key: &Key) -> Result<bool> {
        let format = [Format::Auto, key.format].contains(&self.private_key_format);
        Ok(format && key.kind == self.kind() && key.size == self.size()?)
    }

    /// `None` if the key does not open with the passphrase, or lacks the one that it should have.
    async fn read_key(&self, host: &Probe, path: &str) -> Result<Option<Key>> {
        let derive = |keygen: Command| host.inspect(keygen.args(["-y", "-f", path]));
        let derived = derive(self.keygen()?).await?;
        let protected = self.passphrase.as_ref().is_some_and(|passphrase| !passphrase.is_empty());
        if !derived.succeeded()
            || (protected && derive(keygen::with_passphrase("")?).await?.succeeded())
        {
            return Ok(None);
        }
        let public = derived.stdout_text().split_whitespace().take(2).collect::<Vec<_>>().join(" ");
        let list = Command::tool(["ssh-keygen", "-l", "-f", "-"]).stdin(format!("{public}\n"));
        let heading = Command::tool(["head", "-n1", "--", path]);
        let (listing, heading) = tokio::try_join!(answer_of(host, list), answer_of(host, heading))?;
        let [size, fingerprint, .., kind] = Vec::from_iter(listing.split_whitespace())[..] else {
            bail!("ssh-keygen printed no fingerprint for {path}");
        };
        let format = match heading.split(' ').nth(1) {
            Some("OPENSSH") => Format::Ssh,
            Some("PRIVATE" | "ENCRYPTED") => Format::Pkcs8,
            _ => Format::Pkcs1,
        };
        let kind = kind.trim_matches(['(', ')']).to_lowercase();
        Ok(Some(Key {
            public,
            size: size.parse()?,
            fingerprint: fingerprint.to_owned(),
            kind,
            format,
        }))
    }

    /// The old pair stays until the new one is complete.
    fn generate(
        &self,
        path: &str,
        draft: &str,
        old: [Option<Status>; 2],
        umask: u32,
    ) -> Result<Vec<Change>> {
        let format = match self.private_key_format {
            Format::Pkcs1 => Some("PEM"),
            Format::Pkcs8 => Some("PKCS8"),
            Format::Auto | Format::Ssh => None,
        };
        ensure!(
            format.is_none() || self.kind() != "ed25519",
            "ed25519 keys have only the format `ssh`"
        );
        let generate = (self.keygen()?.args(["-q", "-t", self.kind(), "-f", draft]))
            .args([
                "-b",
                &self.size()?.to_string(),
                "-C",
                self.comment.as_deref().unwrap_or_default(),
            ])
            .option("-m", format);
        let mut changes = vec![Change::Remove { path: draft.to_owned() }, Change::Run(generate)];
        for ((ending, mode), old) in [("", 0o600), (".pub", 0o644)].into_iter().zip(old) {
            let (owner, group) = old.map(|old| (old.uid.to_string(), old.gid.to_string())).unzip();
            changes.push(Change::Write(Write {
                path: format!("{path}{ending}"),
                content: Content::HostFile(format!("{draft}{ending}")),
                attributes: Attributes { owner, group, mode: Some(mode & !umask) },
                ..Write::default()
            }));
        }
        changes
            .extend(["", ".pub"].map(|ending| Change::Remove { path: format!("{draft}{ending}") }));
        Ok(changes)
    }

    /// For a private key that is right: the public key, the comment and the attributes.
    async fn complete<'a>(&'a self, host: &'a Probe, path: String, key: Key) -> Result<Plan<'a>> {
        let public_path = format!("{path}.pub");
        let line = host.read_text(&public_path).await?.unwrap_or_default();
        let old_comment = line.strip_prefix(&key.public).map(str::trim);
        let comment = self.comment.as_deref().or(old_comment).unwrap_or_default();
        let mut plan = Plan::new().with(map! {
            "filename" => &path, "type" => key.kind, "size" => key.size, "comment" => comment,
            "fingerprint" => key.fingerprint, "public_key" => &key.public,
        });
        if old_comment != Some(comment) {
            if self.comment.is_some() && key.format == Format::Ssh {
                plan.push(Change::Run(
                    self.keygen()?.args(["-q", "-c", "-C", comment, "-f", &path]),
                ));
            }
            let content = Content::Bytes(format!("{} {comment}\n", key.public).into());
            plan.push(Change::Write(Write {
                path: public_path.clone(),
                content,
                ..Write::default()
            }));
        }
        let attributes = async move || {
            let mut plan = Plan::new();
            for path in [&path, &public_path] {
                let Some(status) = host.status(path, true).await? else { continue };
                plan.changes
                    .extend(self.attributes.changes(host, &status.real_path, &status).await?);
            }
            Ok(plan)
        };
        if plan.changes.is_empty() {
            return Ok(attributes().await?.with(plan.result));
        }
        Ok(plan.then(async move |_| attributes().await))
    }
}
