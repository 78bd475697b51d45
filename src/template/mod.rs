//! Jinja as Ansible speaks it.
//!
//! minijinja parses a template and runs its control flow. In between, `compile` rewrites every
//! operator, filter and attribute access into a call of ours, which gives Python's result.

mod arguments;
mod compile;
mod condition;
mod error;
mod file;
mod filters;
mod foreign;
mod globals;
pub mod heap;
mod json;
mod limits;
mod lookups;
mod macros;
mod omit;
pub mod pattern;
mod plugins;
mod predicates;
mod python;
mod review;
mod runtime;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use self::foreign::{hostvars_reference, plugin_argument, referred_host};
pub use arguments::Arguments;
pub use error::TemplateError;
pub use file::FileOptions;
pub use json::to_json;
/// A value while a template works on it. Its containers are lazy, and it may be undefined.
pub use minijinja::Value as Val;
pub use plugins::{Elsewhere, Filter, Lookup, Plugins, Test};
pub use python::Python;
pub use review::{Flaw, Review};

use self::compile::Form;
use self::error::Result;
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Kind, Map, Value};
use crate::input::yaml::Loader;

/// The variables that templates see.
pub trait Scope: Send + Sync {
    /// The value as it was defined. Templates in it are rendered when they are used.
    fn get(&self, name: &str) -> Option<Value>;
    fn names(&self) -> Vec<String>;
    /// The keys of `hostvars`.
    fn host_names(&self) -> Vec<Arc<str>>;
    fn host(&self, name: &str) -> Option<Arc<dyn Scope>>;
}

impl Scope for Map {
    fn get(&self, name: &str) -> Option<Value> {
        Map::get(self, name).cloned()
    }

    fn names(&self) -> Vec<String> {
        self.keys().map(Value::to_string).collect()
    }

    fn host_names(&self) -> Vec<Arc<str>> {
        Vec::new()
    }

    fn host(&self, _: &str) -> Option<Arc<dyn Scope>> {
        None
    }
}

/// Renders templates against one scope. Cheap to make and to clone.
#[derive(Clone)]
pub struct Templar {
    scope: Arc<dyn Scope>,
    plugins: Arc<Plugins>,
    loader: Arc<Loader>,
    search_path: Arc<[PathBuf]>,
    effects_allowed: bool,
    lookup_subfolder: &'static str,
    /// Whose variables these are, when reached through `hostvars`.
    host: Option<Arc<str>>,
    /// Older Ansible left a value in `hostvars` as it was written if it could not be rendered.
    tolerates_broken_hostvars: bool,
    /// The variables with which such a value gets a second chance.
    second_scope: Option<Arc<dyn Scope>>,
}

impl Templar {
    /// `search_path` holds the folders in which lookups find files, best first.
    pub fn new(
        scope: Arc<dyn Scope>,
        plugins: Arc<Plugins>,
        loader: Arc<Loader>,
        search_path: Arc<[PathBuf]>,
    ) -> Self {
        let lookup_subfolder = "files";
        Self {
            scope,
            plugins,
            loader,
            search_path,
            effects_allowed: true,
            lookup_subfolder,
            host: None,
            tolerates_broken_hostvars: false,
            second_scope: None,
        }
    }

    /// For reading ahead: lookups that run commands, write files or use the network fail.
    pub fn without_effects(self) -> Self {
        Self { effects_allowed: false, ..self }
    }

    /// For `set_fact`, after which older Ansible rendered a broken value from `hostvars` again,
    /// with the task's own variables.
    pub fn rendering_again(self) -> Self {
        Self { second_scope: Some(Arc::clone(&self.scope)), ..self }
    }

    /// The folder that `first_found` searches, which depends on the task's module.
    pub fn with_lookup_subfolder(self, lookup_subfolder: &'static str) -> Self {
        Self { lookup_subfolder, ..self }
    }

