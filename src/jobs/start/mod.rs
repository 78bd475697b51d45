//! From a launcher to a job that is ready to start: the nodes are inspected, the launcher writes
//! its spec, and the preflight checks that. `ssh` then starts it.

mod cards;
mod frozen;
mod inquiry;
mod local;
mod parts;
mod preflight;
pub mod queued;
mod repeat;
mod slurm;
mod spark;
mod ssh;
mod upload;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

pub use self::frozen::CodeSource;
use self::frozen::Frozen;
use self::preflight::{Inspected, ReadFiles};
use self::queued::Queueing;
pub use self::repeat::Repeat;
pub use self::ssh::{Launch, Rehearsal, rejoin};
use super::launchers::{Launcher, PerNode, Placement, Slot};
use super::spec::{JobSpec, Listeners, Policy, UserCommand};
use super::staging::Staging;
use crate::base::diagnostic::Diagnostic;
use crate::base::secrets;
use crate::nodes::{Login, Result, addresses, gather, on_all};
use crate::remote::Pool;

const USUAL_SUPERVISOR_PORT: u16 = 29400;

/// What holds for a job of any kind.
#[derive(Debug, Default)]
pub struct LaunchOptions {
    pub label: Option<String>,
    /// Set for every process, over the launcher's own.
    pub environment: BTreeMap<String, String>,
    pub timeout: Option<Duration>,
    /// How long services may outlive the work.
    pub grace: Duration,
    pub policy: Policy,
    pub staging: Staging,
    pub repeat: Repeat,
    pub is_dry_run: bool,
    /// Set if a scheduler is to choose the nodes.
    pub queueing: Option<Queueing>,
    /// Such as ` -i hosts`, for the commands that hints name.
    pub inventory_flags: String,
}

/// A job that has passed the preflight, with the node for each of its slots.
pub struct ReadyJob {
    pub spec: JobSpec,
    nodes: Vec<Inspected>,
    slots: Vec<Slot>,
    /// What the spec has blanks for.
    secrets: Vec<String>,
    /// The texts that the supervisors mask.
    masked: BTreeSet<String>,
}

pub async fn prepare(
    pool: &Pool,
    logins: Vec<Login>,
    launcher: &dyn Launcher,
    options: &LaunchOptions,
) -> Result<ReadyJob> {
    let commands = launcher.commands();
    let register =
        |command: &UserCommand| secrets::register_job(&options.environment, &command.argv());
    let masked = commands.iter().flat_map(register).collect();
    let repeat = &options.repeat;
    let (mut nodes, mut placement) = match &options.queueing {
        Some(queueing) => queueing.place(pool, logins, launcher).await?,
        None => {
            let logins = launcher.choose(logins)?;
            if repeat.is_local {
                local::make_workspaces(pool, &logins, options.is_dry_run).await?;
            }
            let (nodes, mut placement) = place(pool, logins).await?;
            cards::count_all(&nodes, &mut placement.slots, launcher, &options.environment).await?;
            (nodes, placement)
        }
    };
    read_inputs(&nodes[0], launcher, &commands, options, &mut placement).await?;
    let frozen = Frozen::gather(repeat, &nodes[0].node, launcher, &mut placement).await?;
    let instead = format!("distgl launch {}{}", launcher.kind_for_ranks(), options.inventory_flags);
    let nested =
        commands.iter().filter_map(|command| command.nested_launcher(&placement.files, &instead));
    nested.for_each(|warning| warning.warn());

    let mut spec = match &options.queueing {
        Some(queueing) => queueing.plan(launcher, &mut placement)?,
        None => launcher.plan(&mut placement)?,
    };
    let slots = placement.slots;
    nodes.sort_by_cached_key(|each| slots.iter().position(|slot| slot.name == each.node.name()));
    (spec.kind, spec.command, spec.slots) =
        (launcher.kind(), launcher.command().argv(), slots.len());
    spec.label.clone_from(&options.label);
    spec.port("supervisor", USUAL_SUPERVISOR_PORT, 1, Listeners::First);
    spec.timeout = options.timeout.map(|limit| limit.as_secs_f64());
    (spec.grace, spec.policy) = (options.grace.as_secs_f64(), options.policy);
    let workspace = nodes[0].node.workspace();
    spec.requirements.needs.retain(|need| !options.staging.brings(workspace, &need.path));
    if let Some(frozen) = &frozen {
        let nodes = Vec::from_iter(nodes.iter().map(|each| &each.node));
        frozen.install(&mut spec, launcher, &nodes, options.is_dry_run).await?;
    }
    match &options.queueing {
        Some(queueing) => queueing.check(&nodes[0], &spec, options).await?,
        None => preflight::check_job(&nodes, &slots, &spec, options).await?,
    }

    options.staging.surround(&mut spec);
    set_variables(&mut spec, &options.environment);
    if commands.iter().any(UserCommand::hides_hook) {
        Diagnostic::new("this command keeps distgl from seeing a failure before the process exits")
            .hint("set PYTHONPATH with --env, and run Python without -I, -E and -S")
            .warn();
    }
    if !options.is_dry_run {
        for each in &nodes[..if spec.is_local { nodes.len() } else { 1 }] {
            upload::upload(&each.node, &spec.requirements.uploads).await?;
        }
    }
    repeat.record(&mut spec, &nodes, &placement.files);
    let secrets = spec.withhold_secrets();
    Ok(ReadyJob { spec, nodes, slots, secrets, masked })
}

