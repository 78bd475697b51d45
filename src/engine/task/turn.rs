//! One task on one host: its keywords and arguments, rendered with that host's variables.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use serde::de::DeserializeOwned;

use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value, from_value};
use crate::engine::schedule::batch::Batch;
use crate::engine::{Access, Host, Outcome, Result};
use crate::map;
use crate::modules::{Occasion, Probe, Surroundings};
use crate::playbook::{Action, Context, Task};
use crate::template::Templar;
use crate::vars::{self, Level};

#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    InTurn,
    /// While nothing changes, for answers that the turn can use as they are.
    ReadingAhead,
    /// Amid changes, for guesses.
    Guessing,
}

#[derive(Clone)]
pub struct Turn {
    pub batch: Rc<Batch>,
    pub task: Arc<Task>,
    pub host: Host,
    pub templar: Templar,
    /// Set under `run_once`, where what one host learns holds for the whole batch.
    pub shares_result: bool,
    /// The topics of a `notify` that names the loop's item.
    pub notified_by_items: Rc<RefCell<Vec<Value>>>,
    /// The place in the task's loop.
    pub item: usize,
    timing: Timing,
    /// Above all other variables.
    own_variables: Arc<Map>,
}

/// The nearest value of a keyword. One that renders to `omit` yields to the next.
pub fn setting<T: DeserializeOwned>(
    context: &Context,
    templar: &Templar,
    keyword: &str,
) -> Result<Option<T>> {
    for value in context.values(keyword) {
        let value = templar.render(value)?;
        if !value.is_omit() && !value.is_null() {
            let named = |error: Diagnostic| Diagnostic {
                message: format!("`{keyword}`: {}", error.message),
                ..error
            };
            return from_value(&value, keyword).map(Some).map_err(named);
        }
    }
    Ok(None)
}

fn templar_for(
    batch: &Batch,
    task: &Task,
    host: &Host,
    own: &Arc<Map>,
    timing: Timing,
) -> Result<Templar> {
    let (parser, context) = (&batch.run.parser, &task.context);
    let scope = parser
        .scope(context, Some(host), &[batch.magic.clone(), (Level::Loop, Arc::clone(own))])?
        .in_play(&batch.roster);
    let mut fallback = batch.run.site.login.fallback_variables(host, &scope, Some(context));
    let search_path = context.search_path.iter().map(|folder| folder.display().to_string());
    fallback.insert("ansible_search_path".into(), search_path.collect());
    let name = task.action.name();
    let subfolder = if name.contains("template") {
        "templates"
    } else if name.contains("var") {
        "vars"
    } else {
        "files"
    };
    let templar = parser
        .templar_of(scope.with(Level::Fallback, fallback), context)
        .with_lookup_subfolder(subfolder);
    Ok(if timing == Timing::InTurn { templar } else { templar.without_effects() })
}

impl Turn {
    pub fn new(batch: &Rc<Batch>, task: &Arc<Task>, host: &Host) -> Result<Self> {
        Ok(Self {
            templar: templar_for(batch, task, host, &Arc::default(), Timing::InTurn)?,
            batch: Rc::clone(batch),
            task: Arc::clone(task),
            host: Arc::clone(host),
            shares_result: false,
            notified_by_items: Rc::default(),
            item: 0,
            timing: Timing::InTurn,
            own_variables: Arc::default(),
        })
    }

    /// The same turn, taken early, in which nothing may have an effect.
    pub fn early(self, timing: Timing) -> Self {
        Self { templar: self.templar.without_effects(), timing, ..self }
    }

    /// The same turn with more variables. It also sees what has been set since this one began.
    pub fn with(&self, variables: Map) -> Result<Self> {
        let mut turn = self.clone();
        Arc::make_mut(&mut turn.own_variables).extend(variables);
        turn.templar =
            templar_for(&self.batch, &self.task, &self.host, &turn.own_variables, self.timing)?;
        Ok(turn)
    }

