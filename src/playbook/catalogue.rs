//! All that a playbook can name: modules, filters, tests and lookups.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use indexmap::IndexMap;

use super::action::short_name;
use super::{Action, Context, Control};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::lock;
use crate::base::value::{Map, Value};
use crate::input::config::Config;
use crate::inventory::Inventory;
use crate::modules::registry::{Entry, MODULES};
use crate::plugins::{self, Bridge, Foreign, Found, PluginKind};
use crate::template::{Arguments, Plugins, Python, Templar, TemplateError, Val};

pub struct Catalogue {
    /// Of two modules with one name, the first is used.
    modules: Vec<&'static Entry>,
    pub plugins: Arc<Plugins>,
    pub bridge: Arc<Bridge>,
    /// Each is kept once and for good, so that an `Action` can be copied.
    foreign: Mutex<HashSet<&'static Foreign>>,
}

impl Catalogue {
    pub fn built_in() -> Self {
        Self::new(MODULES, Plugins::built_in(), Bridge::default())
    }

    /// The built-in ones, and all that the user's Ansible can find.
    pub fn with_ansible(config: &Config) -> Self {
        Self::new(MODULES, Plugins::built_in(), Bridge::new(config))
    }

    fn new(
        modules: impl IntoIterator<Item = &'static Entry>,
        mut plugins: Plugins,
        bridge: Bridge,
    ) -> Self {
        // Templates know nothing of inventories, so this one lookup is added here.
        plugins.lookups.add("inventory_hostnames", Box::new(inventory_hostnames));
        let (modules, bridge) = (modules.into_iter().collect(), Arc::new(bridge));
        bridge.extend(&mut plugins);
        Self { modules, plugins: Arc::new(plugins), bridge, foreign: Mutex::default() }
    }

    /// What `name` means to a task in `context`. `None` if it is unknown or cannot run.
    pub fn resolve(&self, name: &str, context: &Context) -> Option<Action> {
        match self.find(name, context) {
            Found::Native(name) => self.action(&name),
            Found::Foreign(found) => {
                let mut known = lock(&self.foreign);
                let foreign = known.get(&found).copied().unwrap_or_else(|| Box::leak(found.into()));
                known.insert(foreign);
                Some(Action::Foreign(foreign))
            }
            Found::Unusable(_) | Found::Nothing(_) => None,
        }
    }

    /// Whether a key of `module_defaults` covers `action`.
    pub fn has_defaults_for(&self, key: &str, action: Action, context: &Context) -> bool {
        let is_it = |name: &str| {
            [self.action(name), self.resolve(name, context)]
                .iter()
                .flatten()
                .any(|it| it.name() == action.name())
        };
        let Some(group) = key.strip_prefix("group/") else { return is_it(key) };
        let short = action.name().rsplit('.').next().unwrap_or_default();
        self.bridge.action_group(group).iter().any(|name| name.ends_with(short) && is_it(name))
    }

    /// Adds to `unknown` why `resolve` gave nothing.
    pub fn explain(&self, name: &str, context: &Context, unknown: Diagnostic) -> Diagnostic {
        self.find(name, context).explain(unknown)
    }

    fn find(&self, name: &str, context: &Context) -> Found {
        // No plugin can take the place of these.
        let short = short_name(name);
        if Control::find(name).is_some()
            && ["meta", "include", "import"].iter().any(|start| short.starts_with(start))
        {
            return Found::Native(name.to_owned());
        }
        let flat = without_subfolders(name);
        let name = flat.as_deref().unwrap_or(name);
        let listed = context.values("collections").next().map(Value::one_or_many);
        let listed = listed.unwrap_or_default().iter().map(Value::to_string);
        let around = plugins::collection_around(&context.play.folder);
        let listed: Vec<_> = around.into_iter().chain(listed).collect();
        self.bridge.find(PluginKind::Module, name, &listed, &|name| self.action(name).is_some())
    }

    /// distgl's own action of this name.
    pub fn action(&self, name: &str) -> Option<Action> {
        let module = || self.modules.iter().copied().find(|entry| entry.answers_to(name));
        Control::find(name).map(Action::Control).or_else(|| module().map(Action::Module))
    }

    pub fn action_names(&self) -> impl Iterator<Item = &'static str> {
        Control::names().chain(self.modules.iter().flat_map(|entry| entry.names.iter().copied()))
    }
}

/// Today's name for one such as `community.general.system.ufw`, from before that collection
/// moved its modules into one folder.
pub(super) fn without_subfolders(name: &str) -> Option<String> {
    let (collection, path) = plugins::split_name(name)?;
    let (_, module) = path.rsplit_once('.')?;
    ["community.general", "community.network"]
        .contains(&collection)
        .then(|| format!("{collection}.{module}"))
}

