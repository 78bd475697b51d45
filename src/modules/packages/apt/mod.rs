//! The `apt` module: its arguments, and the order of its steps.

mod catalogue;
mod deb;
mod selection;
mod transaction;
mod version;

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::dpkg::{Database, Journal};
use super::locking::{Patient, USUAL_PATIENCE, unattended};
use super::refresh::{Refresh, Retries};
use crate::base::diagnostic::Diagnostic;
use crate::map;
use crate::modules::{Module, Plan, Probe};
use version::Request;

/// Installs, upgrades and removes packages with apt-get. It waits for apt's and dpkg's locks, and
/// finishes an interrupted dpkg run first. Returns `cache_updated`, `cache_update_time`, `stdout`
/// and `stderr`.
/// Unlike Ansible's, it never uses aptitude, and needs no python3-apt.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Apt {
    /// Packages, each as `foo`, `foo=1.0` or `foo>=1.0`. Names and versions may hold wildcards.
    #[serde(alias = "package", alias = "pkg")]
    name: Option<Vec<String>>,
    /// `present` (the default), `latest`, `absent`, `build-dep` for what building the packages
    /// needs, or `fixed` to repair broken dependencies while installing them.
    state: State,
    /// A package file to install with its dependencies: a path on the host, or a URL.
    deb: Option<String>,
    /// Upgrade all packages. `yes` and `safe` remove nothing; `full` and `dist` may.
    upgrade: Upgrade,
    /// Update the package lists first.
    #[serde(alias = "update-cache")]
    update_cache: bool,
    /// Update the lists only if they are older than this many seconds. Implies `update_cache`.
    cache_valid_time: u64,
    /// Also remove configuration files.
    purge: bool,
    /// Remove dependencies that nothing needs any more.
    autoremove: bool,
    /// Delete downloaded package files that the sources no longer offer.
    autoclean: bool,
    /// Delete all downloaded package files first.
    clean: bool,
    /// The release to prefer, as with `apt-get -t`.
    #[serde(alias = "default-release")]
    default_release: Option<String>,
    /// Whether recommended packages are installed too. Default: as apt is configured.
    #[serde(alias = "install-recommends")]
    install_recommends: Option<bool>,
    /// Leave out packages that are not installed.
    only_upgrade: bool,
    /// Fail rather than remove a package.
    fail_on_autoremove: bool,
    /// Allow a version below the installed one.
    #[serde(alias = "allow-downgrade", alias = "allow_downgrades", alias = "allow-downgrades")]
    allow_downgrade: bool,
    /// Allow packages whose signature cannot be checked.
    #[serde(alias = "allow-unauthenticated")]
    allow_unauthenticated: bool,
    /// Allow changes to packages that are on hold.
    allow_change_held_packages: bool,
    /// Pass `--force-yes`, which allows all three and can wreck a system.
    force: bool,
    /// dpkg's options without their dashes, separated by commas.
    /// Default: `force-confdef,force-confold`.
    dpkg_options: Option<String>,
    /// The exit code of `/usr/sbin/policy-rc.d` meanwhile. 101 keeps services from starting.
    policy_rc_d: Option<i32>,
    /// Seconds to wait for a lock. Default: 60.
    lock_timeout: Option<u64>,
    /// Has no effect, since apt-get is always used.
    #[serde(rename = "force_apt_get")]
    _force_apt_get: bool,
    /// Has no effect, since python3-apt is not needed.
    #[serde(rename = "auto_install_module_deps")]
    _auto_install_module_deps: bool,
    #[serde(rename = "..")]
    retries: Retries,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
enum State {
    #[default]
    #[serde(alias = "installed")]
    Present,
    Latest,
    #[serde(alias = "removed")]
    Absent,
    BuildDep,
    Fixed,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Upgrade {
    #[default]
    No,
    #[serde(alias = "yes")]
    Safe,
    #[serde(alias = "dist")]
    Full,
}

impl Module for Apt {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let goals = [self.name.is_some(), self.deb.is_some(), self.upgrade != Upgrade::No];
        ensure!(
            goals.into_iter().filter(|given| *given).count() < 2,
            "parameters are mutually exclusive: deb|package|upgrade"
        );
        let before = self.database(host).await?;
        let stale = (self.update_cache || self.cache_valid_time > 0)
            && (self.cache_valid_time == 0
                || before.now - before.updated > self.cache_valid_time as f64);
        if !stale && before.lists.is_some() {
            return self.after_update(host, before, false).await;
        }
        if host.task.check_mode {
            return self.after_update(host, before, true).await;
        }
        Ok(Refresh::new(host, self.retries, self.patience()).run(async move |outcome| {
            outcome?;
            let after = self.database(host).await?;
            let updated = after.updated > before.updated;
            self.after_update(host, after, updated).await
        }))
    }
}

