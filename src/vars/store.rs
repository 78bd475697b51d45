//! The variables that outlive a task: the inventory's, the command line's, and what tasks set.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use super::{FactCache, HostScope, Layer, Level};
use crate::base::sync::lock;
use crate::base::value::{Map, Value};
use crate::inventory::{Inventory, is_localhost};
use crate::map;

const FACT_PREFIX: &str = "ansible_";
/// Marks the facts of a host that a play has gathered, in Ansible's cache too.
const GATHERED: &str = "_ansible_facts_gathered";

pub struct Store {
    inventory: Mutex<Arc<Inventory>>,
    common: Mutex<Vec<Layer>>,
    learned: Mutex<HashMap<Arc<str>, Learned>>,
    cache: OnceLock<FactCache>,
    pub(super) merges_mappings: bool,
    injects_facts: bool,
}

#[derive(Default)]
struct Learned {
    /// Holds `ansible_facts`, and each fact under its own name too.
    facts: Arc<Map>,
    /// The facts under the names that they came with.
    received: Map,
    included: Arc<Map>,
    set: Arc<Map>,
    /// Not yet in `included` or `set`. The task that learned these still reads those maps, so
    /// changing them at once would copy every variable for each new one.
    pending: Vec<(Level, Map)>,
}

impl Store {
    pub fn new(inventory: Inventory, merges_mappings: bool, injects_facts: bool) -> Arc<Self> {
        let no_facts = (Level::Fallback, Arc::new(map! { "ansible_facts" => Map::default() }));
        let (inventory, common) = (Arc::new(inventory).into(), vec![no_facts].into());
        Arc::new(Self {
            inventory,
            common,
            learned: Mutex::default(),
            cache: OnceLock::new(),
            merges_mappings,
            injects_facts,
        })
    }

    /// Gives every host these variables, above any that this level has.
    pub fn add(&self, level: Level, variables: Map) {
        lock(&self.common).push((level, Arc::new(variables)));
    }

    /// What `add` gave every host at this level.
    pub fn variables_at(&self, level: Level) -> Map {
        let mut variables = Map::default();
        for (_, layer) in lock(&self.common).iter().filter(|(own, _)| *own == level) {
            self.update(&mut variables, layer);
        }
        variables
    }

    pub fn inventory(&self) -> Arc<Inventory> {
        Arc::clone(&lock(&self.inventory))
    }

    pub fn edit_inventory<T>(&self, edit: impl FnOnce(&mut Inventory) -> T) -> T {
        edit(Arc::make_mut(&mut lock(&self.inventory)))
    }

    /// Whether `host` means the controller without being in the inventory.
    pub fn is_implicit_localhost(&self, host: &str) -> bool {
        is_localhost(host) && !self.inventory().contains(host)
    }

    /// `local` holds the layers of the play, the role and the task.
    pub fn scope(self: &Arc<Self>, host: Option<&Arc<str>>, local: &[Layer]) -> HostScope {
        let mut layers = lock(&self.common).clone();
        layers.extend_from_slice(local);
        if let Some(host) = host {
            layers.extend(
                self.inventory().layers(host).into_iter().map(|layer| (Level::Inventory, layer)),
            );
            if self.is_implicit_localhost(host) {
                layers.push((Level::Inventory, Arc::new(map! { "ansible_connection" => "local" })));
            }
            self.with_learned(host, |Learned { facts, included, set, pending, .. }| {
                for (level, variables) in pending.drain(..) {
                    let layer =
                        if level == Level::IncludeVars { &mut *included } else { &mut *set };
                    self.update(Arc::make_mut(layer), &variables);
                }
                let learned =
                    [(Level::Facts, facts), (Level::IncludeVars, included), (Level::SetFact, set)];
                layers.extend(learned.map(|(level, layer)| (level, Arc::clone(layer))));
            });
        }
        layers.retain(|(_, layer)| !layer.is_empty());
        layers.sort_by_key(|(level, _)| *level);
        HostScope { store: Arc::clone(self), host: host.cloned(), layers, roster: None }
    }

    /// Keeps what a task learned: at `Facts`, `IncludeVars` or `SetFact`.
    pub fn remember(&self, host: &Arc<str>, level: Level, variables: &Map) {
        self.with_learned(host, |learned| match level {
            Level::Facts => {
                self.add_facts(learned, variables);
                self.cache.get().inspect(|cache| cache.write(host, &learned.received));
            }
            _ => learned.pending.push((level, variables.clone())),
        });
    }

    pub fn forget_facts(&self, host: &str) {
        self.cache.get().inspect(|cache| cache.forget(host));
        if let Some(learned) = lock(&self.learned).get_mut(host) {
            (learned.facts, learned.received) = Default::default();
        }
    }

    /// From now on facts are kept in `cache`, and a host starts with those that are there.
    pub fn use_cache(&self, cache: FactCache) {
        self.cache.get_or_init(|| cache);
        lock(&self.learned).clear();
    }

    /// Whether a play has gathered the host's facts, in this run or in one that cached them.
    pub fn has_gathered(&self, host: &Arc<str>) -> bool {
        self.with_learned(host, |learned| learned.received.contains_key(GATHERED))
    }

    /// Call after a play's own gathering. It counts only if it brought facts.
    pub fn mark_gathered(&self, host: &Arc<str>) {
        let has_facts = self.with_learned(host, |it| it.received.contains_key("module_setup"));
        if has_facts && !self.has_gathered(host) {
            self.remember(host, Level::Facts, &map! { GATHERED => true });
        }
    }

