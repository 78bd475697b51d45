//! Resolves the name of a module or a plugin, in Ansible's order.

use std::path::{Path, PathBuf};

use super::collections::{self, BUILTIN, LEGACY};
use super::{Bridge, PluginKind};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::lock;

const MOST_REDIRECTS: usize = 20;

/// Ansible's built-in actions that hand their work to a module, which a project may replace.
const HANDING_ON: [(&str, &str); 6] = [
    ("copy", "copy"),
    ("template", "copy"),
    ("package", "apt"),
    ("service", "systemd"),
    ("command", "command"),
    ("shell", "command"),
];

/// A module or plugin that is not distgl's own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Foreign {
    /// With its collection, which is `ansible.legacy` for a project's own.
    pub name: String,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// A module that imports Ansible.
    Module,
    /// The file of a module that does not.
    Standalone(PathBuf),
    /// An action plugin, or any other plugin that runs on the controller.
    Action,
}

impl Foreign {
    pub fn needs_worker(&self) -> bool {
        !matches!(self.form, Form::Standalone(_))
    }

    /// What Ansible finds it by, with no `collections` keyword.
    pub fn ansibles_name(&self) -> &str {
        self.name.strip_prefix("ansible.legacy.").unwrap_or(&self.name)
    }
}

#[derive(Debug)]
pub enum Found {
    /// distgl's own code serves it, under this name.
    Native(String),
    Foreign(Foreign),
    /// It is there, or it once was, but cannot run.
    Unusable(Diagnostic),
    /// With what to do, if that is known.
    Nothing(Option<String>),
}

/// One name's way through collections and redirects.
struct Search<'a> {
    bridge: &'a Bridge,
    /// `Module` stands for action plugins too.
    kind: PluginKind,
    is_native: &'a dyn Fn(&str) -> bool,
}

impl Bridge {
    /// `listed` holds the `collections` keyword, which counts for modules and actions only.
    pub fn find(
        &self,
        kind: PluginKind,
        name: &str,
        listed: &[String],
        is_native: &dyn Fn(&str) -> bool,
    ) -> Found {
        let search = Search { bridge: self, kind, is_native };
        if name.contains(['/', ' ']) {
            return Found::Nothing(None);
        }
        if collections::split(name).is_some() {
            return search.qualified(name, MOST_REDIRECTS);
        }
        for collection in listed {
            match search.qualified(&format!("{collection}.{name}"), MOST_REDIRECTS) {
                Found::Nothing(_) => {}
                found => return found,
            }
        }
        search.legacy(name, MOST_REDIRECTS)
    }

    /// The modules that `group/NAME` stands for in `module_defaults`.
    pub fn action_group(&self, name: &str) -> Vec<String> {
        let (mut groups, mut members, mut next) = (vec![name.to_owned()], Vec::new(), 0);
        while let Some(name) = groups.get(next).cloned() {
            next += 1;
            let (home, short) = collections::split(&name).unwrap_or((BUILTIN, &name));
            let Some(collection) = self.collection(home) else { continue };
            let qualified = |name: String| match collections::split(&name) {
                Some(_) => name,
                None => format!("{home}.{name}"),
            };
            for entry in self.routing(&collection).action_group(short) {
                members.extend(entry.as_str().map(|name| qualified(name.to_owned())));
                let others = entry.get("metadata").and_then(|about| about.get("extend_group"));
                for other in others.into_iter().flat_map(|others| others.one_or_many()) {
                    let other = qualified(other.to_string());
                    groups.extend((!groups.contains(&other)).then_some(other));
                }
            }
        }
        members
    }
}

