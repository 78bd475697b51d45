//! Hosts, the groups that they belong to, and the variables that the inventory gives them.

mod address;
mod build;
mod document;
mod ini;
mod listing;
mod literal;
mod pattern;
mod source;
mod variable_folder;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};
use variable_folder::VariableFolder;

use crate::diagnostic::Diagnostic;
use crate::origin::Origin;
use crate::value::{Map, Value};
use crate::yaml::Loader;

type Result<T> = std::result::Result<T, Diagnostic>;

/// The most hosts in an inventory, and the most names that its ranges may stand for.
pub const HOST_LIMIT: usize = 100_000;

/// How deep groups may nest.
pub const GROUP_DEPTH_LIMIT: usize = 100;

/// Hosts and groups refer to each other by index. These two groups always exist.
const ALL: usize = 0;
const UNGROUPED: usize = 1;

#[derive(Clone)]
pub struct Inventory {
    hosts: IndexMap<Arc<str>, Host>,
    groups: IndexMap<Arc<str>, Group>,
    /// Beside the sources first, then beside the playbook.
    folders: Vec<Arc<VariableFolder>>,
    groups_variable: OnceLock<Value>,
}

#[derive(Clone, Default)]
struct Host {
    origin: Option<Origin>,
    groups: Vec<usize>,
    /// `inventory_file` and `inventory_dir`.
    source: Arc<Map>,
    variables: Arc<Map>,
}

#[derive(Clone, Default)]
struct Group {
    origin: Option<Origin>,
    /// Read it through `direct_hosts`.
    hosts: IndexSet<usize>,
    children: IndexSet<usize>,
    parents: Vec<usize>,
    variables: Arc<Map>,
    /// The longest way down from `all`. A deeper group's variables win.
    depth: usize,
    priority: Option<i64>,
    members: OnceLock<Vec<Arc<str>>>,
}

impl Default for Inventory {
    fn default() -> Self {
        let all = Group { children: [UNGROUPED].into(), ..Group::default() };
        let ungrouped = Group { parents: vec![ALL], depth: 1, ..Group::default() };
        Self {
            hosts: IndexMap::new(),
            groups: [("all".into(), all), ("ungrouped".into(), ungrouped)].into(),
            folders: Vec::new(),
            groups_variable: OnceLock::new(),
        }
    }
}

impl Inventory {
    /// Each source is a file, a folder, a script, or a list such as `a,b,`.
    pub fn load(sources: &[String], loader: &Loader) -> Result<Self> {
        let mut inventory = Self::default();
        let mut folders = Vec::new();
        for name in sources {
            folders.extend(source::read(&mut inventory, name, loader)?);
        }
        inventory.settle()?;
        for folder in folders {
            inventory.add_variable_folder(&folder, loader)?;
        }
        Ok(inventory)
    }

    /// Takes in `dir/group_vars` and `dir/host_vars`, above those of earlier folders.
    pub fn add_variable_folder(&mut self, dir: &Path, loader: &Loader) -> Result<()> {
        let folder = VariableFolder::read(dir, loader)?;
        self.groups.keys().try_for_each(|name| folder.groups.check(name))?;
        self.hosts().iter().try_for_each(|name| folder.hosts.check(name))?;
        // A folder that comes again moves up, which gives the same values as reading it twice.
        self.folders.retain(|known| known.path != folder.path);
        self.folders.push(Arc::new(folder));
        Ok(())
    }

    /// Every host, in the order of the group `all`.
    pub fn hosts(&self) -> &[Arc<str>] {
        self.members_of(ALL)
    }

    pub fn contains(&self, host: &str) -> bool {
        self.hosts.contains_key(host)
    }

    /// Every group's name, `all` and `ungrouped` first.
    pub fn all_groups(&self) -> impl Iterator<Item = &str> {
        self.groups.keys().map(|name| &**name)
    }

    /// Where the host was first named.
    pub fn host_origin(&self, host: &str) -> Option<&Origin> {
        self.hosts.get(host)?.origin.as_ref()
    }

    /// Where the group was first named.
    pub fn group_origin(&self, group: &str) -> Option<&Origin> {
        self.groups.get(group)?.origin.as_ref()
    }

    /// The `groups` variable.
    pub fn groups(&self) -> Value {
        let entry = |name: &str| (name.into(), self.members(name).iter().cloned().collect());
        self.groups_variable
            .get_or_init(|| Map::from_iter(self.all_groups().map(entry)).into())
            .clone()
    }

    /// A group's own hosts, then its children's, level by level. An unknown group has none.
    pub fn members(&self, group: &str) -> &[Arc<str>] {
        self.groups.get_index_of(group).map_or(&[], |index| self.members_of(index))
    }

