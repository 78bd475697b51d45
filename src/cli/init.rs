//! `distgl init`: an inventory and a secrets file to start from, and a `.gitignore`.

use std::fs::{File, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;

use crate::base::exit::Exit;
use crate::input::vault::files;
use crate::report;

/// Its addresses are comments: on the user's network they could be someone else's machines.
const INVENTORY: &str = "\
# Put in your machines, one per line, and run: distgl setup -i hosts

# One machine. It shares the workspace, and can log in to the others.
[master]
# 10.0.0.1

# Any number of machines, or none.
[worker]
# 10.0.0.2
# big ansible_host=10.0.0.3 ansible_port=2222

# Variables for every machine, such as:
[all:vars]
# ansible_user=ubuntu
# extra_pip_packages=['ogb', 'networkx']
";

const SECRETS_FILE: &str = ".secrets.yml";

const SECRETS: &str = "\
# Pass this file as `-e .secrets.yml`, and keep it out of version control.
# `distgl vault encrypt .secrets.yml` encrypts it.
# `!unsafe` keeps a password as typed. Without it, `{{`, `{%` and `{#` start a template.
# Inside the quotes, write a ' twice.

# The sudo password, if the machines ask for one:
# ansible_become_password: !unsafe ''

# A CIFS share as the workspace:
# use_cifs: true
# mount_src: //nas.example.org/graphs
# mount_username: ''
# mount_password: !unsafe ''
";

#[derive(Args)]
pub struct Init {
    /// Where to write the files [default: the current folder]
    folder: Option<PathBuf>,
}

impl Init {
    pub fn run(self) -> Result<Exit> {
        let folder = self.folder.unwrap_or_default();
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot make {}", folder.display()))?;
        for (name, content, mode) in [("hosts", INVENTORY, 0o644), (SECRETS_FILE, SECRETS, 0o600)] {
            let path = folder.join(name);
            if path.symlink_metadata().is_ok() {
                report::print(&format!("{} exists, and is left as it is", path.display()));
                continue;
            }
            files::create(&path, content.as_bytes())?
                .set_permissions(Permissions::from_mode(mode))?;
            report::print(&format!("wrote {}", path.display()));
        }
        let gitignore = folder.join(".gitignore");
        if ignore_secrets(&gitignore)
            .with_context(|| format!("cannot write {}", gitignore.display()))?
        {
            report::print(&format!("added {SECRETS_FILE} to {}", gitignore.display()));
        }
        let hosts = folder.join("hosts");
        report::print(&format!(
            "Put your machines in {0}, then run: distgl setup -i {0}",
            hosts.display()
        ));
        Ok(Exit::SUCCESS)
    }
}

/// Adds the secrets file to a `.gitignore`. False if that names it already.
fn ignore_secrets(gitignore: &Path) -> std::io::Result<bool> {
    let mut content = Vec::new();
    let mut file = File::options().read(true).append(true).create(true).open(gitignore)?;
    file.read_to_end(&mut content)?;
    let content = String::from_utf8_lossy(&content);
    let mut patterns = content.trim_start_matches('\u{feff}').lines().map(str::trim_end);
    if patterns.any(|pattern| pattern.trim_start_matches(['*', '/']) == SECRETS_FILE) {
        return Ok(false);
    }
    let separator = if content.is_empty() || content.ends_with('\n') { "" } else { "\n" };
    file.write_all(format!("{separator}{SECRETS_FILE}\n").as_bytes()).map(|()| true)
}
