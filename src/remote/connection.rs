//! One host: a single login, and over it one executor for each user that tasks become.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::channel::Channel;
use super::pool::Shared;
use super::sessions::{Session, Sessions};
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
    /// There is more than one only where sshd refused a further channel.
    masters: Mutex<Vec<Arc<Master>>>,
    login_key: String,
    sessions: Arc<Sessions>,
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
        let (starting, masters, idle_channel, editing) = Default::default();
        let (login_key, sessions) = (target.login_key(), shared.sessions_on(&target));
        Self { target, shared, starting, masters, login_key, sessions, idle_channel, editing }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The session for `runner`, if one is running and a new one would be no different.
    pub fn current_session(&self, runner: &Runner) -> Option<Arc<Session>> {
        self.sessions.current(&self.login_key, runner)
    }

    #[cfg(test)]
    pub fn adopt(&self, executor: Arc<Executor>) {
        self.sessions.add(&self.login_key, &Runner::default(), executor);
    }

    /// Logs in and starts the executor, as far as that has not been done. It is never replaced.
    pub async fn executor(&self, runner: &Runner) -> Result<Arc<Executor>> {
        Ok(Arc::clone(&self.start_session(runner, false).await?.executor))
    }

    /// For a task: an executor that has the groups, limits and environment of a new one.
    pub async fn session(&self, runner: &Runner) -> Result<Arc<Session>> {
        self.start_session(runner, true).await
    }

    /// Call it before `runner` runs what may remove or renumber a user, which fails while that
    /// user has a process.
    pub async fn vacate_accounts(&self, runner: &Runner) -> Result<()> {
        if self.sessions.has_other_users() {
            self.sessions.vacate(&*self.session(runner).await?).await;
        }
        Ok(())
    }

    async fn start_session(&self, runner: &Runner, for_tasks: bool) -> Result<Arc<Session>> {
        if let Some(session) = self.current_session(runner) {
            return Ok(session);
        }
        let _starting = self.starting.lock().await;
        if let Some(session) = self.current_session(runner) {
            return Ok(session);
        }
        let channel = match self.start_python(runner, false).await {
            Err(Stumble::NeedsTerminal) => self.start_python(runner, true).await,
            other => other,
        };
        let sessions = &self.sessions;
        let executor = Executor::attach(channel?, self.live_master(), Arc::downgrade(sessions));
        let watch = async { if for_tasks { sessions.watch_with(&executor).await } else { Ok(()) } };
        tokio::try_join!(executor.introduce(), self.take_lock(&executor), watch)?;
        let session = sessions.add(&self.login_key, runner, Arc::new(executor));
        if for_tasks {
            sessions.tidy(&self.login_key).await;
        }
        Ok(session)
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
        self.sessions.look_again().await;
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
        self.sessions.disconnect(&self.login_key);
        lock(&self.idle_channel).take();
        lock(&self.masters).drain(..).for_each(|master| master.kill());
    }

    fn live_master(&self) -> Option<Arc<Master>> {
        let mut masters = lock(&self.masters);
        masters.retain(|master| master.is_alive());
        masters.last().cloned()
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
        let master = self.live_master();
        let mut channel = match (&self.target, &master) {
            (Target::Local, _) => Channel::local(script)?,
            (Target::Ssh(target), Some(master)) => match master.open(script).await? {
                Some(channel) => channel,
                None => return self.log_in(target, script, escalation).await,
            },
            (Target::Ssh(target), None) => return self.log_in(target, script, escalation).await,
        };
        let started = startup::handshake(&mut channel, escalation).await;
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
                    lock(&self.masters).push(Arc::new(master));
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
