//! Plays, the files that hold them, and the variables that a whole play sees.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use indexmap::IndexSet;

use super::action::short_name;
use super::{
    Allowance, Context, Parsed, Parser, Result, Role, RoleRequest, Step, Task, keywords, tasks_in,
};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::lock;
use crate::base::value::{Kind, Map, Value};
use crate::input::{config, keyvalue, yaml};
use crate::map;
use crate::template::Templar;
use crate::vars::{HostScope, Layer, Level};

const DEEPEST_PLAYBOOK_IMPORT: usize = 50;

pub struct Play {
    /// The play's keywords are this context's innermost level.
    pub context: Arc<Context>,
    pub hosts: Value,
    /// `pre_tasks`, roles with `tasks`, and `post_tasks`. Handlers run after each.
    pub sections: [Vec<Step>; 3],
    pub handlers: Vec<Arc<Task>>,
}

pub struct PlayVariables {
    /// The playbook's folder, as an absolute path.
    pub folder: PathBuf,
    files: Vec<Value>,
    /// Grows when a role is made public, which an include does while the play runs.
    shared: Mutex<Shared>,
}

#[derive(Clone, Default)]
struct Shared {
    layers: Vec<Layer>,
    roles: IndexSet<String>,
    dependencies: IndexSet<String>,
    role_names: Arc<Map>,
}

impl PlayVariables {
    fn shared(&self) -> MutexGuard<'_, Shared> {
        lock(&self.shared)
    }

    pub(super) fn copy(&self) -> Self {
        let shared = self.shared().clone().into();
        Self { folder: self.folder.clone(), files: self.files.clone(), shared }
    }

    pub fn add(&self, level: Level, variables: Arc<Map>) {
        self.shared().layers.push((level, variables));
    }

    /// Lets the whole play see a role's defaults and vars.
    pub(super) fn publish(&self, role: &Role) {
        let mut shared = self.shared();
        shared.layers.extend(
            role.layers
                .iter()
                .filter(|(level, layer)| *level != Level::Parameters && !layer.is_empty())
                .cloned(),
        );
        if shared.roles.insert(role.name.clone()) {
            shared.name_roles();
        }
    }

    pub(super) fn note_dependency(&self, role: &Role) {
        let mut shared = self.shared();
        if shared.dependencies.insert(role.name.clone()) {
            shared.name_roles();
        }
    }
}

impl Shared {
    fn name_roles(&mut self) {
        self.role_names = Arc::new(map! {
            "role_names" => self.roles.iter().collect::<Value>(),
            "ansible_play_role_names" => self.roles.iter().collect::<Value>(),
            "ansible_dependent_role_names" => self.dependencies.iter().collect::<Value>(),
            "ansible_role_names" => self.roles.union(&self.dependencies).collect::<Value>(),
        });
    }
}

impl Play {
    pub fn keyword(&self, name: &str) -> Option<&Value> {
        self.context.keywords.get(name).filter(|value| !value.is_null())
    }

    #[cfg(test)]
    pub fn tasks(&self) -> impl Iterator<Item = &Arc<Task>> {
        self.sections.iter().flat_map(|section| tasks_in(section))
    }
}

impl Parser {
    /// The variables in `context`, for `host` or for no host in particular.
    pub fn scope(
        &self,
        context: &Context,
        host: Option<&Arc<str>>,
        more: &[Layer],
    ) -> Result<HostScope> {
        let local = {
            let shared = context.play.shared();
            [
                &shared.layers,
                &[(Level::Magic, Arc::clone(&shared.role_names))][..],
                &context.layers,
                more,
            ]
            .concat()
        };
        let mut scope = self.store.scope(host, &local);
        for entry in &context.play.files {
            let templar = self.templar_of(scope.clone(), context);
            match self.vars_file(entry, &templar, &context.play.folder) {
                Ok(Some(variables)) => scope = scope.with(Level::VarsFile, variables),
                // A name that depends on a host is settled when that host gets there.
                Err(error) if host.is_some() || !entry.has_template() => return Err(error),
                _ => {}
            }
        }
        Ok(scope)
    }

