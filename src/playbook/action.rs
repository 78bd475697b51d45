//! What a task does, and the several ways to write its arguments.

use super::{Result, keywords};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value};
use crate::input::keyvalue;
use crate::modules::registry::Entry;
use crate::plugins::Foreign;

#[derive(Clone, Copy)]
pub enum Action {
    Module(&'static Entry),
    Control(Control),
    /// A module or an action plugin of the user's, or of their Ansible's.
    Foreign(&'static Foreign),
    /// A module that distgl lacks, behind a condition. An error if a host reaches it.
    Unsupported,
}

/// The actions that the engine carries out itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    AddHost,
    Assert,
    AsyncStatus,
    Debug,
    Fail,
    GroupBy,
    ImportRole,
    ImportTasks,
    /// The bare `include` of older Ansible.
    Include,
    IncludeRole,
    IncludeTasks,
    IncludeVars,
    Meta,
    Pause,
    SetFact,
    SetStats,
    ValidateArgumentSpec,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MetaAction {
    ClearFacts,
    ClearHostErrors,
    EndBatch,
    EndHost,
    EndPlay,
    EndRole,
    FlushHandlers,
    Noop,
    RefreshInventory,
    ResetConnection,
}

/// Each with its name, and the argument that takes the text of `name: text`.
const CONTROLS: &[(Control, &str, Option<&str>)] = &[
    (Control::AddHost, "add_host", None),
    (Control::Assert, "assert", None),
    (Control::AsyncStatus, "async_status", None),
    (Control::Debug, "debug", None),
    (Control::Fail, "fail", None),
    (Control::GroupBy, "group_by", None),
    (Control::ImportRole, "import_role", Some("name")),
    (Control::ImportTasks, "import_tasks", Some("file")),
    (Control::Include, "include", Some("file")),
    (Control::IncludeRole, "include_role", Some("name")),
    (Control::IncludeTasks, "include_tasks", Some("file")),
    (Control::IncludeVars, "include_vars", Some("file")),
    (Control::Meta, "meta", Some("action")),
    (Control::Pause, "pause", None),
    (Control::SetFact, "set_fact", None),
    (Control::SetStats, "set_stats", None),
    (Control::ValidateArgumentSpec, "validate_argument_spec", None),
];

/// In a command line, only these `key=value` words are arguments. The others belong to the command.
const COMMAND_ARGUMENTS: &[&str] = &[
    "chdir",
    "creates",
    "executable",
    "removes",
    "stdin",
    "stdin_add_newline",
    "strip_empty_ends",
    "warn",
];

/// A task's arguments before templating.
#[derive(Clone, Default)]
pub struct Arguments {
    pub written: Map,
    /// Texts that must each render to further arguments, below the written ones.
    pub computed: Vec<Value>,
}

impl Control {
    pub(super) fn find(name: &str) -> Option<Self> {
        let name = short_name(name);
        CONTROLS.iter().find(|(_, known, _)| *known == name).map(|(control, ..)| *control)
    }

    pub(super) fn names() -> impl Iterator<Item = &'static str> {
        CONTROLS.iter().map(|(_, name, _)| *name)
    }

    /// `None` where any name is valid, or where the arguments are checked while parsing.
    pub fn argument_names(self) -> Option<&'static [&'static str]> {
        Some(match self {
            Self::Assert => &["that", "fail_msg", "msg", "success_msg", "quiet"],
            Self::AsyncStatus => &["jid", "mode"],
            Self::Debug => &["msg", "var", "verbosity"],
            Self::Fail => &["msg"],
            Self::GroupBy => &["key", "parents"],
            Self::IncludeTasks => &["file", "apply"],
            Self::Pause => &["seconds", "minutes", "prompt", "echo"],
            Self::SetStats => &["data", "per_host", "aggregate"],
            _ => return None,
        })
    }
}

pub fn short_name(name: &str) -> &str {
    name.strip_prefix("ansible.builtin.").or(name.strip_prefix("ansible.legacy.")).unwrap_or(name)
}

impl Action {
    fn description(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Module(entry) => (entry.name(), entry.free_form),
            Self::Control(control) => (CONTROLS.iter().find(|(known, ..)| *known == control))
                .map_or(("", None), |(_, name, free_form)| (*name, *free_form)),
            Self::Foreign(foreign) => (foreign.name.as_str(), Some("_raw_params")),
            Self::Unsupported => ("", Some("text")),
        }
    }

    pub fn name(self) -> &'static str {
        self.description().0
    }

    pub fn is(self, control: Control) -> bool {
        matches!(self, Self::Control(own) if own == control)
    }

    pub fn is_include(self) -> bool {
        matches!(
            self,
            Self::Control(Control::Include | Control::IncludeRole | Control::IncludeTasks)
        )
    }

    /// Adds the arguments in `value`, which is a mapping, `key=value` text or a template.
    pub fn read_arguments(self, value: &Value, arguments: &mut Arguments) -> Result<()> {
        if value.is_null() {
            return Ok(());
        }
        if value.as_list().is_some() || value.as_map().is_some() {
            arguments.written.extend(keywords::mapping(value, "a task's arguments")?.clone());
            return Ok(());
        }
        // YAML reads the command `true` as a boolean.
        let text = if value.as_str().is_some() {
            value.clone()
        } else {
            Value::from(value.as_typed()).placed_like(value)
        };
        let (name, free_form) = self.description();
        let is_command = match self {
            Self::Foreign(_) => ["command", "shell", "raw", "script"].contains(&short_name(name)),
            _ => matches!(self, Self::Module(_)) && free_form.is_some(),
        };
        let (pairs, rest) =
            keyvalue::parse(&text, |key| !is_command || COMMAND_ARGUMENTS.contains(&key))?;
        arguments.written.extend(pairs);
        match (rest, free_form) {
            (None, _) => {}
            (Some(rest), _)
                if matches!(self, Self::Foreign(_)) && !is_command && rest.has_template() =>
            {
                arguments.computed.push(rest)
            }
            (Some(rest), Some(argument)) => {
                drop(arguments.written.insert(Value::from(argument).placed_like(value), rest))
            }
            (Some(rest), None) => arguments.computed.push(rest),
        }
        Ok(())
    }

    /// The arguments in a `value` of which nothing is left to render.
    pub fn settled_arguments(self, value: &Value) -> Result<Map> {
        let mut read = Arguments::default();
        self.read_arguments(value, &mut read)?;
        if read.computed.is_empty() {
            return Ok(read.written);
        }
        Err(Diagnostic::about(
            value,
            format!("{} takes named arguments, not free text", self.name()),
        )
        .hint("write each as `key: value` or `key=value`, and quote values with spaces"))
    }
}