    /// The turn of one item of the loop.
    pub fn for_item(&self, item: usize, variables: Map) -> Result<Self> {
        let mut turn = self.with(variables)?;
        turn.item = item;
        Ok(turn)
    }

    pub fn setting<T: DeserializeOwned>(&self, keyword: &str) -> Result<Option<T>> {
        setting(&self.task.context, &self.templar, keyword)
    }

    /// A keyword that is off unless it is set and can be read.
    pub fn flag(&self, keyword: &str) -> bool {
        self.setting(keyword).unwrap_or_default().unwrap_or(false)
    }

    /// A `no_log` that cannot be read hides the output too.
    pub fn hides_output(&self) -> bool {
        self.setting("no_log").unwrap_or(Some(true)).unwrap_or(false)
    }

    /// Runs `work` for this task. Under `no_log`, its warnings show only that there was one.
    pub fn discreetly<F: Future>(&self, work: F) -> impl Future<Output = F::Output> + use<F> {
        let stand_in = self.hides_output().then(|| {
            Diagnostic::about(&self.task.action_name, "no_log hides a warning about this task")
        });
        crate::base::diagnostic::replacing_warnings(stand_in, work)
    }

    pub fn check_mode(&self) -> Result<bool> {
        Ok(self.setting("check_mode")?.unwrap_or(self.batch.run.options.check))
    }

