//! Refuses, before any host is touched, what could only fail halfway through a run.

use std::collections::HashSet;
use std::path::PathBuf;

use super::{Action, Control, MetaAction, Parser, Play, Result, Task, keywords, tasks_in};
use crate::diagnostic::Diagnostic;
use crate::template;
use crate::value::{Map, Value, from_value};

/// Modules for systems that distgl's hosts never are, which portable roles keep behind a `when`.
const OTHER_PLATFORMS: &[&str] = &[
    "apk",
    "dnf",
    "dnf5",
    "firewalld",
    "homebrew",
    "homebrew_cask",
    "launchd",
    "macports",
    "openbsd_pkg",
    "pacman",
    "pkgng",
    "portage",
    "redhat_subscription",
    "rhsm_repository",
    "rpm_key",
    "seboolean",
    "sefcontext",
    "selinux",
    "seport",
    "yum",
    "yum_repository",
    "zypper",
    "zypper_repository",
];

impl Parser {
    pub(super) fn preflight(&self, play: &Play) -> Result<()> {
        self.scope(&play.context, None, &[])?;
        let mut seen = HashSet::new();
        play.tasks().chain(&play.handlers).try_for_each(|task| self.check_task(task, &mut seen))
    }

    fn check_task(&self, task: &Task, seen: &mut HashSet<PathBuf>) -> Result<()> {
        let context = &task.context;
        let conditional = context.has("when") || context.in_handlers;
        let may_fail = context.rescuable
            || context.has("failed_when")
            || context
                .values("ignore_errors")
                .next()
                .is_some_and(|value| value.to_flag() != Some(false));
        match task.action {
            Action::Unsupported if task.action_name.has_template() => Ok(()),
            Action::Unsupported if conditional && is_for_elsewhere(task) => Ok(()),
            Action::Unsupported => Err(task.unsupported()),
            Action::Control(Control::Meta) => match task.arguments.written.get("action") {
                Some(action) if !action.has_template() => {
                    from_value::<MetaAction>(action, "meta").map(drop)
                }
                _ => Ok(()),
            },
            _ if may_fail => Ok(()),
            action => {
                check_argument_names(task)?;
                if conditional {
                    return Ok(());
                }
                task.arguments.written.values().try_for_each(template::check_syntax)?;
                keywords::check_condition_syntax(&context.keywords)?;
                if action.is(Control::IncludeTasks) {
                    self.check_included(task, seen)
                } else {
                    Ok(())
                }
            }
        }
    }

    /// Follows an include whose file is known. A missing one may still be made by the play.
    fn check_included(&self, include: &Task, seen: &mut HashSet<PathBuf>) -> Result<()> {
        let name = include.arguments.written.get("file").filter(|name| !name.has_template());
        let path = name.and_then(|name| self.find_tasks(&name.to_string(), &include.context).ok());
        let Some(path) = path.filter(|path| seen.insert(path.clone())) else { return Ok(()) };
        let context =
            self.included_context(include, include.arguments.written.get("apply"), Map::new())?;
        // What the file imports may depend on variables that only the run will have.
        let document = self.loader.load(&path)?;
        if format!("{document:?}").contains("import_") {
            return Ok(());
        }
        tasks_in(&self.include_tasks(&path, &context)?.steps)
            .try_for_each(|task| self.check_task(task, seen))
    }
}

fn is_for_elsewhere(task: &Task) -> bool {
    let name = task.action_name.to_string();
    let short = name.rsplit('.').next().unwrap_or_default();
    let in_collection = name.contains('.') && !name.starts_with("ansible.builtin.");
    OTHER_PLATFORMS.contains(&short) || short.starts_with("win_") || in_collection
}

fn check_argument_names(task: &Task) -> Result<()> {
    let known: Vec<&str> = match task.action {
        Action::Module(entry) => (entry.argument_names)(),
        Action::Control(control) => match control.argument_names() {
            Some(names) => names.to_vec(),
            None => return Ok(()),
        },
        Action::Unsupported => return Ok(()),
    };
    let is_unknown = |(key, value): &(&Value, &Value)| {
        !known.contains(&key.as_str().unwrap_or_default()) && !value.to_string().contains("omit")
    };
    match task.arguments.written.iter().find(is_unknown) {
        Some((key, _)) => {
            Err(Diagnostic::about(key, format!("{} has no argument `{key}`", task.action.name()))
                .at(task.origin())
                .suggest(&key.to_string(), known))
        }
        None => Ok(()),
    }
}
