//! One host: a single login, and over it one executor for each user that tasks become.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::channel::Channel;
use super::pool::Shared;
use super::ssh::{self, Master};
use super::startup::{self, Stumble};
use super::{
    Escalation, Executor, Output, RemoteError, Result, Runner, SshTarget, Stream, Target, lock,
    quote, scripts,
};
use crate::request;

const THROTTLED_ATTEMPTS: u32 = 12;
const LOCK_PATIENCE_SECONDS: u32 = 60;
const EXIT_MARK: &str = "\ndistgl-exit ";

request! {
    TakeLock<'a> = scripts::LOCK.take(holder: &'a str, patience: u32) -> ();
}

pub struct Connection {
    target: Target,
    shared: Arc<Shared>,
    /// Held while something starts, so that two tasks never log in twice.
    starting: tokio::sync::Mutex<()>,
    master: Mutex<Option<Arc<Master>>>,
    executors: Mutex<HashMap<String, Arc<Executor>>>,
    /// Keeps the login open on a host where only `raw` runs.
    idle_channel: Mutex<Option<Channel>>,
    /// Held by a task from its first look at the host to its last change, so that tasks which
    /// many hosts delegate to this one do not overwrite each other's edits.
    pub editing: tokio::sync::Mutex<()>,
}

type Attempt<T> = std::result::Result<T, Stumble>;

impl From<RemoteError> for Stumble {
    fn from(error: RemoteError) -> Self {
        Self::Refused(error)
    }
}

impl From<Stumble> for RemoteError {
    fn from(stumble: Stumble) -> Self {
        match stumble {
            Stumble::Refused(error) => error,
            Stumble::NeedsTerminal => {
                Self::failed("sudo on this host needs a terminal (`requiretty`)")
            }
            Stumble::Ended(words) => Self::failed(format!("could not start on the host: {words}")),
        }
    }
}

