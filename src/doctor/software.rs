//! The checks of the venv: equal package versions, and a training step on a real graph.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use tokio::time::timeout;

use super::Examination;
use super::findings::{Check, Finding};
use super::visit::{MOUNT_PATIENCE, Visit};
use crate::base::sync::join_all;
use crate::nodes::activation::Activate;
use crate::nodes::holdings::{ListVirtualenv, Virtualenv};
use crate::remote::{Command, quote};

/// The step with which `setup` proves a new venv.
const PROOF: &str = include_str!("../../playbooks/files/proof.py");
const PYTHON_PATIENCE: Duration = Duration::from_secs(300);
/// No job imports these.
const INSTALLERS: [&str; 3] = ["pip", "uv", "wheel"];
const SHOWN_DIFFERENCES: usize = 6;

/// Versions by name, with `python` among them. Empty where there is no venv.
type Packages = BTreeMap<String, String>;

/// Returns the framework that the cluster is for.
pub async fn check(visits: &[Visit<'_>], examination: &Examination) -> String {
    let listed = join_all(visits.iter().map(|visit| list(visit, examination))).await;
    let usable: Vec<_> =
        visits.iter().zip(listed).filter_map(|(visit, found)| Some((visit, found?))).collect();
    compare(&usable, examination);

    let has = |name: &str| usable.iter().any(|(_, packages)| packages.contains_key(name));
    let recorded = visits.iter().find_map(|visit| visit.vitals.framework.as_ref().ok()?.as_deref());
    let framework = match examination.venv {
        Some(_) if has("dgl") => "dgl",
        Some(_) => "torch",
        None => recorded.unwrap_or(if has("torch") && !has("dgl") { "torch" } else { "dgl" }),
    };
    if examination.graph {
        let steps =
            usable.iter().map(|(visit, packages)| step(visit, packages, framework, examination));
        join_all(steps).await;
    }
    framework.to_owned()
}

/// `None` if there is no Python to try.
async fn list(visit: &Visit<'_>, examination: &Examination) -> Option<Packages> {
    if let Err(damage) = &visit.vitals.framework {
        let fix = format!("remove the file, and run {}", examination.command("setup", ""));
        visit.note(Check::Packages, Finding::failed(damage, fix));
    }
    let folder = &visit.node.survey.virtualenv;
    let venv = &folder.path;
    let asking = visit.ask(Check::Packages, ListVirtualenv { path: venv });
    let fix = match &examination.venv {
        Some(_) => format!("correct --venv, or make it with {}", reinstall(examination)),
        None => format!(
            "{}, or name a venv with -e virtualenv_path=PATH",
            examination.command("setup", "")
        ),
    };
    let finding = match timeout(MOUNT_PATIENCE, asking).await {
        Ok(None) => return None,
        Ok(Some(Some(Virtualenv { pythons, mut packages }))) => {
            packages.insert("python".to_owned(), pythons.join(" and "));
            return Some(packages);
        }
        Ok(Some(None)) if folder.is_default => {
            let detail = format!("there is no venv at {venv}, so jobs use the login's PATH");
            visit.note(Check::Packages, Finding::warning(detail, fix));
            return Some(Packages::new());
        }
        Ok(Some(None)) => Finding::failed(format!("the venv {venv} has no bin/python"), fix),
        Err(_) => Finding::failed(format!("{venv} is on a dead mount"), "bring its server back"),
    };
    visit.note(Check::Packages, finding);
    None
}

/// Holds each node against the first of those whose set of packages is the most common.
fn compare(nodes: &[(&Visit<'_>, Packages)], examination: &Examination) {
    let with_venv = || nodes.iter().filter(|(_, packages)| !packages.is_empty());
    let equals = |packages: &Packages| with_venv().filter(|(_, other)| other == packages).count();
    let Some((model, usual)) = with_venv().rev().max_by_key(|(_, packages)| equals(packages))
    else {
        return;
    };
    for (visit, packages) in nodes {
        let names: BTreeSet<_> = packages.keys().chain(usual.keys()).map(String::as_str).collect();
        let mut differences: Vec<_> = (names.into_iter())
            .filter(|name| !INSTALLERS.contains(name) && packages.get(*name) != usual.get(*name))
            .map(|name| {
                format!("{name} {} against {}", version(packages, name), version(usual, name))
            })
            .collect();
        if differences.len() > SHOWN_DIFFERENCES {
            let more = differences.split_off(SHOWN_DIFFERENCES).len();
            differences.push(format!("{more} more"));
        }
        let finding = match differences.as_slice() {
            [] => Finding::ok(main_versions(packages)),
            _ => Finding::failed(
                format!(
                    "its packages differ from those of {}: {}",
                    model.name(),
                    differences.join(", ")
                ),
                format!("install the same on all nodes, such as with {}", reinstall(examination)),
            ),
        };
        visit.note(Check::Packages, finding);
    }
}

/// The command that fills the venv.
fn reinstall(examination: &Examination) -> String {
    match &examination.venv {
        Some(name) => examination.command("env sync", &quote(name)),
        None => examination.command("setup", "--tags python"),
    }
}

fn version<'a>(packages: &'a Packages, name: &str) -> &'a str {
    packages.get(name).map_or("missing", String::as_str)
}

fn main_versions(packages: &Packages) -> String {
    ["dgl", "torch", "numpy"].map(|name| format!("{name} {}", version(packages, name))).join(", ")
}

async fn step(visit: &Visit<'_>, packages: &Packages, framework: &str, examination: &Examination) {
    let lacking = ["torch", "numpy"].into_iter().find(|name| !packages.contains_key(*name));
    if let (Some(_), Some(name)) = (&examination.venv, lacking) {
        let detail = format!("the venv has no {name}, so no training step was taken");
        return visit.note(Check::Graph, Finding::warning(detail, "add it, if jobs need it"));
    }
    let finding = match run_python(visit, &["-c", PROOF, framework]).await {
        Ok(()) => Finding::ok(format!("took a training step for {framework}")),
        Err(why) if packages.is_empty() => Finding::failed(
            format!("a training step fails: {why}"),
            examination.command("setup", ""),
        ),
        Err(why) => Finding::failed(
            format!("a training step fails with {}: {why}", main_versions(packages)),
            format!("install a set that works together: {}", reinstall(examination)),
        ),
    };
    visit.note(Check::Graph, finding);
}

/// Runs the Python that a job would get. An error is its last words.
pub async fn run_python(visit: &Visit<'_>, arguments: &[&str]) -> Result<(), String> {
    let executor = &visit.node.executor;
    let command = Command::new(["python3"])
        .args(arguments.iter().copied())
        .directory("/")
        .env("DGLBACKEND", "pytorch");
    let running = async {
        let venv = executor.ask(Activate { path: &visit.node.survey.virtualenv.path }).await?;
        executor.run(&venv.unwrap_or_default().apply(command), |_, _| {}).await
    };
    let output = timeout(PYTHON_PATIENCE, running)
        .await
        .map_err(|_| format!("it did not end in {} s", PYTHON_PATIENCE.as_secs()))?
        .map_err(|error| error.to_string())?;
    match output.code {
        0 => Ok(()),
        code @ ..0 => Err(format!("signal {} ended it", code.unsigned_abs())),
        code => {
            Err(last_line(&output.stderr_text()).unwrap_or_else(|| format!("exit code {code}")))
        }
    }
}

pub fn last_line(output: &str) -> Option<String> {
    output.lines().map(str::trim).rfind(|line| !line.is_empty()).map(str::to_owned)
}
