//! Notifying handlers, and running those that were notified.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use futures_util::future::LocalBoxFuture;

use super::batch::{Batch, Standing};
use super::read_ahead::Upcoming;
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;
use crate::engine::task::turn::Turn;
use crate::engine::{Host, Result};
use crate::playbook::Task;

#[derive(Default)]
pub struct Handlers {
    /// In the order in which they run.
    known: RefCell<Vec<Arc<Task>>>,
    /// The handlers that may answer to a topic. Under `None` are those that have a template for one.
    by_topic: RefCell<HashMap<Option<String>, Vec<usize>>>,
    /// A handler's index, with a host that waits for it.
    notified: RefCell<HashSet<(usize, Host)>>,
}

impl Handlers {
    pub fn new(known: &[Arc<Task>]) -> Self {
        let handlers = Self::default();
        handlers.add(known.to_vec());
        handlers
    }

    pub fn add(&self, handlers: Vec<Arc<Task>>) {
        let (mut known, mut by_topic) = (self.known.borrow_mut(), self.by_topic.borrow_mut());
        for handler in handlers {
            for topic in handler.own("name").into_iter().chain(handler.context.entries("listen")) {
                let topic = (!topic.has_template()).then(|| topic.to_string());
                by_topic.entry(topic).or_default().push(known.len());
            }
            known.push(handler);
        }
    }

    fn candidates(&self, topic: &str) -> BTreeSet<usize> {
        let without_role = topic.match_indices(" : ").map(|(at, mark)| &topic[at + mark.len()..]);
        let keys = without_role.chain([topic]).map(|name| Some(name.to_owned())).chain([None]);
        let by_topic = self.by_topic.borrow();
        keys.filter_map(|key| by_topic.get(&key)).flatten().copied().collect()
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
        let known = self.handlers.known.borrow();
        for index in self.handlers.candidates(topic).into_iter().rev() {
            let handler = &known[index];
            let text = |value: &Value| -> Result<String> {
                if !value.has_template() {
                    return Ok(value.to_string());
                }
                let (parser, context) = (&self.run.parser, &handler.context);
                let scope = parser.scope(context, None, std::slice::from_ref(&self.magic))?;
                let templar = parser.templar_of(scope.in_play(&self.roster), context);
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
            for index in (0..).take_while(|_| !self.handlers.notified.borrow().is_empty()) {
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