    /// The first of `conditions` that does not hold.
    pub fn first_false<'a>(
        &self,
        conditions: impl IntoIterator<Item = &'a Value>,
    ) -> Result<Option<&'a Value>> {
        for condition in conditions {
            if self.names_false_text(condition) || !self.templar.condition(condition)? {
                return Ok(Some(condition));
            }
        }
        Ok(None)
    }

    /// Older Ansible's `set_fact` turned `false` and `no` into booleans. Newer releases keep the
    /// text and refuse it as a condition, so only the older result exists.
    fn names_false_text(&self, condition: &Value) -> bool {
        let Some(name) = condition.as_str().filter(|_| vars::check_name(condition).is_ok()) else {
            return false;
        };
        let scope = self.batch.run.site.store.scope(Some(&self.host), &[]);
        let is_false = |text: &str| ["false", "no"].contains(&text.to_lowercase().as_str());
        let Some((Level::SetFact, value)) = scope.definitions(name).next() else { return false };
        if !value.as_str().is_some_and(is_false)
            || self.templar.variable(name).ok().flatten().as_ref() != Some(value)
        {
            return false;
        }
        Diagnostic::about(
            condition,
            format!("`{name}` is text, which newer Ansible releases refuse as a condition"),
        )
        .hint("add `| bool`")
        .warn();
        true
    }

    /// The outcome, if `when` rules the task out.
    pub fn skipped(&self) -> Result<Option<Outcome>> {
        Ok(self.first_false(self.task.context.entries("when"))?.map(|condition| {
            let condition = if condition.as_str().is_some() { condition.to_string().into() } else { condition.clone() };
            Outcome::skipped(map! { "skip_reason" => "Conditional result was False", "false_condition" => condition })
        }))
    }

    /// The task's action, which an old playbook may give as a template.
    pub fn action(&self) -> Result<Action> {
        let Action::Unsupported = self.task.action else { return Ok(self.task.action) };
        let name = self.templar.render(&self.task.action_name)?.to_string();
        let catalogue = &self.batch.run.site.catalogue;
        catalogue
            .resolve(&name, &self.task.context)
            .filter(|action| matches!(action, Action::Module(_) | Action::Foreign(_)))
            .ok_or_else(|| self.task.unsupported(catalogue))
    }

    /// The rendered arguments over their `module_defaults`, without those named in `unrendered`.
    pub fn arguments(&self, unrendered: &[&str]) -> Result<Value> {
        let action = self.action()?;
        let mut arguments = Map::default();
        let (catalogue, context) = (&self.batch.run.site.catalogue, &self.task.context);
        let tables = context.entries("module_defaults").into_iter().filter_map(Value::as_map);
        let mut defaults: Vec<_> = (tables.flatten())
            .map(|(key, defaults)| (key.to_string(), defaults))
            .filter(|(key, _)| catalogue.has_defaults_for(key, action, context))
            .collect();
        // A group's defaults lie below those for the module itself, of which the nearest count.
        let own = defaults.extract_if(.., |(key, _)| !key.starts_with("group/")).last();
        let groups: indexmap::IndexMap<_, _> = defaults.into_iter().collect();
        let defaults = groups.into_iter().chain(own).map(|(_, defaults)| defaults);
        for computed in defaults.chain(&self.task.arguments.computed) {
            arguments.extend(action.settled_arguments(&self.templar.render(computed)?)?);
        }
        for (name, value) in &self.task.arguments.written {
            if unrendered.contains(&name.as_str().unwrap_or_default()) {
                continue;
            }
            let value = self.templar.render(value)?;
            if !value.is_omit() {
                arguments.insert(self.templar.render(name)?, value);
            }
        }
        Ok(Value::from(arguments).placed_like(&self.task.action_name))
    }

    /// The host that the task is delegated to, if any, and how to reach the host where it runs.
    pub fn access(&self) -> Result<(Option<Host>, Access)> {
        let (login, context) = (&self.batch.run.site.login, Some(&*self.task.context));
        let Some(delegate) = self.delegate()? else {
            return Ok((None, login.access(&self.templar, context)?));
        };
        let theirs =
            templar_for(&self.batch, &self.task, &delegate, &self.own_variables, self.timing)?;
        Ok((Some(delegate), login.delegated_access(&theirs, &self.templar, context)?))
    }

    pub fn delegate(&self) -> Result<Option<Host>> {
        Ok(self.setting::<String>("delegate_to")?.filter(|name| !name.is_empty()).map(Host::from))
    }

    pub fn probe(&self) -> Result<Probe> {
        let run = &self.batch.run;
        let (delegate, Access { target, runner }) = self.access()?;
        let connection = run.pool.connection(&target);
        let readings = run.readings(&connection);
        let surroundings = Surroundings {
            host_name: Arc::clone(&self.host),
            delegate,
            connection,
            runner,
            environment: self.environment()?,
            templar: self.templar.clone(),
            loader: Arc::clone(&run.site.loader),
            check_mode: self.check_mode()?,
            shows_result: self.task.own("register").is_some() || run.observer.shows_results(),
        };
        let task = Arc::as_ptr(&self.task).addr();
        let occasion = Occasion { task, host: Arc::clone(&self.host), item: self.item };
        let reader = match self.timing {
            Timing::ReadingAhead => readings.ahead_of(occasion),
            Timing::Guessing => readings.guessing_at(occasion),
            Timing::InTurn => readings.in_turn(&occasion),
        };
        Ok(Probe::new(surroundings, reader))
    }

    fn environment(&self) -> Result<BTreeMap<String, String>> {
        let mut environment = BTreeMap::new();
        for entry in self.task.context.entries("environment") {
            let rendered = match self.templar.render(entry) {
                // A play's environment may use the very facts that are being gathered.
                Err(error) if error.undefined && self.task.action.name() == "setup" => continue,
                rendered => rendered?,
            };
            for part in rendered.one_or_many().iter().filter(|part| part.is_truthy()) {
                environment.extend(from_value::<BTreeMap<String, String>>(part, "environment")?);
            }
        }
        Ok(environment)
    }

    pub fn remember(&self, level: Level, variables: &Map) {
        let hosts = if self.shares_result {
            &self.batch.hosts[..]
        } else {
            std::slice::from_ref(&self.host)
        };
        hosts.iter().for_each(|host| self.batch.run.site.store.remember(host, level, variables));
    }
}
