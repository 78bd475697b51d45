//! Refuses, before any host is touched, what could only fail halfway through a run.

use std::collections::HashSet;
use std::path::PathBuf;

use super::{Action, Control, MetaAction, Parsed, Parser, Play, Result, Task, keywords, tasks_in};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, from_value};
use crate::template;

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
            Action::Unsupported => Err(task.unsupported(&self.catalogue)),
            Action::Control(Control::Meta) => match task.arguments.written.get("action") {
                Some(action) if !action.has_template() => {
                    from_value::<MetaAction>(action, "meta").map(drop)
                }
                _ => Ok(()),
            },
            _ if may_fail => Ok(()),
            action => {
                self.check_argument_names(task)?;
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
        let mut parsed = Parsed { is_preview: true, ..Parsed::default() };
        tasks_in(&self.file_steps(&path, &context, &mut parsed)?)
            .try_for_each(|task| self.check_task(task, seen))
    }

    /// An unknown argument is let through if it may turn out to be `omit`.
    fn check_argument_names(&self, task: &Task) -> Result<()> {
        let known: Vec<&str> = match task.action {
            Action::Module(entry) => (entry.argument_names)(),
            Action::Control(control) => match control.argument_names() {
                Some(names) => names.to_vec(),
                None => return Ok(()),
            },
            Action::Foreign(_) | Action::Unsupported => return Ok(()),
        };
        for (key, value) in &task.arguments.written {
            if !known.contains(&key.as_str().unwrap_or_default())
                && !self.templar(&task.context, None, &[])?.may_omit(value)
            {
                let message = format!("{} has no argument `{key}`", task.action.name());
                return Err(Diagnostic::about(key, message)
                    .at(task.origin())
                    .suggest(&key.to_string(), known));
            }
        }
        Ok(())
    }
}

fn is_for_elsewhere(task: &Task) -> bool {
    let name = task.action_name.to_string();
    let short = name.rsplit('.').next().unwrap_or_default();
    let in_collection = name.contains('.') && !name.starts_with("ansible.builtin.");
    OTHER_PLATFORMS.contains(&short) || short.starts_with("win_") || in_collection
}

#[cfg(test)]
mod tests {
    use crate::playbook::testing::{parser, play};

    const MISSPELT: &str = "- file: {pth: /srv}\n";

    fn refusal(fields: &str, files: &[(&str, &str)]) -> Option<String> {
        play(&parser(), fields, files).err().map(|error| error.message)
    }

    fn refusal_of_included(tasks: &str, other: &str) -> Option<String> {
        let files = [("inner.yml", tasks), ("other.yml", other), ("roles/r/tasks/main.yml", other)];
        refusal("tasks: [include_tasks: inner.yml]", &files)
    }

    #[test]
    fn an_included_file_is_checked_whatever_else_it_holds() {
        for first in [
            "- {name: import_tasks, ping: }",
            "- command: python import_data.py",
            "- set_fact: {import_role: x}",
            "- import_tasks: '{{ later }}.yml'",
            "- block: [import_role: {name: r}]",
        ] {
            let refusal = refusal_of_included(&format!("{first}\n{MISSPELT}"), "[]");
            assert_eq!(refusal.as_deref(), Some("file has no argument `pth`"), "{first}");
        }
    }

    #[test]
    fn an_import_in_an_included_file_is_followed_only_if_it_is_settled() {
        assert!(refusal_of_included("- import_tasks: other.yml", MISSPELT).is_some());
        for waiting in [
            "- import_tasks: made_by_the_play.yml",
            "- block: [ansible.builtin.import_tasks: '{{ later }}.yml']",
            "- action: import_role name=r",
        ] {
            assert_eq!(refusal_of_included(waiting, MISSPELT), None, "{waiting}");
        }
    }

    #[test]
    fn only_the_variable_omit_excuses_an_unknown_argument() {
        let variables = "vars: {maybe: '{{ d.k }}', d: {k: '{{ omit }}'}, own: '{{ own }}'}";
        for (value, is_excused) in [
            ("'{{ x | default(omit) }}'", true),
            ("'{% if x %}{{ omit }}{% endif %}'", true),
            ("'{{ maybe }}'", true),
            ("omit", false),
            ("one line is omitted", false),
            ("'{{ omitted }} omit'", false),
            ("'{{ x.omit }}'", false),
            ("\"{{ 'omit' }}\"", false),
            ("'{{ own }}'", false),
            ("['{{ omit }}']", false),
            ("!unsafe '{{ omit }}'", false),
        ] {
            let fields = format!("{variables}, tasks: [copy: {{dest: /a, contnet: {value}}}]");
            let expected = (!is_excused).then_some("copy has no argument `contnet`");
            assert_eq!(refusal(&fields, &[]).as_deref(), expected, "{value}");
        }
    }

    #[test]
    fn a_missing_module_may_wait_only_if_it_is_conditional_and_for_elsewhere() {
        assert_eq!(refusal("tasks: [{yum: {name: a}, when: x}]", &[]), None);
        assert!(refusal("tasks: [yum: {name: a}]", &[]).is_some());
        assert!(refusal("tasks: [{cpoy: {}, when: x}]", &[]).is_some());
    }
}
