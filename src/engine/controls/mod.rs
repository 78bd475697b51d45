//! The actions that need no host: they work on variables, the inventory or the terminal.

mod argument_spec;
mod include_vars;
mod inventory;
mod messages;
mod pause;
mod stats;

use super::task::turn::Turn;
use super::{Outcome, Result};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;
use crate::input::credentials;
use crate::map;
use crate::playbook::Control;
use crate::vars::{self, Level};

impl Turn {
    pub async fn control(&self, control: Control) -> Result<Outcome> {
        match control {
            Control::AddHost => self.add_host(),
            Control::Assert => self.assert(),
            Control::AsyncStatus => {
                Ok(self.async_status().await.unwrap_or_else(|error| Outcome::of_error(&error)))
            }
            Control::Debug => self.debug(),
            Control::Fail => self.fail(),
            Control::GroupBy => self.group_by(),
            Control::Include | Control::IncludeRole | Control::IncludeTasks => {
                self.choose_inclusion()
            }
            Control::IncludeVars => self.include_vars(),
            Control::Pause => self.pause().await,
            Control::SetFact => self.set_fact(),
            Control::SetStats => self.set_stats(),
            Control::ValidateArgumentSpec => self.validate_argument_spec(),
            Control::ImportRole | Control::ImportTasks | Control::Meta => {
                Err(Diagnostic::about(&self.task.action_name, "this action cannot be used here"))
            }
        }
    }

    fn set_fact(&self) -> Result<Outcome> {
        let mut turn = self.clone();
        // What a `with_*` item touched was never rendered again.
        if self.task.looping.as_ref().is_none_or(|looping| looping.lookup.is_none()) {
            turn.templar = turn.templar.rendering_again();
        }
        let mut facts = turn.arguments(&[])?.as_map().cloned().unwrap_or_default();
        let cacheable =
            facts.shift_remove("cacheable").as_ref().and_then(Value::to_flag).unwrap_or(false);
        if facts.is_empty() {
            return Err(Diagnostic::about(
                &self.task.action_name,
                "set_fact needs at least one `name: value`",
            ));
        }
        for (name, value) in &facts {
            vars::check_name(name)?;
            credentials::notice(name, value);
        }
        if cacheable {
            self.remember(Level::Facts, &facts);
        }
        Ok(Outcome {
            learned_at: Some(Level::SetFact),
            ..Outcome::ok(map! { "ansible_facts" => facts })
        })
    }
}
