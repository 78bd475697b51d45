//! How the `git` module runs git: which program, with which umask, keys and credentials.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::modules::Probe;
use crate::modules::support::Mode;
use crate::modules::support::http::without_login;
use crate::remote::{Command, quote};

const HELPER: &str =
    r#"!f() { printf 'username=%s\npassword=%s\n' "$DISTGL_USER" "$DISTGL_PASSWORD"; }; f"#;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GitOptions {
    /// The git program. Default: the one on the `PATH`.
    executable: Option<String>,
    /// The umask for the files that git writes, in octal.
    umask: Option<Mode>,
    /// A private key on the host, for SSH.
    key_file: Option<String>,
    /// Further options for ssh.
    ssh_opts: String,
    /// Accept any host key of the server, even a changed one.
    accept_hostkey: bool,
    /// Accept the server's host key if none is known yet.
    accept_newhostkey: bool,
}

pub struct GitClient<'a> {
    host: &'a Probe,
    /// Without a password or token, which reaches git through its environment alone.
    pub url: String,
    base: Command,
}

impl GitOptions {
    pub async fn client<'a>(&self, host: &'a Probe, repo: &str) -> Result<GitClient<'a>> {
        let program = match host.optional_path(&self.executable).await? {
            Some(program) => program,
            None => host.which("git").await?.context("the host has no `git`; install it first")?,
        };
        let mut base = match &self.umask {
            None => Command::tool([program]),
            Some(Mode::Exact(umask)) => Command::tool([
                "/bin/sh",
                "-c",
                &format!("umask {umask:o}; exec \"$0\" \"$@\""),
                &program,
            ]),
            Some(_) => anyhow::bail!("umask must be an octal number"),
        };
        base = base.env("GIT_TERMINAL_PROMPT", "0");
        if let Some(options) = self.ssh_options(host).await? {
            let ssh = host.variable("GIT_SSH_COMMAND").await?.unwrap_or("ssh".to_owned());
            base = base.env("GIT_SSH_COMMAND", format!("{ssh} {options} -o BatchMode=yes"));
        }
        let (mut url, login) = without_login(repo);
        if let Some((user, password)) = login {
            let server = url.split('/').take(3).collect::<Vec<_>>().join("/");
            // A token often stands alone, in the user's place.
            if password.is_none() && user.len() >= 20 {
                crate::base::secrets::register(&user);
            }
            base = base.args(["-c", &format!("credential.{server}.helper={HELPER}")]);
            base =
                base.env("DISTGL_USER", user).env("DISTGL_PASSWORD", password.unwrap_or_default());
        } else if url.starts_with(['/', '~']) {
            url = format!("file://{}", host.path(&url).await?);
        }
        Ok(GitClient { host, url, base })
    }

    async fn ssh_options(&self, host: &Probe) -> Result<Option<String>> {
        ensure!(
            !(self.accept_hostkey && self.accept_newhostkey),
            "give accept_hostkey or accept_newhostkey, not both"
        );
        let mut options = self.ssh_opts.clone();
        if let Some(key) = host.optional_path(&self.key_file).await? {
            options += &format!(" -i {} -o IdentitiesOnly=yes", quote(&key));
        }
        if self.accept_hostkey || self.accept_newhostkey {
            let policy = if self.accept_hostkey { "no" } else { "accept-new" };
            options += &format!(" -o StrictHostKeyChecking={policy}");
        }
        Ok(Some(options).filter(|options| !options.is_empty()))
    }
}

impl GitClient<'_> {
    /// git with these words, in `folder`.
    pub fn command(&self, folder: &str, words: &[&str]) -> Command {
        self.base.clone().args(["-C", folder]).args(words.iter().copied())
    }

    /// The output of a command that changes nothing, or `None` if it fails.
    pub async fn try_ask(&self, folder: &str, words: &[&str]) -> Result<Option<String>> {
        let output = self.host.inspect_in_turn(self.command(folder, words)).await?;
        Ok(output.succeeded().then(|| output.stdout_text().trim_end().to_owned()))
    }

    pub async fn ask(&self, folder: &str, words: &[&str]) -> Result<String> {
        let output = self.host.inspect_in_turn(self.command(folder, words)).await?;
        ensure!(
            output.succeeded(),
            "git {} failed: {}",
            words.join(" "),
            output.stderr_text().trim()
        );
        Ok(output.stdout_text().trim_end().to_owned())
    }

    /// Asks the server what `version` is.
    pub async fn resolve(&self, version: &str) -> Result<Revision> {
        let (branch, tag) = (format!("refs/heads/{version}"), format!("refs/tags/{version}"));
        let peeled = format!("{tag}^{{}}");
        let listing = self
            .ask(".", &["ls-remote", "--symref", "--", &self.url, "HEAD", &branch, &tag, &peeled])
            .await?;
        let rows = || listing.lines().filter_map(|line| line.split_once('\t'));
        let commit = |name: &str| {
            rows()
                .find(|row| row.1 == name && !row.0.starts_with("ref:"))
                .map(|row| row.0.to_owned())
        };
        let default_branch = rows().find_map(|row| row.0.strip_prefix("ref: refs/heads/"));
        let (kind, name, commit) =
            match (version, commit(&branch), commit(&peeled).or(commit(&tag))) {
                ("HEAD", ..) => match (default_branch, commit("HEAD")) {
                    (Some(name), head @ Some(_)) => (RevisionKind::Branch, name, head),
                    (_, head) => (RevisionKind::Commit, "HEAD", head),
                },
                (_, found @ Some(_), _) => (RevisionKind::Branch, version, found),
                (_, _, found @ Some(_)) => (RevisionKind::Tag, version, found),
                _ => (RevisionKind::Commit, version, Some(version.to_owned())),
            };
        let commit = commit
            .with_context(|| format!("{} has no default branch; give `version`", self.url))?;
        Ok(Revision { kind, name: name.to_owned(), commit })
    }
}

pub struct Revision {
    pub kind: RevisionKind,
    pub name: String,
    /// For `Commit`, as the user gave it.
    pub commit: String,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RevisionKind {
    Branch,
    Tag,
    Commit,
}