/// Matches the pattern in an inventory that is rebuilt from `groups`.
fn inventory_hostnames(
    templar: &Templar,
    terms: Vec<Val>,
    _: &mut Arguments,
) -> Result<Vec<Val>, TemplateError> {
    let groups = templar.variable("groups")?.unwrap_or_default();
    let mut memberships = IndexMap::<&Value, Vec<String>>::new();
    for (group, hosts) in groups.as_map().into_iter().flatten() {
        for host in hosts.one_or_many() {
            memberships.entry(host).or_default().push(group.to_string());
        }
    }
    let mut inventory = Inventory::default();
    for (host, groups) in memberships {
        inventory.add_host(&host.to_string(), &groups, Map::default())?;
    }
    let patterns = terms.iter().map(Python::text).collect::<Result<Vec<_>, _>>()?;
    Ok(inventory.select(&patterns.join(","))?.into_iter().map(Val::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::registry::entry;
    use crate::modules::{Module, Plan, Probe};
    use crate::playbook::Parser;
    use crate::playbook::testing::{parser, play};

    #[derive(serde::Deserialize)]
    struct Greet {
        whom: String,
    }

    impl Module for Greet {
        async fn plan<'a>(&'a self, _: &'a Probe) -> anyhow::Result<Plan<'a>> {
            Ok(Plan::failed(self.whom.clone()))
        }
    }

    static GREET: Entry = entry::<Greet>("acme.tools", &["greet", "copy"]);

    fn extended() -> Parser {
        let mut plugins = Plugins::built_in();
        let mark = String::from("!");
        plugins.filters.add(
            String::from("acme.tools.shout"),
            Box::new(move |_, input, _| Ok((input.text()?.to_uppercase() + &mark).into())),
        );
        plugins.tests.add("short", Box::new(|_, input, _| Ok(input.length()? < 3)));
        plugins.lookups.add("twice", Box::new(|_, terms, _| Ok([&terms[..], &terms].concat())));
        let catalogue =
            Catalogue::new([&GREET].into_iter().chain(MODULES), plugins, Bridge::default());
        Parser { catalogue: Arc::new(catalogue), ..parser() }
    }

    #[test]
    fn an_added_module_is_parsed_and_checked_like_any_other() {
        let fields = "tasks: [{acme.tools.greet: whom=you, with_twice: [1]}, copy: {whom: me}]";
        let tasks = play(&extended(), fields, &[]).unwrap();
        assert_eq!(Vec::from_iter(tasks.tasks().map(|task| task.action.name())), ["greet"; 2]);
        let misspelt = play(&extended(), "tasks: [greet: {who: you}]", &[]).err().unwrap();
        assert_eq!(misspelt.hint.as_deref(), Some("did you mean `whom`?"));
        assert!(play(&parser(), "tasks: [greet: {whom: you}]", &[]).is_err());
    }

    #[test]
    fn added_plugins_reach_variables_macros_and_other_filters() {
        let render = |parser: Parser, template: &str| {
            let play =
                play(&parser, "vars: {loud: \"{{ 'a' | acme.tools.shout }}\"}", &[]).unwrap();
            let templar = parser.templar(&play.context, None, &[]).unwrap();
            templar.render(&Value::authored(template)).map(|value| value.to_string()).ok()
        };
        for (template, expected) in [
            ("{{ loud }}", "A!"),
            ("{% macro m(x) %}{{ x | acme.tools.shout }}{% endmacro %}{{ m('b') }}", "B!"),
            ("{{ ['c', 'long'] | select('short') | map('acme.tools.shout') | join }}", "C!"),
            ("{{ lookup('twice', 'd') if 'short' is test else undef() }}", "d,d"),
        ] {
            assert_eq!(render(extended(), template).as_deref(), Some(expected));
            assert_eq!(render(parser(), template), None, "{template}");
        }
    }

    #[test]
    fn a_module_answers_to_its_own_collection_and_the_built_in_one() {
        let found = |name| Catalogue::built_in().action(name).map(Action::name);
        assert_eq!(found("ansible.posix.mount"), Some("mount"));
        assert_eq!(found("ansible.builtin.mount"), Some("mount"));
        assert_eq!(found("ansible.legacy.systemd_service"), Some("systemd"));
        assert_eq!(found("community.general.mount"), None);
    }

    #[test]
    fn a_long_name_of_older_collections_is_taken_with_a_warning() {
        let warnings = crate::testing::warnings(|| {
            let play = play(&parser(), "tasks: [community.general.system.ufw: ]", &[]).unwrap();
            assert_eq!(Vec::from_iter(play.tasks().map(|task| task.action.name())), ["ufw"]);
        });
        assert!(warnings.contains("write `community.general.ufw`"), "{warnings}");
    }
}
