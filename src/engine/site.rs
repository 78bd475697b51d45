//! The hosts that a command may reach, with their variables and the way to log in to them.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Access, Host, LoginDefaults, Result};
use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value};
use crate::input::config::Config;
use crate::input::yaml::Loader;
use crate::inventory::Inventory;
use crate::map;
use crate::playbook::{Catalogue, Parser};
use crate::template::Templar;
use crate::vars::{Level, Store};

pub struct Site {
    pub config: Config,
    pub catalogue: Arc<Catalogue>,
    pub loader: Arc<Loader>,
    /// Holds the inventory. `store.add(level, …)` gives every host further variables.
    pub store: Arc<Store>,
    pub login: LoginDefaults,
    /// The pattern of `-l`.
    pub limit: Option<String>,
    pub inventory_sources: Vec<String>,
    /// The playbooks' folders, whose `group_vars` and `host_vars` count too.
    pub variable_folders: Vec<PathBuf>,
}

impl Drop for Site {
    fn drop(&mut self) {
        self.catalogue.bridge.stop();
    }
}

impl Site {
    pub fn inventory(&self) -> Arc<Inventory> {
        self.store.inventory()
    }

    /// Reads the inventory's sources, as they are now.
    pub fn reload_inventory(&self) -> Result<()> {
        let mut inventory = Inventory::load_under(
            &self.config.inventory_rules,
            &self.inventory_sources,
            &self.loader,
        )?;
        self.variable_folders
            .iter()
            .try_for_each(|folder| inventory.add_variable_folder(folder, &self.loader))?;
        self.store.edit_inventory(|former| *former = inventory);
        Ok(())
    }

    /// The hosts that match `pattern` and `-l`.
    pub fn hosts(&self, pattern: &str) -> Result<Vec<Host>> {
        let inventory = self.inventory();
        let mut hosts = inventory.select(pattern)?;
        if let Some(limit) = &self.limit {
            let allowed: HashSet<_> = inventory.select(limit)?.into_iter().collect();
            hosts.retain(|host| allowed.contains(host));
        }
        Ok(hosts)
    }

    /// Refuses a `-l` that leaves nothing to do.
    pub fn check_limit(&self) -> Result<()> {
        match &self.limit {
            Some(limit) if self.inventory().select(limit)?.is_empty() => {
                Err(Diagnostic::new(format!("`--limit {limit}` matches no host of the inventory")))
            }
            _ => Ok(()),
        }
    }

    /// A host's variables outside any play.
    pub fn templar(&self, host: &Host) -> Templar {
        let scope = self.store.scope(Some(host), &[]);
        let fallback = self.login.fallback_variables(host, &scope, None);
        let scope = scope.with(Level::Fallback, fallback);
        let plugins = Arc::clone(&self.catalogue.plugins);
        Templar::new(Arc::new(scope), plugins, Arc::clone(&self.loader), [".".into()].into())
    }

    /// How to reach a host outside any play.
    pub fn access(&self, host: &Host) -> Result<Access> {
        self.login.access(&self.templar(host), None)
    }

    pub fn parser(&self) -> Parser {
        Parser {
            catalogue: Arc::clone(&self.catalogue),
            loader: Arc::clone(&self.loader),
            store: Arc::clone(&self.store),
            allowance: Default::default(),
            roles_path: self.config.roles_path.clone(),
            default_keywords: map! {
                "no_log" => self.config.no_log.then_some(true),
                "timeout" => Some(self.config.task_timeout).filter(|seconds| *seconds > 0),
            },
            has_private_roles: self.config.private_role_vars,
        }
    }

    /// The variables that settings stand in for.
    pub fn configured_variables(&self) -> Map {
        let mut variables = map! {
            "ansible_managed" => Value::authored(self.config.ansible_managed.as_str()),
            "ansible_shell_executable" => self.config.shell_executable.as_ref(),
            "ansible_async_dir" => self.config.async_dir.as_ref(),
        };
        variables.retain(|_, value| !value.is_null());
        variables
    }

    /// The magic variables that hold for a whole command.
    pub fn magic_variables(&self) -> Map {
        let absolute = |source: &String| {
            std::path::absolute(source).map_or(source.clone(), |path| path.display().to_string())
        };
        let mut variables = map! {
            // The release whose behaviour distgl has, since roles compare against this.
            "ansible_version" => map! {
                "full" => "2.21.0", "string" => "2.21.0", "major" => 2, "minor" => 21, "revision" => 0,
            },
            "distgl_version" => env!("CARGO_PKG_VERSION"),
            "ansible_playbook_python" => "/usr/bin/python3",
            "ansible_config_file" => self.config.file.as_ref().map(|path| path.display().to_string()),
            "ansible_inventory_sources" => self.inventory_sources.iter().map(absolute).collect::<Vec<_>>(),
        };
        variables.extend(self.limit.iter().map(|limit| ("ansible_limit".into(), limit.into())));
        variables
    }
}
