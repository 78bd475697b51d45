//! Lets templates name the filters, tests and lookups that only Ansible can run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::workers::Said;
use super::{Bridge, Foreign, Form, Found, PluginKind};
use crate::base::diagnostic::Diagnostic;
use crate::base::effects::Effect;
use crate::base::sync::lock;
use crate::base::value::{Map, Value};
use crate::base::waiting;
use crate::map;
use crate::template::{
    Arguments, Elsewhere, Filter, Lookup, Plugins, Python, Templar, TemplateError, Test, Val,
    plugin_argument,
};

/// Finds the foreign plugins of one kind.
struct Finder<Plugin: ?Sized + 'static> {
    bridge: Arc<Bridge>,
    kind: PluginKind,
    make: fn(Arc<Bridge>, String) -> Box<Plugin>,
    found: Mutex<HashMap<String, &'static Plugin>>,
}

impl Bridge {
    pub fn extend(self: &Arc<Self>, plugins: &mut Plugins) {
        plugins.filters.look_elsewhere(self.finder(PluginKind::Filter, filter));
        plugins.tests.look_elsewhere(self.finder(PluginKind::Test, test));
        plugins.lookups.look_elsewhere(self.finder(PluginKind::Lookup, lookup));
    }

    fn finder<Plugin: ?Sized>(
        self: &Arc<Self>,
        kind: PluginKind,
        make: fn(Arc<Bridge>, String) -> Box<Plugin>,
    ) -> Box<Finder<Plugin>> {
        Box::new(Finder { bridge: Arc::clone(self), kind, make, found: Mutex::default() })
    }

    fn template_plugin(self: &Arc<Self>, kind: PluginKind, name: &str, is_native: bool) -> Found {
        if is_native && lock(&self.own).file(kind, name).is_none() {
            return Found::Nothing(None);
        }
        match self.find(kind, name, &[], &|_| false) {
            Found::Nothing(advice) => match self.only_python_knows(kind, name) {
                Ok(true) => Found::Foreign(Foreign { name: name.to_owned(), form: Form::Action }),
                Ok(false) => Found::Nothing(advice),
                Err(cause) => {
                    let cause = cause.diagnostic.message;
                    Found::Unusable(Diagnostic::new(format!("cannot look for `{name}`: {cause}")))
                }
            },
            found => found,
        }
    }

    /// Asks a worker about a name that a file of filters or tests may compute.
    fn only_python_knows(
        self: &Arc<Self>,
        kind: PluginKind,
        name: &str,
    ) -> Result<bool, TemplateError> {
        let has_tables = match super::split_name(name) {
            Some((home, _)) => {
                (self.collection(home)).is_some_and(|it| it.plugin_folder(kind).is_dir())
            }
            None => lock(&self.own).has_tables(kind),
        };
        if kind == PluginKind::Lookup || !has_tables || self.ansible().is_err() {
            return Ok(false);
        }
        let (scope, plugins) = (Arc::new(Map::default()), Plugins::built_in().into());
        let templar = Templar::new(scope, plugins, Arc::default(), [].into());
        let request = map! { "kind" => "has", "what" => kind.word(), "name" => name };
        Ok(self.call(&templar, request)?.is_truthy())
    }

    fn call(self: &Arc<Self>, templar: &Templar, request: Map) -> Result<Value, TemplateError> {
        templar.in_turn()?;
        let failed = |error: anyhow::Error| Diagnostic::new(format!("{error:#}"));
        // A wait that blocks the engine's thread would never see a place come free.
        let queue = waiting::is_apart().then_some(&self.workers.for_templates);
        let mut conversation =
            templar.wait(self.converse(queue, templar, request))?.map_err(failed)?;
        loop {
            let message = templar.wait(conversation.hear())?.map_err(failed)?;
            match conversation.take(&message) {
                Some(Said::Done(result)) => return result,
                Some(Said::Question(..)) => {
                    conversation.answer(Err(&anyhow::anyhow!("a template has no host to reach")))
                }
                None => {}
            }
        }
    }
}

impl<Plugin: ?Sized + Sync> Elsewhere<Plugin> for Finder<Plugin> {
    fn get(&self, name: &str, is_native: bool) -> Option<&Plugin> {
        if let Some(plugin) = lock(&self.found).get(name) {
            return Some(plugin);
        }
        let Found::Foreign(foreign) = self.bridge.template_plugin(self.kind, name, is_native)
        else {
            return None;
        };
        let plugin =
            Box::leak((self.make)(Arc::clone(&self.bridge), foreign.ansibles_name().into()));
        lock(&self.found).insert(name.to_owned(), plugin);
        Some(plugin)
    }

    fn explain(&self, name: &str, unknown: Diagnostic) -> Diagnostic {
        self.bridge.template_plugin(self.kind, name, false).explain(unknown)
    }
}

impl Found {
    /// Improves an error which says only that the name is unknown.
    pub fn explain(self, unknown: Diagnostic) -> Diagnostic {
        match self {
            Self::Unusable(cause) => cause.at(unknown.origin.as_ref()),
            Self::Nothing(Some(advice)) if unknown.hint.is_none() => unknown.hint(advice),
            _ => unknown,
        }
    }
}

fn filter(bridge: Arc<Bridge>, name: String) -> Box<Filter> {
    Box::new(move |templar, input, given| {
        let request = call("filter", &name, plugin_argument(input)?, given.rest(), given)?;
        templar.take_result(&bridge.call(templar, request)?)
    })
}

fn test(bridge: Arc<Bridge>, name: String) -> Box<Test> {
    Box::new(move |templar, input, given| {
        let request = call("test", &name, plugin_argument(input)?, given.rest(), given)?;
        Ok(bridge.call(templar, request)?.is_truthy())
    })
}

fn lookup(bridge: Arc<Bridge>, name: String) -> Box<Lookup> {
    Box::new(move |templar, terms, given| {
        templar.in_turn()?;
        let _effect = Effect::begin();
        let found = bridge.call(templar, call("lookup", &name, Value::default(), terms, given)?)?;
        found.one_or_many().iter().map(|item| templar.take_result(item)).collect()
    })
}

fn call(
    kind: &str,
    name: &str,
    input: Value,
    positional: Vec<Val>,
    given: &mut Arguments,
) -> Result<Map, TemplateError> {
    let positional = positional.iter().map(plugin_argument).collect::<Result<Value, _>>()?;
    let keywords = given
        .keywords()
        .into_iter()
        .map(|(key, value)| Ok((key.export()?, plugin_argument(&value)?)));
    let keywords = keywords.collect::<Result<Map, TemplateError>>()?;
    Ok(
        map! { "kind" => kind, "name" => name, "input" => input, "positional" => positional, "keywords" => keywords },
    )
}
