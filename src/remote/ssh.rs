//! One SSH login: the master process, and further channels through its control socket.
//!
//! The master carries the first channel itself. That saves round trips, and makes it end by
//! itself when the controller dies, however that happens.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::askpass::Asker;
use super::channel::Channel;
use super::{HostKeyPolicy, RemoteError, Result, SshTarget, lock, quote};

/// A silent link is given up after 60 s. That outlasts an outage of 25 s, after which TCP may wait
/// as long again before it resends.
const KEEP_ALIVE: [&str; 2] = ["ServerAliveInterval=5", "ServerAliveCountMax=11"];

/// How the lines start in which ssh tells of things that went well, or that caused no failure.
const CHATTER: [&str; 5] =
    ["Authenticated ", "Transferred: ", "Bytes per second", "Warning: Permanently added", "** "];

pub struct Master {
    process: Mutex<Child>,
    socket: PathBuf,
    log: PathBuf,
    address: String,
}

impl Master {
    /// `stem` is a path in a private folder, to which the socket and the log add their endings.
    pub fn start(
        target: &SshTarget,
        stem: &Path,
        login: &Asker,
        script: &str,
    ) -> Result<(Self, Channel)> {
        let (socket, log) = (stem.with_extension("s"), stem.with_extension("log"));
        let mut command = Command::new(&target.program);
        // Failures are told apart by the log. Since 9.5, a dropped login is named only at this level.
        command.arg("-oLogLevel=VERBOSE");
        add_arguments(&mut command, target, &socket);
        command.args(["--", &target.address, &under_sh(script)]);
        tracing::debug!("{}: logging in", target.address);
        login.direct_questions_of(&mut command);
        command.stderr(std::fs::File::create(&log)?);
        let (channel, process) = Channel::spawn(command).map_err(|error| {
            RemoteError::Unreachable(format!(
                "cannot start `{}` ({error}); install OpenSSH's client",
                target.program
            ))
        })?;
        Ok((
            Self { process: Mutex::new(process), socket, log, address: target.address.clone() },
            channel,
        ))
    }

    pub fn client_words(&self, target: &SshTarget, shared: bool) -> Vec<String> {
        let mut command = Command::new(&target.program);
        // Of two values for an option, ssh takes the first.
        command.args(["-oControlMaster=no", "-oBatchMode=yes"]);
        add_arguments(&mut command, target, if shared { &self.socket } else { Path::new("none") });
        let words = [command.get_program()].into_iter().chain(command.get_args());
        words.map(|word| word.to_string_lossy().into_owned()).collect()
    }

    pub fn is_alive(&self) -> bool {
        matches!(lock(&self.process).try_wait(), Ok(None))
    }

    /// `None` if sshd allows this login no further channel, by its `MaxSessions`.
    pub async fn open(&self, script: &str) -> Result<Option<Channel>> {
        // One socket for both directions spares a descriptor per channel.
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let session = Arc::new(openssh::Session::resume_mux(self.socket.clone().into(), None));
        let child = session
            .arc_raw_command(under_sh(script))
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .stderr(openssh::Stdio::null())
            .spawn()
            .await;
        let child = match child.map_err(|error| format!("{:#}", anyhow::Error::new(error))) {
            Ok(child) => child,
            Err(why) if why.contains("refused by peer") => return Ok(None),
            Err(why) => {
                let message = format!("cannot open a channel to {}: {why}", self.address);
                return Err(RemoteError::Unreachable(message));
            }
        };
        ours.set_nonblocking(true)?;
        let (reader, writer) = tokio::net::UnixStream::from_std(ours)?.into_split();
        Ok(Some(Channel::new(reader, writer, child)))
    }

    /// Why the login failed or the link broke. `None` if ssh itself had no trouble.
    pub async fn failure(&self) -> Option<String> {
        for _ in 0..100 {
            let status = lock(&self.process).try_wait().ok().flatten();
            match status.map(|status| status.code()) {
                Some(Some(255) | None) => return Some(self.explain()),
                Some(_) => return None,
                None => tokio::time::sleep(Duration::from_millis(10)).await,
            }
        }
        None
    }

