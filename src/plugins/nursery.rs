//! One `ansible-playbook` that stays in its only task, and forks a worker whenever it is asked.
//! So Ansible starts once, however many workers there are.

use std::io::{self, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

const FILES: [(&str, &str); 9] = [
    ("password", "unused"),
    ("serve.yml", include_str!("worker/serve.yml")),
    ("action_plugins/distgl_serve.py", include_str!("worker/distgl_serve.py")),
    ("connection_plugins/distgl_link.py", include_str!("worker/distgl_link.py")),
    ("filter_plugins/distgl_keep.py", include_str!("worker/distgl_keep.py")),
    ("distgl_forks.py", include_str!("worker/distgl_forks.py")),
    ("distgl_peer.py", include_str!("worker/distgl_peer.py")),
    ("distgl_tasks.py", include_str!("worker/distgl_tasks.py")),
    ("distgl_templates.py", include_str!("worker/distgl_templates.py")),
];

/// The user's `ansible.cfg` counts, for their plugins' sake. These settings of it would make
/// Ansible ask, log, store or reach something on its own, or skip the task.
const OVERRIDDEN: [(&str, &str); 19] = [
    ("ASK_PASS", "0"),
    ("ASK_VAULT_PASS", "0"),
    ("BECOME_ASK_PASS", "0"),
    ("CACHE_PLUGIN", "memory"),
    ("CALLBACKS_ENABLED", "default"),
    ("CALLBACK_PLUGINS", "/dev/null"),
    ("DEBUG", "0"),
    ("ENABLE_TASK_DEBUGGER", "0"),
    ("INVENTORY_ENABLED", "host_list"),
    ("KEEP_REMOTE_FILES", "0"),
    ("LOG_PATH", "/dev/null"),
    ("NO_LOG", "0"),
    // Otherwise a module writes its arguments, secrets included, to the host's log.
    ("NO_TARGET_SYSLOG", "1"),
    ("RETRY_FILES_ENABLED", "0"),
    ("RUN_TAGS", "all"),
    ("SKIP_TAGS", "never"),
    ("STDOUT_CALLBACK", "default"),
    ("TASK_TIMEOUT", "0"),
    ("VERBOSITY", "0"),
];

/// These cannot be unset, so they name a file that holds no real password.
const PASSWORD_FILES: [&str; 4] = [
    "BECOME_PASSWORD_FILE",
    "CONNECTION_PASSWORD_FILE",
    "VAULT_IDENTITY_LIST",
    "VAULT_PASSWORD_FILE",
];

pub struct Nursery {
    ansible: Child,
    listener: UnixListener,
    /// Set once Ansible is ready. Each byte asks for a worker. Ansible ends when this closes, even
    /// if distgl was killed.
    control: Option<UnixStream>,
    /// Only its owner can enter it, which guards the socket.
    folder: TempDir,
}

/// A worker's two connections. The process that minds it holds the other end of `lifeline`: it
/// ends the worker when that closes, and writes there why the worker died.
pub struct Sockets {
    pub lifeline: UnixStream,
    pub talk: UnixStream,
}

impl Nursery {
    /// Returns before Ansible is ready.
    pub fn start(program: &Path) -> io::Result<Self> {
        let folder = crate::remote::socket_folder()?;
        let inside = |name| folder.path().join(name);
        for (name, source) in FILES {
            inside(name).parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(inside(name), source)?;
        }
        let listener = UnixListener::bind(inside("socket"))?;
        listener.set_nonblocking(true)?;
        let log = std::fs::File::create(inside("log"))?;
        let ansible = Command::new(program)
            .args(["--inventory", "distgl,"])
            .arg(inside("serve.yml"))
            .envs(OVERRIDDEN.map(|(name, value)| (format!("ANSIBLE_{name}"), value)))
            .envs(PASSWORD_FILES.map(|name| (format!("ANSIBLE_{name}"), inside("password"))))
            .env("PYTHONWARNINGS", "ignore")
            // Ansible is killed, so it does not remove its own sockets.
            .env("TMPDIR", folder.path())
            .env("ANSIBLE_LOCAL_TEMP", inside("tmp"))
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log)
            .process_group(0)
            .spawn()?;
        Ok(Self { ansible, listener, control: None, folder })
    }

    /// One that never became ready would fail in the same way again.
    pub fn is_worth_replacing(&mut self) -> bool {
        self.control.is_some() && !matches!(self.ansible.try_wait(), Ok(None))
    }

    pub fn fork(&mut self) -> Result<Sockets> {
        let control = match self.control.take() {
            Some(control) => control,
            None => self.accept()?,
        };
        self.control.insert(control).write_all(b"w").context("Ansible has ended")?;
        Ok(Sockets { lifeline: self.accept()?, talk: self.accept()? })
    }

    fn accept(&mut self) -> Result<UnixStream> {
        loop {
            match self.listener.accept() {
                Ok((stream, _)) => return Ok(stream.set_nonblocking(false).map(|()| stream)?),
                Err(error) if error.kind() != io::ErrorKind::WouldBlock => bail!(error),
                Err(_) => std::thread::sleep(Duration::from_millis(2)),
            }
            if let Some(status) = self.ansible.try_wait()? {
                let log = std::fs::read(self.folder.path().join("log")).unwrap_or_default();
                bail!("ansible-playbook ended with {status}: {}", last_lines(&log));
            }
        }
    }
}

impl Drop for Nursery {
    fn drop(&mut self) {
        self.ansible.kill().and_then(|()| self.ansible.wait()).ok();
    }
}

pub fn last_lines(output: &[u8]) -> String {
    let text = String::from_utf8_lossy(output);
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(10)..].join("\n")
}
