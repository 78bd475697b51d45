//! The `setup` module: gathers facts in one call.

mod distribution;
mod hardware;
mod local;
mod network;
mod platform;
mod security;
mod storage;
mod subsets;
mod survey;
mod virtualization;

use anyhow::Result;
use serde::Deserialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::value::{Map, Value};
use crate::modules::{Module, Plan, Probe};
use crate::remote::Script;
use crate::{map, request, script};
use survey::Survey;

static FACTS: Script = script!("distgl_facts");

request! {
    Gather<'a> = FACTS.gather(
        files: Vec<&'a str>,
        links: Vec<&'a str>,
        parts: &'a [&'a str],
        patience: u32,
    ) -> Survey;
}

/// Seconds to wait for a name server or a mount, unless the task says otherwise.
const PATIENCE: u32 = 3;

/// Gathers facts about the host. Returns `ansible_facts`.
/// Unlike Ansible's, it has no `lvm`, facter or ohai facts, and no interface `features`. A disk has
/// no `host`, and a serial number only if sysfs gives one.
#[derive(Default, Deserialize)]
pub struct Setup {
    /// Which groups of facts to gather, such as `network`, `hardware` or `virtual`. A leading `!`
    /// leaves one out. The group `min` is gathered unless `!min` is given. Default: `all`.
    gather_subset: Option<Vec<String>>,
    /// Seconds to wait for the name server and for the size of each mount. Default: 3.
    gather_timeout: Option<u32>,
    /// Shell patterns. Only facts whose names match one are returned.
    #[serde(default)]
    filter: Vec<String>,
    /// The folder whose `*.fact` files, in JSON or INI, become `ansible_local`. Executable ones
    /// are run. Default: `/etc/ansible/facts.d`.
    fact_path: Option<String>,
    /// Of `gather_facts`. It has no effect, since one call gathers everything.
    #[serde(rename = "parallel")]
    _parallel: Option<bool>,
}

impl Module for Setup {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let asked = self.gather_subset.clone().unwrap_or_else(|| vec!["all".to_owned()]);
        let subsets = subsets::select(&asked)?;
        let parts: Vec<_> = subsets.iter().map(|subset| subset.name).collect();
        let gather = Gather {
            files: subsets.iter().flat_map(|subset| subset.files).copied().collect(),
            links: subsets.iter().flat_map(|subset| subset.links).copied().collect(),
            parts: &parts,
            patience: self.gather_timeout.unwrap_or(PATIENCE),
        };
        let fact_path = self.fact_path.as_deref().unwrap_or("/etc/ansible/facts.d");
        let local = async {
            if !parts.contains(&"local") {
                return Ok(None);
            }
            local::facts(host, fact_path).await.map(Some)
        };
        let (survey, local) = tokio::try_join!(host.query(gather), local)?;
        if survey.names.is_none() {
            host.in_turn()?;
            let name = &host.task.host_name;
            Diagnostic::new(format!("{name}: no name server answered, so `fqdn` is the node name"))
                .warn();
        }

        let mut facts: Map = subsets.iter().flat_map(|subset| (subset.facts)(&survey)).collect();
        facts.extend(local.map(|local| ("local".into(), local.into())));
        if parts.contains(&"env") {
            facts.insert("env".into(), environment(host).await?.into());
        }
        let mut facts: Map = (facts.into_iter())
            .map(|(name, value)| (format!("ansible_{name}").replace('-', "_").into(), value))
            .collect();
        facts.extend(map! { "gather_subset" => asked, "module_setup" => true });
        if host.task.runner.interpreter.is_none() {
            facts.extend(map! { "discovered_interpreter_python" => &survey.python.executable });
        }
        self.apply_filter(&mut facts)?;
        Ok(Plan::new().with(map! { "ansible_facts" => facts }))
    }
}

impl Setup {
    fn apply_filter(&self, facts: &mut Map) -> Result<()> {
        let patterns = self.filter.iter().filter(|pattern| !pattern.is_empty());
        let patterns: Vec<_> =
            patterns.map(|pattern| glob::Pattern::new(pattern)).collect::<Result<_, _>>()?;
        if !patterns.is_empty() {
            facts.retain(|name, _| {
                let name = name.as_str().unwrap_or_default();
                let short = name.trim_start_matches("ansible_");
                patterns.iter().any(|pattern| pattern.matches(name) || pattern.matches(short))
            });
        }
        Ok(())
    }
}

/// A result that updates the facts about the host's name.
pub async fn name_facts(host: &Probe) -> Result<Map> {
    let setup = Setup {
        gather_subset: Some(["!min", "platform"].map(String::from).into()),
        filter: ["hostname", "nodename", "fqdn", "domain"].map(String::from).into(),
        ..Setup::default()
    };
    Ok(setup.plan(host).await?.result)
}

async fn environment(host: &Probe) -> Result<Map> {
    let executor = host.executor().await?;
    let variables = executor.identity().environment.iter().chain(&host.task.environment);
    let sorted: std::collections::BTreeMap<_, _> = variables.collect();
    Ok(sorted.into_iter().map(|(name, value)| (Value::from(name), value.into())).collect())
}
