//! Reads what a foreign module or action plugin returned.

use crate::base::value::{Map, Value};
use crate::engine::{Outcome, Status};
use crate::modules::Diff;
use crate::template::to_json;

pub fn of_result(mut values: Map, shows_diffs: bool) -> Outcome {
    let is_message = values.get("_ansible_verbose_always").is_some_and(Value::is_truthy);
    values.retain(|name, _| {
        !name.as_str().is_some_and(|name| name.starts_with("_ansible_") || name == "invocation")
    });
    let has_bad_code = values.get("rc").is_some_and(|code| code.to_string() != "0");
    let mut flag = |name| values.shift_remove(name).as_ref().map(Value::is_truthy);
    let changed = flag("changed").unwrap_or(false);
    let status =
        match (flag("unreachable"), flag("failed").unwrap_or(has_bad_code), flag("skipped")) {
            (Some(true), ..) => Status::Unreachable,
            (_, true, _) => Status::Failed,
            (.., Some(true)) => Status::Skipped,
            _ => Status::Ok,
        };
    let diffs = values.get("diff").filter(|_| shows_diffs && changed).map(Value::one_or_many);
    let diffs = diffs.unwrap_or_default().iter().filter_map(diff).collect();
    Outcome { status, changed, is_message, diffs, ..Outcome::ok(values) }
}

fn diff(entry: &Value) -> Option<Diff> {
    let side = |name| match entry.get(name) {
        Some(table) if table.as_map().is_some() => Some(to_json(table, Some(4), true) + "\n"),
        text => text.map(|text| if text.is_null() { String::new() } else { text.to_string() }),
    };
    let subject = entry.get("after_header").or(entry.get("before_header"));
    let (before, after) = match side("before").zip(side("after")) {
        Some(sides) => sides,
        None => (String::new(), side("prepared")?),
    };
    Some(Diff { subject: subject.map(Value::to_string).unwrap_or_default(), before, after })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;

    #[test]
    fn an_exit_code_fails_only_a_result_that_does_not_say() {
        let status = |values| of_result(values, false).status;
        assert_eq!(status(map! { "rc" => 1 }), Status::Failed);
        assert_eq!(status(map! { "rc" => 1, "failed" => false }), Status::Ok);
        assert_eq!(status(map! { "rc" => "0", "skipped" => true }), Status::Skipped);
    }
}
