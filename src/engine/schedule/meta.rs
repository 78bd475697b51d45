//! `meta` tasks, which steer the play and count in no recap.

use std::rc::Rc;
use std::sync::Arc;

use serde::Deserialize;

use super::batch::{Batch, Ending, Standing};
use crate::base::value::from_value;
use crate::engine::task::turn::Turn;
use crate::engine::{Event, Finished, Host, Result};
use crate::playbook::{MetaAction, Task};

#[derive(Deserialize)]
struct Meta {
    action: MetaAction,
}

impl Batch {
    pub async fn meta(
        self: &Rc<Self>,
        task: &Arc<Task>,
        title: &str,
        hosts: &[Host],
    ) -> Result<()> {
        let Meta { action } =
            from_value(&Turn::new(self, task, &hosts[0])?.arguments(&[])?, "meta")?;
        let for_all = matches!(
            action,
            MetaAction::EndPlay | MetaAction::EndBatch | MetaAction::ClearHostErrors
        );
        let mut chosen = Vec::new();
        for host in if for_all { &hosts[..1] } else { hosts } {
            let turn = Turn::new(self, task, host)?;
            if let Some(outcome) = turn.skipped()? {
                let finished = Finished {
                    host,
                    task: title,
                    origin: task.origin(),
                    outcome: &outcome,
                    ignored: false,
                };
                self.run.emit(&Event::HostFinished(finished));
                continue;
            }
            match action {
                MetaAction::ResetConnection => {
                    self.run.pool.connection(&turn.access()?.1.target).disconnect()
                }
                MetaAction::ClearFacts => self.run.site.store.forget_facts(host),
                _ => chosen.push(Arc::clone(host)),
            }
        }
        match action {
            _ if chosen.is_empty() => {}
            MetaAction::FlushHandlers => {
                if task.context.rescuable {
                    self.rescuable_flushes.borrow_mut().extend(chosen.iter().cloned());
                }
                self.flush_handlers(&chosen).await?;
                let mut rescuable = self.rescuable_flushes.borrow_mut();
                for host in &chosen {
                    rescuable.remove(host);
                }
            }
            MetaAction::EndHost => drop(self.shift(&chosen, Standing::Active, Standing::Ended)),
            MetaAction::EndRole => {
                drop(self.shift(&chosen, Standing::Active, Standing::LeavingRole))
            }
            MetaAction::EndBatch | MetaAction::EndPlay => {
                self.shift(&self.hosts, Standing::Active, Standing::Ended);
                self.ending
                    .set(Ending { ends_play: action == MetaAction::EndPlay, ..self.ending.get() });
            }
            MetaAction::ClearHostErrors => {
                self.shift(&self.hosts, Standing::Failing, Standing::Ended);
                let cleared = self.run.failed.take().into_iter().chain(self.run.unreachable.take());
                for host in cleared.filter(|host| self.standing(host).is_none()) {
                    self.roster.mark(&host, true);
                }
            }
            MetaAction::RefreshInventory => self.run.site.reload_inventory()?,
            MetaAction::Noop | MetaAction::ResetConnection | MetaAction::ClearFacts => {}
        }
        Ok(())
    }
}