    pub fn templar(
        &self,
        context: &Context,
        host: Option<&Arc<str>>,
        more: &[Layer],
    ) -> Result<Templar> {
        Ok(self.templar_of(self.scope(context, host, more)?, context))
    }

    pub fn templar_of(&self, scope: HostScope, context: &Context) -> Templar {
        let plugins = Arc::clone(&self.catalogue.plugins);
        Templar::new(
            Arc::new(scope),
            plugins,
            Arc::clone(&self.loader),
            Arc::clone(&context.search_path),
        )
    }

    /// The first of an entry's files that exists. `None` while its name needs facts not yet known.
    fn vars_file(
        &self,
        entry: &Value,
        templar: &Templar,
        folder: &Path,
    ) -> Result<Option<Arc<Map>>> {
        for name in entry.one_or_many() {
            let name = match templar.render(name) {
                Err(error) if error.undefined => return Ok(None),
                name => crate::input::text::expand_home(&name?.to_string()),
            };
            if let Some(path) = [folder.join("vars").join(&name), folder.join(&name)]
                .iter()
                .find(|path| path.is_file())
            {
                // Shared, as every task on every host comes here.
                let document = self.loader.load(path)?;
                return Ok(Some(match document.kind() {
                    Kind::Map(variables) => Arc::clone(variables),
                    _ => Arc::new(yaml::into_variables(&document)?),
                }));
            }
        }
        Err(Diagnostic::about(entry, format!("the vars file {entry} was not found")))
    }

    /// Parses a playbook and all that it imports. `preflight` comes next.
    pub fn playbook(&self, path: &Path) -> Result<Vec<Play>> {
        self.renew_allowance();
        self.plays(path, &[])
    }

    /// A file, or else a collection's playbook, as in `acme.tools.site`.
    fn find_playbook(&self, name: &str, folder: &Path) -> PathBuf {
        let file = folder.join(crate::input::text::expand_home(name));
        let in_collection = || {
            let (collection, short) = crate::plugins::split_name(name)?;
            let folder = self.catalogue.bridge.collection_folder(collection)?.join("playbooks");
            let stem = folder.join(short.replace('.', "/"));
            ["yml", "yaml"].map(|it| stem.with_extension(it)).into_iter().find(|it| it.is_file())
        };
        if file.exists() { file } else { in_collection().unwrap_or(file) }
    }

    /// `imports` holds the keywords of each `import_playbook` that led here.
    fn plays(&self, path: &Path, imports: &[&Map]) -> Result<Vec<Play>> {
        let document = self.loader.load(path)?;
        let entries = keywords::list(Some(&document), "a playbook")?;
        if entries.is_empty() {
            return Err(Diagnostic::new(format!("the playbook {} holds no play", path.display())));
        }
        let absolute = std::path::absolute(path)
            .map_err(|error| Diagnostic::new(format!("{}: {error}", path.display())))?;
        let folder = absolute
            .parent()
            .map(|folder| folder.canonicalize().unwrap_or_else(|_| folder.into()))
            .unwrap_or_default();
        self.catalogue.bridge.add_playbook_folder(&folder);
        config::warn_of_unrun_plugins(&folder);
        let mut plays = Vec::new();
        for entry in entries {
            self.spend(Allowance::PLAY, entry)?;
            let mut fields = keywords::mapping(entry, "a play")?.clone();
            let is_import = |key: &Value| {
                ["import_playbook", "include"].contains(&short_name(&key.to_string()))
            };
            let Some((key, file)) = fields
                .keys()
                .position(is_import)
                .and_then(|index| fields.shift_remove_index(index))
            else {
                plays.push(self.play(entry, fields, path, &folder, imports)?);
                continue;
            };
            if key.as_str() == Some("include") {
                Diagnostic::about(&key, "only older Ansible accepts a bare `include`")
                    .hint("use import_playbook")
                    .warn();
            }
            if imports.len() >= DEEPEST_PLAYBOOK_IMPORT {
                return Err(Diagnostic::about(&file, "playbooks import each other without end"));
            }
            keywords::check(&fields, keywords::PLAYBOOK_IMPORT, "import_playbook")?;
            let file = take_inline_arguments(file, &folder, &mut fields)?;
            let imports = [imports, &[&fields]].concat();
            let context = self.play_context(Map::default(), &folder, &imports)?;
            let name = self.templar(&context, None, &[])?.render(&file)?.to_string();
            let path = self.find_playbook(name.trim(), &folder);
            plays.extend(self.plays(&path, &imports).map_err(|error| error.at(file.origin()))?);
        }
        Ok(plays)
    }

