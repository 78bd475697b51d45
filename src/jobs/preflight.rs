//! Refuses, before anything starts, a job that would fail or would harm another.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use indicatif::HumanBytes;
use serde::Deserialize;
use serde_json::json;

use super::members::on_all;
use super::model::{Job, Need, Phase};
use super::site::{Node, Site, join};
use super::{Refusal, Result, network, scripts};
use crate::diagnostic::Diagnostic;

#[derive(Deserialize)]
struct Findings {
    /// For each need; `None` if it is missing.
    sizes: Vec<Option<u64>>,
    missing_programs: Vec<String>,
    held_ports: Vec<(u16, String)>,
    shared_memory: SharedMemory,
}

#[derive(Deserialize)]
struct SharedMemory {
    free: u64,
    taken: Vec<TakenFile>,
}

#[derive(Deserialize)]
struct TakenFile {
    name: String,
    owner: String,
    in_use: bool,
}

/// The checks that hold for any job.
pub async fn check_site(site: &Site) -> Result<()> {
    Refusal::of_any(site.nodes.iter().filter_map(unfit_folders).collect())?;
    let mut owners = BTreeMap::new();
    for node in &site.nodes {
        if let Some(other) = owners.insert(node.address(), node.name()) {
            let problem = format!("{other} and {} both have {}", node.name(), node.address());
            let hint = "list each machine once, or give each its own cluster_address";
            return Err(Diagnostic::new(problem).hint(hint).into());
        }
    }
    let workspace = format!("the workspace {}", site.nodes[0].workspace());
    let hint = "share it with `distgl setup`, or name a shared folder with -e workspace=PATH";
    check_sharing(site, "", &workspace, hint).await?;
    warn_about(site);
    Ok(())
}

fn unfit_folders(node: &Node) -> Option<Diagnostic> {
    let (name, workspace, facts) = (node.name(), node.workspace(), &node.facts);
    let (problem, hint) = if !facts.has_workspace {
        (
            format!("the workspace {workspace} does not exist"),
            "name the shared folder with -e workspace=PATH, or make one with `distgl setup`",
        )
    } else if !facts.can_write_workspace {
        (
            format!("{} cannot write to the workspace {workspace}", facts.user),
            "log in as its owner with -u USER, or name another with -e workspace=PATH",
        )
    } else if !facts.has_virtualenv && !facts.location.virtualenv_is_default {
        (
            format!("the venv {} has no bin/python", facts.location.virtualenv),
            "correct virtualenv_path, or make the venv with `distgl setup`",
        )
    } else {
        return None;
    };
    Some(Diagnostic::new(format!("{name}: {problem}")).hint(hint))
}

/// The first node makes a file in `folder`, and all others must see it.
async fn check_sharing(site: &Site, folder: &str, what: &str, hint: &str) -> Result<()> {
    let [first, others @ ..] = site.nodes.as_slice() else { return Ok(()) };
    if others.is_empty() {
        return Ok(());
    }
    let name = format!(".distgl-probe-{}", super::start::random_hex::<8>()?);
    let arguments = |node: &Node| json!({"workspace": node.path(folder), "name": name});
    let mark = first.contact.executor.start_with_input(&scripts::SURVEY, "mark", arguments(first));
    first.contact.patiently(mark.next()).await?;
    let seen = on_all(others, async |node| {
        node.contact.ask::<bool>(&scripts::SURVEY, "sees", arguments(node)).await
    })
    .await;
    mark.end_input();
    first.contact.patiently(mark.finish::<()>(|_, _| {})).await?;
    let apart = others.iter().zip(seen?).filter(|(_, seen)| !seen).map(|(node, _)| node);
    match names(apart) {
        None => Ok(()),
        Some(apart) => Err(Diagnostic::new(format!(
            "{what} is not shared: what {} writes there is not seen on {apart}",
            first.name()
        ))
        .hint(hint)
        .into()),
    }
}

