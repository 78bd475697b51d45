//! Tasks, blocks and files of tasks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::action::Arguments;
use super::{
    Action, Allowance, Block, Catalogue, Context, Control, Parsed, Parser, Result, RoleRequest,
    Step, keywords,
};
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::Origin;
use crate::base::value::{Map, Value, from_value};
use crate::map;
use crate::template::Templar;
use crate::vars::Level;

pub struct Task {
    pub action: Action,
    /// The action's name as it was written, and where.
    pub action_name: Value,
    pub arguments: Arguments,
    pub looping: Option<Loop>,
    /// Its own keywords are this context's innermost level.
    pub context: Arc<Context>,
}

pub struct Loop {
    /// Set for `with_LOOKUP`.
    pub lookup: Option<String>,
    pub items: Value,
}

impl Task {
    /// A task that the playbook implies, such as gathering facts.
    pub fn implied(
        catalogue: &Catalogue,
        parent: &Arc<Context>,
        action: &str,
        keywords: Map,
        written: Map,
    ) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            action: catalogue.resolve(action, parent).unwrap_or(Action::Unsupported),
            action_name: action.into(),
            arguments: Arguments { written, computed: Vec::new() },
            looping: None,
            context: Arc::new(parent.child(keywords, Level::Task, None)?),
        }))
    }

    pub fn origin(&self) -> Option<&Origin> {
        self.action_name.origin()
    }

    /// A keyword of the task itself, not an inherited one.
    pub fn own(&self, keyword: &str) -> Option<&Value> {
        self.context.keywords.get(keyword).filter(|value| !value.is_null())
    }

    /// The name to show: the task's own or its action's, after its role's.
    pub fn title(&self, templar: Option<&Templar>) -> String {
        let name = self.own("name").filter(|name| name.is_truthy()).unwrap_or(&self.action_name);
        let name =
            templar.and_then(|templar| templar.render(name).ok()).unwrap_or_else(|| name.clone());
        match self.context.roles.last() {
            Some(role) => format!("{} : {name}", role.name).trim().to_owned(),
            None => name.to_string().trim().to_owned(),
        }
    }

    pub fn unsupported(&self, catalogue: &Catalogue) -> Diagnostic {
        let name = self.action_name.to_string();
        let unknown =
            Diagnostic::about(&self.action_name, format!("distgl has no module `{name}`"))
                .suggest(name.rsplit('.').next().unwrap_or_default(), catalogue.action_names());
        catalogue.explain(&name, &self.context, unknown)
    }
}

#[derive(Deserialize)]
struct TasksImport {
    file: String,
}

