//! `distgl status`: what the cluster is, and where it differs from the inventory.

use std::collections::BTreeSet;

use anyhow::Result;
use clap::Args;
use serde_json::{Value as Json, json};

use super::nodes::{ClusterOptions, conclude};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::engine::{Host, Site};
use crate::jobs::runs::history::History;
use crate::nodes::{Login, Node, groups};
use crate::provision::environments::Environments;
use crate::provision::{embedded, settings};
use crate::report::{self, counted};
use crate::template::to_json;
use crate::vars::Level;

#[derive(Args)]
pub struct Status {
    /// Print it as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl Status {
    pub async fn run(self) -> Result<Exit> {
        let site = self.cluster.hosts.load_cluster()?;
        let ((pool, logins), calls) = (self.cluster.nodes_of(&site)?, Environments::new()?);
        let (inventory, given) = wishes(&site, &logins)?;
        let work = async {
            let History { nodes, is_complete, .. } = History::reach(&pool, logins).await?;
            let code = if is_complete { Exit::SUCCESS } else { Exit::UNREACHABLE };
            let mut status = calls.status(&nodes, inventory, given).await?;
            let venvs = calls.list(&nodes).await?;
            status["jobs"] = running_jobs(&nodes);
            if self.json {
                status["environments"] = json!(venvs);
                report::print(&format!("{status:#}"));
                return Ok(code);
            }
            print_cluster(&status);
            if !venvs.is_empty() {
                report::print("");
                super::env::print_table(&venvs, nodes.len());
            }
            print_differences(&status);
            Ok(code)
        };
        Ok(conclude(work.await))
    }
}

/// The inventory's nodes, and the settings that it and `-e` give them.
fn wishes(site: &Site, logins: &[Login]) -> Result<(Json, Json)> {
    let members = groups::members(&site.inventory())?;
    let extra = site.store.variables_at(Level::Extra);
    let mut given = settings::check(&site.inventory(), &extra, &members)?;
    let templar = site.templar(&members[0]);
    for name in embedded::setting_names() {
        let is_secret = name.starts_with("mount_") && name != "mount_src" || name.ends_with("_url");
        if is_secret {
            given.shift_remove(name.as_str());
        } else if !given.contains_key(name.as_str())
            // A template that needs the playbooks' variables has no value outside them.
            && let Ok(Some(value)) = templar.variable(&name)
        {
            given.insert(name.into(), value);
        }
    }
    let member = |name: &Host| -> Result<Json> {
        let address = site.templar(name).variable("ansible_host").map_err(Diagnostic::from)?;
        Ok(json!({
            "name": **name,
            "address": address.map(|address| address.to_string()),
            "is_selected": logins.iter().any(|login| login.name == **name),
        }))
    };
    let inventory = members.iter().map(member).collect::<Result<_>>()?;
    Ok((inventory, serde_json::from_str(&to_json(&given.into(), None, false))?))
}

fn running_jobs(nodes: &[Node]) -> Json {
    let jobs = nodes.iter().flat_map(|node| &node.survey.jobs);
    let jobs = BTreeSet::from_iter(jobs.map(|it| (it.number, &it.user, &it.id)));
    jobs.into_iter().map(|(number, user, _)| json!({"number": number, "user": user})).collect()
}

fn text(value: &Json) -> String {
    match value {
        Json::Null => "-".to_owned(),
        Json::String(text) => text.clone(),
        other => other.to_string(),
    }
}

fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn gibibytes(mebibytes: &Json) -> String {
    mebibytes.as_f64().map_or_else(|| "-".to_owned(), |it| format!("{:.1} GiB", it / 1024.0))
}

fn print_cluster(status: &Json) {
    let has_slurm = !status["slurm"].is_null();
    let titles = ["NODE", "ROLE", "STATE", "ADDRESS", "SYSTEM", "CPUS", "MEMORY", "GPUS", "SLURM"];
    let mut rows = vec![Vec::from(titles.map(str::to_owned))];
    for node in items(&status["nodes"]) {
        let fields = ["name", "", "state", "address", "system", "cpus", "", "gpus", "slurm"];
        let mut row = Vec::from(fields.map(|field| text(&node[field])));
        row[1] = if node["is_master"] == true { "master" } else { "worker" }.to_owned();
        row[6] = gibibytes(&node["memory_mib"]);
        rows.push(row);
    }
    rows.iter_mut().for_each(|row| row.truncate(titles.len() - usize::from(!has_slurm)));
    report::print_columns(&rows);
    report::print("");

    let versions = status["versions"].as_object().into_iter().flatten();
    let people = items(&status["settings"]["cluster_users"]).iter();
    let person = |it: &Json| text(&it["name"]) + if it["sudo"] == true { " (sudo)" } else { "" };
    let job = |it: &Json| format!("run {} of {}", it["number"], text(&it["user"]));
    let facts = [
        ("versions", Vec::from_iter(versions.map(|(name, it)| format!("{name} {}", text(it))))),
        ("workspace", workspace_facts(&status["workspace"])),
        ("people", people.map(person).collect()),
        ("slurm", slurm_facts(&status["slurm"])),
        ("running", items(&status["jobs"]).iter().map(job).collect()),
    ];
    let line = |(title, facts): (&str, Vec<String>)| {
        vec![title.to_owned(), if facts.is_empty() { "none".to_owned() } else { facts.join(", ") }]
    };
    report::print_columns(&facts.map(line));
}

fn workspace_facts(workspace: &Json) -> Vec<String> {
    let sharing = match workspace["sharing"].as_str() {
        Some("nfs") => "over NFS",
        Some("cifs") => "over CIFS",
        Some(_) => "shared already",
        None => "not set up",
    };
    let free = || format!("{} free", gibibytes(&workspace["free_mib"]));
    let health = workspace["problem"].as_str().map_or_else(free, str::to_owned);
    vec![text(&workspace["path"]), sharing.to_owned(), health]
}

fn slurm_facts(slurm: &Json) -> Vec<String> {
    match (slurm, &slurm["problem"]) {
        (Json::Null, _) => Vec::new(),
        (_, Json::String(problem)) => vec![problem.clone()],
        _ => vec![
            text(&slurm["version"]),
            format!("{} running", slurm["running"]),
            format!("{} waiting", slurm["waiting"]),
        ],
    }
}

fn print_differences(status: &Json) {
    let is_down = |node: &&Json| node["state"] == "unreachable";
    match (items(&status["differences"]), items(&status["nodes"]).iter().find(is_down)) {
        ([], None) => report::print("\nThe cluster matches the inventory."),
        ([], Some(_)) => report::print("\nThe nodes that answered match the inventory."),
        (differences, _) => {
            report::print(&format!("\n{}:", counted(differences.len(), "difference")));
            differences.iter().for_each(|it| report::print(&format!("  {}", text(it))));
        }
    }
}
