//! Lets templates name the filters, tests and lookups that only Ansible can run.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::{Bridge, Found, PluginKind};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::lock;
use crate::template::{Elsewhere, Filter, Lookup, Plugins, Test};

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

    /// The name that Ansible knows it by.
    fn template_plugin(&self, kind: PluginKind, name: &str, is_native: bool) -> Found {
        if is_native && lock(&self.own).file(kind, name).is_none() {
            return Found::Nothing(None);
        }
        self.find(kind, name, &[], &|_| false)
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
        let plugin = Box::leak((self.make)(Arc::clone(&self.bridge), foreign.name));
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

fn not_yet(name: &str) -> crate::template::TemplateError {
    Diagnostic::new(format!("distgl cannot run `{name}` through Ansible yet")).into()
}

fn filter(_: Arc<Bridge>, name: String) -> Box<Filter> {
    Box::new(move |_, _, _| Err(not_yet(&name)))
}

fn test(_: Arc<Bridge>, name: String) -> Box<Test> {
    Box::new(move |_, _, _| Err(not_yet(&name)))
}

fn lookup(_: Arc<Bridge>, name: String) -> Box<Lookup> {
    Box::new(move |_, _, _| Err(not_yet(&name)))
}