impl Apt {
    fn patience(&self) -> Duration {
        self.lock_timeout.map_or(USUAL_PATIENCE, Duration::from_secs)
    }

    fn requests(&self) -> Result<Vec<Request>> {
        let names = self.name.iter().flatten().filter(|name| !name.trim().is_empty());
        names.map(|name| Request::parse(name)).collect()
    }

    async fn database(&self, host: &Probe) -> Result<Database> {
        self.database_for(host, &self.requests()?).await
    }

    async fn database_for(&self, host: &Probe, requests: &[Request]) -> Result<Database> {
        let names: Vec<_> = requests.iter().map(|request| request.name.as_str()).collect();
        Database::read_settled(host, &names, self.patience()).await
    }

    async fn after_update<'a>(
        &'a self,
        host: &'a Probe,
        database: Database,
        updated: bool,
    ) -> Result<Plan<'a>> {
        let cache =
            map! { "cache_updated" => updated, "cache_update_time" => database.updated as i64 };
        let has_work = !self.requests()?.is_empty()
            || self.deb.is_some()
            || self.upgrade != Upgrade::No
            || self.autoremove
            || self.autoclean;
        let plan = if self.clean && !(has_work && host.task.check_mode) {
            let clean = Patient::new(host, unattended(["apt-get", "clean"]), self.patience());
            Patient { counts: !has_work, ..clean }.run(async move |output| {
                ensure!(
                    output.succeeded(),
                    "apt-get clean failed: {}",
                    output.stderr_text().trim()
                );
                if has_work { self.work(host, database, false).await } else { Ok(Plan::new()) }
            })
        } else if has_work {
            // In check mode no update has happened, here or in an earlier task.
            let blind = host.task.check_mode && (updated || database.lists.unwrap_or(0) == 0);
            self.work(host, database, blind).await?
        } else {
            if self.state == State::Fixed {
                host.in_turn()?;
                Diagnostic::new("apt: as in Ansible, `state: fixed` does nothing without `name`")
                    .warn();
            }
            Plan::new().changed(updated)
        };
        Ok(plan.with(cache))
    }

    /// `blind` says that the lists are not those that a real run would have.
    async fn work<'a>(
        &'a self,
        host: &'a Probe,
        database: Database,
        blind: bool,
    ) -> Result<Plan<'a>> {
        if database.journal == Journal::Abandoned {
            return Ok(self.recover(host, async move || {
                self.reach_goal(host, self.database(host).await?, blind).await
            }));
        }
        self.reach_goal(host, database, blind).await
    }

    async fn reach_goal<'a>(
        &'a self,
        host: &'a Probe,
        mut database: Database,
        blind: bool,
    ) -> Result<Plan<'a>> {
        let mut requests = self.requests()?;
        if let Some(source) = &self.deb {
            return self.install_file(host, source).await;
        }
        let everything = self.state == State::Latest && requests.iter().any(|one| one.name == "*");
        ensure!(
            !everything || requests.len() == 1,
            "unable to install additional packages when upgrading all installed packages"
        );
        if everything || self.upgrade != Upgrade::No {
            return self.upgrade_all(host).await;
        }
        if requests.is_empty() {
            return self.tidy(host).await;
        }
        if requests.iter().any(Request::has_wildcard) {
            requests = match catalogue::expand(host, requests).await {
                Err(_) if blind => return Ok(Plan::new().changed(self.state != State::Absent)),
                expanded => expanded?,
            };
            database = self.database_for(host, &requests).await?;
        }
        match self.state {
            State::Absent => Ok(self.remove(host, &requests, &database)),
            State::BuildDep => self.install_build_dependencies(host, blind).await,
            _ => self.install(host, &requests, &database, blind).await,
        }
    }
}
