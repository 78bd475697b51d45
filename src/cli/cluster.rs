//! `setup`, `update`, `restart`, `wheelhouse` and `eject`: the built-in playbooks.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result};
use clap::Args;

use super::options::{HostOptions, SourceOptions};
use super::play::{PlayOptions, folders_of};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::base::value::{Map, Value};
use crate::engine::Site;
use crate::input::credentials::{self, Purpose};
use crate::nodes::{default_user, groups};
use crate::provision::{embedded, rules, settings};
use crate::vars::Level;
use crate::{map, report};

const TAGS: [&str; 9] =
    ["system", "network", "ssh", "nfs", "python", "dgl", "people", "slurm", "spark"];
const SPECIAL_TAGS: [&str; 2] = ["all", "tagged"];

#[derive(Args)]
pub struct Provision {
    /// Go on although a job is running
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub flags: PlayOptions,
    #[command(flatten)]
    pub hosts: HostOptions,
}

#[derive(Args)]
pub struct Converge {
    /// Then run this playbook of yours, which sees the cluster's variables
    #[arg(long, value_name = "PLAYBOOK")]
    with: Vec<PathBuf>,
    #[command(flatten)]
    provision: Provision,
}

#[derive(Args)]
pub struct Wheelhouse {
    /// The folder to fill; later, give it to setup as -e wheelhouse=DIR
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    #[command(flatten)]
    sources: SourceOptions,
}

#[derive(Args)]
pub struct Eject {
    /// The folder to write them to
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

impl Converge {
    pub async fn run(self, playbook: &str, verbosity: u8) -> Result<Exit> {
        self.provision.run(playbook, &self.with, verbosity).await
    }
}

impl Provision {
    /// `own` are the user's playbooks, which follow the built-in one.
    pub async fn run(self, playbook: &str, own: &[PathBuf], verbosity: u8) -> Result<Exit> {
        let site = self.load(own)?;
        self.check_tags(&site)?;
        self.run_on(site, playbook, Map::default(), own, verbosity).await
    }

    pub fn load(&self, own: &[PathBuf]) -> Result<Site> {
        let site = self.hosts.load_cluster_with(folders_of(own)?)?;
        super::nodes::require_inventory(&site)?;
        Ok(site)
    }

    pub async fn run_on(
        &self,
        site: Site,
        playbook: &str,
        variables: Map,
        own: &[PathBuf],
        verbosity: u8,
    ) -> Result<Exit> {
        let nodes = groups::members(&site.inventory())?;
        let mut selected = site.hosts("all")?;
        selected.retain(|host| nodes.contains(host));
        if selected.is_empty() {
            return Err(Diagnostic::new("the limit matches no node of the cluster")
                .hint("give -l hosts that are under [master] or [worker]")
                .into());
        }
        let extra = site.store.variables_at(Level::Extra);
        let mut overrides = settings::check(&site.inventory(), &extra, &nodes)?;
        let login = &site.login;
        let ssh_arguments = [&login.ssh_args, &login.ssh_common_args, &login.ssh_extra_args];
        let ssh_arguments =
            ssh_arguments.into_iter().flatten().filter_map(|text| shlex::split(text));
        let ssh_arguments: Vec<_> = ssh_arguments.flatten().collect();
        site.store.edit_inventory(|inventory| {
            default_user::assign_users(
                inventory,
                &nodes,
                &extra,
                login.user.as_deref(),
                &ssh_arguments,
            )
        })?;

        let inventories = site.inventory_sources.iter().flat_map(|source| ["-i", source]);
        overrides.extend(map! {
            "inventory_arguments" => shlex::try_join(inventories)?,
            // The tasks say where they need root. Elsewhere it would give root the venv and the keys.
            "ansible_become" => Value::default(),
        });
        overrides.extend(variables);
        if !own.is_empty() {
            overrides.extend(become_in_own_playbooks(&site, &extra));
        }
        if self.force {
            overrides.insert("distgl_force".into(), true.into());
        }
        site.store.add(Level::Extra, overrides);

        let (folder, tags) = (embedded::unpack()?, self.flags.tag_filter(&site));
        let problems = rules::problems(folder.path(), playbook, &tags, &site, &selected)?;
        if !problems.is_empty() {
            problems
                .into_iter()
                .for_each(|problem| report::error(&Diagnostic::new(problem).into()));
            // The same code as when the plan finds the problem on a node.
            return Ok(Exit::FAILED);
        }
        let paths = [&[path_of(folder.path(), playbook)], own].concat();
        let code = self.flags.run(Rc::new(site), &paths, verbosity).await?;
        if code != Exit::SUCCESS {
            credentials::hint_at_unsafe(Purpose::Mount);
        }
        Ok(code)
    }

