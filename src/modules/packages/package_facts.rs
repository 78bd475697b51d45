//! The `package_facts` module.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::dpkg::Database;
use crate::base::value::Map;
use crate::map;
use crate::modules::support::options::answer_of;
use crate::modules::{Module, Plan, Probe};
use crate::remote::Command;

/// Sets the fact `packages`: for each installed package a list of entries with `name`, `version`,
/// `arch`, `category`, `origin` and `source`.
#[derive(Deserialize)]
pub struct PackageFacts {
    /// The package managers to ask. It must hold `apt` or `auto`, the default.
    manager: Option<Vec<String>>,
    /// `first` or `all`, which are the same, since only apt is asked.
    #[serde(rename = "strategy")]
    _strategy: Option<Strategy>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Strategy {
    First,
    All,
}

impl Module for PackageFacts {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let is_apt = |name: &String| ["apt", "auto"].contains(&name.to_lowercase().as_str());
        ensure!(
            self.manager.as_ref().is_none_or(|names| names.iter().any(is_apt)),
            "`manager`: only apt is supported"
        );
        host.in_turn()?;
        let mut records = Database::read(host, None).await?.packages;
        records.retain(|record| record.is_unpacked());
        let versions =
            Command::tool(["apt-cache", "madison"]).args(records.iter().map(|it| &it.package));
        let lists =
            Command::tool(["apt-get", "indextargets", "--format", "$(DESCRIPTION)|$(ORIGIN)"]);
        let (versions, lists) =
            tokio::try_join!(answer_of(host, versions), answer_of(host, lists))?;
        let lists: HashMap<_, _> = lists.lines().filter_map(|line| line.split_once('|')).collect();
        let mut origins = HashMap::new();
        for line in versions.lines() {
            if let [name, version, list] = Vec::from_iter(line.split('|').map(str::trim))[..] {
                // apt leaves the placeholder where a source names no origin.
                let origin = lists.get(list).copied().filter(|origin| !origin.starts_with("$("));
                origins.entry((name, version)).or_insert(origin.unwrap_or_default());
            }
        }

        let mut packages = BTreeMap::<&str, Vec<Map>>::new();
        for record in &records {
            let origin = origins.get(&(record.package.as_str(), record.version.as_str()));
            packages.entry(&record.package).or_default().push(map! {
                "name" => &record.package, "version" => &record.version, "arch" => &record.architecture,
                "category" => &record.section, "origin" => origin.copied().unwrap_or_default(), "source" => "apt",
            });
        }
        let packages: Map =
            packages.into_iter().map(|(name, all)| (name.into(), all.into())).collect();
        Ok(Plan::new().with(map! { "ansible_facts" => map! { "packages" => packages } }))
    }
}
