//! All connections of a run, and what they share.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::sync::Semaphore;

use super::askpass::{Asker, Broker};
use super::sessions::Sessions;
use super::{Connection, Prompter, SshTarget, Target, lock};

/// More key exchanges at once would only make each slower, up to its timeout.
const LOGINS_AT_ONCE: usize = 64;

/// A socket's whole path must fit about 100 bytes, with the suffix that ssh adds.
const LONGEST_TEMPORARY_FOLDER: usize = 50;

#[derive(Default)]
pub struct PoolOptions {
    /// Who answers ssh's questions. With none, unknown host keys are refused.
    pub prompter: Option<Arc<dyn Prompter>>,
    /// Describes this run, uniquely. If set, each host is locked against other runs.
    pub lock_holder: Option<String>,
}

pub struct Pool {
    shared: Arc<Shared>,
    connections: Mutex<HashMap<String, Arc<Connection>>>,
    /// Holds the sockets, and only its owner can enter it.
    _folder: tempfile::TempDir,
}

pub(super) struct Shared {
    folder: PathBuf,
    broker: Arc<Broker>,
    last_login: AtomicU64,
    machines: Mutex<HashMap<String, Arc<Sessions>>>,
    pub login_slots: Semaphore,
    pub lock_holder: Option<String>,
}

/// A private temporary folder, whose path is short enough for sockets.
pub fn socket_folder() -> std::io::Result<tempfile::TempDir> {
    let usual = std::env::temp_dir();
    let fits = usual.as_os_str().len() <= LONGEST_TEMPORARY_FOLDER;
    tempfile::Builder::new()
        .prefix("distgl-")
        .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .tempdir_in(if fits { usual } else { "/tmp".into() })
}

impl Pool {
    /// Must be called inside the runtime. No host is contacted until it is used.
    pub fn new(options: PoolOptions) -> std::io::Result<Self> {
        let limit = getrlimit(Resource::Nofile);
        // Where the limit cannot be raised, 1,024 files still serve 250 hosts.
        let wanted =
            limit.current.map(|current| current.max(limit.maximum.unwrap_or(u64::MAX).min(10_240)));
        let _ = setrlimit(Resource::Nofile, Rlimit { current: wanted, ..limit });

        let folder = socket_folder()?;
        let shared = Shared {
            folder: folder.path().to_owned(),
            broker: Broker::start(folder.path().join("ask"), options.prompter)?,
            last_login: AtomicU64::new(0),
            machines: Mutex::default(),
            login_slots: Semaphore::new(LOGINS_AT_ONCE),
            lock_holder: options.lock_holder,
        };
        Ok(Self { shared: Arc::new(shared), connections: Mutex::default(), _folder: folder })
    }

    pub fn connection(&self, target: &Target) -> Arc<Connection> {
        let mut connections = lock(&self.connections);
        let made = || Arc::new(Connection::new(target.clone(), Arc::clone(&self.shared)));
        Arc::clone(connections.entry(target.login_key()).or_insert_with(made))
    }

    /// Logs out. Each executor sees its channel close, and ends the commands that still run.
    pub fn disconnect(&self) {
        lock(&self.connections).values().for_each(|connection| connection.disconnect());
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.disconnect();
    }
}

impl Shared {
    pub fn sessions_on(&self, target: &Target) -> Arc<Sessions> {
        Arc::clone(lock(&self.machines).entry(target.machine_key()).or_default())
    }

    /// Announces a login, and gives it a path stem for its files.
    pub fn begin_login(&self, target: &SshTarget) -> (Asker, PathBuf) {
        let number = self.last_login.fetch_add(1, Ordering::Relaxed);
        (self.broker.begin(number, target), self.folder.join(number.to_string()))
    }
}