fn names<'a>(nodes: impl Iterator<Item = &'a Node>) -> Option<String> {
    let names: Vec<_> = nodes.map(Node::name).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

fn warn_about(site: &Site) {
    if let Some(bare) = names(site.nodes.iter().filter(|node| !node.facts.has_virtualenv)) {
        Diagnostic::new(format!("no venv at ~/venvs/dgl on {bare}: the login's PATH is used"))
            .hint("name one with -e virtualenv_path=PATH")
            .warn();
    }
    // torch's rendezvous and DGL's clients listen on all of a node's addresses.
    let public: Vec<_> = (site.nodes.iter().flat_map(|node| &node.facts.interfaces))
        .filter(|interface| network::is_public(interface.address))
        .map(|interface| interface.address.to_string())
        .collect();
    if !public.is_empty() {
        Diagnostic::new(format!(
            "the job's ports have no authentication, and will listen on public addresses: {}",
            public.join(", ")
        ))
        .hint("whoever reaches them can run code as you: let a firewall admit only the nodes")
        .warn();
    }
    for package in ["torch", "dgl"] {
        let versions: BTreeSet<_> =
            site.nodes.iter().filter_map(|node| node.facts.packages.get(package)).collect();
        if versions.len() > 1 {
            Diagnostic::new(format!(
                "the nodes have different versions of {package}: {versions:?}"
            ))
            .hint("`distgl doctor` shows where")
            .warn();
        }
    }
}

/// Unless `is_dry_run`, this also clears what the user's dead jobs left on the nodes.
pub async fn check_job(site: &Site, job: &Job, is_dry_run: bool) -> Result<()> {
    Refusal::of_any(Vec::from_iter(collision(site, job)))?;
    if job.advertises_host_names {
        on_all(&site.nodes, async |node| warn_about_host_name(node).await).await?;
    }
    for (folder, what) in &job.shared_folders {
        check_sharing(site, folder, what, "name a folder in the workspace").await?;
    }
    on_all(site.nodes.iter().enumerate(), async |(index, node)| {
        let needs: Vec<_> = job.needs.iter().filter(|need| need.node == index).collect();
        let ports = job.fixed_ports.iter().filter(|(owner, _)| *owner == index);
        let wanted = json!({
            "files": needs.iter().map(|need| &need.path).collect::<Vec<_>>(),
            "programs": first_programs(job, index),
            "path": Vec::from_iter(node.virtualenv().map(|venv| join(venv, "bin"))),
            "ports": ports.map(|(_, port)| port).collect::<Vec<_>>(),
            "shared_memory_names": job.shared_memory_names,
            "sweep": !is_dry_run,
        });
        let arguments = json!({"workspace": node.workspace(), "wanted": wanted});
        let findings = node.contact.ask(&scripts::SURVEY, "verify", arguments).await?;
        Refusal::of_any(judge(node, &needs, &findings))
    })
    .await
    .map(drop)
}

async fn warn_about_host_name(node: &Node) -> Result<()> {
    let (name, host_name) = (node.name(), &node.facts.host_name);
    let arguments = json!({"name": host_name});
    let found: Option<Ipv4Addr> = node.contact.ask(&scripts::SURVEY, "look_up", arguments).await?;
    let is_own = |address| node.facts.interfaces.iter().any(|each| each.address == address);
    let found = match found {
        Some(address) if !address.is_loopback() && is_own(address) => return Ok(()),
        Some(address) => format!("resolves to {address}"),
        None => "does not resolve".to_owned(),
    };
    Diagnostic::new(format!(
        "{name}: its host name {host_name} {found}, and this job tells other nodes to connect there"
    ))
    .hint(format!(
        "run `distgl setup --tags network`, or make {} its only address in its /etc/hosts",
        node.address()
    ))
    .warn();
    Ok(())
}

/// The programs that no earlier step of the job can bring, and that the login's PATH must find.
fn first_programs(job: &Job, node: usize) -> BTreeSet<&String> {
    let first = job.processes.iter().map(|process| process.phase).min().unwrap_or(Phase::Main);
    (job.processes.iter())
        .filter(|process| process.node == node && process.phase == first)
        .filter(|process| process.directory.is_empty() && !process.environment.contains_key("PATH"))
        .filter_map(|process| process.argv.first())
        .collect()
}

fn collision(site: &Site, job: &Job) -> Option<Diagnostic> {
    let (node, claim) = site.nodes.iter().find_map(|node| {
        Some((node, job.claims.iter().find(|claim| node.facts.claims.contains(*claim))?))
    })?;
    let running: Vec<_> = (node.facts.location.jobs.iter())
        .map(|other| format!("run {} of {}", other.number, other.user))
        .collect();
    let problem = format!(
        "this job would collide with one that is running on {} ({}): a node holds one {claim} job at a time",
        node.name(),
        running.join(", ")
    );
    Some(
        Diagnostic::new(problem)
            .hint("wait for it with `distgl logs -f`, or end it with `distgl stop`"),
    )
}

fn judge(node: &Node, needs: &[&Need], findings: &Findings) -> Vec<Diagnostic> {
    let mut problems = Vec::new();
    let mut refuse = |problem: String, hint: &str| {
        problems.push(Diagnostic::new(format!("{}: {problem}", node.name())).hint(hint));
    };
    let mut wanted = 0u64;
    for (need, size) in needs.iter().zip(&findings.sizes) {
        match size {
            Some(size) => {
                wanted = wanted.saturating_add(size / 100 * need.percent_in_shared_memory)
            }
            None => refuse(
                format!("{} {} is missing", need.what, node.path(&need.path)),
                "paths are relative to the workspace; `distgl push` copies files there",
            ),
        }
    }
    for program in &findings.missing_programs {
        let hint = "it must be an executable in the venv or on PATH, or a path such as ./run.sh";
        refuse(format!("the program `{program}` is not found"), hint);
    }
    for (port, holder) in &findings.held_ports {
        let hint = "end that process, or let distgl choose the ports";
        refuse(format!("port {port} is held by {holder}"), hint);
    }
    let SharedMemory { free, taken } = &findings.shared_memory;
    if let Some(TakenFile { name, owner, in_use }) = taken.first() {
        let (state, hint) = match in_use {
            true => ("is in use by", "a job that distgl did not start is running: end it first"),
            false => ("belongs to", "that user's job is running, or left it behind: ask them"),
        };
        refuse(format!("the job would collide with /dev/shm/{name}, which {state} {owner}"), hint);
    } else if wanted > *free {
        let (free, wanted) = (HumanBytes(*free), HumanBytes(wanted));
        refuse(
            format!("/dev/shm has {free} free, and the job needs at least {wanted}"),
            "enlarge it with `sudo mount -o remount,size=SIZE /dev/shm`, or use more machines",
        );
    }
    problems
}
