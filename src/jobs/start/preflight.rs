//! Refuses, before anything starts, a job that would fail or would harm another.

use std::collections::BTreeSet;

use indicatif::HumanBytes;
use serde::Deserialize;

use super::LaunchOptions;
use crate::base::diagnostic::Diagnostic;
use crate::jobs::launchers::Slot;
use crate::jobs::spec::{Files, JobSpec, Need, Phase};
use crate::jobs::supervisor::CONTROL;
use crate::nodes::activation::ACTIVATION;
use crate::nodes::addresses::{self, Network};
use crate::nodes::holdings::{HOLDINGS, Virtualenv};
use crate::nodes::links::Resolve;
use crate::nodes::sharing::{self, Trouble};
use crate::nodes::{Node, PATIENCE, Refusal, Result, gather, on_all};
use crate::remote::Script;
use crate::{request, script};

pub(super) static PREFLIGHT: Script = script!("distgl_preflight", &CONTROL, &HOLDINGS, &ACTIVATION);

request! {
    Inspect<'a> = PREFLIGHT.inspect(workspace: &'a str, virtualenv: &'a str) -> Inspection;
    pub(super) ReadFiles<'a> = PREFLIGHT.read_files(
        workspace: &'a str,
        paths: &'a [String],
        if_readable: &'a [String],
    ) -> Files;
    Verify<'a> = PREFLIGHT.verify(
        workspace: &'a str,
        virtualenv: Option<&'a str>,
        files: Vec<&'a str>,
        programs: BTreeSet<&'a str>,
        ports: Vec<u16>,
        shared_memory_names: &'a [String],
        sweep: bool,
    ) -> Findings;
}

/// A node on which the two folders that any job needs were found in order.
pub(super) struct Inspected {
    pub node: Node,
    pub found: Inspection,
}

#[derive(Deserialize)]
pub(super) struct Inspection {
    has_workspace: bool,
    can_write_workspace: bool,
    pub virtualenv: Option<Virtualenv>,
    /// Behind the link, if distgl made it, so that a job keeps its packages through a sync.
    virtualenv_folder: String,
    /// In use, or claimed by a job.
    pub busy_ports: Vec<u16>,
    /// What running jobs hold.
    claims: BTreeSet<String>,
}

impl Inspected {
    pub fn virtualenv(&self) -> Option<&str> {
        self.found.virtualenv.as_ref().map(|_| self.found.virtualenv_folder.as_str())
    }
}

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

pub(super) async fn inspect(node: &Node) -> Result<Inspected> {
    Refusal::of_any(node.workspace_doubt().into_iter().chain(node.virtualenv_doubt()).collect())?;
    let (workspace, virtualenv) = (node.workspace(), &node.survey.virtualenv);
    let found = node.ask(Inspect { workspace, virtualenv: &virtualenv.path }).await?;
    let (problem, hint) = if !found.has_workspace {
        (
            format!("the workspace {workspace} does not exist"),
            "name the shared folder with -e workspace=PATH, or make one with `distgl setup`",
        )
    } else if !found.can_write_workspace {
        (
            format!("{} cannot write to the workspace {workspace}", node.survey.user),
            "log in as its owner with -u USER, or name another with -e workspace=PATH",
        )
    } else if found.virtualenv.is_none() && !virtualenv.is_default {
        (
            format!("the venv {} has no bin/python", virtualenv.path),
            "correct --venv or virtualenv_path, or make it with `distgl env sync` or `distgl setup`",
        )
    } else {
        return Ok(Inspected { node: node.clone(), found });
    };
    Err(Diagnostic::new(format!("{}: {problem}", node.name())).hint(hint).into())
}

/// The checks between the nodes that hold for any job.
pub(super) async fn check_cluster(nodes: &[Inspected], networks: &[Network]) -> Result<()> {
    for (Inspected { node, .. }, network) in nodes.iter().zip(networks) {
        if let (Some(twin), Ok(interface)) = (&network.twin, &network.chosen) {
            let problem = format!("{twin} and {} both have {}", node.name(), interface.address);
            let hint = "list each machine once, or give each its own cluster_address";
            return Err(Diagnostic::new(problem).hint(hint).into());
        }
    }
    warn_about(nodes, networks);
    Ok(())
}

async fn check_sharing(nodes: &[Inspected], folder: &str, what: &str, hint: &str) -> Result<()> {
    let nodes: Vec<_> = nodes.iter().map(|each| &each.node).collect();
    let troubles = sharing::probe(&nodes, folder, PATIENCE).await;
    let apart = gather(troubles.into_iter().map(|(index, trouble)| match trouble {
        Trouble::Apart => Ok(nodes[index]),
        Trouble::Silent => Err(nodes[index].silent_for(PATIENCE)),
        Trouble::Failed(error) => Err(nodes[index].login.blame(&error)),
    }))?;
    let Some(apart) = names(apart.into_iter()) else { return Ok(()) };
    let first = nodes[0].name();
    let problem = format!("{what} is not shared: what {first} writes there is not seen on {apart}");
    Err(Diagnostic::new(problem).hint(hint).into())
}

fn names<'a>(nodes: impl Iterator<Item = &'a Node>) -> Option<String> {
    let names: Vec<_> = nodes.map(Node::name).collect();
    (!names.is_empty()).then(|| names.join(", "))
}

