//! `loop`, `with_*` and `loop_control`.

use serde::Deserialize;

use super::seconds;
use super::turn::Turn;
use crate::base::diagnostic::Diagnostic;
use crate::base::effects::Effect;
use crate::base::value::{Map, Value, from_value};
use crate::engine::{Event, Outcome, Result, Status};
use crate::playbook::Loop;
use crate::{map, vars};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Control {
    loop_var: Option<Value>,
    index_var: Option<Value>,
    extended: bool,
    extended_allitems: Option<bool>,
    pause: f64,
    label: Option<Value>,
    break_when: Value,
}

/// A loop's items, ready to be given to its task one by one.
pub struct Items {
    list: Value,
    control: Control,
}

impl Items {
    pub fn len(&self) -> usize {
        self.list.one_or_many().len()
    }

    fn name(&self) -> Value {
        self.control.loop_var.clone().unwrap_or_else(|| "item".into())
    }

    pub fn variables(&self, index: usize) -> Map {
        let (items, length) = (self.list.one_or_many(), self.len());
        let mut variables =
            map! { self.name() => &items[index], "ansible_loop_var" => self.name() };
        if let Some(name) = &self.control.index_var {
            variables.extend(map! { name => index, "ansible_index_var" => name });
        }
        if self.control.extended {
            let mut position = map! {
                "index" => index + 1, "index0" => index, "revindex" => length - index, "revindex0" => length - index - 1,
                "first" => index == 0, "last" => index + 1 == length, "length" => length,
            };
            let others = [
                (
                    "allitems",
                    Some(&self.list).filter(|_| self.control.extended_allitems != Some(false)),
                ),
                ("previtem", index.checked_sub(1).map(|previous| &items[previous])),
                ("nextitem", items.get(index + 1)),
            ];
            position.extend(
                others.into_iter().filter_map(|(name, value)| Some((name.into(), value?.clone()))),
            );
            variables.insert("ansible_loop".into(), position.into());
        }
        variables
    }
}

impl Turn {
    pub fn items(&self, looping: &Loop) -> Result<Items> {
        let mut written = self
            .task
            .own("loop_control")
            .map_or(Ok(Map::default()), |value| from_map(value, "loop_control"))?;
        for (_, value) in written
            .iter_mut()
            .filter(|(key, _)| !matches!(key.as_str(), Some("label" | "break_when")))
        {
            *value = self.templar.render(value)?;
        }
        let control: Control = from_value(&written.into(), "loop_control")?;
        [&control.loop_var, &control.index_var]
            .into_iter()
            .flatten()
            .try_for_each(vars::check_name)?;
        let list = match &looping.lookup {
            Some(lookup) => self.templar.loop_items(lookup, &looping.items)?.into(),
            None => self.templar.render(&looping.items)?,
        };
        if list.as_list().is_none() {
            let message = format!("`loop` needs a list, but got {}", list.describe_type());
            return Err(Diagnostic::about(&looping.items, message)
                .hint("for a mapping use `dict2items`, for a lookup `query`"));
        }
        Ok(Items { list, control })
    }

    pub async fn perform_loop(&self, looping: &Loop, title: &str) -> Result<Outcome> {
        let items = match self.items(looping) {
            Ok(items) => items,
            // A condition may guard the very variable that the loop runs over.
            Err(error) => return self.skipped().ok().flatten().ok_or(error),
        };
        let mut whole = Outcome {
            status: Status::Skipped,
            is_loop: true,
            no_log: self.hides_output(),
            ..Outcome::default()
        };
        let (mut results, mut previous, mut previous_changed) = (Vec::new(), Map::default(), false);
        // A fact that grows with each item would otherwise be kept at every size that it had.
        let keeps_facts =
            self.task.own("register").is_some() || self.batch.run.observer.shows_results();
        for index in 0..items.len() {
            if index > 0 && items.control.pause > 0.0 {
                let _time_passes = Effect::begin();
                tokio::time::sleep(seconds(items.control.pause)).await;
            }
            match previous_changed {
                true => self.guess_item_ahead(&items, index),
                false => self.read_items_ahead(&items, index).await,
            }
            let variables = items.variables(index);
            let turn =
                self.for_item(index, previous.drain(..).chain(variables.clone()).collect())?;
            let mut outcome = turn.perform_once(title).await;
            let label = turn.label(&items, &variables, outcome.no_log);
            for mut inclusion in outcome.inclusions.drain(..) {
                (inclusion.variables, inclusion.label) = (variables.clone(), Some(label.clone()));
                whole.inclusions.push(inclusion);
            }
            if !(self.task.action.is_include() && outcome.status == Status::Ok) {
                self.batch.return_to(&self.task, title);
                self.batch.run.emit(&Event::ItemFinished {
                    host: &self.host,
                    label: &label,
                    outcome: &outcome,
                });
            }
            if let Some(topics) =
                self.task.context.values("notify").next().filter(|topics| topics.has_template())
            {
                self.notified_by_items
                    .borrow_mut()
                    .extend_from_slice(turn.templar.render(topics)?.one_or_many());
            }
            whole.absorb(&outcome);
            previous_changed = outcome.changed;

            let mut result = outcome.registered();
            result.extend(variables);
            if !keeps_facts {
                result.shift_remove("ansible_facts");
            }
            let result = Value::from(result);
            previous.extend(self.task.own("register").map(|name| (name.clone(), result.clone())));
            results.push(result);
            let breaks = items.control.break_when.one_or_many();
            if !breaks.is_empty() && turn.with(previous.clone())?.first_false(breaks)?.is_none() {
                break;
            }
            tokio::task::coop::consume_budget().await;
        }
        match whole.status {
            Status::Skipped if results.is_empty() => whole.values.extend(map! {
                "skip_reason" => "No items in the list", "skipped_reason" => "No items in the list",
            }),
            Status::Skipped => whole.set("msg", "All items skipped"),
            Status::Ok => {
                whole.values.extend(map! { "msg" => "All items completed", "skipped" => false })
            }
            Status::Failed | Status::Unreachable => whole.set("msg", "One or more items failed"),
        }
        whole.set("results", results);
        Ok(whole)
    }

    fn label(&self, items: &Items, variables: &Map, hidden: bool) -> String {
        match &items.control.label {
            _ if hidden => "(censored due to no_log)".to_owned(),
            Some(label) => self
                .templar
                .render(label)
                .map_or_else(|error| error.to_string(), |label| label.to_string()),
            None => variables.get(&items.name()).map(Value::to_string).unwrap_or_default(),
        }
    }
}

fn from_map(value: &Value, subject: &str) -> Result<Map> {
    value
        .as_map()
        .cloned()
        .ok_or_else(|| Diagnostic::about(value, format!("`{subject}` must be a mapping")))
}

impl Outcome {
    /// Adds an item's outcome to that of its whole loop, which takes the gravest status.
    fn absorb(&mut self, item: &Outcome) {
        let gravity = |status| {
            [Status::Skipped, Status::Ok, Status::Failed, Status::Unreachable]
                .iter()
                .position(|known| *known == status)
        };
        if gravity(item.status) > gravity(self.status) {
            self.status = item.status;
        }
        self.changed |= item.changed;
        self.no_log |= item.no_log;
        self.through_ansible |= item.through_ansible;
    }
}
