//! The flags of the commands that work on a cluster's nodes, and the `Login`s that they describe.

use anyhow::Result;
use clap::Args;

use super::options::{HostOptions, pool};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::base::value::Map;
use crate::engine::{Access, Host, Site};
use crate::nodes::activation::VenvName;
use crate::nodes::{self, Login, default_user, groups};
use crate::remote::{Pool, quote};
use crate::report;

#[derive(Args)]
pub struct ClusterOptions {
    /// The shared folder on the nodes; short for -e workspace=PATH
    #[arg(long, value_name = "PATH")]
    workspace: Option<String>,
    #[command(flatten)]
    pub(super) hosts: HostOptions,
}

#[derive(Args)]
pub struct VenvOption {
    /// Use this environment: a name from `distgl env list`, or the path of any on the nodes
    #[arg(long, value_name = "NAME")]
    pub venv: Option<VenvName>,
}

impl VenvOption {
    pub fn apply(&self, logins: &mut [Login]) {
        if let Some(venv) = &self.venv {
            logins.iter_mut().for_each(|login| login.virtualenv_path = Some(venv.path.clone()));
        }
    }
}

impl ClusterOptions {
    /// The selected nodes, master first. Contacts none of them.
    pub fn load(&self) -> Result<(Pool, Vec<Login>)> {
        self.nodes_of(&self.hosts.load_cluster()?)
    }

    pub(super) fn nodes_of(&self, site: &Site) -> Result<(Pool, Vec<Login>)> {
        require_inventory(site)?;
        let hosts = selected_nodes(site)?;
        assign_users(site, &hosts)?;
        let logins = hosts.iter().map(|host| self.login(site, host)).collect::<Result<_>>()?;
        Ok((pool(false)?, logins))
    }

    /// Whether `-l` may have left nodes out.
    pub fn is_limited(&self) -> bool {
        self.hosts.sources.limit.is_some()
    }

    /// The `-i` flags as they were typed, each behind a space.
    pub fn inventory_flags(&self) -> String {
        self.hosts.sources.inventory.iter().map(|source| format!(" -i {}", quote(source))).collect()
    }

    fn login(&self, site: &Site, host: &Host) -> Result<Login> {
        let templar = site.templar(host);
        let text = |name: &str| -> Result<Option<String>> {
            let value = templar.variable(name).map_err(Diagnostic::from)?;
            let value = value.filter(|value| !value.is_null());
            Ok(value.map(|value| value.to_string()).filter(|text| !text.is_empty()))
        };
        let Access { target, runner } = access(site, host, &self.hosts)?;
        Ok(Login {
            name: host.to_string(),
            groups: site.inventory().group_names(host).iter().map(ToString::to_string).collect(),
            target,
            runner,
            workspace: self.workspace.clone().or(text("workspace")?).or(text("workspace_path")?),
            virtualenv_path: text("virtualenv_path")?,
            cluster_address: text("cluster_address")?,
            procs_per_node: text("procs_per_node")?,
        })
    }
}

/// Prints a refusal's causes, and returns the exit code.
pub fn conclude(outcome: nodes::Result<Exit>) -> Exit {
    outcome.unwrap_or_else(|refusal| {
        refusal.causes.iter().for_each(|cause| report::eprint(&cause.render()));
        refusal.code
    })
}

pub fn require_inventory(site: &Site) -> Result<()> {
    let hint = "write ./hosts with one host under [master] and the others under [worker], or name one with -i";
    anyhow::ensure!(
        !site.inventory_sources.is_empty(),
        Diagnostic::new("no inventory was given").hint(hint)
    );
    Ok(())
}

/// Gives the cluster's default user to the hosts for which nothing names one.
pub fn assign_users(site: &Site, hosts: &[Host]) -> Result<()> {
    let Site { login, store, .. } = site;
    let flags = [&login.ssh_args, &login.ssh_common_args, &login.ssh_extra_args];
    let flags: Vec<_> =
        flags.into_iter().flatten().filter_map(|words| shlex::split(words)).flatten().collect();
    // `-e` outranks whatever this assigns.
    store.edit_inventory(|inventory| {
        default_user::assign_users(inventory, hosts, &Map::default(), login.user.as_deref(), &flags)
    })?;
    Ok(())
}

/// An inventory's `ansible_become` is meant for provisioning, so only `-b` brings in sudo.
pub fn access(site: &Site, host: &Host, options: &HostOptions) -> Result<Access> {
    let mut access = site.access(host)?;
    access.runner.escalation.take_if(|_| !options.login.escalate);
    Ok(access)
}

/// An inventory with none of the cluster's groups is a cluster of all its hosts.
fn selected_nodes(site: &Site) -> Result<Vec<Host>> {
    let (inventory, selected) = (site.inventory(), site.hosts("all")?);
    let has_groups = groups::GROUPS.iter().any(|group| !inventory.members(group).is_empty());
    if !has_groups && !selected.is_empty() {
        return Ok(selected);
    }
    let mut nodes = groups::members(&inventory)?;
    nodes.retain(|node| selected.contains(node));
    anyhow::ensure!(
        !nodes.is_empty(),
        Diagnostic::new("--limit selects none of the cluster's nodes")
    );
    Ok(nodes)
}
