//! Before any change: whether the user's Ansible can run its modules under the hosts' Pythons.

use std::sync::Arc;

use futures_util::future::join_all;

use crate::engine::{Host, Result, Run};
use crate::playbook::{Action, Play, Task};
use crate::plugins::{Form, Release};
use crate::vars::Level;

fn needs_hosts_python(task: &Task) -> bool {
    matches!(task.action, Action::Foreign(foreign) if foreign.form == Form::Module)
        && !task.context.has("delegate_to")
}

impl Run {
    /// An error if a host is sure to reach such a module, and a warning if it may.
    pub async fn prepare_ansible(&self, plays: &[Play]) -> Result<()> {
        let catalogue = &self.site.catalogue;
        let forms = catalogue.foreign_forms();
        if forms.iter().any(|form| !matches!(form, Form::Standalone(_))) {
            catalogue.bridge.start_early();
        }
        if !forms.contains(&Form::Module) {
            return Ok(());
        }
        let mut doubt = None;
        for play in plays {
            let (mut is_sure, mut is_possible) = (false, false);
            for task in play.tasks().chain(&play.handlers) {
                let tags = task.context.tags(|| self.parser.templar(&task.context, None, &[]));
                let is_wanted = tags.is_ok_and(|tags| self.options.tags.admits(&tags));
                let is_foreign = needs_hosts_python(task);
                is_possible |= is_foreign || task.action.is_include();
                is_sure |= is_foreign
                    && is_wanted
                    && !(task.context.has("when") || task.context.in_handlers);
            }
            let Some((host, python)) = self.oldest_python(play, is_possible).await else {
                continue;
            };
            match catalogue.bridge.check_python(&host, python) {
                Err(too_old) if is_sure => return Err(too_old),
                checked => doubt = doubt.or(checked.err()),
            }
        }
        doubt.inspect(|too_old| too_old.warn());
        Ok(())
    }

    /// Passes over hosts that cannot be reached yet, since an earlier task may still prepare them.
    async fn oldest_python(&self, play: &Play, is_needed: bool) -> Option<(Host, Release)> {
        let templar = self.parser.templar(&play.context, None, &[]).ok().filter(|_| is_needed)?;
        let (_, hosts) = self.site.play_hosts(play, &templar).ok()?;
        let python_of = async |host: &Host| {
            let _fork = self.forks.acquire().await;
            let (login, context) = (&self.site.login, Some(&*play.context));
            let scope = self.parser.scope(&play.context, Some(host), &[]).ok()?;
            let fallback = login.fallback_variables(host, &scope, context);
            let templar =
                self.parser.templar_of(scope.with(Level::Fallback, fallback), &play.context);
            let access = login.access(&templar.without_effects(), context).ok()?;
            let connection = self.pool.connection(&access.target);
            let session = connection.session(&access.runner).await.ok()?;
            Some((Arc::clone(host), session.executor.identity().python_version))
        };
        join_all(hosts.iter().map(python_of)).await.into_iter().flatten().min_by_key(|it| it.1)
    }
}
