//! Where a case's commands run: bash with `distgl` on its PATH, and none of this machine's settings.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{DISTGL, Lab, Outcome, Running, repository};

pub enum Terminal {
    Alone(TempDir),
    InHub(Lab),
}

impl Terminal {
    pub fn without_hosts() -> Self {
        let terminal = Self::Alone(tempfile::tempdir().unwrap()).furnished();
        // A command that gets as far as a login must reach nobody, and show that it tried.
        let ssh = "#!/bin/sh\necho a login was tried >&2; exit 255";
        terminal.run(&format!("echo '{ssh}' >../bin/ssh; chmod +x ../bin/ssh")).success();
        terminal
    }

    pub fn in_lab(arguments: &str) -> Self {
        Self::InHub(Lab::up(arguments)).furnished()
    }

    fn furnished(self) -> Self {
        for folder in ["bin", "home", "work"] {
            fs::create_dir_all(self.root().join(folder)).unwrap();
        }
        // Usage lines show the name that the program was called by.
        std::os::unix::fs::symlink(DISTGL, self.root().join("bin/distgl")).unwrap();
        // It takes the place of this machine's /etc/ansible/ansible.cfg.
        fs::write(self.root().join("home/.ansible.cfg"), "").unwrap();
        self
    }

    /// The temporary folder that holds `work/`, where commands start, and `home/`.
    pub fn root(&self) -> PathBuf {
        let folder = match self {
            Self::Alone(folder) => folder.path().to_owned(),
            Self::InHub(lab) => lab.path(""),
        };
        folder.canonicalize().unwrap()
    }

    pub fn lab(&self) -> &Lab {
        match self {
            Self::InHub(lab) => lab,
            Self::Alone(_) => panic!("a case with hosts starts with `lab:`"),
        }
    }

    pub fn run(&self, line: &str) -> Outcome {
        let mut command = match self {
            Self::Alone(_) => Command::new("env"),
            Self::InHub(lab) => lab.command("env"),
        };
        let root = self.root();
        let variable = |name: &str, path: &Path| format!("{name}={}", path.display());
        command
            .args(["-i", "LANG=C.UTF-8", "TZ=UTC", "USER=ada"])
            .arg(variable("PATH", &root.join("bin")) + ":/usr/bin:/bin")
            .arg(variable("HOME", &root.join("home")))
            .arg(variable("TESTS", &repository("tests")))
            .args(["bash", "-eo", "pipefail", "-c", &format!("umask 022; {line}")])
            .current_dir(root.join("work"));
        Running::start(&mut command).wait()
    }
}
