//! Roles: finding them, their variables, dependencies, handlers and tasks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::{
    Allowance, Context, DEEPEST_NESTING, Parsed, Parser, Result, Step, argument_spec, keywords,
    tasks_in,
};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value, from_value};
use crate::map;
use crate::vars::{Layer, Level};

const ENDINGS: [&str; 4] = [".yml", ".yaml", ".json", ""];

pub struct Role {
    /// With its collection, if it has one.
    pub name: String,
    pub short_name: String,
    pub path: PathBuf,
    /// Its defaults, vars and parameters, above those of the roles that it depends on.
    pub layers: Vec<Layer>,
    pub identity: RoleIdentity,
    pub may_repeat: bool,
}

/// A host runs a role once per play for each value of this.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RoleIdentity {
    path: PathBuf,
    tasks_from: Option<String>,
    /// The `vars` of an `include_role` or `import_role`. `None` for a listed role.
    task_variables: Option<Value>,
    parameters: Value,
    /// Its `when`, `tags` and `vars`.
    keywords: [Option<Value>; 3],
}

/// One use of a role. The fields are the arguments of `include_role` and `import_role`.
#[derive(Default, Deserialize)]
pub struct RoleRequest {
    #[serde(alias = "role")]
    pub name: Value,
    tasks_from: Option<String>,
    vars_from: Option<String>,
    defaults_from: Option<String>,
    handlers_from: Option<String>,
    allow_duplicates: Option<bool>,
    public: Option<bool>,
    rolespec_validate: Option<bool>,
    /// The keywords of an entry under `roles` or `dependencies`.
    #[serde(skip)]
    keywords: Map,
    #[serde(skip)]
    parameters: Map,
    /// Set for `include_role` and `import_role`, whose runs do not count for a listed role.
    #[serde(skip)]
    is_task: bool,
    #[serde(skip)]
    is_include: bool,
}

impl RoleRequest {
    pub fn read(arguments: &Value, is_import: bool) -> Result<Self> {
        let mut request: Self =
            from_value(arguments, if is_import { "import_role" } else { "include_role" })?;
        request.allow_duplicates.get_or_insert(true);
        request.is_include = !is_import;
        request.is_task = true;
        Ok(request)
    }

    /// An entry under `roles` or `dependencies`: a name, or a mapping with keywords and parameters.
    pub(super) fn listed(entry: &Value) -> Result<Self> {
        let mut request = Self { name: entry.clone(), ..Self::default() };
        if let Some(fields) = entry.as_map() {
            let mut fields = fields.clone();
            let name = fields.shift_remove("role").or_else(|| fields.shift_remove("name"));
            let source = fields.shift_remove("src");
            request.name = name
                .or(source)
                .ok_or_else(|| Diagnostic::about(entry, "this entry names no role"))?;
            (request.keywords, request.parameters) =
                fields.into_iter().partition(|(key, _)| keywords::contains(keywords::ROLE, key));
            keywords::check(&request.keywords, keywords::ROLE, "a role")?;
        }
        Ok(request)
    }
}

/// A role whose variables and dependencies have been read, but not its tasks.
struct Loaded {
    role: Arc<Role>,
    meta: Value,
    dependencies: Vec<(RoleRequest, Loaded)>,
}

impl Parser {
    pub fn include_role(&self, request: &RoleRequest, context: &Arc<Context>) -> Result<Parsed> {
        let mut parsed = Parsed::default();
        parsed.steps = self.role(request, context, &mut parsed)?;
        Ok(parsed)
    }

    pub(super) fn role(
        &self,
        request: &RoleRequest,
        parent: &Arc<Context>,
        parsed: &mut Parsed,
    ) -> Result<Vec<Step>> {
        let loaded = self.load_role(request, parent, &[])?;
        if request.public.unwrap_or(!self.has_private_roles.unwrap_or(request.is_include)) {
            parent.play.publish(&loaded.role);
        }
        self.role_steps(request, &loaded, parent, parsed)
    }

