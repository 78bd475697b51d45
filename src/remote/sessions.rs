//! The executors that are kept on one machine, and when one is no longer as good as a new one.
//!
//! Ansible starts a shell and a sudo for each task. A kept executor gives the same results only
//! if it is replaced once a new one would differ, and is gone when its user is to be removed.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::{Executor, Result, Runner, lock, scripts};
use crate::base::effects::Effect;
use crate::base::sync::join_all;
use crate::request;

/// sshd allows ten channels by default. The rest are for a replacement, `raw` and rsync.
const MOST_PER_LOGIN: usize = 7;

request! {
    /// Makes the executor send notices. Returns the homes that it was asked to watch.
    Watch<'a> = scripts::LOGIN.watch(homes: &'a BTreeSet<String>, with_own: bool) -> Vec<String>;
}

/// A task holds one from its first question to its end, which keeps the executor from being closed.
pub struct Session {
    pub executor: Arc<Executor>,
    login: String,
    runner: String,
    through_sudo: bool,
    is_stale: AtomicBool,
}

/// Shared by all logins to one address, since a change through one affects the others.
#[derive(Default)]
pub(super) struct Sessions {
    /// The one that was used last is last.
    kept: Mutex<Vec<Arc<Session>>>,
    /// Those whose files a session's shell read as it started.
    homes: Mutex<BTreeSet<String>>,
}

impl Session {
    fn variable(&self, name: &str) -> Option<&String> {
        self.executor.identity().environment.get(name)
    }

    /// Neither root nor the login's own user can be removed in any case.
    fn is_of_another_user(&self) -> bool {
        let has_changed_user = self.through_sudo && self.variable("SUDO_USER").is_some();
        has_changed_user && self.executor.identity().uid != 0
    }

    fn is_idle(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) == 1
    }
}

impl Sessions {
    pub fn current(&self, login: &str, runner: &Runner) -> Option<Arc<Session>> {
        let (mut kept, runner) = (lock(&self.kept), runner.key());
        let place = kept.iter().position(|it| {
            (&*it.login, &it.runner) == (login, &runner)
                && !it.is_stale.load(Relaxed)
                && it.executor.is_alive()
        })?;
        kept[place..].rotate_left(1);
        kept.last().cloned()
    }

    pub fn add(&self, login: &str, runner: &Runner, executor: Arc<Executor>) -> Arc<Session> {
        let session = Arc::new(Session {
            executor,
            login: login.to_owned(),
            runner: runner.key(),
            through_sudo: runner.escalation.is_some(),
            is_stale: false.into(),
        });
        lock(&self.kept).push(Arc::clone(&session));
        session
    }

    /// Has a new executor watch the files that any session depends on, and the others watch its own.
    pub async fn watch_with(&self, executor: &Executor) -> Result<()> {
        let known = lock(&self.homes).clone();
        let homes = executor.ask(Watch { homes: &known, with_own: true }).await?;
        if homes.iter().any(|home| !known.contains(home)) {
            lock(&self.homes).extend(homes);
            self.look_again().await;
        }
        Ok(())
    }

    /// For a change that no executor made, and that none has therefore looked after.
    pub async fn look_again(&self) {
        let homes = lock(&self.homes).clone();
        let executors = Vec::from_iter(lock(&self.kept).iter().map(|it| Arc::clone(&it.executor)));
        // One that has ended is replaced at its next use.
        join_all(executors.iter().map(|it| it.ask(Watch { homes: &homes, with_own: false }))).await;
    }

    /// Takes in an executor's notice: something has changed for these users, or for all.
    pub fn outdate(&self, users: Option<&[String]>) {
        for session in lock(&self.kept).iter() {
            let own = ["USER", "SUDO_USER"].map(|name| session.variable(name));
            if users.is_none_or(|users| own.iter().flatten().any(|user| users.contains(user))) {
                session.is_stale.store(true, Relaxed);
            }
        }
    }

    /// Closes what a login no longer needs. The caller holds a session of it, which keeps the
    /// login and the host's lock.
    pub async fn tidy(&self, login: &str) {
        let is_useless = |it: &Session| it.is_stale.load(Relaxed) || !it.executor.is_alive();
        let useful = |it: &&Arc<Session>| it.login == login && !is_useless(it);
        let mut excess =
            lock(&self.kept).iter().filter(useful).count().saturating_sub(MOST_PER_LOGIN);
        let mut is_excess = || excess.checked_sub(1).map(|left| excess = left).is_some();
        self.close(&mut |it| it.login == login && (is_useless(it) || is_excess())).await;
    }

    pub fn has_other_users(&self) -> bool {
        lock(&self.kept).iter().any(|it| it.is_idle() && it.is_of_another_user())
    }

    /// Closes the executors of the users that tasks became, unless `own` is one of them: such a
    /// user's commands are not the ones that change accounts.
    pub async fn vacate(&self, own: &Session) {
        if !own.is_of_another_user() {
            self.close(&mut Session::is_of_another_user).await;
        }
    }

    /// Returns once the idle ones among the chosen have exited.
    async fn close(&self, chosen: &mut (dyn FnMut(&Session) -> bool + Send)) {
        let closing =
            Vec::from_iter(lock(&self.kept).extract_if(.., |it| it.is_idle() && chosen(it)));
        // What was being read ahead through them is lost.
        let _effect = (!closing.is_empty()).then(Effect::begin);
        join_all(closing.iter().map(|it| it.executor.close_and_wait())).await;
    }

    pub fn disconnect(&self, login: &str) {
        let mut kept = lock(&self.kept);
        kept.extract_if(.., |it| it.login == login).for_each(|it| it.executor.close());
    }
}
