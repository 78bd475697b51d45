//! Which Python runs Ansible's modules on a host, and whether it is recent enough for them.

use std::collections::HashSet;

use futures_util::future::join_all;

use crate::engine::task::turn::Turn;
use crate::engine::{Host, Result, Run};
use crate::playbook::{AnsibleNeed, Likelihood, Play};
use crate::plugins::Release;
use crate::vars::Level;

const INTERPRETER: &str = "ansible_python_interpreter";

impl Turn {
    /// For a `host` that is the controller. As in Ansible, the implicit localhost does not take
    /// its interpreter from the group `all`.
    pub(super) fn wants_ansibles_python(&self, host: &Host) -> Result<bool> {
        let (run, store) = (&self.batch.run, &self.batch.run.site.store);
        let scope = run.parser.scope(&self.task.context, Some(host), &[])?;
        let Some((level, chosen)) = scope.definitions(INTERPRETER).next() else {
            return Ok(store.is_implicit_localhost(host));
        };
        let of_all = store.inventory().layers("");
        let is_of_all = level == Level::Inventory
            && of_all.iter().any(|it| it.get(INTERPRETER) == Some(chosen));
        Ok(chosen.to_string().contains("ansible_playbook_python")
            || (is_of_all && store.is_implicit_localhost(host)))
    }
}

impl Run {
    /// An error if a host is sure to reach such a module, and a warning if it may.
    pub async fn prepare_ansible(&self, plays: &[Play], needs: &[AnsibleNeed]) -> Result<()> {
        let bridge = &self.site.catalogue.bridge;
        if needs.iter().any(|need| need.worker) {
            bridge.start_early();
        }
        let (mut doubt, mut unreached) = (None, HashSet::new());
        for (play, need) in plays.iter().zip(needs) {
            if need.hosts_python == Likelihood::Never || !bridge.has_dropped_a_python() {
                continue;
            }
            let Some((python, host)) = self.oldest_python(play, &mut unreached).await else {
                continue;
            };
            match bridge.check_python(&host, python) {
                Err(too_old) if need.hosts_python == Likelihood::Sure => return Err(too_old),
                checked => doubt = doubt.or(checked.err()),
            }
        }
        doubt.inspect(|too_old| too_old.warn());
        Ok(())
    }

    /// Passes over hosts that cannot be reached yet, since an earlier task may still prepare them.
    async fn oldest_python(
        &self,
        play: &Play,
        unreached: &mut HashSet<Host>,
    ) -> Option<(Release, Host)> {
        let templar = self.parser.templar(&play.context, None, &[]).ok()?.without_effects();
        let (_, mut hosts) = self.site.play_hosts(play, &templar).ok()?;
        hosts.retain(|it| !unreached.contains(it) && !self.site.store.is_implicit_localhost(it));
        let pythons = join_all(hosts.iter().map(|host| self.python_of(host, play))).await;
        let mut found = Vec::new();
        for (python, host) in pythons.into_iter().zip(hosts) {
            match python {
                Some(python) => found.push((python, host)),
                None => drop(unreached.insert(host)),
            }
        }
        found.into_iter().min()
    }

    async fn python_of(&self, host: &Host, play: &Play) -> Option<Release> {
        let _fork = self.forks.acquire().await;
        let (login, context) = (&self.site.login, Some(&*play.context));
        let scope = self.parser.scope(&play.context, Some(host), &[]).ok()?;
        let fallback = login.fallback_variables(host, &scope, context);
        let templar = self.parser.templar_of(scope.with(Level::Fallback, fallback), &play.context);
        let access = login.access(&templar.without_effects(), context).ok()?;
        let session = self.pool.connection(&access.target).session(&access.runner).await.ok()?;
        Some(session.executor.identity().python_version)
    }
}