    fn explain(&self) -> String {
        let log = std::fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let tells =
            |line: &&str| !line.is_empty() && !CHATTER.iter().any(|it| line.starts_with(it));
        let lines: Vec<_> = log.lines().map(str::trim).filter(tells).collect();
        let last_words = lines[lines.len().saturating_sub(4)..].join(" ");
        let address = &self.address;
        if log.contains("HOST IDENTIFICATION HAS CHANGED") {
            let entry = lines.iter().find(|line| line.starts_with("Offending")).unwrap_or(&"");
            format!(
                "the host key of {address} has changed, so distgl refuses to log in. {entry}. \
                 If the machine was reinstalled, remove its old key with `ssh-keygen -R`"
            )
        } else if log.contains("Host key verification failed") {
            format!(
                "the host key of {address} is not known. To trust it, run again with --accept-new-host-keys"
            )
        } else if last_words.contains("Permission denied (") {
            crate::input::credentials::hint_at_unsafe(crate::input::credentials::Purpose::Login);
            format!(
                "{last_words} Check the user (-u) and the key (--private-key), or give a password with -k"
            )
        } else if last_words.contains("Too many authentication failures") {
            format!(
                "{last_words}. The server tries only a few keys: name the right one with \
                 --private-key, and add `-o IdentitiesOnly=yes` to --ssh-common-args"
            )
        } else if lines.is_empty() {
            format!("the connection to {address} was lost")
        } else {
            last_words
        }
    }

    pub fn kill(&self) {
        let mut process = lock(&self.process);
        // It may have ended already; waiting only reaps it.
        let _ = process.kill();
        let _ = process.wait();
    }
}

impl Drop for Master {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Whether a server dropped the login before its greeting, as sshd does past `MaxStartups`.
pub fn was_throttled(failure: &str) -> bool {
    failure.contains("_exchange_identification")
        && !["refused", "timed out", "No route", "open failed", "denied", "resolve"]
            .iter()
            .any(|cause| failure.contains(cause))
}

/// The login shell may be any shell, so it only gets to start `sh`.
fn under_sh(script: &str) -> String {
    format!("exec /bin/sh -c {}", quote(script))
}

/// ssh keeps the first value of an option: ours that must hold, then the user's, then defaults.
fn add_arguments(command: &mut Command, target: &SshTarget, socket: &Path) {
    let option = |setting: &str| format!("-o{setting}");
    let has_password = target.password.is_some();
    command.arg("-S").arg(socket);
    command.args(["ControlMaster=yes", "ControlPersist=no", "RemoteCommand=none"].map(option));
    if has_password {
        command.args(["BatchMode=no", "NumberOfPasswordPrompts=1"].map(option));
    }
    match target.host_keys {
        HostKeyPolicy::Configured => command.args::<_, &str>([]),
        HostKeyPolicy::AcceptNew => command.arg(option("StrictHostKeyChecking=accept-new")),
        HostKeyPolicy::Unchecked => command.arg(option("StrictHostKeyChecking=no")),
    };
    command.args(target.port.iter().flat_map(|port| ["-p".to_owned(), port.to_string()]));
    command.args(target.user.iter().flat_map(|user| ["-l", user]));
    command.args(target.private_key.iter().flat_map(|key| ["-i", key]));
    command.args(&target.arguments);
    // A terminal would garble the binary frames.
    command.arg("-T");
    command
        .arg(option(&format!("ConnectTimeout={}", target.timeout_seconds)))
        .args(KEEP_ALIVE.map(option));
    if !has_password {
        // Before 8.7 the last is an option of its own, which turns the second on again.
        let methods = ["Password", "KbdInteractive", "ChallengeResponse"];
        command.args(methods.map(|method| option(&format!("{method}Authentication=no"))));
    }
}