impl Parser {
    pub(super) fn steps(
        &self,
        list: Option<&Value>,
        context: &Arc<Context>,
        parsed: &mut Parsed,
    ) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for entry in keywords::list(list, "a list of tasks")? {
            self.spend(1, entry)?;
            let fields = keywords::mapping(entry, "a task")?;
            if ["block", "rescue", "always"].iter().any(|part| fields.contains_key(*part)) {
                steps.push(self.block(entry, fields, context, parsed)?);
                continue;
            }
            let task = read_task(&self.catalogue, entry, fields, context)?;
            match task.action {
                _ if parsed.is_preview && self.must_wait_for_run(&task) => {}
                Action::Control(Control::ImportTasks | Control::ImportRole) => {
                    steps.extend(self.import(&task, parsed)?)
                }
                Action::Control(Control::Include) if is_static_include(&task) => {
                    steps.extend(self.import(&task, parsed)?)
                }
                _ => steps.push(Step::Task(Arc::new(task))),
            }
        }
        Ok(steps)
    }

    fn block(
        &self,
        entry: &Value,
        fields: &Map,
        parent: &Arc<Context>,
        parsed: &mut Parsed,
    ) -> Result<Step> {
        keywords::check(fields, keywords::BLOCK, "a block")?;
        let context = parent.child(fields.clone(), Level::Task, entry.origin())?;
        let has_rescue = fields.get("rescue").is_some_and(Value::is_truthy);
        let mut guarded = context.clone();
        guarded.rescuable |= has_rescue;
        let context = Arc::new(context);
        Ok(Step::Block(Arc::new(Block {
            body: self.steps(fields.get("block"), &Arc::new(guarded), parsed)?,
            rescue: self.steps(fields.get("rescue"), &context, parsed)?,
            always: self.steps(fields.get("always"), &context, parsed)?,
        })))
    }

    /// A name may need variables that only the run has, and the play may still make the file.
    fn must_wait_for_run(&self, task: &Task) -> bool {
        let written = &task.arguments.written;
        let name = ["file", "name", "role"].iter().find_map(|key| written.get(*key));
        let name = name.map(Value::to_string).unwrap_or_default();
        let found = match task.action {
            Action::Control(Control::ImportRole) => self.find_role(&name, &task.context, &[]),
            Action::Control(Control::ImportTasks) => self.find_tasks(&name, &task.context),
            _ => return false,
        };
        found.is_err() || written.values().any(Value::has_template)
    }

    fn import(&self, task: &Task, parsed: &mut Parsed) -> Result<Vec<Step>> {
        self.spend(Allowance::IMPORT, &task.action_name)?;
        if task.looping.is_some() {
            let name = task.action.name();
            return Err(Diagnostic::about(
                &task.action_name,
                format!("{name} cannot be used in a loop"),
            )
            .hint(format!("use {}", name.replace("import", "include"))));
        }
        let arguments = Value::from(task.arguments.written.clone()).placed_like(&task.action_name);
        let arguments = self.templar(&task.context, None, &[])?.render(&arguments).map_err(|error| {
            Diagnostic::from(error).hint("an import is read before any host is known; an include can use a host's variables")
        })?;
        if task.action.is(Control::ImportRole) {
            let request = RoleRequest::read(&arguments, true)?;
            return self.role(&request, &task.context, parsed);
        }
        let TasksImport { file } = from_value(&arguments, task.action.name())?;
        let path =
            self.find_tasks(&file, &task.context).map_err(|error| error.at(task.origin()))?;
        self.file_steps(&path, &task.context, parsed)
    }

    pub(super) fn file_steps(
        &self,
        path: &Path,
        context: &Arc<Context>,
        parsed: &mut Parsed,
    ) -> Result<Vec<Step>> {
        let context = Arc::new(Context::clone(context).in_file(path));
        let no_log = context.values("no_log").next();
        let tasks = match no_log.is_some_and(|value| value.to_flag() != Some(false)) {
            true => self.loader.load_under_no_log(path)?,
            false => self.loader.load(path)?,
        };
        self.steps(Some(&tasks), &context, parsed)
    }

    pub fn find_tasks(&self, name: &str, context: &Context) -> Result<PathBuf> {
        let part = if context.in_handlers { "handlers" } else { "tasks" };
        let ancestors =
            std::iter::successors(Some(context), |context| context.parent().map(Arc::as_ref));
        let folders = std::iter::once(context.folder.clone())
            .chain(context.roles.last().into_iter().flat_map(|role| {
                [role.path.join(part), role.path.join("tasks"), role.path.clone()]
            }))
            .chain(ancestors.map(|context| context.folder.clone()));
        let name = crate::input::text::expand_home(name.trim());
        folders.map(|folder| folder.join(&name)).find(|path| path.is_file()).ok_or_else(|| {
            Diagnostic::new(format!(
                "there is no file of tasks at {}",
                context.folder.join(&name).display()
            ))
        })
    }

    /// What the tasks of an include inherit: all above it, its variables and its `apply`.
    pub fn included_context(
        &self,
        include: &Task,
        apply: Option<&Value>,
        variables: Map,
    ) -> Result<Arc<Context>> {
        let own = map! { "vars" => include.own("vars") };
        let outer = include.context.parent().filter(|_| !include.action.is(Control::Include));
        let mut context =
            outer.unwrap_or(&include.context).child(own, Level::Parameters, include.origin())?;
        context.layers.push((Level::Parameters, Arc::new(variables)));
        let Some(apply) = apply else { return Ok(Arc::new(context)) };
        let applied = keywords::mapping(apply, "`apply`")?;
        keywords::check(applied, keywords::BLOCK, "`apply`")?;
        Ok(Arc::new(Arc::new(context).child(applied.clone(), Level::Task, apply.origin())?))
    }

    pub fn include_tasks(&self, path: &Path, context: &Arc<Context>) -> Result<Parsed> {
        let mut parsed = Parsed::default();
        parsed.steps = self.file_steps(path, context, &mut parsed)?;
        Ok(parsed)
    }
}

/// Older Ansible read a bare `include` early whenever it could.
fn is_static_include(task: &Task) -> bool {
    task.looping.is_none() && !task.arguments.written.values().any(Value::has_template)
}

