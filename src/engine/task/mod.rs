//! Carries out one task, or one item of its loop: condition, action, judgement and retries.

mod apply;
pub(super) mod background;
mod batching;
mod changes;
pub(super) mod conflicts;
mod courier;
mod diff;
mod foreign;
pub(super) mod looping;
pub(super) mod outcome;
mod registered_diff;
pub(super) mod turn;

use std::pin::pin;
use std::rc::Rc;
use std::time::Duration;

use self::background::{Detachment, Lifetime};
use self::turn::Turn;
use crate::base::effects::Effect;
use crate::base::value::Value;
use crate::base::waiting;
use crate::engine::{Event, Outcome, Result, Status};
use crate::map;
use crate::modules::Probe;
use crate::modules::registry::Entry;
use crate::playbook::Action;
use crate::vars::Level;

const DEFAULT_RETRIES: u32 = 3;
const DEFAULT_DELAY_SECONDS: f64 = 5.0;

/// Takes any number that a playbook may hold, however negative or large.
pub fn seconds(count: f64) -> Duration {
    Duration::from_secs_f64(count.clamp(0.0, 1e9))
}

impl Turn {
    pub async fn perform(&self, title: &str) -> Outcome {
        let mut outcome = Outcome::default();
        // A template waits only for one of Ansible's plugins.
        let has_waited =
            waiting::apart(pin!(async { outcome = self.perform_all(title).await })).await;
        outcome.through_ansible |= has_waited;
        outcome
    }

    async fn perform_all(&self, title: &str) -> Outcome {
        match &self.task.looping {
            Some(looping) => self
                .discreetly(self.perform_loop(looping, title))
                .await
                .unwrap_or_else(|error| self.labelled(error.into())),
            None => self.perform_once(title).await,
        }
    }

    pub async fn perform_once(&self, title: &str) -> Outcome {
        let outcome = self.discreetly(async {
            match self.skipped()? {
                None => self.until_done(title).await,
                Some(skipped) => Ok(skipped),
            }
        });
        self.labelled(outcome.await.unwrap_or_else(Outcome::from))
    }

    fn labelled(&self, mut outcome: Outcome) -> Outcome {
        outcome.no_log = self.hides_output();
        if outcome.no_log {
            outcome.diffs.clear();
        }
        if outcome.status != Status::Skipped {
            outcome.delegate = self.delegate().ok().flatten().map(|host| host.to_string());
        }
        outcome
    }

    async fn until_done(&self, title: &str) -> Result<Outcome> {
        let until = self.task.context.values("until").next();
        let retries = match self.setting::<i64>("retries")? {
            Some(retries) => u32::try_from(retries).unwrap_or(0),
            None => until.map_or(0, |_| DEFAULT_RETRIES),
        };
        let mut attempts = 0;
        loop {
            attempts += 1;
            let mut outcome = self.act_in_time().await?;
            if outcome.status == Status::Unreachable {
                return Ok(outcome);
            }
            if retries > 0 {
                outcome.set("attempts", attempts);
            }
            self.keep_facts(&outcome)?;
            self.judge(&mut outcome)?;
            let is_done = match until {
                _ if retries == 0 => true,
                Some(until) => self.seeing(&outcome)?.first_false(until.one_or_many())?.is_none(),
                None => outcome.status != Status::Failed,
            };
            if is_done {
                return Ok(outcome);
            }
            if attempts > retries {
                outcome.set("attempts", retries);
                // A `failed_when` has the last word, even when the retries have run out.
                if !outcome.values.contains_key("failed_when_result") {
                    outcome.status = Status::Failed;
                }
                return Ok(outcome);
            }
            self.batch.run.emit(&Event::Retrying {
                host: &self.host,
                task: title,
                retries_left: retries + 1 - attempts,
            });
            let _time_passes = Effect::begin();
            tokio::time::sleep(seconds(self.setting("delay")?.unwrap_or(DEFAULT_DELAY_SECONDS)))
                .await;
        }
    }

