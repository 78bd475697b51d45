//! `distgl init`: an inventory and a secrets file to start from.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;

use crate::exit::Exit;
use crate::report;
use crate::vault::files;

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

const SECRETS: &str = "\
# Pass this file as `-e .secrets.yml`, and keep it out of version control.
# `distgl vault encrypt .secrets.yml` encrypts it. Quotes keep a password as typed.

# The sudo password, if the machines ask for one:
# ansible_become_password: ''

# A CIFS share as the workspace:
# use_cifs: true
# mount_src: //nas.example.org/graphs
# mount_username: ''
# mount_password: ''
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
        for (name, content, mode) in [("hosts", INVENTORY, 0o644), (".secrets.yml", SECRETS, 0o600)]
        {
            let path = folder.join(name);
            if path.symlink_metadata().is_ok() {
                report::print(&format!("{} exists, and is left as it is", path.display()));
                continue;
            }
            files::create(&path, content.as_bytes())?
                .set_permissions(Permissions::from_mode(mode))?;
            report::print(&format!("wrote {}", path.display()));
        }
        let hosts = folder.join("hosts");
        report::print(&format!(
            "Put your machines in {0}, then run: distgl setup -i {0}",
            hosts.display()
        ));
        Ok(Exit::SUCCESS)
    }
}