impl Connection {
    pub(super) fn new(target: Target, shared: Arc<Shared>) -> Self {
        let (starting, master, executors, idle_channel, editing) = Default::default();
        Self { target, shared, starting, master, executors, idle_channel, editing }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The executor for `runner`, if it is running already.
    pub fn running_executor(&self, runner: &Runner) -> Option<Arc<Executor>> {
        lock(&self.executors).get(&runner.key()).filter(|executor| executor.is_alive()).cloned()
    }

    #[cfg(test)]
    pub fn adopt(&self, executor: Arc<Executor>) {
        lock(&self.executors).insert(Runner::default().key(), executor);
    }

    /// Logs in and starts the executor, as far as that has not been done.
    pub async fn executor(&self, runner: &Runner) -> Result<Arc<Executor>> {
        if let Some(executor) = self.running_executor(runner) {
            return Ok(executor);
        }
        let _starting = self.starting.lock().await;
        if let Some(executor) = self.running_executor(runner) {
            return Ok(executor);
        }
        let channel = match self.start_python(runner, false).await {
            Err(Stumble::NeedsTerminal) => self.start_python(runner, true).await,
            other => other,
        };
        let executor = Arc::new(Executor::attach(channel?, self.live_master()));
        tokio::try_join!(executor.introduce(), self.take_lock(&executor))?;
        lock(&self.executors).insert(runner.key(), Arc::clone(&executor));
        Ok(executor)
    }

    /// Runs a shell command with no Python on the host. Its two output streams come as one.
    pub async fn raw(&self, script: &str, escalation: Option<&Escalation>) -> Result<Output> {
        let starting = self.starting.lock().await;
        if matches!(self.target, Target::Ssh(_)) && self.live_master().is_none() {
            let idle =
                self.open(&format!("{}; exec cat >/dev/null", startup::SAY_READY), None).await?;
            *lock(&self.idle_channel) = Some(idle);
        }
        // The script comes over the channel, so that it is in no argv. Its exit code is in-band.
        // Without the braces, the login shell of `sudo -i` would expand the variable first.
        let run = format!(
            r#"{}; script=$(cat); (eval "${{script}}") </dev/null; printf {}%d $?"#,
            startup::SAY_READY,
            quote(&EXIT_MARK.replace('\n', r"\n"))
        );
        let command = format!("/bin/sh -c {}", quote(&run));
        let open = async |with_terminal| {
            let line =
                startup::as_user(escalation, &startup::terminal_wrapper(with_terminal), &command);
            self.open(&format!("exec 2>&1; set -- python3; {line}"), escalation).await
        };
        let channel = match open(false).await {
            Err(Stumble::NeedsTerminal) => open(true).await,
            other => other,
        };
        let Channel { mut reader, mut writer, anchor: _anchor } = channel?;
        drop(starting);

        let lost =
            || RemoteError::Unreachable("the connection was lost during the command".to_owned());
        writer.write_all(script.as_bytes()).await.map_err(|_| lost())?;
        drop(writer);
        let (mut output, mut buffer) = (Output::default(), vec![0; 1 << 16]);
        while let Ok(length @ 1..) = reader.read(&mut buffer).await {
            output.append(Stream::Stdout, &buffer[..length]);
        }
        let mark = output
            .stdout
            .windows(EXIT_MARK.len())
            .rposition(|window| window == EXIT_MARK.as_bytes());
        let ending = output.stdout.split_off(mark.ok_or_else(lost)?);
        let code = String::from_utf8_lossy(&ending[EXIT_MARK.len()..])
            .trim()
            .parse()
            .map_err(|_| lost())?;
        Ok(output.finished(code))
    }

    /// The words of an ssh for another program, such as rsync, and the address to give it.
    /// With `shared`, it uses the open login instead of making its own.
    pub fn ssh_command(&self, shared: bool) -> Option<(Vec<String>, String)> {
        let (Target::Ssh(target), Some(master)) = (&self.target, self.live_master()) else {
            return None;
        };
        Some((master.client_words(target, shared), target.address.clone()))
    }

    /// Logs out. The next use logs in again, as after a reboot or a change of the user's groups.
    pub fn disconnect(&self) {
        lock(&self.executors).drain().for_each(|(_, executor)| executor.close());
        lock(&self.idle_channel).take();
        if let Some(master) = lock(&self.master).take() {
            master.kill();
        }
    }

    fn live_master(&self) -> Option<Arc<Master>> {
        lock(&self.master).clone().filter(|master| master.is_alive())
    }

    async fn start_python(&self, runner: &Runner, with_terminal: bool) -> Attempt<Channel> {
        let source = scripts::CORE.source;
        let script = startup::executor_script(runner, source.len(), with_terminal);
        let mut channel = self.open(&script, runner.escalation.as_ref()).await?;
        channel
            .writer
            .write_all(source.as_bytes())
            .await
            .map_err(|error| Stumble::Ended(error.to_string()))?;
        Ok(channel)
    }

    async fn take_lock(&self, executor: &Executor) -> Result<()> {
        // The controller is not locked, or a playbook could not run distgl.
        let (Some(holder), Target::Ssh(target)) = (&self.shared.lock_holder, &self.target) else {
            return Ok(());
        };
        let call = executor.begin(TakeLock { holder, patience: LOCK_PATIENCE_SECONDS });
        call.finish(|_, other| {
            if !other.is_empty() {
                let other = String::from_utf8_lossy(other);
                tracing::warn!(
                    "warning: waiting for {}, which another run holds: {other}",
                    target.address
                );
            }
        })
        .await
    }

    /// Starts a script that says when it is ready, and waits for that.
    async fn open(&self, script: &str, escalation: Option<&Escalation>) -> Attempt<Channel> {
        let mut channel = match (&self.target, self.live_master()) {
            (Target::Local, _) => Channel::local(script)?,
            (Target::Ssh(_), Some(master)) => master.open(script).await?,
            (Target::Ssh(target), None) => return self.log_in(target, script, escalation).await,
        };
        let started = startup::handshake(&mut channel, escalation).await;
        let master = lock(&self.master).clone();
        blame_link(started, master.as_deref()).await.map(|()| channel)
    }

    async fn log_in(
        &self,
        target: &SshTarget,
        script: &str,
        escalation: Option<&Escalation>,
    ) -> Attempt<Channel> {
        let _slot = self.shared.login_slots.acquire().await;
        let mut attempts = 0;
        loop {
            let (login, stem) = self.shared.begin_login(target);
            let (master, mut channel) = Master::start(target, &stem, &login, script)?;
            let started = startup::handshake(&mut channel, escalation).await;
            drop(login);
            attempts += 1;
            match blame_link(started, Some(&master)).await {
                Ok(()) => {
                    *lock(&self.master) = Some(Arc::new(master));
                    return Ok(channel);
                }
                Err(Stumble::Refused(RemoteError::Unreachable(failure)))
                    if ssh::was_throttled(&failure) && attempts < THROTTLED_ATTEMPTS =>
                {
                    let jitter = getrandom::u32().unwrap_or(0) % (300 * attempts);
                    tokio::time::sleep(Duration::from_millis((100 + jitter).into())).await;
                }
                Err(stumble) => return Err(stumble),
            }
        }
    }
}

/// A command that ended early may have done so because ssh did.
async fn blame_link(started: Attempt<()>, master: Option<&Master>) -> Attempt<()> {
    if let (Err(Stumble::Ended(_)), Some(master)) = (&started, master)
        && let Some(failure) = master.failure().await
    {
        return Err(RemoteError::Unreachable(failure).into());
    }
    started
}
