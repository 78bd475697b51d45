//! `debug`, `assert` and `fail`.

use serde::Deserialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value, from_value};
use crate::engine::task::turn::Turn;
use crate::engine::{Outcome, Result, Status};
use crate::map;

#[derive(Deserialize)]
struct Debug {
    #[serde(default)]
    verbosity: u8,
    var: Option<Value>,
}

#[derive(Deserialize)]
struct Assert {
    that: Option<Value>,
    #[serde(alias = "msg")]
    fail_msg: Option<Value>,
    success_msg: Option<Value>,
    #[serde(default)]
    quiet: bool,
}

#[derive(Deserialize)]
struct Fail {
    msg: Option<Value>,
}

fn message(values: Map) -> Outcome {
    Outcome { is_message: true, ..Outcome::ok(values) }
}

impl Turn {
    pub(super) fn debug(&self) -> Result<Outcome> {
        let mut arguments = self.arguments(&["var"])?.as_map().cloned().unwrap_or_default();
        // Taken out first, because a null message is still a message.
        let text = arguments.shift_remove("msg");
        let Debug { verbosity, var } = from_value(&arguments.into(), "debug")?;
        if verbosity > self.batch.run.options.verbosity {
            return Ok(Outcome::skipped(
                map! { "skipped_reason" => "Verbosity threshold not met." },
            ));
        }
        match (self.task.arguments.written.get("var").or(var.as_ref()), text) {
            (Some(expression), Some(_)) => {
                Err(Diagnostic::about(expression, "debug takes `msg` or `var`, not both"))
            }
            (Some(expression), None) => {
                let value = match self.templar.evaluate(expression) {
                    Err(error) if error.undefined => {
                        format!("VARIABLE IS NOT DEFINED!: {}", error.diagnostic.message).into()
                    }
                    value => value?,
                };
                Ok(message(map! { self.templar.render(expression)?.to_string() => value }))
            }
            (None, text) => {
                Ok(message(map! { "msg" => text.unwrap_or_else(|| "Hello world!".into()) }))
            }
        }
    }

    pub(super) fn assert(&self) -> Result<Outcome> {
        let Assert { that, fail_msg, success_msg, quiet } =
            from_value(&self.arguments(&["that"])?, "assert")?;
        let that = self.task.arguments.written.get("that").cloned().or(that);
        let mut that =
            that.ok_or_else(|| Diagnostic::about(&self.task.action_name, "assert needs `that`"))?;
        if that.as_str().is_some() && that.has_template() {
            that = self
                .templar
                .render(&that)
                .ok()
                .filter(|list| list.as_list().is_some())
                .unwrap_or(that);
        }
        let outcome = match self.first_false(that.one_or_many())? {
            Some(condition) => {
                let text = fail_msg.unwrap_or_else(|| "Assertion failed".into());
                let values = map! { "assertion" => condition.to_string(), "evaluated_to" => false, "msg" => text };
                Outcome { status: Status::Failed, ..Outcome::ok(values) }
            }
            None => Outcome::ok(
                map! { "msg" => success_msg.unwrap_or_else(|| "All assertions passed".into()) },
            ),
        };
        Ok(Outcome { is_message: !quiet, ..outcome })
    }

    pub(super) fn fail(&self) -> Result<Outcome> {
        let Fail { msg } = from_value(&self.arguments(&[])?, "fail")?;
        let text = msg.unwrap_or_else(|| "Failed as requested from task".into());
        Ok(Outcome { status: Status::Failed, ..Outcome::ok(map! { "msg" => text }) })
    }
}
