//! The inventory in the shapes that `ansible-inventory` prints.

use std::collections::HashSet;
use std::sync::Arc;

use super::{ALL, Inventory, Result};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value};
use crate::map;

/// Groups that share children are drawn once per parent, which can multiply without end.
const GRAPH_LINE_LIMIT: usize = 1_000_000;

impl Inventory {
    /// `--list`: every group that holds anything, and the `variables` of the hosts in `shown`.
    pub fn listing(&self, shown: &[Arc<str>], variables: impl Fn(&str) -> Map) -> Value {
        let is_shown: HashSet<_> = shown.iter().collect();
        let mut listing = Map::default();
        for (index, (name, group)) in self.groups.iter().enumerate() {
            let hosts = self.own_hosts(index, &is_shown).cloned().collect::<Value>();
            let children = group.children.iter().map(|child| &**self.group_name(*child));
            let mut entry = map! { "hosts" => hosts, "children" => children.collect::<Value>() };
            entry.retain(|_, names| names.is_truthy());
            if !entry.is_empty() {
                listing.insert(Arc::clone(name).into(), entry.into());
            }
        }
        let mut hostvars: Map =
            shown.iter().map(|host| (Arc::clone(host).into(), variables(host).into())).collect();
        hostvars.retain(|_, variables| variables.is_truthy());
        let meta = map! { "hostvars" => hostvars, "profile" => "inventory_legacy" };
        listing.insert("_meta".into(), meta.into());
        listing.into()
    }

    /// `--list --yaml`: the groups inside each other, as in a YAML inventory. A group's content
    /// and a host's `variables` stand only where that group or host first appears.
    pub fn tree(&self, shown: &[Arc<str>], variables: impl Fn(&str) -> Map) -> Value {
        let mut tree = Tree {
            inventory: self,
            is_shown: shown.iter().collect(),
            variables: &variables,
            seen_groups: HashSet::new(),
            seen_hosts: HashSet::new(),
        };
        Map::from_iter(tree.entry(ALL)).into()
    }

    /// `--graph`: the tree below `group`, with each host's `variables` under it.
    pub fn graph(
        &self,
        group: &str,
        shown: &[Arc<str>],
        variables: impl Fn(&str) -> Map,
    ) -> Result<String> {
        enum Node<'a> {
            Group(usize),
            Host(&'a str),
        }
        let top = self.groups.get_index_of(group).ok_or_else(|| {
            Diagnostic::new(format!("there is no group `{group}`"))
                .suggest(group, self.all_groups())
        })?;
        let is_shown: HashSet<_> = shown.iter().collect();
        let mut lines = Vec::new();
        let mut pending = vec![(Node::Group(top), 0)];
        while let Some((node, depth)) = pending.pop() {
            let branch = if depth == 0 { String::new() } else { "  |".repeat(depth) + "--" };
            match node {
                _ if lines.len() > GRAPH_LINE_LIMIT => {
                    let message =
                        format!("the graph is over the limit of {GRAPH_LINE_LIMIT} lines");
                    return Err(Diagnostic::new(message).hint("use --list"));
                }
                Node::Group(group) => {
                    lines.push(format!("{branch}@{}:\n", self.group_name(group)));
                    let children = self.groups[group].children.iter().map(|g| Node::Group(*g));
                    let hosts = self.own_hosts(group, &is_shown).map(|host| Node::Host(host));
                    pending.extend(children.chain(hosts).rev().map(|node| (node, depth + 1)));
                }
                Node::Host(host) => {
                    lines.push(format!("{branch}{host}\n"));
                    let mut variables = variables(host);
                    variables.sort_by_cached_key(|name, _| name.to_string());
                    let line = |(name, value)| format!("  |{branch}{{{name} = {value}}}\n");
                    lines.extend(variables.into_iter().map(line));
                }
            }
        }
        Ok(lines.concat())
    }

    /// Those of `all` are left out: each is shown under another group.
    fn own_hosts<'a>(
        &'a self,
        group: usize,
        is_shown: &HashSet<&Arc<str>>,
    ) -> impl DoubleEndedIterator<Item = &'a Arc<str>> {
        let names = self.direct_hosts(group).map(|host| self.host_name(host));
        names.filter(move |name| group != ALL && is_shown.contains(name))
    }
}

struct Tree<'a> {
    inventory: &'a Inventory,
    is_shown: HashSet<&'a Arc<str>>,
    variables: &'a dyn Fn(&str) -> Map,
    seen_groups: HashSet<usize>,
    seen_hosts: HashSet<Arc<str>>,
}

impl Tree<'_> {
    /// A group's name and content, or `None` if it first appears here and holds nothing.
    fn entry(&mut self, group: usize) -> Option<(Value, Value)> {
        let inventory = self.inventory;
        let name = Arc::clone(inventory.group_name(group)).into();
        if !self.seen_groups.insert(group) {
            return Some((name, Map::default().into()));
        }
        let children = inventory.groups[group].children.iter();
        let children: Map = children.filter_map(|child| self.entry(*child)).collect();
        let mut hosts = Map::default();
        for host in inventory.own_hosts(group, &self.is_shown) {
            let is_first = self.seen_hosts.insert(Arc::clone(host));
            let variables = if is_first { (self.variables)(host) } else { Map::default() };
            hosts.insert(Arc::clone(host).into(), variables.into());
        }
        let mut content = map! { "children" => children, "hosts" => hosts };
        content.retain(|_, part| part.is_truthy());
        (!content.is_empty()).then(|| (name, content.into()))
    }
}
