//! Installed collections, and the tables by which they and Ansible redirect names.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Bridge, PluginKind, own};
use crate::base::sync::lock;
use crate::base::value::Value;
use crate::input::yaml;

pub const BUILTIN: &str = "ansible.builtin";
/// A project's own plugins, and then the built-in ones.
pub const LEGACY: &str = "ansible.legacy";

/// A collection's `meta/runtime.yml`.
pub struct Routing(Value);

/// Where one collection keeps its plugins.
pub struct Collection {
    folder: PathBuf,
    is_builtin: bool,
}

impl Routing {
    pub fn redirect(&self, kind: PluginKind, name: &str) -> Option<&str> {
        self.entry(kind, name)?.get("redirect")?.as_str()
    }

    /// What the collection says of a plugin that it has removed.
    pub fn removal(&self, kind: PluginKind, name: &str) -> Option<&str> {
        let tombstone = self.entry(kind, name)?.get("tombstone")?;
        Some(tombstone.get("warning_text").and_then(Value::as_str).unwrap_or_default())
    }

    pub fn names_action_plugin(&self, module: &str) -> bool {
        self.entry(PluginKind::Module, module).is_some_and(|it| it.get("action_plugin").is_some())
    }

    pub fn action_group(&self, name: &str) -> &[Value] {
        let group = self.0.get("action_groups").and_then(|groups| groups.get(name));
        group.map(Value::one_or_many).unwrap_or_default()
    }

    fn entry(&self, kind: PluginKind, name: &str) -> Option<&Value> {
        self.0.get("plugin_routing")?.get(kind.word())?.get(name)
    }
}

impl Collection {
    pub fn plugin_folder(&self, kind: PluginKind) -> PathBuf {
        match kind {
            PluginKind::Module if self.is_builtin => self.folder.join("modules"),
            _ => self.folder.join("plugins").join(kind.word()),
        }
    }

    /// Dots in `name` stand for folders.
    pub fn file(&self, kind: PluginKind, name: &str) -> Option<PathBuf> {
        let path = self.plugin_folder(kind).join(name.replace('.', "/"));
        let (python, last) = (path.with_extension("py"), name.rsplit('.').next()?);
        let is_table = matches!(kind, PluginKind::Filter | PluginKind::Test);
        // A filter or a test that shares its file with others has a page of its own.
        let page = is_table.then(|| path.with_extension("yml"));
        let holds_it = |file: &PathBuf| {
            (is_table || file.file_stem().is_some_and(|stem| stem == last))
                && own::names_in(kind, file).iter().any(|it| it == last)
                && file.is_file()
        };
        let named = [python].into_iter().filter(holds_it).chain(page).find(|file| file.is_file());
        named.or_else(|| own::entries(path.parent()?).into_iter().find(holds_it))
    }
}

impl Bridge {
    /// The folder of the collection `namespace.name`, if it is installed.
    pub fn collection_folder(&self, collection: &str) -> Option<PathBuf> {
        let (namespace, name) = collection.split_once('.')?;
        let under = |root: &Path| {
            let root = if root.ends_with("ansible_collections") { root.parent()? } else { root };
            let folder = root.join("ansible_collections").join(namespace).join(name);
            folder.is_dir().then_some(folder)
        };
        let holders = lock(&self.own).collection_holders.clone();
        (holders.iter().find_map(|holder| under(&holder.join("collections"))))
            .or_else(|| self.collections_path.iter().find_map(|root| under(root)))
            .or_else(|| under(self.ansible().ok()?.package.parent()?))
    }

    pub(super) fn collection(&self, name: &str) -> Option<Collection> {
        let is_builtin = name == BUILTIN;
        let folder = match is_builtin {
            true => self.ansible().ok()?.package.clone(),
            false => self.collection_folder(name)?,
        };
        Some(Collection { folder, is_builtin })
    }

    /// A table that cannot be read counts as empty here. Ansible says why when a plugin runs.
    pub(super) fn routing(&self, collection: &Collection) -> Arc<Routing> {
        let path = collection.folder.join(match collection.is_builtin {
            true => "config/ansible_builtin_runtime.yml",
            false => "meta/runtime.yml",
        });
        let read = |path: &PathBuf| {
            let text = std::fs::read_to_string(path).unwrap_or_default();
            Arc::new(Routing(yaml::parse_data(&text).unwrap_or_default()))
        };
        Arc::clone(lock(&self.routing).entry(path).or_insert_with_key(read))
    }
}

/// `namespace.collection` and the rest, for a name that has them.
pub fn split(name: &str) -> Option<(&str, &str)> {
    let (end, _) = name.match_indices('.').nth(1)?;
    Some((&name[..end], &name[end + 1..]))
}

/// The collection that holds a role's or a playbook's folder.
pub fn collection_around(folder: &Path) -> Option<String> {
    let names: Vec<_> = folder.iter().map(|name| name.to_string_lossy()).collect();
    let holds = |path: &&[std::borrow::Cow<'_, str>]| {
        path[0] == "ansible_collections" && (path[3] == "roles" || path[3] == "playbooks")
    };
    names.windows(4).rev().find(holds).map(|path| format!("{}.{}", path[1], path[2]))
}
