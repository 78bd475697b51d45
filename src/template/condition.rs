//! Conditions such as `when`, with the forms that only older Ansible releases accept.

use super::compile::{self, Form};
use super::error::{Result, TemplateError};
use super::python::Python;
use super::{Templar, Val, limits, runtime};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::Value;

impl Templar {
    /// Evaluates one entry of `when`, `until`, `failed_when`, `changed_when` or `assert`.
    pub fn condition(&self, condition: &Value) -> Result<bool> {
        limits::metered(|| limits::rendering(condition, None, || self.decide(condition)))
            .map_err(|error| error.at(condition))
    }

    fn decide(&self, condition: &Value) -> Result<bool> {
        let text = condition.as_str().map(str::trim);
        let result = match text {
            _ if condition.is_null() || text == Some("") => {
                limits::warn(older_form("an empty condition counts as true", "remove it"));
                return Ok(true);
            }
            None => self.import(condition),
            Some("True" | "true") => return Ok(true),
            Some("False" | "false") => return Ok(false),
            Some(_) if !condition.is_templatable() => return Err(not_authored()),
            Some(text) => {
                if condition.has_template() {
                    limits::warn(older_form(
                        "a condition holds `{{ }}`",
                        "a condition is already an expression: name variables without the braces",
                    ));
                }
                match compile::inline(text, Form::Condition) {
                    Ok(program) => runtime::run(self, &program)?,
                    Err(_) if condition.has_template() => self.render_then_evaluate(text)?,
                    Err(error) => return Err(error),
                }
            }
        };
        let verdict = runtime::truth(&result)?;
        let is_false_text = result.as_str().is_some_and(|text| text.eq_ignore_ascii_case("false"));
        if result.as_bool().is_none() && !condition.has_template() && !is_false_text {
            limits::warn(older_form(
                "a condition's result is not a boolean",
                "compare it, or add `| bool` or `is truthy`",
            ));
        }
        Ok(verdict)
    }

    /// The rendered text becomes code, so it may hold only what the author wrote, and numbers.
    fn render_then_evaluate(&self, text: &str) -> Result<Val> {
        let program = compile::inline(text, Form::Template)?;
        let pieces = runtime::pieces(self, &program)?;
        let is_harmless = |piece: &Val| {
            piece.is_safe()
                || piece.as_str().is_none_or(|text| {
                    matches!(text, "True" | "False" | "true" | "false")
                        || text.parse::<i64>().is_ok()
                })
        };
        let is_authored = pieces.iter().all(is_harmless);
        let result = runtime::join(pieces)?;
        match result.as_str() {
            None | Some("") => Ok(result),
            Some(code) if is_authored => {
                runtime::run(self, &compile::inline(code, Form::Expression)?)
            }
            Some(_) => Err(not_authored()),
        }
    }
}

pub(super) fn older_form(message: &str, hint: &str) -> Diagnostic {
    Diagnostic::new(format!("{message}, which newer Ansible releases refuse")).hint(hint)
}

pub(super) fn not_authored() -> TemplateError {
    TemplateError::new(
        "text that was computed, or came from a host, is never evaluated as an expression",
    )
    .hint("write the expression out, and name variables in it without `{{ }}`")
}
