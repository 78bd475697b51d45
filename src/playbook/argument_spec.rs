//! The task that a role's argument specification implies.

use std::sync::Arc;

use super::{Catalogue, Context, Result, Step, Task};
use crate::base::value::Value;
use crate::map;

/// `document` holds `argument_specs`, with one specification for each entry point.
pub fn validation(
    catalogue: &Catalogue,
    document: &Value,
    tasks_from: Option<&str>,
    context: &Arc<Context>,
) -> Result<Option<Step>> {
    let entry_point = tasks_from.unwrap_or("main");
    let Some(spec) = document.get("argument_specs").and_then(|specs| specs.get(entry_point)) else {
        return Ok(None);
    };
    let Some(options) = spec.get("options").filter(|options| options.is_truthy()) else {
        return Ok(None);
    };
    let summary =
        spec.get("short_description").map(|text| format!(" - {text}")).unwrap_or_default();
    let name = format!("Validating arguments against arg spec '{entry_point}'{summary}");
    let keywords = map! { "name" => name, "tags" => "always" };
    let task = Task::implied(
        catalogue,
        context,
        "validate_argument_spec",
        keywords,
        map! { "argument_spec" => options },
    )?;
    Ok(Some(Step::Task(task)))
}
