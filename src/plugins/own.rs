//! The plugins outside collections: beside a playbook, in a role, or in a configured folder.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::PluginKind;
use crate::input::config::Config;

const SUBFOLDERS: [(&str, PluginKind); 5] = [
    ("library", PluginKind::Module),
    ("action_plugins", PluginKind::Action),
    ("filter_plugins", PluginKind::Filter),
    ("test_plugins", PluginKind::Test),
    ("lookup_plugins", PluginKind::Lookup),
];
/// Files beside modules that are none, such as their documentation and their Windows forms.
const NO_MODULES: [&str; 12] =
    ["pyc", "pyo", "swp", "bak", "rpm", "md", "txt", "rst", "yml", "yaml", "ini", "ps1"];

#[derive(Clone, Default)]
pub struct OwnPlugins {
    seen: HashSet<PathBuf>,
    /// The playbooks' and roles' folders that hold plugins or `module_utils`, best first.
    pub folders: Vec<PathBuf>,
    /// The playbooks' folders that hold `collections`, best first.
    pub collection_holders: Vec<PathBuf>,
    beside: Index,
    configured: Index,
}

#[derive(Clone, Default)]
struct Index {
    /// For a filter or a test, only the names that a file's table plainly lists.
    files: [HashMap<String, PathBuf>; SUBFOLDERS.len()],
    with_tables: HashSet<PluginKind>,
}

impl OwnPlugins {
    pub fn configured(config: &Config) -> Self {
        let mut own = Self::default();
        for (folders, kind) in [
            (&config.library, PluginKind::Module),
            (&config.action_plugins, PluginKind::Action),
            (&config.filter_plugins, PluginKind::Filter),
            (&config.test_plugins, PluginKind::Test),
            (&config.lookup_plugins, PluginKind::Lookup),
        ] {
            // Ansible looks two levels down in these, and not at all in the others.
            folders.iter().for_each(|folder| own.configured.add(kind, folder, 2));
        }
        own
    }

    pub fn add_playbook_folder(&mut self, folder: &Path) {
        if folder.join("collections").is_dir() {
            self.collection_holders.retain(|other| other != folder);
            self.collection_holders.insert(0, folder.to_owned());
        }
        self.add_folder(folder);
    }

    pub fn add_folder(&mut self, folder: &Path) {
        if !self.seen.insert(folder.to_owned()) {
            return;
        }
        let present = SUBFOLDERS.iter().filter(|(name, _)| folder.join(name).is_dir());
        let added = present.map(|(name, kind)| self.beside.add(*kind, &folder.join(name), 0));
        if added.count() > 0 || folder.join("module_utils").is_dir() {
            self.folders.push(folder.to_owned());
        }
    }

    pub fn file(&self, kind: PluginKind, name: &str) -> Option<PathBuf> {
        let indexes = [&self.beside, &self.configured];
        indexes.into_iter().find_map(|index| index.files[kind as usize].get(name)).cloned()
    }

    /// Whether there are filters or tests, of which only Python can tell all names.
    pub fn has_tables(&self, kind: PluginKind) -> bool {
        self.beside.with_tables.contains(&kind) || self.configured.with_tables.contains(&kind)
    }
}

impl Index {
    fn add(&mut self, kind: PluginKind, folder: &Path, levels_down: u32) {
        for path in entries(folder) {
            if path.is_dir() {
                if levels_down > 0 {
                    self.add(kind, &path, levels_down - 1);
                }
                continue;
            }
            let names = names_in(kind, &path);
            if matches!(kind, PluginKind::Filter | PluginKind::Test) && is_python(&path) {
                self.with_tables.insert(kind);
            }
            for name in names {
                self.files[kind as usize].entry(name).or_insert_with(|| path.clone());
            }
        }
    }
}

pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let listed = folder.read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<_> = listed.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn is_python(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "py") && !path.ends_with("__init__.py")
}

/// The names by which a playbook can call what is in this file.
pub fn names_in(kind: PluginKind, path: &Path) -> Vec<String> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let ending = path.extension().unwrap_or_default().to_string_lossy();
    match kind {
        PluginKind::Module if NO_MODULES.contains(&&*ending) || ending.ends_with('~') => Vec::new(),
        PluginKind::Module => vec![stem],
        _ if !is_python(path) => Vec::new(),
        PluginKind::Action | PluginKind::Lookup => vec![stem],
        PluginKind::Filter | PluginKind::Test => {
            listed_names(&std::fs::read_to_string(path).unwrap_or_default())
        }
    }
}

/// The keys that the method `filters` or `tests` spells out. Reading them needs no Python.
fn listed_names(source: &str) -> Vec<String> {
    static METHOD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?s)def (?:filters|tests)\(.*?\n(.*?)(?:\n\s*def |\n[a-zA-Z_]|$)")
            .expect("a valid pattern")
    });
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"['"]([a-zA-Z0-9_.]+)['"]\s*:|[(,]\s*([a-zA-Z0-9_]+)\s*="#)
            .expect("a valid pattern")
    });
    let body = METHOD.captures(source).and_then(|found| found.get(1));
    let keys = KEY.captures_iter(body.map_or("", |body| body.as_str()));
    keys.filter_map(|key| Some(key.get(1).or(key.get(2))?.as_str().to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_keys_of_the_table_are_names() {
        let source = "def f(x):\n    return {'list': x}\n\nclass FilterModule:\n    \
                      def filters(self):\n        d = {'shout': f, \"hush\" : f}\n        \
                      return dict(d, third=f)\n\n    def other(self):\n        return {'map': 1}\n";
        assert_eq!(listed_names(source), ["shout", "hush", "third"]);
    }
}