    /// `dependants` are the folders of the roles that asked for this one, to notice a circle.
    fn load_role(
        &self,
        request: &RoleRequest,
        context: &Context,
        dependants: &[&Path],
    ) -> Result<Loaded> {
        self.spend(Allowance::ROLE, &request.name)?;
        if dependants.len() >= DEEPEST_NESTING {
            let message = format!("roles depend on others more than {DEEPEST_NESTING} levels deep");
            return Err(Diagnostic::about(&request.name, message));
        }
        let name = self.templar(context, None, &[])?.render(&request.name)?.to_string();
        let path = self
            .find_role(&name, context, dependants)
            .map_err(|error| error.at(request.name.origin()))?;
        if dependants.contains(&path.as_path()) {
            return Err(Diagnostic::about(
                &request.name,
                format!("the role `{name}` depends on itself"),
            ));
        }
        self.catalogue.bridge.add_role_folder(&path);
        crate::input::config::warn_of_unrun_plugins(&path);
        let meta = part_file(&path, "meta", None)?
            .map(|file| self.loader.load(&file))
            .transpose()?
            .unwrap_or_default();
        let mut dependencies = Vec::new();
        for entry in keywords::list(meta.get("dependencies"), "`dependencies`")? {
            let dependency = RoleRequest::listed(entry)?;
            let loaded = self.load_role(&dependency, context, &[dependants, &[&path]].concat())?;
            context.play.note_dependency(&loaded.role);
            dependencies.push((dependency, loaded));
        }

        let inherited =
            dependencies.iter().flat_map(|(_, loaded)| loaded.role.layers.iter().cloned());
        let mut layers: Vec<_> =
            inherited.filter(|(level, _)| *level != Level::Parameters).collect();
        let here = |error: Diagnostic| error.at(request.name.origin());
        layers.push((
            Level::RoleDefaults,
            self.role_variables(&path, "defaults", &request.defaults_from).map_err(here)?,
        ));
        layers.push((
            Level::RoleVars,
            self.role_variables(&path, "vars", &request.vars_from).map_err(here)?,
        ));
        layers.push((Level::Parameters, Arc::new(request.parameters.clone())));

        let may_repeat = request
            .allow_duplicates
            .or_else(|| meta.get("allow_duplicates")?.to_flag())
            .unwrap_or(false);
        let task_variables = || context.values("vars").next().cloned().unwrap_or_default();
        let identity = RoleIdentity {
            path: path.clone(),
            tasks_from: request.tasks_from.clone(),
            task_variables: request.is_task.then(task_variables),
            parameters: request.parameters.clone().into(),
            keywords: ["when", "tags", "vars"].map(|name| request.keywords.get(name).cloned()),
        };
        let short_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let name = if name.starts_with('/') { short_name.clone() } else { name };
        Ok(Loaded {
            role: Arc::new(Role { name, short_name, path, layers, identity, may_repeat }),
            meta,
            dependencies,
        })
    }

    fn role_steps(
        &self,
        request: &RoleRequest,
        loaded: &Loaded,
        parent: &Arc<Context>,
        parsed: &mut Parsed,
    ) -> Result<Vec<Step>> {
        let Loaded { role, meta, dependencies } = loaded;
        self.spend(0, &request.name)?;
        let origin = request.name.origin();
        let around = crate::plugins::collection_around(&role.path).map(Value::from);
        let listed = meta.get("collections").map(Value::one_or_many).unwrap_or_default();
        let collections: Vec<_> = around.into_iter().chain(listed.iter().cloned()).collect();
        let searched = map! { "collections" => Some(collections).filter(|it| !it.is_empty()) };
        let with_role = Arc::new(parent.child(searched, Level::Task, origin)?.in_role(role));
        let context =
            Arc::new(with_role.child(request.keywords.clone(), Level::RoleVars, origin)?);
        let mut steps = Vec::new();
        for (dependency, loaded) in dependencies {
            steps.extend(self.role_steps(dependency, loaded, &context, parsed)?);
        }

        let here = |error: Diagnostic| error.at(origin);
        if let Some(file) =
            part_file(&role.path, "handlers", request.handlers_from.as_deref()).map_err(here)?
        {
            let mut handling = Context::clone(&context);
            (handling.in_handlers, handling.rescuable) = (true, false);
            let handlers = self.file_steps(&file, &Arc::new(handling), parsed)?;
            parsed.handlers.extend(tasks_in(&handlers).cloned());
        }
        let mut own = Vec::new();
        if request.rolespec_validate != Some(false) {
            let specs = match part_file(&role.path, "meta", Some("argument_specs")) {
                Ok(Some(file)) => self.loader.load(&file)?,
                _ => meta.clone(),
            };
            own.extend(argument_spec::validation(
                &self.catalogue,
                &specs,
                request.tasks_from.as_deref(),
                &context,
            )?);
        }
        if let Some(file) =
            part_file(&role.path, "tasks", request.tasks_from.as_deref()).map_err(here)?
        {
            own.extend(self.file_steps(&file, &context, parsed)?);
        }
        steps.push(Step::Role(Arc::clone(role), own.into()));
        Ok(steps)
    }

