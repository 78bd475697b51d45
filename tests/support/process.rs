//! A started command, and what it left when it ended.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{Seek, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::NamedTempFile;

use super::PATIENCE;

/// A process group of its own, killed when dropped unless it has ended. Its output goes to files,
/// since a daemon that it leaves behind would hold a pipe open.
pub struct Running {
    child: Child,
    command: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        Self::start_with(command, Stdio::null())
    }

    pub fn start_with_input(command: &mut Command, input: &str) -> Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        file.rewind().unwrap();
        Self::start_with(command, file.into())
    }

    fn start_with(command: &mut Command, stdin: Stdio) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.stdin(stdin).stdout(stdout.as_file().try_clone().unwrap());
        command.stderr(stderr.as_file().try_clone().unwrap()).process_group(0);
        let child =
            command.spawn().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
        Self { child, command: format!("{command:?}"), stdout, stderr }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// Standard output so far, then standard error.
    pub fn output(&self) -> String {
        read(&self.stdout) + &read(&self.stderr)
    }

    /// Waits until the output holds `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let may_still_come = self.is_running() && Instant::now() < deadline;
            if self.output().contains(text) {
                return;
            }
            assert!(may_still_come, "never saw {text:?} from {}\n{}", self.command, self.output());
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    /// Signals the process alone, as `kill` does.
    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Signals the whole group, as a terminal does.
    pub fn ctrl_c(&self) {
        kill_process_group(Pid::from_child(&self.child), Signal::INT).unwrap();
    }

    #[track_caller]
    pub fn wait(self) -> Outcome {
        self.wait_up_to(4 * PATIENCE)
    }

    #[track_caller]
    pub fn wait_up_to(mut self, limit: Duration) -> Outcome {
        let deadline = Instant::now() + limit;
        while self.is_running() {
            assert!(
                Instant::now() < deadline,
                "still running after {limit:?}: {}\n{}",
                self.command,
                self.output()
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        let status = self.child.wait().unwrap();
        Outcome {
            command: self.command.clone(),
            code: status.code().unwrap_or_else(|| 128 + status.signal().unwrap()),
            stdout: read(&self.stdout),
            stderr: read(&self.stderr),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn read(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into_owned()
}

/// Its checks chain, and show the command and all of its output when they fail.
pub struct Outcome {
    command: String,
    /// 128 plus the signal's number, if a signal ended it.
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// One host's line of `PLAY RECAP`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recap {
    pub ok: u32,
    pub changed: u32,
    pub unreachable: u32,
    pub failed: u32,
    pub skipped: u32,
    pub rescued: u32,
    pub ignored: u32,
}

impl Outcome {
    /// Standard output, then standard error.
    pub fn output(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.exits(0)
    }

    #[track_caller]
    pub fn failure(self) -> Self {
        assert!(self.code != 0, "expected a failure\n{self}");
        self
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit code {code}\n{self}");
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.output().contains(text), "expected {text:?} in the output\n{self}");
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(!self.output().contains(text), "did not expect {text:?} in the output\n{self}");
        self
    }

    /// Checks that the run succeeded and changed no host.
    #[track_caller]
    pub fn unchanged(self) -> Self {
        assert!(self.recap().values().all(|host| host.changed == 0), "expected changed=0\n{self}");
        self.success()
    }

    /// The last recap, by host.
    #[track_caller]
    pub fn recap(&self) -> BTreeMap<String, Recap> {
        let lines = self.stdout.rsplit_once("PLAY RECAP").map_or("", |(_, after)| after).lines();
        let hosts: BTreeMap<_, _> = lines.filter_map(recap_line).collect();
        assert!(!hosts.is_empty(), "expected a recap\n{self}");
        hosts
    }
}

fn recap_line(line: &str) -> Option<(String, Recap)> {
    let (host, counts) = line.split_once(" : ")?;
    let count = |name: &str| {
        counts.split_whitespace().find_map(|word| word.strip_prefix(name)?.parse().ok())
    };
    let recap = Recap {
        ok: count("ok=")?,
        changed: count("changed=")?,
        unreachable: count("unreachable=")?,
        failed: count("failed=")?,
        skipped: count("skipped=")?,
        rescued: count("rescued=")?,
        ignored: count("ignored=")?,
    };
    Some((host.trim().to_owned(), recap))
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}\nexit code {}\n--- stdout\n{}--- stderr\n{}",
            self.command, self.code, self.stdout, self.stderr
        )
    }
}
