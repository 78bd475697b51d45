//! A lab that lives as long as a value: the Rust face of `tests/lab/lab`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;

use super::{DISTGL, Outcome, Running, repository, split};

/// The hub's address, as the hosts see it. It serves HTTP on port 80.
pub const HUB: &str = "10.77.0.254";
/// The default workspace of the hosts' user.
pub const WORKSPACE: &str = "/home/ubuntu/workspace";

/// Long enough to build the images on first use.
const BUILD_TIME: Duration = Duration::from_secs(3600);

/// Hosts `host1` to `hostN` at 10.77.0.1 and up. Commands in the hub start in a folder that holds
/// two inventories of them: `hosts` (bare addresses) and `inventory.ini` (names).
pub struct Lab {
    folder: TempDir,
}

impl Lab {
    pub fn light(hosts: usize) -> Self {
        Self::up(&format!("light {hosts}"))
    }

    pub fn containers(hosts: usize) -> Self {
        Self::up(&format!("container {hosts}"))
    }

    /// Takes the arguments of `lab up`, such as `light 3 --share /home/ubuntu/workspace --venv dgl090`.
    pub fn up(arguments: &str) -> Self {
        // Not /tmp, which may be too small, and cannot always hold an overlay's upper layer.
        let lab = Self { folder: TempDir::with_prefix_in("distgl-lab-", "/var/tmp").unwrap() };
        lab.control(&format!("up {arguments} --owner {}", std::process::id()));
        lab
    }

    fn script(&self) -> Command {
        let mut command = Command::new(repository("tests/lab/lab"));
        command.env("DISTGL_LAB", self.folder.path());
        command
    }

    /// Runs any subcommand of the lab, such as `delay 50` or `wheels dgl113`.
    #[track_caller]
    pub fn control(&self, arguments: &str) -> Outcome {
        Running::start(self.script().args(split(arguments))).wait_up_to(BUILD_TIME).success()
    }

    /// A path in the lab's own folder: `share/`, `www/files/`, `log/http.log`, `known_hosts`, `home/`.
    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().join(path)
    }

    /// A path in the folder where the controller's commands start.
    pub fn work(&self, path: &str) -> PathBuf {
        self.path("work").join(path)
    }

    /// Writes a file on the controller, relative to its working folder.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write_with_parents(&self.work(path), content.as_ref());
    }

    /// Writes a file into the folder that `--share` gives to all hosts. It belongs to their user.
    pub fn write_shared(&self, path: &str, content: impl AsRef<[u8]>) {
        let share = self.path("share");
        let file = share.join(path);
        write_with_parents(&file, content.as_ref());
        for part in file.ancestors().take_while(|part| *part != share) {
            std::os::unix::fs::chown(part, Some(1000), Some(1000)).unwrap();
        }
    }

    /// Offers a file on the hub, and returns its URL.
    pub fn serve(&self, path: &str, content: impl AsRef<[u8]>) -> String {
        write_with_parents(&self.path("www/files").join(path), content.as_ref());
        format!("http://{HUB}/files/{path}")
    }

    /// The hub's access log, one request a line.
    pub fn requests(&self) -> String {
        fs::read_to_string(self.path("log/http.log")).unwrap()
    }

    /// `program` in the hub, for a test that sets its own environment or input.
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.script();
        command.args(["run", program]).current_dir(self.work(""));
        command
    }

    /// Runs distgl in the hub. `arguments` are split as a shell would, without expansion.
    #[track_caller]
    pub fn distgl(&self, arguments: &str) -> Outcome {
        self.spawn(arguments).wait()
    }

    /// Starts distgl in the hub, and returns at once.
    pub fn spawn(&self, arguments: &str) -> Running {
        Running::start(self.command(DISTGL).args(split(arguments)))
    }

    /// Runs `playbook`, given as text, on `inventory.ini`.
    #[track_caller]
    pub fn play(&self, playbook: &str, flags: &str) -> Outcome {
        self.write("play.yml", playbook);
        self.distgl(&format!("play -i inventory.ini play.yml {flags}"))
    }

    /// Runs a shell script in the hub.
    #[track_caller]
    pub fn in_hub(&self, script: &str) -> Outcome {
        Running::start(self.command("bash").args(["-ec", script])).wait()
    }

    /// Runs a shell script as root on a host, counted from 1.
    #[track_caller]
    pub fn on(&self, host: usize, script: &str) -> Outcome {
        self.spawn_on(host, script).wait()
    }

    pub fn spawn_on(&self, host: usize, script: &str) -> Running {
        Running::start(self.script().args(["on", &host.to_string(), "bash", "-ec", script]))
    }

    /// Adds a user who logs in and uses sudo as `ubuntu` does.
    #[track_caller]
    pub fn add_user(&self, host: usize, name: &str) {
        let script = format!(
            "useradd -m -u 1500 -s /bin/bash -p '*' {name}
             cp -r ~ubuntu/.ssh ~{name}/; chown -R {name}: ~{name}/.ssh
             echo '{name} ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/{name}"
        );
        self.on(host, &script).success();
    }

    /// Unplugs a host. Its processes run on.
    pub fn cut(&self, host: usize) {
        self.control(&format!("cut {host}"));
    }

    pub fn mend(&self, host: usize) {
        self.control(&format!("mend {host}"));
    }

    /// Cuts a host's power: its peers are told nothing.
    pub fn kill(&self, host: usize) {
        self.control(&format!("kill {host}"));
    }

    /// Boots a killed host again, from its disk.
    pub fn start(&self, host: usize) {
        self.control(&format!("start {host}"));
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        // No panic here, since a failed test is already unwinding. The lab's watcher tries again.
        let _ = self.script().arg("down").status();
    }
}

fn write_with_parents(path: &Path, content: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