    pub(super) fn find_role(
        &self,
        name: &str,
        context: &Context,
        dependants: &[&Path],
    ) -> Result<PathBuf> {
        let asking =
            dependants.last().copied().or(context.roles.last().map(|role| role.path.as_path()));
        let mut folders = vec![context.play.folder.join("roles")];
        folders.extend(
            self.roles_path
                .iter()
                .cloned()
                .chain(asking.and_then(Path::parent).map(Path::to_owned)),
        );
        folders.extend([context.play.folder.clone(), PathBuf::from(".")]);
        let plain = folders.iter().map(|folder| folder.join(crate::input::text::expand_home(name)));

        let listed = context
            .entries("collections")
            .into_iter()
            .map(|collection| format!("{collection}.{name}"));
        let qualified: Vec<_> = std::iter::once(name.to_owned()).chain(listed).collect();
        let in_collections = qualified.iter().filter_map(|name| {
            let (collection, role) = crate::plugins::split_name(name)?;
            Some(self.catalogue.bridge.collection_folder(collection)?.join("roles").join(role))
        });
        let found = in_collections.chain(plain).find(|path| path.is_dir() && !name.is_empty());
        found
            .and_then(|path| std::path::absolute(path).ok())
            .map(|path| path.components().collect())
            .ok_or_else(|| {
                let folders: Vec<_> =
                    folders.iter().map(|folder| folder.to_string_lossy()).collect();
                Diagnostic::new(format!("the role `{name}` was not found"))
                    .hint(format!("looked in {}", folders.join(", ")))
            })
    }

    /// One file, or every file in a folder of that name.
    fn role_variables(&self, role: &Path, part: &str, from: &Option<String>) -> Result<Arc<Map>> {
        let folder = role.join(part).join(from.as_deref().unwrap_or("main"));
        let files = match part_file(role, part, from.as_deref()) {
            Ok(None) | Err(_) if folder.is_dir() => {
                let pattern =
                    format!("{}/**/[!.]*", glob::Pattern::escape(&folder.to_string_lossy()));
                let is_data = |path: &PathBuf| {
                    path.extension().is_none_or(|ending| {
                        ["yml", "yaml", "json"].iter().any(|known| ending == *known)
                    })
                };
                glob::glob(&pattern)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .filter(|path| path.is_file() && is_data(path))
                    .collect()
            }
            file => Vec::from_iter(file?),
        };
        let mut variables = map! {};
        for file in files {
            variables.extend(self.loader.load_vars(&file)?);
        }
        Ok(Arc::new(variables))
    }
}

/// A role's `main` file of one part, which may be missing, or the named one, which may not.
fn part_file(role: &Path, part: &str, name: Option<&str>) -> Result<Option<PathBuf>> {
    let with_ending = |ending| role.join(part).join(format!("{}{ending}", name.unwrap_or("main")));
    match (ENDINGS.map(with_ending).into_iter().find(|path| path.is_file()), name) {
        (None, Some(name)) if name != "main" => {
            Err(Diagnostic::new(format!("the role at {} has no {part}/{name}", role.display())))
        }
        (found, _) => Ok(found),
    }
}

#[cfg(test)]
mod tests {
    use crate::playbook::Step;
    use crate::playbook::testing::{parser, play};

    fn are_one_role(first: &str, second: &str) -> bool {
        let fields = format!("roles: [{{role: r, {first}}}, {{role: r, {second}}}]");
        let play = play(&parser(), &fields, &[("roles/r/tasks/main.yml", "[]")]).unwrap();
        let [Step::Role(first, _), Step::Role(second, _)] = &play.sections[1][..] else {
            panic!("expected two roles")
        };
        first.identity == second.identity
    }

    #[test]
    fn a_role_is_the_same_with_equal_parameters_in_any_order() {
        assert!(are_one_role("a: 1, b: 2", "b: 2, a: 1"));
        assert!(!are_one_role("a: 1", "a: '1'"));
        assert!(!are_one_role("tags: a", "when: a"));
    }

    #[test]
    fn encrypted_parameters_tell_two_uses_apart() {
        let key = |digits| format!(r#"key: !vault "$ANSIBLE_VAULT;1.1;AES256\\n{digits}""#);
        assert!(are_one_role(&key(31), &key(31)));
        assert!(!are_one_role(&key(31), &key(32)));
    }
}