    /// Renders every template in `value`, and leaves `omit` out of its lists and mappings.
    pub fn render(&self, value: &Value) -> Result<Value> {
        if !value.has_template() {
            return Ok(value.clone());
        }
        let rendered = limits::metered(|| self.render_templated(value));
        Ok(rendered.map_err(|error| error.at(value))?.placed_like(value))
    }

    fn render_templated(&self, value: &Value) -> Result<Value> {
        match value.kind() {
            Kind::List(items) => {
                let items = items.iter().map(|item| self.render(item));
                items.filter(|item| !item.as_ref().is_ok_and(Value::is_omit)).collect()
            }
            Kind::Map(map) => {
                let mut rendered = Map::with_capacity_and_hasher(map.len(), Default::default());
                for (key, value) in map.iter() {
                    let value = self.render(value)?;
                    if !value.is_omit() {
                        rendered.insert(key.clone(), value);
                    }
                }
                Ok(rendered.into())
            }
            _ => self.import(value).export().or_else(|error| {
                let older =
                    Self { tolerates_broken_hostvars: true, ..self.clone().without_effects() };
                let retried = error.undefined.then(|| older.import(value).export());
                retried.and_then(Result::ok).ok_or(error)
            }),
        }
    }

    pub fn variable(&self, name: &str) -> Result<Option<Value>> {
        self.scope.get(name).map(|value| self.render(&value)).transpose()
    }

    /// Evaluates an expression that has no braces around it.
    pub fn evaluate(&self, expression: &Value) -> Result<Value> {
        let Some(text) = expression.as_str() else { return self.render(expression) };
        limits::metered(|| {
            if !expression.is_templatable() && !is_variable_path(text) {
                return Err(condition::not_authored());
            }
            match compile::inline(text, Form::Condition) {
                Ok(program) => runtime::run(self, &program)?.export(),
                Err(_) if expression.has_template() => self.evaluate(&self.render(expression)?),
                Err(error) => Err(error),
            }
        })
        .map_err(|error| error.at(expression))
    }

    /// Finds a file as Ansible does: in each search folder's `subfolder`, then in that folder.
    pub fn find(&self, subfolder: &str, name: &str) -> std::result::Result<PathBuf, Diagnostic> {
        let candidates = self.candidates(subfolder, name);
        candidates.iter().find(|path| path.exists()).cloned().ok_or_else(|| {
            let tried: Vec<_> = candidates.iter().map(|path| path.to_string_lossy()).collect();
            Diagnostic::new(format!("could not find `{name}` on the controller"))
                .hint(format!("tried {}", tried.join(", ")))
        })
    }

    fn candidates(&self, subfolder: &str, name: &str) -> Vec<PathBuf> {
        let name = PathBuf::from(filters::paths::expand_user(name));
        if name.is_absolute() || self.search_path.is_empty() {
            return vec![name];
        }
        let mut candidates = indexmap::IndexSet::new();
        for folder in self.search_path.iter() {
            if !name.starts_with(subfolder) {
                candidates.insert(folder.join(subfolder).join(&name));
            }
            candidates.insert(folder.join(&name));
        }
        candidates.into_iter().collect()
    }

    /// The items of `with_LOOKUP: terms`.
    pub fn loop_items(&self, lookup: &str, terms: &Value) -> Result<Vec<Value>> {
        let items = limits::metered(|| lookups::for_loop(self, lookup, terms)?.export());
        Ok(items.map_err(|error| error.at(terms))?.one_or_many().to_vec())
    }

    /// The playbook's folder, where lookups run their commands.
    fn base_folder(&self) -> &Path {
        let folder = self.search_path.last().filter(|folder| !folder.as_os_str().is_empty());
        folder.map_or(Path::new("."), PathBuf::as_path)
    }

    fn for_host(&self, name: &str) -> Option<Self> {
        Some(Self { scope: self.scope.host(name)?, host: Some(name.into()), ..self.clone() })
    }
}

/// Whether this only names a variable or a part of one, so that evaluating it can call nothing.
fn is_variable_path(text: &str) -> bool {
    text.chars().all(|character| character.is_alphanumeric() || "_.-[]'\"".contains(character))
}
