//! The steps that every inventory format is built from, and the rules that tie groups together.

use std::sync::Arc;

use super::{
    ALL, GROUP_DEPTH_LIMIT, Group, HOST_LIMIT, Host, Inventory, Result, UNGROUPED, address,
};
use crate::base::diagnostic::Diagnostic;
use crate::base::origin::Origin;
use crate::base::value::{Map, Value};
use crate::input::yaml::VALUE_LIMIT;
use crate::map;

/// Adds one source's content to the inventory.
pub struct Builder<'a> {
    pub inventory: &'a mut Inventory,
    /// `inventory_file` and `inventory_dir`.
    source: Arc<Map>,
    /// New hosts of a range share its variables, but known ones copy them. This counts copies too.
    entries: usize,
}

impl<'a> Builder<'a> {
    pub fn new(inventory: &'a mut Inventory, source: Map) -> Self {
        Self { inventory, source: Arc::new(source), entries: 0 }
    }

    /// Adds the hosts that `entry` stands for; it may have ranges and a port.
    pub fn add_hosts(&mut self, entry: &Value, group: usize, variables: Map) -> Result<()> {
        let placed = |error: Diagnostic| error.at(entry.origin());
        let (names, port) = address::expand(&entry.as_typed()).map_err(placed)?;
        variables.iter().try_for_each(|(name, value)| address::check_variable(name, value))?;
        let with_port = port.map(|port| {
            let mut all = map! { "ansible_port" => Value::from(port).placed_like(entry) };
            all.extend(variables.clone());
            Arc::new(all)
        });
        let variables = Arc::new(variables);
        for name in names {
            // As in Ansible, only a host's first mention sets its port.
            let is_new = !self.inventory.contains(&name);
            self.entries += 1 + if is_new { 0 } else { variables.len() };
            if self.entries > VALUE_LIMIT {
                return Err(placed(Diagnostic::new(format!(
                    "with its ranges expanded, the file is over the limit of {VALUE_LIMIT} values"
                ))));
            }
            let host = self.add_host(&name, entry.origin(), group)?;
            let variables = with_port.as_ref().filter(|_| is_new).unwrap_or(&variables);
            self.inventory.set_host_variables(host, variables);
        }
        Ok(())
    }

    pub fn add_host(&mut self, name: &str, origin: Option<&Origin>, group: usize) -> Result<usize> {
        let host = address::check_name(name)
            .and_then(|()| self.inventory.declare_host(name, origin, &self.source))
            .map_err(|error| error.at(origin))?;
        self.inventory.enrol(host, group);
        Ok(host)
    }

    pub fn set_group_variable(&mut self, group: usize, name: Value, value: Value) -> Result<()> {
        address::check_variable(&name, &value)?;
        let group = &mut self.inventory.groups[group];
        if name.as_str() == Some("ansible_group_priority") {
            group.priority =
                Some(crate::base::value::from_value(&value, "ansible_group_priority")?);
        } else {
            Arc::make_mut(&mut group.variables).insert(name, value);
        }
        Ok(())
    }
}

impl Inventory {
    pub(super) fn declare_group(&mut self, name: &str, origin: Option<&Origin>) -> usize {
        let name = self.rules.group_name(name);
        self.groups.get_index_of(&*name).unwrap_or_else(|| {
            let group = Group { origin: origin.cloned(), ..Group::default() };
            self.groups.insert_full(name.into(), group).0
        })
    }

    pub(super) fn declare_host(
        &mut self,
        name: &str,
        origin: Option<&Origin>,
        source: &Arc<Map>,
    ) -> Result<usize> {
        if let Some(index) = self.hosts.get_index_of(name) {
            return Ok(index);
        }
        if self.hosts.len() == HOST_LIMIT {
            return Err(address::too_many_hosts());
        }
        let (origin, source) = (origin.cloned(), Arc::clone(source));
        Ok(self.hosts.insert_full(name.into(), Host { origin, source, ..Host::default() }).0)
    }

    pub(super) fn set_host_variables(&mut self, host: usize, variables: &Arc<Map>) {
        let known = &mut self.hosts[host].variables;
        if known.is_empty() {
            *known = Arc::clone(variables);
        } else if !variables.is_empty() {
            Arc::make_mut(known).extend(Map::clone(variables));
        }
    }

    pub(super) fn enrol(&mut self, host: usize, group: usize) {
        if self.groups[group].hosts.insert(host) {
            self.hosts[host].groups.push(group);
        }
    }

    pub(super) fn link(&mut self, parent: usize, child: usize) {
        if self.groups[parent].children.insert(child) {
            self.groups[child].parents.push(parent);
        }
    }

    /// Completes the inventory once every source is read.
    pub(super) fn settle(&mut self) -> Result<()> {
        (0..self.hosts.len()).for_each(|host| self.settle_host(host));
        self.settle_groups()
    }

    /// A host is in `ungrouped` exactly if it has no other group than `all`.
    pub(super) fn settle_host(&mut self, host: usize) {
        if self.hosts[host].has_named_group() {
            self.hosts[host].groups.retain(|group| *group != UNGROUPED);
        } else {
            self.enrol(host, UNGROUPED);
        }
    }

    /// Hosts that have left `ungrouped` are passed over here: taking each out would be quadratic.
    pub(super) fn direct_hosts(&self, group: usize) -> impl DoubleEndedIterator<Item = usize> {
        let hosts = self.groups[group].hosts.iter().copied();
        hosts.filter(move |host| group != UNGROUPED || !self.hosts[*host].has_named_group())
    }

    /// Puts groups that have no parent under `all`, sets depths, and drops what was cached.
    pub(super) fn settle_groups(&mut self) -> Result<()> {
        self.groups_variable.take();
        for group in 0..self.groups.len() {
            self.groups[group].members.take();
            if group != ALL && self.groups[group].parents.is_empty() {
                self.link(ALL, group);
            }
        }
        let mut unvisited_parents: Vec<_> = self.groups.values().map(|g| g.parents.len()).collect();
        let mut ready = if unvisited_parents[ALL] == 0 { vec![ALL] } else { Vec::new() };
        while let Some(group) = ready.pop() {
            let parents = self.groups[group].parents.iter();
            let depth = parents.map(|parent| self.groups[*parent].depth + 1).max().unwrap_or(0);
            if depth > GROUP_DEPTH_LIMIT {
                let limit = GROUP_DEPTH_LIMIT;
                return Err(self.refuse(group, &format!("nests deeper than the limit of {limit}")));
            }
            self.groups[group].depth = depth;
            for &child in &self.groups[group].children {
                unvisited_parents[child] -= 1;
                ready.extend((unvisited_parents[child] == 0).then_some(child));
            }
        }
        let is_stuck = |group: &usize| unvisited_parents[*group] > 0;
        let Some(stuck) = (0..self.groups.len()).find(is_stuck) else { return Ok(()) };
        // A stuck group may only hang below a loop; climbing long enough ends inside it.
        let climb = |group: usize| self.groups[group].parents.iter().copied().find(is_stuck);
        let looped =
            std::iter::successors(Some(stuck), |group| climb(*group)).nth(self.groups.len());
        Err(self.refuse(looped.unwrap_or(stuck), "contains itself through its children"))
    }

    fn refuse(&self, group: usize, cause: &str) -> Diagnostic {
        Diagnostic::new(format!("the group `{}` {cause}", self.group_name(group)))
            .at(self.groups[group].origin.as_ref())
    }
}

impl Host {
    fn has_named_group(&self) -> bool {
        self.groups.iter().any(|group| *group > UNGROUPED)
    }
}
