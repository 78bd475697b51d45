//! Notifying handlers, and running those that were notified.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;

use super::batch::{Batch, Standing};
use super::read_ahead::Upcoming;
use super::turn::Turn;
use super::{Host, Result};
use crate::diagnostic::Diagnostic;
use crate::playbook::Task;
use crate::value::Value;

pub struct Handlers {
    /// In the order in which they run.
    known: RefCell<Vec<Arc<Task>>>,
    /// A handler's index, with a host that waits for it.
    notified: RefCell<HashSet<(usize, Host)>>,
}

impl Handlers {
    pub fn new(known: &[Arc<Task>]) -> Self {
        Self { known: known.to_vec().into(), notified: RefCell::default() }
    }

    pub fn add(&self, handlers: Vec<Arc<Task>>) {
        self.known.borrow_mut().extend(handlers);
    }
}

impl Batch {
    pub fn notify(&self, turn: &Turn) -> Result<()> {
        let Some(written) = turn.task.context.values("notify").next() else { return Ok(()) };
        let topics = match (turn.templar.render(written), turn.notified_by_items.take()) {
            (_, topics) if !topics.is_empty() => topics,
            (rendered, _) => rendered?.one_or_many().to_vec(),
        };
        for topic in topics {
            let found = self.handlers_for(&topic.to_string())?;
            if found.is_empty() {
                let missing = Diagnostic::about(
                    written,
                    format!("no handler is named `{topic}` or listens to it"),
                );
                if self.run.site.config.error_on_missing_handler {
                    return Err(missing);
                }
                missing.warn();
            }
            self.handlers
                .notified
                .borrow_mut()
                .extend(found.into_iter().map(|index| (index, Arc::clone(&turn.host))));
        }
        Ok(())
    }

    /// Every listener (of equally named ones, the last), and one handler of that name: the first
    /// in the last list that has one.
    fn handlers_for(&self, topic: &str) -> Result<Vec<usize>> {
        let (mut found, mut named, mut listener_names) = (Vec::new(), None, HashSet::new());
        for (index, handler) in self.handlers.known.borrow().iter().enumerate().rev() {
            let text = |value: &Value| -> Result<String> {
                if !value.has_template() {
                    return Ok(value.to_string());
                }
                let templar = self.run.parser.templar(&handler.context, None, &[self.magic()])?;
                Ok(templar.render(value).unwrap_or_else(|_| value.clone()).to_string())
            };
            let name = handler.own("name").map(text).transpose()?;
            let role = handler.context.roles.last();
            let is_named = name.as_ref().is_some_and(|name| {
                name == topic
                    || role.is_some_and(|role| {
                        [&role.name, &role.short_name]
                            .iter()
                            .any(|role| format!("{role} : {name}") == topic)
                    })
            });
            let topics = handler
                .context
                .entries("listen")
                .into_iter()
                .map(text)
                .collect::<Result<Vec<_>>>()?;
            let listens = topics.iter().any(|own| own == topic)
                && name.is_none_or(|name| listener_names.insert(name));
            if listens {
                found.push(index);
            }
            let list = handler.context.parent().map(Arc::as_ptr);
            if is_named && named.is_none_or(|(_, chosen)| chosen == list) {
                named = Some((index, list));
            }
        }
        found.extend(named.map(|(index, _)| index));
        Ok(found)
    }

    pub fn flush_handlers<'a>(
        self: &'a Rc<Self>,
        hosts: &'a [Host],
    ) -> LocalBoxFuture<'a, Result<()>> {
        Box::pin(async move {
            for index in 0.. {
                let Some(handler) = self.handlers.known.borrow().get(index).cloned() else { break };
                let mut waiting = self.with_standing(hosts, Standing::Active);
                waiting.retain(|host| {
                    self.handlers.notified.borrow_mut().remove(&(index, Arc::clone(host)))
                });
                if !self.ending.get().ends_run {
                    self.task(&handler, &waiting, &Upcoming::NOTHING).await?;
                }
            }
            Ok(())
        })
    }
}
