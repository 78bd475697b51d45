//! Which keywords are valid where, and the checks on their values that need no variables.

use std::sync::Arc;

use super::{Result, short_name};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Kind, Map, Value, from_value};
use crate::input::config::Strategy;
use crate::vars;

pub type Names = &'static [&'static [&'static str]];

const EVERYWHERE: &[&str] = &[
    "any_errors_fatal",
    "become",
    "become_exe",
    "become_flags",
    "become_method",
    "become_user",
    "check_mode",
    "collections",
    "connection",
    "debugger",
    "diff",
    "environment",
    "ignore_errors",
    "ignore_unreachable",
    "module_defaults",
    "name",
    "no_log",
    "port",
    "remote_user",
    "run_once",
    "tags",
    "throttle",
    "timeout",
    "vars",
];
const BELOW_PLAY: &[&str] = &["delegate_facts", "delegate_to", "when"];

pub const PLAY: Names = &[
    EVERYWHERE,
    &[
        "fact_path",
        "force_handlers",
        "gather_facts",
        "gather_subset",
        "gather_timeout",
        "handlers",
        "hosts",
        "max_fail_percentage",
        "order",
        "post_tasks",
        "pre_tasks",
        "roles",
        "serial",
        "strategy",
        "tasks",
        "validate_argspec",
        "vars_files",
        "vars_prompt",
    ],
];
pub const PLAYBOOK_IMPORT: Names = &[EVERYWHERE, &["when"]];
pub const ROLE: Names = &[EVERYWHERE, BELOW_PLAY];
pub const BLOCK: Names = &[EVERYWHERE, BELOW_PLAY, &["always", "block", "notify", "rescue"]];
pub const TASK: Names = &[
    EVERYWHERE,
    BELOW_PLAY,
    &[
        "action",
        "args",
        "async",
        "changed_when",
        "delay",
        "failed_when",
        "listen",
        "local_action",
        "loop",
        "loop_control",
        "notify",
        "poll",
        "register",
        "retries",
        "until",
    ],
];
/// An include is a task of its own, so most keywords would not reach what it includes.
pub const INCLUDE: Names = &[&[
    "action",
    "args",
    "collections",
    "debugger",
    "ignore_errors",
    "listen",
    "loop",
    "loop_control",
    "name",
    "no_log",
    "register",
    "run_once",
    "tags",
    "timeout",
    "vars",
    "when",
]];

const FLAGS: &[&str] = &[
    "any_errors_fatal",
    "become",
    "check_mode",
    "delegate_facts",
    "diff",
    "force_handlers",
    "gather_facts",
    "ignore_errors",
    "ignore_unreachable",
    "no_log",
    "run_once",
];
const NUMBERS: &[&str] =
    &["async", "delay", "gather_timeout", "poll", "port", "retries", "throttle", "timeout"];

pub fn all(names: Names) -> impl Iterator<Item = &'static str> {
    names.iter().flat_map(|group| group.iter().copied())
}

pub fn contains(names: Names, key: &Value) -> bool {
    all(names).any(|name| key.as_str() == Some(name))
}

pub fn mapping<'a>(value: &'a Value, subject: &str) -> Result<&'a Map> {
    let wrong = || {
        Diagnostic::about(
            value,
            format!("{subject} must be a mapping, not {}", value.describe_type()),
        )
    };
    value.as_map().ok_or_else(wrong)
}

/// Nothing counts as an empty list.
pub fn list<'a>(value: Option<&'a Value>, subject: &str) -> Result<&'a [Value]> {
    let Some(value) = value.filter(|value| !value.is_null()) else { return Ok(&[]) };
    value.as_list().ok_or_else(|| {
        Diagnostic::about(value, format!("{subject} must be a list, not {}", value.describe_type()))
            .hint("start each entry with `- `")
    })
}

/// Refuses a keyword that `subject` does not have, and a value that can never be right.
pub fn check(keywords: &Map, names: Names, subject: &str) -> Result<()> {
    for (key, value) in keywords {
        if !contains(names, key) {
            let error = Diagnostic::about(key, format!("`{key}` is not a keyword of {subject}"));
            return Err(match key.as_str() {
                Some("sudo" | "su") => error.hint("use `become`"),
                Some("sudo_user" | "su_user") => error.hint("use `become_user`"),
                _ => error.suggest(&key.to_string(), all(names)),
            });
        }
        if !value.is_null() && !value.has_template() {
            check_value(key.as_str().unwrap_or_default(), value)?;
        }
    }
    Ok(())
}

fn check_value(name: &str, value: &Value) -> Result<()> {
    match name {
        "strategy" | "order" => check_supported(name, value),
        "register" if value.as_map().is_some() => {
            Err(Diagnostic::about(value, "`register` with a mapping is not supported")
                .hint("register the whole result, and take its parts with set_fact"))
        }
        "register" => vars::check_name(value),
        "debugger" if value.as_str() != Some("never") => {
            Diagnostic::about(value, "`debugger` has no effect: distgl has no debugger").warn();
            Ok(())
        }
        _ if FLAGS.contains(&name) => from_value::<bool>(value, name).map(drop),
        _ if NUMBERS.contains(&name) => from_value::<f64>(value, name).map(drop),
        _ => Ok(()),
    }
}

/// For a keyword of which distgl supports only some values.
pub fn check_supported(name: &str, value: &Value) -> Result<()> {
    let supported: &[&str] = match name {
        "become_method" => &["sudo"],
        "connection" => &["ssh", "local", "smart", "paramiko", "paramiko_ssh"],
        "strategy" => &Strategy::NAMES.map(|(name, _)| name),
        "order" => &["inventory", "reverse_inventory", "sorted", "reverse_sorted", "shuffle"],
        _ => return Ok(()),
    };
    if supported.contains(&short_name(&value.to_string())) {
        return Ok(());
    }
    Err(Diagnostic::about(value, format!("`{name}: {value}` is not supported"))
        .hint(format!("distgl supports: {}", supported.join(", "))))
}

/// The `vars` keyword, which older playbooks write as a list of mappings.
pub fn variables(keywords: &Map) -> Result<Arc<Map>> {
    let Some(value) = keywords.get("vars") else { return Ok(Arc::default()) };
    if matches!(value.kind(), Kind::List(_)) {
        Diagnostic::about(value, "`vars` as a list is accepted only by older Ansible")
            .hint("write a mapping")
            .warn();
    }
    let mut variables = Map::default();
    for part in value.one_or_many() {
        variables.extend(mapping(part, "`vars`")?.clone());
    }
    variables.keys().try_for_each(vars::check_name)?;
    Ok(Arc::new(variables))
}
