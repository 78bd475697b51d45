//! What can be missing or wrong in one task: its module, keywords, arguments and templates.

use super::{Preflight, Reach, platform};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Value, from_value};
use crate::playbook::{Action, Control, MetaAction, Result, Task, catalogue, keywords};
use crate::template::{FileOptions, Flaw, Templar};

/// Keywords whose templates a task renders only when it needs them.
const RENDERED: [&str; 6] =
    ["become", "become_user", "delegate_to", "environment", "loop_control", "module_defaults"];

impl Preflight<'_> {
    pub(super) fn check(&mut self, task: &Task, templar: &Templar, reach: Reach) -> Result<()> {
        self.check_action(task, reach)?;
        self.check_keywords(task, reach)?;
        // `failed_when` forgives what the module does, but not a template in its arguments.
        let must_succeed = reach.action && !reach.is_caught && !task.context.has("failed_when");
        self.check_argument_names(task, templar, must_succeed)?;
        self.review_templates(task, templar, reach);
        self.follow(task, templar, reach, must_succeed)?;
        self.take_flaws()
    }

    pub(super) fn take_flaws(&mut self) -> Result<()> {
        std::mem::take(&mut self.review.flaws).into_iter().try_for_each(|flaw| {
            let Flaw { diagnostic, is_sure } = flaw;
            self.findings.add(diagnostic, is_sure && !self.may_have_more_plugins)
        })
    }

    fn check_action(&mut self, task: &Task, reach: Reach) -> Result<()> {
        let name = task.action_name.to_string();
        let written = task.arguments.written.get("action").filter(|it| !it.has_template());
        match (task.action, written) {
            (Action::Unsupported, _) if task.action_name.has_template() => Ok(()),
            (Action::Unsupported, _) if !reach.action && !platform::has_module(&name) => Ok(()),
            (Action::Unsupported, _) => {
                let catalogue = &self.parser.catalogue;
                // A role that was included before it may have brought the module.
                if catalogue.resolve(&name, &task.context).is_some() {
                    return Ok(());
                }
                let is_sure = reach.action && !self.may_have_more_plugins;
                self.findings.add(task.unsupported(catalogue), is_sure)
            }
            (Action::Control(Control::Meta), Some(action)) => {
                let wrong = from_value::<MetaAction>(action, "meta").err();
                wrong.map_or(Ok(()), |error| self.findings.add(error, reach.condition))
            }
            _ => {
                if let Some(flat) = catalogue::without_subfolders(&name) {
                    Diagnostic::about(
                        &task.action_name,
                        "only older collections have this long name",
                    )
                    .hint(format!("write `{flat}`"))
                    .warn();
                }
                Ok(())
            }
        }
    }

    fn check_keywords(&mut self, task: &Task, reach: Reach) -> Result<()> {
        let lookups = &self.parser.catalogue.plugins.lookups;
        if let Some(looping) = &task.looping
            && let Some(lookup) = looping.lookup.as_ref().filter(|lookup| !lookups.has(lookup))
        {
            let diagnostic = Diagnostic::from(lookups.unknown(lookup)).at(looping.items.origin());
            self.review.flaws.push(Flaw { diagnostic, is_sure: reach.items && !reach.is_caught });
        }
        let tables = task.context.entries("module_defaults").into_iter().filter_map(Value::as_map);
        for key in tables.flat_map(|table| table.keys()).filter(|key| !key.has_template()) {
            let (name, catalogue) = (key.to_string(), &self.parser.catalogue);
            let is_module = !name.starts_with("group/") && platform::has_module(&name);
            if is_module && catalogue.resolve(&name, &task.context).is_none() {
                Diagnostic::about(
                    key,
                    format!("`module_defaults` names no known module: `{name}`"),
                )
                .suggest(&name, catalogue.action_names())
                .warn();
            }
        }
        if matches!(task.action, Action::Control(_)) {
            return Ok(());
        }
        // A host's variables may overrule either.
        for keyword in ["become_method", "connection"] {
            let value = task.context.values(keyword).next().filter(|value| !value.has_template());
            if let Some(Err(error)) = value.map(|value| keywords::check_supported(keyword, value)) {
                let escalates = task.context.values("become").next().and_then(Value::to_flag);
                let is_used = keyword == "become_method" && escalates == Some(true);
                self.findings.add(error, reach.action && is_used)?;
            }
        }
        Ok(())
    }

    /// An unknown argument is let through if it may turn out to be `omit`.
    fn check_argument_names(
        &mut self,
        task: &Task,
        templar: &Templar,
        is_sure: bool,
    ) -> Result<()> {
        for text in task.arguments.computed.iter().filter(|text| !text.has_template()) {
            if let Err(error) = task.action.settled_arguments(text) {
                self.findings.add(error, is_sure)?;
            }
        }
        let known = match task.action {
            Action::Module(entry) => Some((entry.argument_names)()),
            Action::Control(control) => control.argument_names().map(<[_]>::to_vec),
            Action::Foreign(_) | Action::Unsupported => None,
        };
        let (Some(known), module) = (known, task.action.name()) else { return Ok(()) };
        for (key, value) in &task.arguments.written {
            let name = key.as_str().unwrap_or_default();
            let is_excused = || {
                key.has_template()
                    || templar.may_omit(value)
                    || (!is_sure && !platform::has_argument(module, name))
            };
            if !known.contains(&name) && !is_excused() {
                let unknown = Diagnostic::about(key, format!("{module} has no argument `{key}`"));
                let unknown = unknown.at(task.origin()).suggest(name, known.iter().copied());
                self.findings.add(unknown, is_sure)?;
            }
        }
        Ok(())
    }

    fn review_templates(&mut self, task: &Task, templar: &Templar, reach: Reach) {
        let (context, review, matters) = (&task.context, &mut self.review, !reach.is_caught);
        let is_sure = reach.action && matters;
        let mut conditions = vec![(context.entries("when"), reach.condition && matters)];
        for keyword in ["changed_when", "failed_when", "until"] {
            conditions.push((context.entries(keyword), is_sure));
        }
        for (name, value) in &task.arguments.written {
            match name.as_str() {
                Some("that") if task.action.is(Control::Assert) => {
                    let is_sure = is_sure && !context.has("failed_when");
                    conditions.push((value.one_or_many().iter().collect(), is_sure));
                }
                Some("var") if task.action.is(Control::Debug) => {
                    conditions.push((vec![value], false))
                }
                Some("apply") if task.action.is_include() => {}
                _ => review.value(templar, value, is_sure && !context.has("failed_when")),
            }
        }
        for (entries, is_sure) in conditions {
            for (index, condition) in entries.into_iter().enumerate() {
                review.condition(templar, condition, is_sure && index == 0);
            }
        }
        task.arguments.computed.iter().for_each(|value| review.value(templar, value, is_sure));
        if let Some(looping) = &task.looping {
            // A lookup may stop before it has read every term.
            review.value(
                templar,
                &looping.items,
                reach.items && matters && looping.lookup.is_none(),
            );
        }
        for value in RENDERED.iter().flat_map(|keyword| context.values(keyword)) {
            review.value(templar, value, false);
        }
    }
}

/// The syntax that a `template` task asks for. `None` if only a host's variables can tell.
pub fn file_options(task: &Task) -> Option<FileOptions> {
    let mut options = FileOptions::default();
    for (name, mark) in options.delimiters() {
        match task.arguments.written.get(name) {
            Some(value) if value.has_template() => return None,
            Some(value) => *mark = Value::to_string(value),
            None => {}
        }
    }
    let has_more = !task.arguments.computed.is_empty() || task.context.has("module_defaults");
    (!has_more).then_some(options)
}
