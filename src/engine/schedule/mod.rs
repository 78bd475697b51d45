//! Takes a group of hosts through steps together. The free strategy uses groups of one.

pub(super) mod batch;
mod handlers;
pub(super) mod include;
mod meta;
mod prompts;
pub(super) mod read_ahead;
pub(super) mod run;

use std::rc::Rc;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;
use tokio::sync::Semaphore;

use self::batch::{Batch, Ending, Standing};
use self::read_ahead::Upcoming;
use crate::engine::task::turn::Turn;
use crate::engine::{Event, Finished, Host, Outcome, Result, Status};
use crate::map;
use crate::playbook::{Block, Control, Role, Step, Task};
use crate::vars::Level;

impl Batch {
    pub fn steps<'a>(
        self: &'a Rc<Self>,
        steps: &'a [Step],
        hosts: &'a [Host],
        outer: &'a Upcoming<'a>,
    ) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async move {
            for (index, step) in steps.iter().enumerate() {
                let hosts = self.with_standing(hosts, Standing::Active);
                if hosts.is_empty() || self.ending.get().ends_run {
                    break;
                }
                let upcoming = outer.after(&steps[index + 1..]);
                match step {
                    Step::Task(task)
                        if self.is_selected(task)? && self.run.is_confirmed(task).await? =>
                    {
                        self.task(task, &hosts, &upcoming).await?
                    }
                    Step::Task(_) => {}
                    Step::Block(block) => self.block(block, &hosts, &upcoming).await?,
                    Step::Role(role, steps) => self.role(role, steps, &hosts, &upcoming).await?,
                }
                // Lets Ctrl-C in, even among tasks that never wait for a host.
                tokio::task::coop::consume_budget().await;
            }
            Ok(())
        })
    }

    pub fn has_wanted_tags(&self, task: &Task) -> Result<bool> {
        let tags = task.context.tags(|| self.run.parser.templar(&task.context, None, &[]))?;
        Ok(task.context.in_handlers || self.run.options.tags.admits(&tags))
    }

    fn is_selected(&self, task: &Task) -> Result<bool> {
        let mut start_at = self.run.start_at.borrow_mut();
        if let Some(wanted) = start_at.as_deref() {
            let names =
                [task.own("name").map(ToString::to_string).unwrap_or_default(), task.title(None)];
            let pattern = glob::Pattern::new(wanted).ok();
            if !names.iter().any(|name| {
                name == wanted || pattern.as_ref().is_some_and(|pattern| pattern.matches(name))
            }) {
                return Ok(false);
            }
            *start_at = None;
        }
        self.has_wanted_tags(task)
    }

    async fn block(
        self: &Rc<Self>,
        block: &Block,
        hosts: &[Host],
        upcoming: &Upcoming<'_>,
    ) -> Result<()> {
        self.steps(&block.body, hosts, upcoming).await?;
        if !block.rescue.is_empty() {
            let failing = self.shift(hosts, Standing::Failing, Standing::Active);
            self.steps(&block.rescue, &failing, upcoming).await?;
        }
        self.even_if_failing(hosts, self.steps(&block.always, hosts, upcoming)).await
    }

    async fn role(
        self: &Rc<Self>,
        role: &Role,
        steps: &[Step],
        hosts: &[Host],
        upcoming: &Upcoming<'_>,
    ) -> Result<()> {
        let key = |host: &Host| (Arc::clone(host), role.identity.clone());
        let is_due =
            |host: &&Host| role.may_repeat || !self.finished_roles.borrow().contains(&key(host));
        let hosts: Vec<_> = hosts.iter().filter(is_due).cloned().collect();
        let done = |host: &Host| self.tasks_done.borrow().get(host).copied();
        let before: Vec<_> = hosts.iter().map(done).collect();
        self.steps(steps, &hosts, upcoming).await?;
        self.shift(&hosts, Standing::LeavingRole, Standing::Active);
        // A role whose every task was skipped has not run.
        let ran = hosts.iter().zip(before).filter(|(host, before)| done(host) != *before);
        self.finished_roles.borrow_mut().extend(ran.map(|(host, _)| key(host)));
        Ok(())
    }

    pub async fn task(
        self: &Rc<Self>,
        task: &Arc<Task>,
        hosts: &[Host],
        upcoming: &Upcoming<'_>,
    ) -> Result<()> {
        let Some(first) = hosts.first() else { return Ok(()) };
        let lead = Turn::new(self, task, first)?;
        let title = task.title(Some(&lead.templar));
        self.announce(task, &title);
        if task.action.is(Control::Meta) {
            return self.meta(task, &title, hosts).await;
        }
        let runs_once = lead.flag("run_once") && self.in_lockstep;
        let is_fatal = runs_once
            || lead.setting("any_errors_fatal")?.unwrap_or(self.run.site.config.any_errors_fatal);
        let needs_one_host =
            runs_once || task.action.is(Control::AddHost) || task.action.is(Control::Pause);
        let throttle = self.throttle(&lead)?;
        let working = if needs_one_host { &hosts[..1] } else { hosts };
        drop(lead);
        let ahead = self.look_ahead(task, working, upcoming).await;

        let on_host = async |index: usize, host: &Host| -> Result<(usize, Outcome, bool)> {
            let _throttled = throttle.acquire().await;
            let _fork = self.run.forks.acquire().await;
            self.run.emit(&Event::HostStarted { host, task: &title });
            let mut turn = Turn::new(self, task, host)?;
            turn.shares_result = runs_once;
            self.read_ahead_on(host, &ahead[index]);
            let outcome = turn.perform(&title).await;
            let failed = self.conclude(&turn, &title, &outcome)?;
            Ok((index, outcome, failed))
        };
        let mut running: FuturesUnordered<_> =
            working.iter().enumerate().map(|(index, host)| on_host(index, host)).collect();
        let (mut inclusions, mut any_failed, mut any_changed) = (Vec::new(), false, false);
        while let Some(finished) = running.next().await {
            let (index, outcome, failed) = finished?;
            any_failed |= failed;
            any_changed |= outcome.changed;
            inclusions.extend(
                outcome
                    .inclusions
                    .into_iter()
                    .filter(|_| !failed)
                    .map(|inclusion| (index, inclusion)),
            );
        }
        self.pace.adapt(task, any_changed);
        if any_failed {
            self.spread_failure(task, is_fatal);
        }
        inclusions.sort_by_key(|(index, _)| *index);
        let inclusions = inclusions
            .into_iter()
            .map(|(index, inclusion)| (Arc::clone(&working[index]), inclusion));
        self.include(task, &title, inclusions.collect(), upcoming).await
    }

    fn announce(&self, task: &Task, title: &str) {
        self.announced.set(Some(task));
        let (is_handler, origin) = (task.context.in_handlers, task.origin());
        self.run.emit(&Event::TaskStarted { name: title, is_handler, origin });
    }

    /// Keeps a result under its own task's heading when hosts are at different tasks.
    pub fn return_to(&self, task: &Task, title: &str) {
        if self.announced.get() != Some(task) {
            self.announce(task, title);
        }
    }

    fn is_rescuable(&self, task: &Task, host: &Host) -> bool {
        task.context.rescuable || self.rescuable_flushes.borrow().contains(host)
    }

    fn throttle(&self, turn: &Turn) -> Result<Rc<Semaphore>> {
        match turn.setting::<usize>("throttle")?.filter(|limit| *limit > 0) {
            Some(limit) => {
                let made = || Rc::new(Semaphore::new(limit.min(self.hosts.len())));
                Ok(Rc::clone(
                    self.throttles.borrow_mut().entry(Arc::as_ptr(&turn.task)).or_insert_with(made),
                ))
            }
            None => Ok(Rc::new(Semaphore::new(Semaphore::MAX_PERMITS))),
        }
    }

    /// Reports an outcome and draws its consequences. Returns whether it stopped the host.
    pub fn conclude(&self, turn: &Turn, title: &str, outcome: &Outcome) -> Result<bool> {
        let (task, host) = (&turn.task, &turn.host);
        let ignored = match outcome.status {
            Status::Failed => turn.flag("ignore_errors"),
            Status::Unreachable => turn.flag("ignore_unreachable"),
            Status::Ok | Status::Skipped => false,
        };
        self.return_to(task, title);
        self.run.emit(&Event::HostFinished(Finished {
            host,
            task: title,
            origin: task.origin(),
            outcome,
            ignored,
        }));
        self.run.count(host, |counts| match outcome.status {
            Status::Skipped => counts.skipped += 1,
            Status::Failed if !ignored && self.is_rescuable(task, host) => counts.rescued += 1,
            Status::Failed if !ignored => counts.failed += 1,
            Status::Unreachable if !ignored => counts.unreachable += 1,
            // An include counts once for each file that it loads.
            Status::Ok if task.action.is_include() => {}
            _ => {
                counts.ok += 1;
                counts.changed += u32::from(outcome.changed);
                counts.ignored += u32::from(ignored);
            }
        });
        if outcome.status != Status::Skipped {
            *self.tasks_done.borrow_mut().entry(Arc::clone(host)).or_default() += 1;
        }
        if let Some(name) = task.own("register") {
            turn.remember(Level::SetFact, &map! { name => outcome.registered() });
        }
        let alone = std::slice::from_ref(host);
        match outcome.status {
            Status::Ok if outcome.changed => self.notify(turn)?,
            Status::Failed if !ignored => {
                let description =
                    map! { "name" => task.own("name"), "action" => &task.action_name };
                let failure = map! { "ansible_failed_task" => description, "ansible_failed_result" => outcome.registered() };
                turn.remember(Level::SetFact, &failure);
                self.shift(alone, Standing::Active, Standing::Failing);
            }
            Status::Unreachable if !ignored => {
                self.run.unreachable.borrow_mut().insert(Arc::clone(host));
                self.shift(alone, Standing::Active, Standing::Unreachable);
            }
            _ => {}
        }
        Ok(self.standing(host) != Some(Standing::Active))
    }

    fn spread_failure(&self, task: &Task, is_fatal: bool) {
        if !self.in_lockstep {
            return;
        }
        let failing = self.with_standing(&self.hosts, Standing::Failing).len();
        let share = 100.0 * failing as f64 / self.hosts.len() as f64;
        let too_many =
            !task.context.rescuable && self.max_fail_percentage.is_some_and(|most| share > most);
        if is_fatal || too_many {
            self.shift(&self.hosts, Standing::Active, Standing::Failing);
            self.ending.set(Ending { ends_run: too_many, ..self.ending.get() });
        }
    }
}
