//! The filters, tests and lookups that templates can name.

use std::borrow::Cow;

use indexmap::IndexMap;

use super::error::{Result, TemplateError};
use super::{Arguments, Templar, Val, filters, lookups, predicates};
use crate::base::diagnostic::Diagnostic;

pub type Filter = dyn Fn(&Templar, &Val, &mut Arguments) -> Result<Val> + Send + Sync;
pub type Test = dyn Fn(&Templar, &Val, &mut Arguments) -> Result<bool> + Send + Sync;
/// Takes the terms, and reads its options from the keyword arguments.
pub type Lookup = dyn Fn(&Templar, Vec<Val>, &mut Arguments) -> Result<Vec<Val>> + Send + Sync;

pub struct Plugins {
    pub filters: Named<Filter>,
    pub tests: Named<Test>,
    pub lookups: Named<Lookup>,
}

impl Plugins {
    pub fn built_in() -> Self {
        let mut plugins = Self {
            filters: Named::new("filter"),
            tests: Named::new("test"),
            lookups: Named::new("lookup"),
        };
        filters::register(&mut plugins.filters);
        predicates::register(&mut plugins.tests);
        lookups::register(&mut plugins.lookups);
        plugins
    }
}

/// Plugins that are found by name when a template needs them.
pub trait Elsewhere<Plugin: ?Sized>: Send + Sync {
    /// With `is_native`, only a plugin that takes the built-in one's place.
    fn get(&self, name: &str, is_native: bool) -> Option<&Plugin>;
    /// Adds to the error about a name that was not found.
    fn explain(&self, name: &str, unknown: Diagnostic) -> Diagnostic;
}

/// The plugins of one kind.
pub struct Named<Plugin: ?Sized> {
    kind: &'static str,
    by_name: IndexMap<Cow<'static, str>, Box<Plugin>>,
    elsewhere: Option<Box<dyn Elsewhere<Plugin>>>,
}

impl<Plugin: ?Sized> Named<Plugin> {
    fn new(kind: &'static str) -> Self {
        Self { kind, by_name: IndexMap::new(), elsewhere: None }
    }

    pub fn look_elsewhere(&mut self, elsewhere: Box<dyn Elsewhere<Plugin>>) {
        self.elsewhere = Some(elsewhere);
    }

    /// Replaces any plugin of that name.
    pub fn add(&mut self, name: impl Into<Cow<'static, str>>, plugin: Box<Plugin>) {
        self.by_name.insert(name.into(), plugin);
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub(super) fn get(&self, name: &str) -> Option<&Plugin> {
        let native = self.by_name.get(name).or_else(|| self.by_name.get(short_name(name)));
        let other = self.elsewhere.as_ref().and_then(|it| it.get(name, native.is_some()));
        other.or(native.map(Box::as_ref))
    }

    /// Ansible's form of a plugin that distgl has too.
    pub(super) fn ansibles_own(&self, name: &str) -> Option<&Plugin> {
        self.elsewhere.as_ref()?.get(&format!("ansible.legacy.{name}"), false)
    }

    pub fn unknown(&self, name: &str) -> TemplateError {
        let unknown = Diagnostic::new(format!("there is no {} named `{name}`", self.kind))
            .suggest(name, self.by_name.keys().map(|known| &**known));
        match &self.elsewhere {
            Some(elsewhere) => elsewhere.explain(name, unknown).into(),
            None => unknown.into(),
        }
    }
}

/// A built-in plugin's name without its collection.
pub(super) fn short_name(name: &str) -> &str {
    let collections = ["ansible.builtin.", "ansible.legacy.", "community.general."];
    collections.iter().find_map(|collection| name.strip_prefix(collection)).unwrap_or(name)
}
