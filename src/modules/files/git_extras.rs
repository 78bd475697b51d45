//! What the `git` module does once a version is checked out: verify its signature, and archive it.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::git_client::{GitClient, GitOptions, Revision, RevisionKind};
use crate::modules::support::paths;
use crate::modules::{Change, Plan, Probe};
use crate::remote::{Command, Output};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Extras {
    /// Fail unless the commit, or the tag, has a valid signature by a key that gpg knows.
    verify_commit: bool,
    /// The fingerprints, of which `verify_commit` must find one.
    #[serde(alias = "gpg_whitelist")]
    gpg_allowlist: Vec<String>,
    /// A `.zip`, `.tar`, `.tar.gz` or `.tgz` file to write the tree to.
    archive: Option<String>,
    /// What each path in `archive` starts with.
    archive_prefix: String,
    #[serde(rename = "..")]
    pub options: GitOptions,
}

impl Extras {
    /// Must be the last change of its round, for `check_signature`.
    pub fn verifying(&self, git: &GitClient<'_>, dest: &str, wanted: &Revision) -> Option<Change> {
        let words = match wanted.kind {
            RevisionKind::Tag => ["verify-tag", "--raw", &wanted.name],
            _ => ["verify-commit", "--raw", &wanted.commit],
        };
        self.verify_commit.then(|| Change::Try(git.command(dest, &words)))
    }

    pub fn check_signature(&self, outputs: &[Output]) -> Result<()> {
        let Some(output) = outputs.last().filter(|_| self.verify_commit) else { return Ok(()) };
        let report = output.stderr_text();
        ensure!(
            output.succeeded(),
            "Failed to verify GPG signature of commit/tag. {}",
            report.trim()
        );
        let valid = report.lines().filter_map(|line| line.strip_prefix("[GNUPG:] VALIDSIG "));
        // The last field is the primary key's fingerprint, even when a subkey signed.
        let mut signers = valid.filter_map(|fields| fields.split(' ').next_back());
        let allowed =
            |signer: &str| self.gpg_allowlist.iter().any(|it| it.eq_ignore_ascii_case(signer));
        ensure!(
            self.gpg_allowlist.is_empty() || signers.any(allowed),
            "The gpg_allowlist does not include the public key that signed this version"
        );
        Ok(())
    }

    pub async fn archive<'a>(
        &self,
        host: &Probe,
        git: &GitClient<'_>,
        dest: &str,
    ) -> Result<Plan<'a>> {
        let Some(path) = host.optional_path(&self.archive).await? else { return Ok(Plan::new()) };
        let format = ["zip", "tar", "tar.gz", "tgz"]
            .into_iter()
            .find(|it| path.ends_with(&format!(".{it}")));
        let format = format.context("archive must end in .zip, .tar, .tar.gz or .tgz")?;
        let archive = git.command(
            dest,
            &["archive", "--format", format, "--prefix", &self.archive_prefix, "HEAD"],
        );
        let in_shell = |script: &str| {
            let argv = ["/bin/sh", "-c", script, &paths::as_operand(&path)].map(String::from);
            Command { argv: [&argv[..], &archive.argv].concat(), ..archive.clone() }
        };
        if host.inspect_in_turn(in_shell(r#""$@" | cmp -s - "$0""#)).await?.succeeded() {
            return Ok(Plan::new());
        }
        let write = r#"trap 'rm -f "$0.$$"' EXIT; "$@" >"$0.$$" && mv -f "$0.$$" "$0""#;
        Ok(Plan::of([Change::Run(in_shell(write))]))
    }
}