    fn members_of(&self, group: usize) -> &[Arc<str>] {
        self.groups[group].members.get_or_init(|| {
            let family = self.reach([group], |group| group.children.iter());
            let hosts: IndexSet<_> = family.iter().flat_map(|g| self.direct_hosts(*g)).collect();
            hosts.into_iter().map(|host| Arc::clone(self.host_name(host))).collect()
        })
    }

    /// The `group_names` variable: sorted, and without `all`.
    pub fn group_names(&self, host: &str) -> Vec<Arc<str>> {
        let groups = self.groups_above(host).into_iter();
        let mut names: Vec<_> = groups.map(|group| Arc::clone(self.group_name(group))).collect();
        names.sort();
        names
    }

    /// A host's variables, lowest precedence first. An unknown host belongs to `all` alone.
    pub fn layers(&self, host: &str) -> Vec<Arc<Map>> {
        let mut groups = self.groups_above(host);
        groups.sort_by_key(|&index| {
            let group = &self.groups[index];
            (group.depth, group.priority.unwrap_or(1), self.group_name(index))
        });
        let mut layers = vec![&self.groups[ALL].variables];
        layers.extend(groups.iter().map(|&group| &self.groups[group].variables));
        layers.extend(self.folders.iter().flat_map(|folder| folder.groups.layers("all")));
        for folder in &self.folders {
            layers.extend(groups.iter().flat_map(|&g| folder.groups.layers(self.group_name(g))));
        }
        layers.extend(self.hosts.get(host).into_iter().flat_map(|h| [&h.source, &h.variables]));
        layers.extend(self.folders.iter().flat_map(|folder| folder.hosts.layers(host)));
        layers.into_iter().filter(|layer| !layer.is_empty()).cloned().collect()
    }

    /// The `add_host` task. A host that exists gains the groups and variables.
    pub fn add_host(&mut self, name: &str, groups: &[String], vars: Map) -> Result<()> {
        address::check_name(name)?;
        self.folders.iter().try_for_each(|folder| folder.hosts.check(name))?;
        self.check_variable_files(groups.iter().map(String::as_str))?;
        let is_new = !self.contains(name);
        let host = self.declare_host(name, None, &Arc::default())?;
        self.set_host_variables(host, &Arc::new(vars));
        if is_new {
            self.enrol(host, ALL);
        }
        for name in groups {
            let group = self.declare_group(name, None);
            self.enrol(host, group);
        }
        self.settle_host(host);
        self.settle_groups()
    }

    /// The `group_by` task.
    pub fn add_to_group(&mut self, host: &str, group: &str, parents: &[String]) -> Result<()> {
        self.check_variable_files(parents.iter().map(String::as_str).chain([group]))?;
        for parent in parents {
            let above = self.reach(self.groups.get_index_of(&**parent), |g| g.parents.iter());
            let is_above = self.groups.get_index_of(group).is_some_and(|g| above.contains(&g));
            if is_above || parent == group || group == "all" {
                return Err(Diagnostic::new(format!("the group `{group}` would contain itself")));
            }
        }
        let host = self.declare_host(host, None, &Arc::default())?;
        let group = self.declare_group(group, None);
        self.enrol(host, group);
        for name in parents {
            let parent = self.declare_group(name, None);
            self.link(parent, group);
        }
        self.settle_host(host);
        self.settle_groups()
    }

    fn check_variable_files<'a>(&self, mut groups: impl Iterator<Item = &'a str>) -> Result<()> {
        groups.try_for_each(|name| self.folders.iter().try_for_each(|f| f.groups.check(name)))
    }

    /// The groups that hold `host`, directly or not, except `all`.
    fn groups_above(&self, host: &str) -> Vec<usize> {
        let direct = self.hosts.get(host).into_iter().flat_map(|host| host.groups.iter().copied());
        let above = self.reach(direct, |group| group.parents.iter());
        above.into_iter().filter(|group| *group != ALL).collect()
    }

    /// `start` and every group that `next` leads to, breadth first.
    fn reach<'a, Next: Iterator<Item = &'a usize>>(
        &'a self,
        start: impl IntoIterator<Item = usize>,
        next: impl Fn(&'a Group) -> Next,
    ) -> IndexSet<usize> {
        let mut found: IndexSet<usize> = start.into_iter().collect();
        let mut visited = 0;
        while let Some(&group) = found.get_index(visited) {
            found.extend(next(&self.groups[group]));
            visited += 1;
        }
        found
    }

    fn host_name(&self, index: usize) -> &Arc<str> {
        self.hosts.get_index(index).expect("hosts are never removed").0
    }

    fn group_name(&self, index: usize) -> &Arc<str> {
        self.groups.get_index(index).expect("groups are never removed").0
    }
}

/// The names that mean the controller itself, even when no inventory lists them.
pub fn is_localhost(name: &str) -> bool {
    matches!(name, "localhost" | "127.0.0.1" | "::1")
}
