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

use crate::base::diagnostic::Diagnostic;
use crate::base::origin::Origin;
use crate::base::value::{Map, Value};
use crate::input::config::InventoryRules;
use crate::input::yaml::Loader;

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
    rules: Arc<InventoryRules>,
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
            rules: Arc::default(),
        }
    }
}

impl Inventory {
    /// Each source is a file, a folder, a script, or a list such as `a,b,`.
    pub fn load(sources: &[String], loader: &Loader) -> Result<Self> {
        Self::load_under(&InventoryRules::default(), sources, loader)
    }

    pub fn load_under(rules: &InventoryRules, sources: &[String], loader: &Loader) -> Result<Self> {
        let mut inventory = Self { rules: Arc::new(rules.clone()), ..Self::default() };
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::map;
    use crate::testing::yaml;
    use crate::testing::{Folder, assert_refused, assert_warns, inventory, variables, warnings};

    #[test]
    fn settings_choose_a_folder_s_files_and_mend_group_names() {
        let folder = Folder::new();
        folder.write("a.txt", "[2nd-rack]\nread\n[2nd-rack:vars]\nx=1");
        folder.write("b.creds", "by_ending");
        folder.write("old_hosts", "by_pattern");
        let rules = InventoryRules {
            skipped_endings: vec![".creds".into()],
            skipped_patterns: vec![fancy_regex::Regex::new("^old").unwrap()],
            mends_group_names: true,
        };
        let sources = [folder.path("").display().to_string()];
        let inventory = Inventory::load_under(&rules, &sources, &Loader::default()).unwrap();
        assert_eq!(inventory.hosts(), ["read".into()]);
        assert_eq!(inventory.group_names("read"), ["_nd_rack".into()]);
        assert_eq!(variables(&inventory, "read")["x"], 1.into());
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        for (text, cause, line) in [
            ("[master]\n<YOUR_MASTER_IP>", "is a placeholder", 2),
            ("[master]\n<master ip>", "is a placeholder", 2),
            ("a ansible_host=<IP>", "is a placeholder", 1),
            ("all:\n  hosts:\n    <IP>:", "is a placeholder", 3),
            ("“node1”", "curly quotes", 1),
            ("a motd=“two words”", "curly quotes", 1),
            ("-oProxyCommand", "starts with `-`", 1),
            ("a ansible_host=-v", "starts with `-`", 1),
            ("[a]\n- node", "starts with `-`", 2),
            ("[a]\nnode\u{200b}", "invisible character", 2),
            ("[a]\nansible_user=me", "[GROUP:vars]", 2),
            ("[a]\nx, y", "one host per line", 2),
            ("[a]\nx y", "one host per line", 2),
            ("[a]\nx:", "ends with `:`", 2),
            ("[a]\nx:99999", "not a TCP port", 2),
            ("x v='open", "never closed", 1),
            ("[a\nx", "never closed", 1),
            ("[ a ]", "one word", 1),
            ("[a]\n[a:var]", "did you mean `vars`", 2),
            ("[worker]\n[workers:vars]", "did you mean `worker`", 2),
            ("[a:children]\nb", "`b` is not defined", 2),
            ("[a]\n[a:vars]\nword", "name=value", 3),
            ("[low]\n[a:children]\na\nlow", "`a` contains itself", 2),
            ("n[3:1]", "backwards", 1),
            ("n[01:100]", "same number of digits", 1),
            ("n[1-3]", "malformed", 1),
            ("n[1:3:0]", "malformed", 1),
            ("all:\n  hosts:\n    - a", "with no dash", 3),
            ("all:\n\thosts:", "tab", 2),
            ("```ini\n[a]", "Markdown fence", 1),
            ("// mine\n{}", "starts with `#`", 1),
            ("plugin: aws_ec2", "plugins are not supported", 1),
        ] {
            assert_refused(inventory(text), cause);
            assert_refused(inventory(text), &format!("hosts:{line}:"));
        }
    }

    #[test]
    fn what_ansible_accepts_but_nobody_means_gets_a_warning() {
        for (text, warning) in [
            ("a key=ab#cd", "cuts the value"),
            ("[all:vars]\nuser=me # mine", "becomes part of `user`"),
            ("[all:vars]\nuser=“me”", "curly quotes"),
            ("[all:vars]\nuser=<YOUR_USER>", "placeholder"),
            ("a ansible_password=918273", "read as a number"),
            ("all:\n  host:\n    a:", "did you mean `hosts`"),
        ] {
            assert_warns(|| inventory(text), warning);
        }
        assert_warns(|| inventory("[worker]\na")?.select("workers"), "did you mean `worker`");
        assert_eq!(
            warnings(|| inventory("[e]\n[all:vars]\na='x # y' # z").unwrap().select("e")),
            ""
        );
    }

    #[test]
    fn a_missing_source_is_an_error() {
        assert_refused(Inventory::load(&["node7".into()], &Loader::default()), "`-i node7,`");
    }

    #[test]
    fn values_keep_their_place_and_spelling() {
        let folder = Folder::new();
        let inventory = folder.inventory("\nnode python_version=3.10 home='{{ base }}'").unwrap();
        let own = variables(&inventory, "node");
        assert_eq!(own["python_version"].as_typed(), "3.10");
        assert!(own["python_version"].origin().unwrap().to_string().ends_with("hosts:2:21"));
        assert!(own["home"].has_template());
        let file = inventory.layers("node")[0]["inventory_file"].to_string();
        assert_eq!(file, folder.path("hosts").display().to_string());
    }

    #[test]
    fn hosts_and_groups_added_later_get_their_variable_files() {
        let folder = Folder::new();
        folder.write("group_vars/all.yml", "a: all");
        folder.write("group_vars/gpu.yml", "a: gpu");
        folder.write("group_vars/broken.yml", "a: [");
        folder.write("host_vars/localhost.yml", "b: own");
        let mut inventory = folder.inventory("old").unwrap();
        assert_eq!(variables(&inventory, "localhost"), map! { "a" => "all", "b" => "own" });
        assert_eq!(inventory.groups().to_string(), "{'all': ['old'], 'ungrouped': ['old']}");

        inventory.add_host("new", &["gpu".into()], map! { "b" => 1 }).unwrap();
        inventory.add_to_group("old", "a100", &["gpu".into()]).unwrap();
        assert_eq!(variables(&inventory, "new"), map! { "a" => "gpu", "b" => 1 });
        assert_eq!(inventory.group_names("old").join(" "), "a100 gpu");
        assert_eq!(inventory.members("gpu").join(" "), "new old");
        assert_eq!(inventory.groups().get("ungrouped").unwrap().to_string(), "[]");

        assert_refused(inventory.add_to_group("old", "gpu", &["a100".into()]), "contain itself");
        assert_refused(inventory.add_to_group("old", "broken", &[]), "broken.yml");
        assert_refused(inventory.add_host("-v", &[], map! {}), "starts with `-`");
    }

    #[test]
    fn a_hidden_variables_file_is_pointed_out() {
        let folder = Folder::new();
        folder.write("group_vars/all/main.yml", "a: 1");
        folder.write("group_vars/all.yml", "a: 2");
        assert_warns(|| folder.inventory("node"), "all.yml is skipped");
    }

    #[test]
    fn ranges_and_lines_have_limits() {
        assert_eq!(inventory("n[0000:9999]").unwrap().select("all:!n00*").unwrap().len(), 9900);
        for range in ["n[0:18446744073709551615]", "n[0:999][0:999]", "a[1:60000]\nb[1:60000]"] {
            assert_refused(inventory(range), "limit of 100000 hosts");
        }
        assert_refused(inventory(&"n ".repeat(20_000)), "limit of 10000 words");
        assert_refused(inventory(&"n".repeat(300)), "limit of 255 bytes");
    }

    #[test]
    fn nesting_has_a_limit() {
        let groups: String = (0..200).map(|n| format!("[g{}:children]\ng{n}\n", n + 1)).collect();
        assert_refused(inventory(&format!("[g0]\n{groups}")), "limit of 100");
        let brackets = "[".repeat(100_000);
        let deep = inventory(&format!("node a={brackets}")).unwrap();
        assert_eq!(variables(&deep, "node")["a"].as_str(), Some(&*brackets));
    }

    #[test]
    fn a_deeper_group_wins_and_then_a_higher_priority() {
        let groups = "[a]\nn\n[b]\nn\n[a:vars]\nx=a\n[b:vars]\nx=b\n";
        let winner = |more: &str| {
            variables(&inventory(&format!("{groups}{more}")).unwrap(), "n")["x"].clone()
        };
        assert_eq!(winner(""), "b".into());
        assert_eq!(winner("[a:vars]\nansible_group_priority=2"), "a".into());
        assert_eq!(winner("ansible_group_priority=9\n[top:children]\na"), "a".into());
    }

    #[test]
    fn slips_are_named() {
        assert_refused(
            yaml("- hosts: all\n\tbecome: true\n"),
            "the line below is indented with a tab",
        );
        assert_refused(yaml("// exported\n{\n  \"a\": 1\n}\n"), "a comment starts with `#`");
        assert_refused(inventory("all:\n  vars:\n    a:\u{a0}1\n"), "no-break space");
        assert_warns(|| inventory("n1 ANSIBLE_USER=ubuntu"), "write `ansible_user`");
    }
}