    fn play(
        &self,
        entry: &Value,
        mut fields: Map,
        playbook: &Path,
        folder: &Path,
        imports: &[&Map],
    ) -> Result<Play> {
        if let Some(user) = fields.shift_remove("user") {
            fields.insert("remote_user".into(), user);
        }
        keywords::check(&fields, keywords::PLAY, "a play")?;
        let hosts = fields.get("hosts").filter(|hosts| hosts.is_truthy()).cloned();
        let hosts = hosts.ok_or_else(|| {
            Diagnostic::about(entry, "a play needs `hosts`").hint("for example `hosts: all`")
        })?;
        let context = self.play_context(fields, folder, imports)?;
        let part = |name: &str| context.keywords.get(name);

        let (mut parsed, mut main) = (Parsed::default(), Vec::new());
        for entry in keywords::list(part("roles"), "`roles`")? {
            main.extend(self.role(&RoleRequest::listed(entry)?, &context, &mut parsed)?);
        }
        let mut before = Vec::from_iter(self.play_validation(playbook, &context)?);
        before.extend(self.steps(part("pre_tasks"), &context, &mut parsed)?);
        main.extend(self.steps(part("tasks"), &context, &mut parsed)?);
        let after = self.steps(part("post_tasks"), &context, &mut parsed)?;
        let mut handling = Context::clone(&context);
        handling.in_handlers = true;
        let own_handlers = self.steps(part("handlers"), &Arc::new(handling), &mut parsed)?;
        parsed.handlers.extend(tasks_in(&own_handlers).cloned());
        Ok(Play { context, hosts, sections: [before, main, after], handlers: parsed.handlers })
    }

    fn play_context(
        &self,
        mut fields: Map,
        folder: &Path,
        imports: &[&Map],
    ) -> Result<Arc<Context>> {
        let files = fields.get("vars_files").map(Value::one_or_many).unwrap_or_default().to_vec();
        let play =
            Arc::new(PlayVariables { folder: folder.into(), files, shared: Mutex::default() });
        play.shared().name_roles();
        play.add(Level::Magic, Arc::new(map! { "playbook_dir" => &*folder.to_string_lossy() }));
        play.add(Level::Play, keywords::variables(&fields)?);
        fields.shift_remove("vars");
        let mut context = Arc::new(Context::root(Arc::clone(&play), self.default_keywords.clone()));
        for import in imports.iter().rev() {
            play.add(Level::Play, keywords::variables(import)?);
            let inherited = map! { "when" => import.get("when"), "tags" => import.get("tags") };
            context = Arc::new(context.child(inherited, Level::Play, None)?);
        }
        Ok(Arc::new(context.child(fields, Level::Play, None)?))
    }
}

/// The file's name in `import_playbook: x.yml k=v tags=a,b`, whose pairs go to `fields`.
fn take_inline_arguments(text: Value, folder: &Path, fields: &mut Map) -> Result<Value> {
    if !text.as_str().is_some_and(|text| text.contains('=') && !folder.join(text).exists()) {
        return Ok(text);
    }
    let (mut pairs, file) = keyvalue::parse(&text, |_| true)?;
    let Some(file) = file.filter(|_| !pairs.is_empty()) else { return Ok(text) };
    Diagnostic::about(&text, "only older Ansible accepts `key=value` after a playbook's name")
        .hint("put them under `vars`")
        .warn();
    fields.extend(pairs.shift_remove_entry("tags"));
    let mut variables = Map::clone(&*keywords::variables(fields)?);
    variables.extend(pairs);
    fields.insert("vars".into(), variables.into());
    Ok(file)
}