impl Search<'_> {
    fn legacy(&self, name: &str, redirects_left: usize) -> Found {
        let own = |kind| lock(&self.bridge.own).file(kind, name);
        let is_task = self.kind == PluginKind::Module;
        let qualified = format!("{LEGACY}.{name}");
        if is_task && own(PluginKind::Action).is_some() {
            return self.foreign(qualified, None);
        }
        let Some(file) = own(self.kind) else {
            return self.qualified(&format!("{BUILTIN}.{name}"), redirects_left);
        };
        let builtin = self.bridge.collection(BUILTIN).filter(|_| is_task);
        let has_action = builtin.is_some_and(|it| it.file(PluginKind::Action, name).is_some());
        self.foreign(qualified, (is_task && !has_action).then_some(file))
    }

    fn qualified(&self, name: &str, redirects_left: usize) -> Found {
        let Some((home, short)) = collections::split(name) else {
            return self.legacy(name, redirects_left);
        };
        if home == LEGACY {
            return self.legacy(short, redirects_left);
        }
        if (self.is_native)(name) && !(home == BUILTIN && self.hands_on_to_own_module(short)) {
            return Found::Native(name.to_owned());
        }
        let Some(collection) = self.bridge.collection(home) else {
            return Found::Nothing(Some(match self.bridge.ansible() {
                Ok(_) => format!("run `ansible-galaxy collection install {home}`"),
                Err(absent) => format!("if Ansible has it: {absent}"),
            }));
        };
        let kinds = match self.kind {
            PluginKind::Module => &[PluginKind::Action, PluginKind::Module],
            _ => std::slice::from_ref(&self.kind),
        };
        let file = kinds.iter().find_map(|kind| Some((*kind, collection.file(*kind, short)?)));
        // Ansible's own table is large, and redirects nothing that it still has.
        if let (BUILTIN, Some((kind, file))) = (home, &file) {
            return self
                .foreign(name.to_owned(), (*kind == PluginKind::Module).then(|| file.clone()));
        }
        let routing = self.bridge.routing(&collection);
        if let Some(advice) = routing.removal(self.kind, short) {
            let removed = Diagnostic::new(format!("{home} has removed `{short}`"));
            return Found::Unusable(if advice.is_empty() { removed } else { removed.hint(advice) });
        }
        if let Some(target) = routing.redirect(self.kind, short).filter(|_| redirects_left > 0) {
            return self.qualified(target, redirects_left - 1);
        }
        let acts_elsewhere = self.kind == PluginKind::Module
            && (routing.redirect(PluginKind::Action, short).is_some()
                || routing.names_action_plugin(short));
        match file {
            Some((PluginKind::Module, file)) if !acts_elsewhere => {
                self.foreign(name.to_owned(), Some(file))
            }
            None if !acts_elsewhere => Found::Nothing(None),
            _ => self.foreign(name.to_owned(), None),
        }
    }

    fn hands_on_to_own_module(&self, name: &str) -> bool {
        let is_replaced =
            |module| lock(&self.bridge.own).file(PluginKind::Module, module).is_some();
        self.kind == PluginKind::Module
            && HANDING_ON.iter().any(|(action, module)| *action == name && is_replaced(module))
    }

    /// `module` is the file of a module that has no action plugin.
    fn foreign(&self, name: String, module: Option<PathBuf>) -> Found {
        let form = match module {
            Some(file) if !imports_ansible(&file) => Form::Standalone(file),
            Some(_) => Form::Module,
            None => Form::Action,
        };
        let foreign = Foreign { name, form };
        match foreign.needs_worker().then(|| self.bridge.ansible()) {
            Some(Err(absent)) => {
                let name = foreign.ansibles_name();
                let message = format!("`{name}` needs Ansible, but {}", absent.message);
                Found::Unusable(Diagnostic { message, ..absent })
            }
            _ => Found::Foreign(foreign),
        }
    }
}

fn imports_ansible(module: &Path) -> bool {
    let source = std::fs::read(module).unwrap_or_default();
    String::from_utf8_lossy(&source).lines().map(str::trim_start).any(|line| {
        let imported = line.strip_prefix("from ").or(line.strip_prefix("import "));
        imported.map(str::trim_start).is_some_and(|imported| {
            imported.starts_with(['.'])
                || imported.starts_with("ansible.")
                || imported.starts_with("ansible_collections")
        }) || line.starts_with("#<<INCLUDE_ANSIBLE_MODULE_COMMON>>")
    })
}
