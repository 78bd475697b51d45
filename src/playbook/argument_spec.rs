//! The task that a role's or a play's argument specification implies.

use std::path::Path;
use std::sync::Arc;

use super::{Catalogue, Context, Parser, Result, Step, Task};
use crate::base::diagnostic::Diagnostic;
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
    step(catalogue, context, name, options).map(Some)
}

impl Parser {
    /// For `validate_argspec`. The specifications of `site.yml` are in `site.meta.yml`.
    pub(super) fn play_validation(
        &self,
        playbook: &Path,
        context: &Arc<Context>,
    ) -> Result<Option<Step>> {
        let Some(written) = context.keywords.get("validate_argspec") else { return Ok(None) };
        let templar = self.templar(context, None, &[])?;
        let wrong = |message: String| Diagnostic::about(written, message);
        let name = match templar.render(written)? {
            asked if asked.is_omit() || !asked.is_truthy() => return Ok(None),
            asked if asked.as_str().is_some() => asked,
            _ => templar.render(context.keywords.get("name").ok_or_else(|| {
                wrong(
                    "`validate_argspec` needs a play with a name, or a specification's name".into(),
                )
            })?)?,
        };
        let files =
            ["meta.yml", "meta.yaml", "meta.json", "meta"].map(|it| playbook.with_extension(it));
        let file = files.iter().find(|file| file.is_file());
        let file = file.ok_or_else(|| wrong(format!("there is no {}", files[0].display())))?;
        let document = self.loader.load(file)?;
        let specs = document.get("argument_specs");
        let options = specs.and_then(|specs| specs.get(&name.to_string())?.get("options"));
        let options = options.filter(|options| options.as_map().is_some()).ok_or_else(|| {
            wrong(format!("{} has no `argument_specs.{name}.options`", file.display()))
        })?;
        let name = format!("Validating arguments against arg spec {name}");
        step(&self.catalogue, context, name, options).map(Some)
    }
}

fn step(
    catalogue: &Catalogue,
    context: &Arc<Context>,
    name: String,
    options: &Value,
) -> Result<Step> {
    let keywords = map! { "name" => name, "tags" => "always" };
    let arguments = map! { "argument_spec" => options };
    Task::implied(catalogue, context, "validate_argument_spec", keywords, arguments).map(Step::Task)
}
