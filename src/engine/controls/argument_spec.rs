//! `validate_argument_spec`: checks variables against a role's specification.

use serde::Deserialize;

use crate::base::value::{Map, Value, from_value};
use crate::engine::task::turn::Turn;
use crate::engine::{Outcome, Result};
use crate::map;

#[derive(Deserialize)]
struct Validate {
    argument_spec: Value,
    provided_arguments: Option<Value>,
}

impl Turn {
    pub(super) fn validate_argument_spec(&self) -> Result<Outcome> {
        let Validate { argument_spec, provided_arguments } =
            from_value(&self.arguments(&[])?, "validate_argument_spec")?;
        let mut given = Map::default();
        for name in argument_spec.as_map().into_iter().flat_map(Map::keys) {
            given.extend(
                self.templar.variable(&name.to_string())?.map(|value| (name.clone(), value)),
            );
        }
        given.extend(
            provided_arguments.as_ref().and_then(Value::as_map).cloned().unwrap_or_default(),
        );
        let mut errors = Vec::new();
        check_options(&argument_spec, &given, "", &mut errors);
        if errors.is_empty() {
            return Ok(Outcome::ok(map! { "msg" => "The arg spec validation passed" }));
        }
        let message = format!("Validation of arguments failed:\n{}", errors.join("\n"));
        Ok(Outcome::ok(map! { "argument_errors" => errors }).failing(message))
    }
}

fn check_options(options: &Value, given: &Map, prefix: &str, errors: &mut Vec<String>) {
    let Some(options) = options.as_map() else { return };
    errors.extend(
        given
            .keys()
            .filter(|name| !options.contains_key(*name))
            .map(|name| format!("unsupported parameter: {prefix}{name}")),
    );
    for (name, spec) in options {
        let is_required = spec.get("required").is_some_and(Value::is_truthy);
        match given.get(name).filter(|value| is_required || !value.is_null()) {
            Some(value) => check_value(spec, value, &format!("{prefix}{name}"), errors),
            None if is_required => {
                errors.push(format!("missing required arguments: {prefix}{name}"))
            }
            None => {}
        }
    }
}

fn check_value(spec: &Value, value: &Value, name: &str, errors: &mut Vec<String>) {
    let type_named = |key| spec.get(key).and_then(Value::as_str);
    let own_type = type_named("type").unwrap_or("str");
    if !fits(value, own_type) {
        return errors.push(format!(
            "argument '{name}' is {} and cannot be converted to {own_type}",
            value.describe_type()
        ));
    }
    let is_list = own_type == "list";
    let items =
        if is_list { from_value(value, name).unwrap_or_default() } else { vec![value.clone()] };
    for item in &items {
        if let Some(wanted) = type_named("elements").filter(|wanted| is_list && !fits(item, wanted))
        {
            errors.push(format!(
                "an element of '{name}' is {} and cannot be converted to {wanted}",
                item.describe_type()
            ));
        }
        let is_item = |choice: &Value| {
            choice.to_string() == item.to_string()
                || (choice.to_flag().is_some() && choice.to_flag() == item.to_flag())
        };
        if let Some(choices) = spec
            .get("choices")
            .and_then(Value::as_list)
            .filter(|choices| !choices.iter().any(is_item))
        {
            let choices: Vec<_> = choices.iter().map(Value::to_string).collect();
            errors.push(format!(
                "value of {name} must be one of: {}, got: {item}",
                choices.join(", ")
            ));
        }
        if let (Some(options), Some(given)) = (spec.get("options"), item.as_map()) {
            check_options(options, given, &format!("{name}."), errors);
        }
    }
}

fn fits(value: &Value, type_name: &str) -> bool {
    match type_name {
        "bool" => value.to_flag().is_some(),
        "int" => from_value::<i64>(value, "").is_ok(),
        "float" => from_value::<f64>(value, "").is_ok(),
        "list" => value.as_map().is_none(),
        "dict" => from_value::<std::collections::BTreeMap<String, Value>>(value, "").is_ok(),
        _ => true,
    }
}