pub(super) fn warn_about(nodes: &[Inspected], networks: &[Network]) {
    let bare = nodes.iter().filter(|each| each.virtualenv().is_none());
    if let Some(bare) = names(bare.map(|each| &each.node)) {
        Diagnostic::new(format!("no venv at ~/venvs/dgl on {bare}: the login's PATH is used"))
            .hint("name one with --venv, or make one with `distgl env sync`")
            .warn();
    }
    // torch's rendezvous and DGL's clients listen on all of a node's addresses.
    let public: Vec<_> = (networks.iter().flat_map(|network| &network.interfaces))
        .filter(|interface| addresses::is_public(interface.address))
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
        let venvs = nodes.iter().filter_map(|each| each.found.virtualenv.as_ref());
        let versions: BTreeSet<_> = venvs.filter_map(|venv| venv.packages.get(package)).collect();
        if versions.len() > 1 {
            Diagnostic::new(format!(
                "the nodes have different versions of {package}: {versions:?}"
            ))
            .hint("`distgl doctor` shows where")
            .warn();
        }
    }
}

/// Unless it is a dry run, this also clears what the user's dead jobs left on the nodes.
pub(super) async fn check_job(
    nodes: &[Inspected],
    slots: &[Slot],
    job: &JobSpec,
    options: &LaunchOptions,
) -> Result<()> {
    if !job.is_local {
        let workspace = format!("the workspace {}", nodes[0].node.workspace());
        let hint = "share it with `distgl setup`, name a shared folder with -e workspace=PATH, or add --local";
        check_sharing(nodes, "", &workspace, hint).await?;
    }
    Refusal::of_any(Vec::from_iter(collision(nodes, job)))?;
    if job.requirements.advertises_host_names {
        on_all(nodes.iter().zip(slots), async |(each, slot)| {
            warn_about_host_name(&each.node, slot).await
        })
        .await?;
    }
    for (folder, what) in &job.requirements.shared_folders {
        check_sharing(nodes, folder, what, "name a folder in the workspace").await?;
    }
    on_all(nodes.iter().enumerate(), async |(index, each @ Inspected { node, .. })| {
        let needs: Vec<_> =
            job.requirements.needs.iter().filter(|need| need.node == index).collect();
        let ports = job.fixed_ports.iter().filter(|(owner, _)| *owner == index);
        let verify = Verify {
            workspace: node.workspace(),
            virtualenv: each.virtualenv(),
            files: needs.iter().map(|need| need.path.as_str()).collect(),
            programs: match options.environment.contains_key("PATH") {
                true => BTreeSet::new(),
                false => first_programs(job, index),
            },
            ports: ports.map(|(_, port)| *port).collect(),
            shared_memory_names: &job.shared_memory_names,
            sweep: !options.is_dry_run,
        };
        Refusal::of_any(judge(node, &needs, &node.ask(verify).await?))
    })
    .await
    .map(drop)
}

/// What the node that submits a job can tell of the nodes that it will get: they share its files.
/// They may have other programs, so one that it lacks costs only a warning.
pub(super) async fn check_files(
    on: &Inspected,
    job: &JobSpec,
    options: &LaunchOptions,
) -> Result<()> {
    let node = &on.node;
    let mut needs = Vec::from_iter(&job.requirements.needs);
    let mut seen = BTreeSet::new();
    needs.retain(|need| seen.insert(&need.path));
    let has_own_path = options.environment.contains_key("PATH");
    let verify = Verify {
        workspace: node.workspace(),
        virtualenv: on.virtualenv(),
        files: needs.iter().map(|need| need.path.as_str()).collect(),
        programs: if has_own_path { BTreeSet::new() } else { first_programs(job, 0) },
        ports: Vec::new(),
        shared_memory_names: &[],
        sweep: false,
    };
    let mut findings = node.ask(verify).await?;
    for program in std::mem::take(&mut findings.missing_programs) {
        Diagnostic::new(format!("{}: the program `{program}` is not found", node.name()))
            .hint("the job will fail unless its nodes have it")
            .warn();
    }
    findings.shared_memory.free = u64::MAX;
    Refusal::of_any(judge(node, &needs, &findings))
}

async fn warn_about_host_name(node: &Node, slot: &Slot) -> Result<()> {
    let (name, host_name) = (node.name(), node.survey.host_name.as_str());
    let found = node.ask(Resolve { names: &[host_name] }).await?.pop().flatten();
    let is_own = |address| slot.interfaces.iter().any(|each| each.address == address);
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
        slot.interface.address
    ))
    .warn();
    Ok(())
}

/// The programs that no earlier step of the job can bring, and that the login's PATH must find.
fn first_programs(job: &JobSpec, node: usize) -> BTreeSet<&str> {
    // Frozen code brings only programs that are named by a path, and those are checked with it.
    let is_frozen = job.code.is_some();
    let first = job.processes.iter().map(|process| process.phase).min().unwrap_or(Phase::Main);
    (job.processes.iter())
        .filter(|process| process.node == node && !process.environment.contains_key("PATH"))
        .filter(|process| {
            is_frozen || (process.phase == first && process.directory.literal() == Some(""))
        })
        .filter_map(|process| process.argv.first()?.literal())
        .filter(|program| !(is_frozen && program.contains('/')))
        .collect()
}

fn collision(nodes: &[Inspected], job: &JobSpec) -> Option<Diagnostic> {
    let (node, claim) = nodes.iter().find_map(|Inspected { node, found }| {
        Some((node, job.claims.iter().find(|claim| found.claims.contains(*claim))?))
    })?;
    let running: Vec<_> = (node.survey.jobs.iter())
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