    async fn act_in_time(&self) -> Result<Outcome> {
        let acting = async {
            match self.action()? {
                Action::Module(entry) => self.run_module(entry).await,
                Action::Control(control) => self.control(control).await,
                Action::Foreign(foreign) => Box::pin(self.run_foreign(foreign)).await,
                Action::Unsupported => Err(self.task.unsupported(&self.batch.run.site.catalogue)),
            }
        };
        let Some(limit) = self.setting::<f64>("timeout")?.filter(|limit| *limit > 0.0) else {
            return acting.await;
        };
        // Apart once more, so that the time can run out while a template waits.
        let mut acted = None;
        let has_waited = {
            let acting = pin!(async { acted = Some(acting.await) });
            tokio::time::timeout(seconds(limit), waiting::apart(acting)).await
        };
        let (Ok(has_waited), Some(acted)) = (has_waited, acted) else {
            let mut outcome =
                Outcome::failed(format!("Task failed: Timed out after {limit} second(s)."));
            outcome.set("timedout", map! { "period" => limit as i64 });
            return Ok(outcome);
        };
        acted.map(|it| Outcome { through_ansible: it.through_ansible || has_waited, ..it })
    }

    async fn run_module(&self, entry: &'static Entry) -> Result<Outcome> {
        let arguments = self.arguments(&[])?;
        let (module, probe) = match entry.with_arguments(&arguments) {
            Ok(module) => (module, self.probe()?),
            Err(error) => return Ok(error.into()),
        };
        let Some(limit) = self.async_limit()? else {
            return Ok(self.carry_out(entry, &*module, &probe, None).await);
        };
        let lifetime = match entry.name() {
            "command" | "shell" => Lifetime::Command,
            _ => Lifetime::NeedsController,
        };
        let work = move |turn: Turn, probe: Probe, detached: Rc<Detachment>| {
            Box::pin(async move { turn.carry_out(entry, &*module, &probe, Some(&detached)).await })
                as _
        };
        self.run_async(lifetime, probe, limit, Box::new(work)).await
    }

    fn keep_facts(&self, outcome: &Outcome) -> Result<()> {
        let facts = outcome
            .values
            .get("ansible_facts")
            .and_then(Value::as_map)
            .filter(|_| outcome.status == Status::Ok);
        let Some(facts) = facts else { return Ok(()) };
        let level = outcome.learned_at.unwrap_or(Level::Facts);
        match self.delegate()?.filter(|_| self.flag("delegate_facts")) {
            Some(delegate) => self.batch.run.site.store.remember(&delegate, level, facts),
            None => self.remember(level, facts),
        }
        Ok(())
    }

    /// Applies `changed_when`, then `failed_when`.
    fn judge(&self, outcome: &mut Outcome) -> Result<()> {
        for keyword in ["changed_when", "failed_when"] {
            let conditions = self
                .task
                .context
                .values(keyword)
                .next()
                .map(Value::one_or_many)
                .unwrap_or_default();
            if conditions.is_empty() || outcome.status == Status::Skipped {
                continue;
            }
            let holds = match self.seeing(outcome)?.first_false(conditions) {
                Ok(first_false) => first_false.is_none(),
                Err(error) => {
                    outcome.set(&format!("{keyword}_result"), error.to_string());
                    *outcome = std::mem::take(outcome).failing(error);
                    break;
                }
            };
            if keyword == "changed_when" {
                outcome.changed = holds;
            } else {
                outcome.status = if holds { Status::Failed } else { Status::Ok };
                outcome.set("failed_when_result", holds);
            }
        }
        Ok(())
    }

    /// This turn, with `outcome` under the name that the task registers.
    fn seeing(&self, outcome: &Outcome) -> Result<Self> {
        self.with(
            self.task
                .own("register")
                .map(|name| map! { name => outcome.registered() })
                .unwrap_or_default(),
        )
    }
}