/// Logs in, and makes the checks that hold for any job. There is at least one node.
async fn place(pool: &Pool, logins: Vec<Login>) -> Result<(Vec<Inspected>, Placement)> {
    if logins.is_empty() {
        return Err(Diagnostic::new("no host is selected").into());
    }
    let nodes = on_all(&logins, async |login| login.reach(pool).await).await?;
    let nodes = Vec::from_iter(&nodes);
    let (inspected, networks) = tokio::join!(
        on_all(&nodes, async |node| preflight::inspect(node).await),
        addresses::choose(&nodes)
    );
    let (networks, inspected) = (networks?, inspected?);
    let slots =
        gather(inspected.iter().zip(&networks).map(|(Inspected { node, found }, network)| {
            Ok(Slot {
                name: node.name().to_owned(),
                groups: node.login.groups.clone(),
                workspace: node.workspace().to_owned(),
                interfaces: network.interfaces.clone(),
                interface: network.chosen.clone()?,
                cards: 0,
                per_node: PerNode::of_host(&node.login)?,
                torch: found.virtualenv.as_ref().and_then(|it| it.packages.get("torch").cloned()),
                inherited: node.executor.identity().environment.keys().cloned().collect(),
            })
        }))?;
    preflight::check_cluster(&inspected, &networks).await?;
    Ok((
        inspected,
        Placement { slots, files: BTreeMap::new(), frozen: None, answer: String::new() },
    ))
}

/// Gets what the launcher wants to know from the first node.
async fn read_inputs(
    first: &Inspected,
    launcher: &dyn Launcher,
    commands: &[UserCommand],
    options: &LaunchOptions,
    placement: &mut Placement,
) -> Result<()> {
    let (node, variables) = (&first.node, &options.environment);
    let (paths, if_readable) = (
        &launcher.files_to_read(),
        &Vec::from_iter(commands.iter().flat_map(UserCommand::shell_scripts)),
    );
    if !(paths.is_empty() && if_readable.is_empty()) {
        placement.files =
            node.ask(ReadFiles { workspace: node.workspace(), paths, if_readable }).await?;
    }
    placement
        .files
        .extend(options.staging.check(node, paths, variables, options.is_dry_run).await?);
    if let Some(inquiry) = launcher.inquiry(placement)? {
        placement.answer = inquiry::put(&inquiry, first, variables).await?;
    }
    Ok(())
}

fn set_variables(spec: &mut JobSpec, variables: &BTreeMap<String, String>) {
    for process in &mut spec.processes {
        process
            .environment
            .extend(variables.iter().map(|(name, value)| (name.clone(), value.into())));
    }
}