    /// A mistyped `--skip-tags` would run the very steps that were to be left out.
    fn check_tags(&self, site: &Site) -> Result<(), Diagnostic> {
        let filter = self.flags.tag_filter(site);
        let is_known = |tag: &str| TAGS.contains(&tag) || SPECIAL_TAGS.contains(&tag);
        match filter.only.iter().chain(&filter.skip).find(|tag| !is_known(tag)) {
            Some(tag) => Err(Diagnostic::new(format!("there is no tag `{tag}`"))
                .hint(format!("the tags are {}", TAGS.join(", ")))
                .suggest(tag, TAGS)),
            None => Ok(()),
        }
    }
}

impl Wheelhouse {
    pub async fn run(self, verbosity: u8) -> Result<Exit> {
        let mut site =
            HostOptions { sources: self.sources, ..Default::default() }.load(Vec::new())?;
        site.limit = None;
        let inventory = site.inventory();
        let nodes = match inventory.hosts() {
            [] => vec!["localhost".into()],
            _ => groups::members(&inventory)?,
        };
        let mut extra = site.store.variables_at(Level::Extra);
        extra.insert("wheelhouse".into(), "".into());
        let mut overrides = settings::check(&inventory, &extra, &nodes)?;

        // The play runs here, with the master's settings but not its way of logging in.
        let mut masters = Map::default();
        inventory.layers(&nodes[0]).iter().for_each(|layer| masters.extend(Map::clone(layer)));
        masters.retain(|name, _| !name.to_string().starts_with("ansible_"));
        site.store.add(Level::Play, masters);
        let folder = std::path::absolute(&self.folder).context("the folder's name is empty")?;
        overrides.extend(map! {
            "wheelhouse" => folder.to_string_lossy().into_owned(),
            "ansible_connection" => "local",
            "ansible_become" => false,
            "ansible_python_interpreter" => "auto",
        });
        site.store.add(Level::Extra, overrides);
        let playbooks = embedded::unpack()?;
        let path = path_of(playbooks.path(), "wheelhouse");
        PlayOptions::default().run(Rc::new(site), &[path], verbosity).await
    }
}

impl Eject {
    pub fn run(self) -> Result<Exit> {
        embedded::eject(&self.folder)?;
        let setup = self.folder.join("setup.yml");
        report::print(&format!(
            "Wrote the playbooks. Run one with distgl or Ansible:\n  distgl play -i hosts {}",
            shlex::try_quote(&setup.to_string_lossy())?
        ));
        Ok(Exit::SUCCESS)
    }
}

fn path_of(folder: &Path, playbook: &str) -> PathBuf {
    folder.join(playbook).with_extension("yml")
}

/// Hides the user's `ansible_become` only from the built-in plays, which set `distgl_command`.
fn become_in_own_playbooks(site: &Site, extra: &Map) -> Map {
    let inventory = site.inventory();
    let given = inventory.hosts().iter().filter_map(|host| {
        Some(((**host).into(), default_user::given(&inventory, extra, host, "ansible_become")?))
    });
    let choice =
        "{{ none if distgl_command is defined else distgl_become.get(inventory_hostname) }}";
    map! { "distgl_become" => Map::from_iter(given), "ansible_become" => Value::authored(choice) }
}
