//! Reads what a foreign module or action plugin returned.

use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value};
use crate::engine::{Outcome, Status};
use crate::modules::Diff;
use crate::template::to_json;

/// After `ansible_`: the starts of the variables that say how a host is reached.
const LOGIN_PREFIXES: [&str; 7] =
    ["become", "ssh_", "sudo_", "su_", "shell_", "local_", "private_key"];
const LOGIN_NAMES: [&str; 9] = [
    "connection",
    "host",
    "port",
    "user",
    "password",
    "timeout",
    "executable",
    "config_file",
    "playbook_python",
];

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
    if let Some(facts) = values.get_mut("ansible_facts") {
        *facts = without_login_variables(facts);
    }
    let diffs = values.get("diff").filter(|_| shows_diffs && changed).map(Value::one_or_many);
    let diffs = diffs.unwrap_or_default().iter().filter_map(diff).collect();
    Outcome { status, changed, is_message, diffs, ..Outcome::ok(values) }
}

/// A host must not choose how, or as whom, it is reached.
fn without_login_variables(facts: &Value) -> Value {
    let Some(mut facts) = facts.as_map().cloned() else { return facts.clone() };
    facts.retain(|name, _| {
        let Some(rest) = name.as_str().and_then(|name| name.strip_prefix("ansible_")) else {
            return true;
        };
        let is_login = LOGIN_NAMES.contains(&rest)
            || rest.ends_with("_interpreter")
            || LOGIN_PREFIXES.iter().any(|start| rest.starts_with(start));
        let is_kept = !is_login || (rest.starts_with("ssh_host_key_") && rest.contains("_public"));
        if !is_kept {
            Diagnostic::new(format!("a module's fact cannot set `{name}`")).warn();
        }
        is_kept
    });
    facts.into()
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

    #[test]
    fn facts_cannot_redirect_the_login() {
        let facts = map! {
            "ansible_user_id" => 1, "ansible_host" => 2, "ansible_ssh_common_args" => 3,
            "ansible_python_interpreter" => 4, "ansible_ssh_host_key_rsa_public" => 5,
        };
        let kept = map! { "ansible_user_id" => 1, "ansible_ssh_host_key_rsa_public" => 5 };
        assert_eq!(without_login_variables(&facts.into()), kept.into());
    }
}
