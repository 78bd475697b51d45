//! Bare nodes whose user has no sudo, and an index of stand-in wheels.

use std::ops::Deref;
use std::process::Command;

use crate::support::{HUB, Lab, Outcome, Running, WORKSPACE, repository};

pub const VENVS: &str = "/home/ubuntu/venvs";

pub struct Site(Lab);

impl Deref for Site {
    type Target = Lab;

    fn deref(&self) -> &Lab {
        &self.0
    }
}

impl Site {
    pub fn new(hosts: usize) -> Self {
        let site = Self::with(hosts, "--wheels tools");
        site.publish("simple", "");
        site
    }

    /// `options` are those of `lab up`.
    pub fn with(hosts: usize, options: &str) -> Self {
        let lab = Lab::up(&format!("light {hosts} --share {WORKSPACE} --wheels uv {options}"));
        let pip = format!("printf '[global]\\nindex-url=http://{HUB}/simple/' >/etc/pip.conf");
        for host in 1..=hosts {
            lab.on(host, &format!("{pip}; chmod u-s /usr/bin/sudo")).success();
        }
        Self(lab)
    }

    /// Adds the stand-in `"NAME VERSION"`, or the usual ones, to the index at `folder` of the hub.
    pub fn publish(&self, folder: &str, release: &str) {
        let mut command = Command::new("python3");
        command.arg(repository("tests/cluster/stand_ins.py")).arg(self.path("www").join(folder));
        Running::start(command.args(release.split_whitespace())).wait().success();
    }

    #[track_caller]
    pub fn env(&self, arguments: &str) -> Outcome {
        self.distgl(&format!("env {arguments} -i inventory.ini"))
    }

    /// Syncs `gnn` to these requirements.
    #[track_caller]
    pub fn sync(&self, requirements: &str) -> Outcome {
        self.write("requirements.txt", requirements);
        self.env("sync gnn -r requirements.txt")
    }

    /// What a command prints in `venv`, which must be the same on all nodes.
    #[track_caller]
    pub fn in_venv(&self, venv: &str, command: &str) -> String {
        let output = self.distgl(&format!("exec -i inventory.ini --venv {venv} -- {command}"));
        let stdout = output.success().stdout;
        assert_eq!(stdout.matches("== host").count(), 1, "{stdout}");
        stdout.split_once('\n').unwrap().1.trim().to_owned()
    }

    #[track_caller]
    pub fn version(&self, venv: &str, module: &str) -> String {
        self.in_venv(venv, &format!("python -c 'import {module}; print({module}.__version__)'"))
    }
}
