//! Follows a task to the files that it reads: tasks, roles, variables and templates.

use std::sync::Arc;

use indexmap::IndexSet;

use super::task::file_options;
use super::{Preflight, Reach, platform};
use crate::base::diagnostic::{Diagnostic, quietly};
use crate::base::value::{Map, Value};
use crate::map;
use crate::playbook::{Action, Context, Control, Parsed, Result, RoleRequest, Task};
use crate::template::Templar;
use crate::vars::Level;

/// How many of a loop's items are tried in a file's name.
const MOST_ITEMS: usize = 100;
const ROLE_ARGUMENTS: [&str; 6] =
    ["name", "role", "tasks_from", "vars_from", "defaults_from", "handlers_from"];

impl Preflight<'_> {
    pub(super) fn follow(
        &mut self,
        task: &Task,
        templar: &Templar,
        reach: Reach,
        must_succeed: bool,
    ) -> Result<()> {
        let is_template =
            matches!(task.action, Action::Module(_)) && task.action.name() == "template";
        let names: &[&str] = match task.action {
            _ if is_template => &["src"],
            Action::Control(Control::IncludeRole) => &ROLE_ARGUMENTS,
            Action::Control(Control::Include | Control::IncludeTasks | Control::IncludeVars) => {
                &["file"]
            }
            _ => return Ok(()),
        };
        let mut written = task.arguments.written.clone();
        written.retain(|name, _| names.contains(&name.as_str().unwrap_or_default()));
        let written = Value::from(written).placed_like(&task.action_name);
        let is_settled = !written.has_template();
        let choices = match is_settled {
            true => IndexSet::from([written]),
            false => quietly(|| self.choices(task, &written)),
        };
        self.may_have_more_plugins |= !is_settled && task.action.is(Control::IncludeRole);
        let reach = Reach { action: reach.action && is_settled, ..reach };
        for choice in choices {
            let file = choice.get(names[0]).map(Value::to_string).unwrap_or_default();
            let absence = if is_template {
                let found = templar.find("templates", &file);
                if let (Ok(path), Some(options)) = (&found, file_options(task)) {
                    self.review.file(templar, path, &options, must_succeed && is_settled);
                }
                found.err()
            } else if task.action.is(Control::IncludeVars) {
                let path = templar.find("vars", &file).ok();
                let variables = path.and_then(|path| self.parser.loader.load_vars(&path).ok());
                self.review.add_variables(&variables.unwrap_or_default());
                None
            } else {
                self.take_flaws()?;
                self.follow_include(task, &choice, &file, reach)?
            };
            // The play itself may still make the file, or install the role.
            if let Some(absence) =
                absence.filter(|_| must_succeed && is_settled && !file.is_empty())
            {
                self.findings.add(absence.at(task.origin()), false)?;
            }
        }
        Ok(())
    }

    /// Returns why there was nothing to follow, if what is included is not there.
    fn follow_include(
        &mut self,
        task: &Task,
        arguments: &Value,
        file: &str,
        reach: Reach,
    ) -> Result<Option<Diagnostic>> {
        let parser = self.parser;
        let is_sure = reach.action && !reach.is_caught;
        let request =
            task.action.is(Control::IncludeRole).then(|| RoleRequest::read(arguments, false));
        // Without its name, the rest of the arguments is in a template.
        let Ok(request) = request.transpose() else { return Ok(None) };
        let found = match &request {
            Some(request) => parser.find_role(&request.name.to_string(), &task.context, &[]),
            None => parser.find_tasks(file, &task.context),
        };
        let path = match found {
            Ok(path) => path,
            Err(absence) => {
                self.may_have_more_plugins |= request.is_some();
                return Ok(Some(absence));
            }
        };
        let part = arguments.get("tasks_from").map(Value::to_string).unwrap_or_default();
        if !self.followed.insert((path.join(part), [is_sure, task.context.rescuable])) {
            return Ok(None);
        }
        parser.renew_allowance();
        let mut parsed = Parsed { is_preview: true, ..Parsed::default() };
        let apply = task.arguments.written.get("apply").filter(|it| it.as_map().is_some());
        let steps = parser.included_context(task, apply, Map::default()).and_then(|context| {
            let context = Arc::new(Context::clone(&context).with_own_play());
            match &request {
                Some(request) => parser.role(request, &context, &mut parsed),
                None => parser.file_steps(&path, &context, &mut parsed),
            }
        });
        match steps {
            Ok(steps) => self.steps(&steps, is_sure)?,
            Err(error) => self.findings.add(error.at(task.origin()), is_sure)?,
        }
        parsed.handlers.iter().try_for_each(|handler| self.task(handler, false))?;
        Ok(None)
    }

    fn templar_for(&self, task: &Task, facts: Map, item: Map) -> Result<Templar> {
        let layers = [(Level::Facts, Arc::new(facts)), (Level::Loop, Arc::new(item))];
        let subfolder = match task.action.name() {
            "template" => "templates",
            "include_vars" => "vars",
            _ => "files",
        };
        let templar = self.parser.templar(&task.context, self.host.as_ref(), &layers)?;
        Ok(templar.without_effects().with_lookup_subfolder(subfolder))
    }

    /// What `written` renders to on each release, and for each item of the loop.
    fn choices(&self, task: &Task, written: &Value) -> IndexSet<Value> {
        let item_name = task.own("loop_control").and_then(|control| control.get("loop_var"));
        let item_name = item_name.cloned().unwrap_or_else(|| "item".into());
        let mut choices = IndexSet::new();
        for facts in platform::releases() {
            let templar = |item| self.templar_for(task, facts.clone(), item);
            let items = task.looping.as_ref().and_then(|looping| {
                let templar = templar(Map::default()).ok()?;
                match &looping.lookup {
                    Some(lookup) => templar.loop_items(lookup, &looping.items).ok(),
                    None => Some(templar.render(&looping.items).ok()?.one_or_many().to_vec()),
                }
            });
            let items = items.map_or(vec![Map::default()], |items| {
                items.iter().take(MOST_ITEMS).map(|item| map! { &item_name => item }).collect()
            });
            choices
                .extend(items.into_iter().filter_map(|it| templar(it).ok()?.render(written).ok()));
        }
        choices
    }
}
