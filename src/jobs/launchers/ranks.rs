//! The contract of torch.distributed, for all launchers whose processes form a group.

use super::{PerNode, Placement, Slot};
use crate::jobs::spec::{Fact, Files, JobSpec, Listeners, Process, RANK, Text, UserCommand};
use crate::nodes::gpus::major_minor;

const USUAL_MASTER_PORT: u16 = 29500;
/// Makes a rank fail, rather than hang, when NCCL does. torch 2.2 renamed it, and warns of the old name.
const NCCL_ERROR_VARIABLES: [&str; 2] =
    ["NCCL_ASYNC_ERROR_HANDLING", "TORCH_NCCL_ASYNC_ERROR_HANDLING"];

#[derive(Clone, Debug)]
pub struct Ranks {
    pub command: UserCommand,
    /// Whether each gets `--local_rank=N`. If unset, it does where the script declares that.
    pub pass_local_rank: Option<bool>,
    /// If unset, half of a node's CPUs are shared among its ranks.
    pub threads: Option<u16>,
}

impl Ranks {
    pub fn new(command: &[String]) -> Self {
        Self { command: UserCommand::new(command), pass_local_rank: None, threads: None }
    }

    /// `per_node` ranks on every node. `extra` gives further arguments for a node's ranks.
    pub(super) fn plan(
        &self,
        placement: &Placement,
        job: &mut JobSpec,
        per_node: PerNode,
        extra: impl Fn(usize) -> Vec<Text>,
    ) -> Vec<Process> {
        let (port, files) = (master_port(job), &placement.files);
        let (option, slots) = (self.local_rank_option(files), &placement.slots);
        let places = (slots.iter().enumerate())
            .flat_map(|(node, slot)| (0..per_node.on(slot)).map(move |local| (node, local)));
        let size = places.clone().count();
        let rank = |(number, (node, local)): (usize, (usize, usize))| {
            let local_size = per_node.on(&slots[node]);
            let mut arguments = extra(node);
            arguments.extend(option.map(|option| format!("{option}={local}").into()));
            let threads = self.threads.map_or(Text::cpus(node, 2 * local_size, 1), Text::from);
            let process = self.command.process(node, RANK, number, &arguments, files);
            in_group(as_under_torchrun(process, &slots[node]), size, &port)
                .with("LOCAL_RANK", local)
                .with("LOCAL_WORLD_SIZE", local_size)
                .with("GROUP_RANK", node)
                .with("GROUP_WORLD_SIZE", slots.len())
                .with("ROLE_NAME", "default")
                .with("ROLE_RANK", number)
                .with("ROLE_WORLD_SIZE", size)
                .with("OMP_NUM_THREADS", threads)
        };
        places.enumerate().map(rank).collect()
    }

    fn local_rank_option(&self, files: &Files) -> Option<&'static str> {
        let spellings = ["--local_rank", "--local-rank"];
        let declared = spellings.into_iter().find(|option| self.command.declares(files, option));
        match self.pass_local_rank {
            None => declared,
            Some(true) => declared.or(Some(spellings[0])),
            Some(false) => None,
        }
    }
}

/// Sets what libraries read to learn that torchrun started them, and its default for NCCL.
fn as_under_torchrun(process: Process, slot: &Slot) -> Process {
    let nccl = match slot.torch.as_deref().map(major_minor) {
        _ if NCCL_ERROR_VARIABLES.iter().any(|name| slot.inherited.contains(*name)) => &[][..],
        Some(version) if version < (2, 2) => &NCCL_ERROR_VARIABLES[..1],
        Some(_) => &NCCL_ERROR_VARIABLES[1..],
        None => &NCCL_ERROR_VARIABLES[..],
    };
    (nccl.iter().fold(process, |process, name| process.with(name, "1")))
        .with("TORCHELASTIC_RUN_ID", Text::run_number())
        .with("TORCHELASTIC_RESTART_COUNT", "0")
        .with("TORCHELASTIC_MAX_RESTARTS", "0")
        // With `True`, every rank would wait for a store that only torchrun's agent serves.
        .with("TORCHELASTIC_USE_AGENT_STORE", "False")
}

/// Where a group meets, on the first node.
pub(super) fn master_port(job: &mut JobSpec) -> Text {
    job.port("master", USUAL_MASTER_PORT, 1, Listeners::First)
}

/// Makes a process the member of a group that has its number as its rank.
pub(super) fn in_group(process: Process, world_size: usize, port: &Text) -> Process {
    let (rank, interface) = (process.number, Text::of(process.node, Fact::Interface));
    process
        .with("RANK", rank)
        .with("WORLD_SIZE", world_size)
        .with("MASTER_ADDR", Text::of(0, Fact::Address))
        .with("MASTER_PORT", port.clone())
        .with("GLOO_SOCKET_IFNAME", interface.clone())
        .with("TP_SOCKET_IFNAME", interface.clone())
        .with("NCCL_SOCKET_IFNAME", Text::from("=") + interface)
}