fn read_task(
    catalogue: &Catalogue,
    entry: &Value,
    fields: &Map,
    parent: &Arc<Context>,
) -> Result<Task> {
    let (mut own, mut looping, mut candidates) = (Map::default(), None, Vec::new());
    for (key, value) in fields {
        let lookup = key.as_str().and_then(|key| key.strip_prefix("with_"));
        if lookup.is_some() || (key.as_str() == Some("loop") && !value.is_null()) {
            if looping
                .replace(Loop { lookup: lookup.map(String::from), items: value.clone() })
                .is_some()
            {
                return Err(Diagnostic::about(key, "a task can have only one loop"));
            }
        } else if keywords::contains(keywords::TASK, key) {
            own.insert(key.clone(), value.clone());
        } else {
            candidates.push((key.clone(), value.clone()));
        }
    }
    let listing = own.get("collections").map(|listed| map! { "collections" => listed });
    let listing = listing.map(|own| parent.child(own, Level::Task, entry.origin())).transpose()?;
    let resolve =
        |name: &Value| catalogue.resolve(&name.to_string(), listing.as_ref().unwrap_or(parent));
    for form in ["action", "local_action"] {
        candidates.extend(own.get(form).map(|action| split_action(&resolve, action)).transpose()?);
    }
    if own.contains_key("local_action") {
        own.insert("delegate_to".into(), "localhost".into());
    }

    // The action comes first, so that any other candidate is a misspelt keyword.
    candidates.sort_by_key(|(name, _)| resolve(name).is_none());
    let mut candidates = candidates.into_iter();
    let (action_name, value) =
        candidates.next().ok_or_else(|| Diagnostic::about(entry, "this task names no module"))?;
    if let Some((other, value)) = candidates.next() {
        if resolve(&other).is_some() {
            return Err(Diagnostic::about(
                &other,
                format!("a task has one module, but this has `{action_name}` and `{other}`"),
            ));
        }
        keywords::check(&map! { other => value }, keywords::TASK, "a task")?;
    }
    let action = resolve(&action_name).unwrap_or(Action::Unsupported);

    let mut arguments = Arguments::default();
    match own.get("args") {
        Some(extra) if extra.as_str().is_some() => arguments.computed.push(extra.clone()),
        Some(extra) => action.read_arguments(extra, &mut arguments)?,
        None => {}
    }
    action.read_arguments(&value, &mut arguments)?;
    if action.is(Control::Include) {
        Diagnostic::about(&action_name, "only older Ansible accepts a bare `include`")
            .hint("use import_tasks or include_tasks")
            .warn();
        let mut variables = Map::clone(&*keywords::variables(&own)?);
        variables.extend(arguments.written.extract_if(.., |key, _| key.as_str() != Some("file")));
        own.insert("vars".into(), variables.into());
    }
    check_keywords(&own, action, parent)?;
    let level = if action.is_include() { Level::Parameters } else { Level::Task };
    let context = Arc::new(parent.child(own, level, entry.origin())?);
    Ok(Task { action, action_name, arguments, looping, context })
}

fn check_keywords(own: &Map, action: Action, parent: &Context) -> Result<()> {
    if let Some((key, _)) = own.get_key_value("listen").filter(|_| !parent.in_handlers) {
        return Err(Diagnostic::about(key, "`listen` is a keyword of handlers only"));
    }
    if action.is_include() && !action.is(Control::Include) {
        let mut own = own.clone();
        own.retain(|key, _| !(parent.in_handlers && key.as_str() == Some("notify")));
        return keywords::check(&own, keywords::INCLUDE, action.name()).map_err(|error| {
            error.hint("to reach the included tasks, put it under `apply`, or use an import")
        });
    }
    keywords::check(own, keywords::TASK, "a task")
}

/// The name and arguments in `action: copy src=a` or `action: {module: copy, src: a}`.
fn split_action(
    resolve: &dyn Fn(&Value) -> Option<Action>,
    action: &Value,
) -> Result<(Value, Value)> {
    let text = action.get("module").unwrap_or(action);
    let Some(words) = text.as_str().map(str::trim_start) else {
        return Err(Diagnostic::about(action, "`action` must name a module"));
    };
    let (name, rest) = match words.strip_prefix("{{").and_then(|_| words.find("}}")) {
        Some(end) => words.split_at(end + 2),
        None => words.split_once(char::is_whitespace).unwrap_or((words, "")),
    };
    let (name, rest) = (
        Value::authored(name).placed_like(text),
        Value::authored(rest.trim_start()).placed_like(text),
    );
    let Some(fields) = action.as_map() else { return Ok((name, rest)) };
    let mut arguments = resolve(&name).unwrap_or(Action::Unsupported).settled_arguments(&rest)?;
    arguments.extend(fields.clone().into_iter().filter(|(key, _)| key.as_str() != Some("module")));
    if let Some(nested) = arguments.shift_remove("args") {
        arguments.extend(keywords::mapping(&nested, "`args`")?.clone());
    }
    Ok((name, arguments.into()))
}