    fn with_learned<T>(&self, host: &Arc<str>, work: impl FnOnce(&mut Learned) -> T) -> T {
        work(lock(&self.learned).entry(Arc::clone(host)).or_insert_with(|| {
            let mut learned = Learned::default();
            if let Some(cache) = self.cache.get() {
                self.add_facts(&mut learned, &cache.read(host));
            }
            learned
        }))
    }

    fn update(&self, layer: &mut Map, variables: &Map) {
        for (name, value) in variables {
            let former = layer.get(name).filter(|_| self.merges_mappings);
            let value = former.map_or_else(|| value.clone(), |former| super::merge(former, value));
            layer.insert(name.clone(), value);
        }
    }

    fn add_facts(&self, learned: &mut Learned, facts: &Map) {
        learned.received.extend(facts.clone());
        let layer = Arc::make_mut(&mut learned.facts);
        let mut grouped =
            layer.get("ansible_facts").and_then(Value::as_map).cloned().unwrap_or_default();
        for (key, value) in facts.iter().filter(|(key, _)| key.as_str() != Some(GATHERED)) {
            let name = key.as_str().unwrap_or_default();
            let short =
                name.strip_prefix(FACT_PREFIX).filter(|short| *short != "local").unwrap_or(name);
            grouped.insert(short.into(), value.clone());
            if (self.injects_facts || name == "ansible_local") && !steers_connection(name) {
                layer.insert(key.clone(), value.clone());
            }
        }
        layer.insert("ansible_facts".into(), grouped.into());
    }
}

/// A host must not be able to choose, through its facts, where or as whom distgl logs in.
fn steers_connection(name: &str) -> bool {
    let Some(name) = name.strip_prefix(FACT_PREFIX) else { return false };
    ["host", "port", "user", "password", "connection", "private_key_file", "shell_executable"]
        .contains(&name)
        || ["become", "sudo"].iter().any(|start| name.starts_with(start))
        || (name.starts_with("ssh_") && !name.starts_with("ssh_host_key_"))
        || name.ends_with("_interpreter")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::template::Scope;
    use crate::testing::inventory;

    fn store(merges_mappings: bool) -> Arc<Store> {
        Store::new(
            inventory("a.lan x=inventory t=\"{'p': 1}\"\n10.0.0.2").unwrap(),
            merges_mappings,
            true,
        )
    }

    fn get(store: &Arc<Store>, host: &str, name: &str) -> Option<String> {
        store.scope(Some(&host.into()), &[]).get(name).map(|value| value.to_string())
    }

    #[test]
    fn the_level_decides_and_not_the_order_of_arrival() {
        let (store, host) = (store(false), "a.lan".into());
        store.add(Level::Extra, map! { "x" => "extra" });
        for level in [Level::SetFact, Level::IncludeVars, Level::Facts] {
            store.remember(&host, level, &map! { "x" => 1 });
        }
        let scope = store.scope(Some(&host), &[(Level::RoleDefaults, map! { "x" => 2 }.into())]);
        let levels: Vec<_> = scope.definitions("x").map(|(level, _)| level).collect();
        use Level::*;
        assert_eq!(levels, [Extra, SetFact, IncludeVars, Facts, Inventory, RoleDefaults]);
        assert_eq!(scope.get("x"), Some("extra".into()));
    }

    #[test]
    fn mappings_merge_across_levels_only_when_asked() {
        for (merges, expected) in [(false, "{'q': 2}"), (true, "{'p': 1, 'q': 2}")] {
            let store = store(merges);
            store.remember(&"a.lan".into(), Level::SetFact, &map! { "t" => map! { "q" => 2 } });
            assert_eq!(get(&store, "a.lan", "t").unwrap(), expected);
            assert_eq!(get(&store, "10.0.0.2", "t"), None);
        }
    }

    #[test]
    fn facts_cannot_steer_the_login() {
        let store = store(false);
        let steering = [
            "ansible_host",
            "ansible_become_user",
            "ansible_ssh_args",
            "ansible_python_interpreter",
        ];
        let names = steering.into_iter().chain(["ansible_ssh_host_key_rsa_public"]);
        store.remember(
            &"a.lan".into(),
            Level::Facts,
            &names.map(|name| (name.into(), 1.into())).collect(),
        );
        assert_eq!(steering.map(|name| get(&store, "a.lan", name)), [None, None, None, None]);
        assert_eq!(get(&store, "a.lan", "ansible_ssh_host_key_rsa_public").unwrap(), "1");
        store.forget_facts("a.lan");
        assert_eq!(get(&store, "a.lan", "ansible_facts").unwrap(), "{}");
    }

    #[test]
    fn an_address_has_no_shorter_name() {
        let short = |host| get(&store(false), host, "inventory_hostname_short").unwrap();
        assert_eq!([short("a.lan"), short("10.0.0.2")], ["a", "10.0.0.2"]);
    }

    #[test]
    fn localhost_is_the_controller_unless_the_inventory_lists_it() {
        assert_eq!(get(&store(false), "localhost", "ansible_connection").unwrap(), "local");
        let listed = Store::new(inventory("localhost").unwrap(), false, true);
        assert_eq!(get(&listed, "localhost", "ansible_connection"), None);
    }
}
