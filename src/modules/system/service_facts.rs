//! The `service_facts` module.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use crate::base::value::Map;
use crate::map;
use crate::modules::support::options::answer_of;
use crate::modules::{Module, Plan, Probe};
use crate::remote::Command;

const TROUBLES: [&str; 3] = ["not-found", "masked", "failed"];

/// Sets the fact `services`: for each systemd service and each init script its `name`, `state` and
/// `source`, and for the former also `status`.
#[derive(Deserialize)]
pub struct ServiceFacts {}

impl Module for ServiceFacts {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let (mut services, units) = tokio::try_join!(scripts(host), units(host))?;
        services.extend(units);
        Ok(Plan::new().with(map! { "ansible_facts" => map! { "services" => services } }))
    }
}

async fn scripts(host: &Probe) -> Result<Map> {
    let Some(service) = host.which("service").await? else { return Ok(Map::default()) };
    let listing = host.inspect_in_turn(Command::tool([&service, "--status-all"])).await?;
    let mut scripts = Map::default();
    for line in listing.stdout_text().lines() {
        if let ["[", sign, "]", name] = Vec::from_iter(line.split_whitespace())[..] {
            let state = if sign == "+" { "running" } else { "stopped" };
            scripts.extend(
                map! { name => map! { "name" => name, "state" => state, "source" => "sysv" } },
            );
        }
    }
    Ok(scripts)
}

async fn units(host: &Probe) -> Result<Map> {
    if host.status("/run/systemd/system", true).await?.is_none() {
        return Ok(Map::default());
    }
    let list = |verb| {
        let words = ["systemctl", verb, "--type=service", "--all", "--plain", "--no-legend"];
        answer_of(host, Command::tool(words))
    };
    let (loaded, files) = tokio::try_join!(list("list-units"), list("list-unit-files"))?;
    // By name: the state and the status.
    let mut units = BTreeMap::new();
    for line in loaded.lines() {
        if let [name, load, activity, detail, ..] = Vec::from_iter(line.split_whitespace())[..] {
            let trouble = [load, activity].into_iter().find(|word| TROUBLES.contains(word));
            let state = if detail == "running" { "running" } else { "stopped" };
            units.insert(name, (state, trouble.unwrap_or(activity)));
        }
    }
    let mut unloaded = Vec::new();
    for line in files.lines() {
        let [name, status, ..] = Vec::from_iter(line.split_whitespace())[..] else { continue };
        // A template has no state.
        unloaded.extend((!units.contains_key(name) && !name.contains("@.")).then_some(name));
        let unit = units.entry(name).or_insert(("unknown", status));
        if !TROUBLES.contains(&unit.1) {
            unit.1 = status;
        }
    }
    let show = Command::tool(["systemctl", "show", "--property=ActiveState", "--value", "--"]);
    let states = host.inspect_in_turn(show.args(unloaded.clone())).await?.stdout_text();
    for (name, state) in unloaded.into_iter().zip(states.split_whitespace()) {
        units.entry(name).and_modify(|unit| unit.0 = state);
    }
    let describe = |(name, (state, status)): (&str, (&str, &str))| {
        let unit =
            map! { "name" => name, "state" => state, "status" => status, "source" => "systemd" };
        (name.into(), unit.into())
    };
    Ok(units.into_iter().map(describe).collect())
}
