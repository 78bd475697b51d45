//! The contract of torch.distributed, for all launchers whose processes form a group.

use super::Placement;
use crate::jobs::spec::{Fact, Files, JobSpec, Listeners, Process, RANK, Text, UserCommand};

const USUAL_MASTER_PORT: u16 = 29500;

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
        per_node: usize,
        extra: impl Fn(usize) -> Vec<Text>,
    ) -> Vec<Process> {
        let (port, files) = (master_port(job), &placement.files);
        let (option, size) = (self.local_rank_option(files), placement.slots.len() * per_node);
        let rank = |number: usize| {
            let (node, local) = (number / per_node, number % per_node);
            let mut arguments = extra(node);
            arguments.extend(option.map(|option| format!("{option}={local}").into()));
            let threads = self.threads.map_or(Text::cpus(node, 2 * per_node, 1), Text::from);
            in_group(self.command.process(node, RANK, number, &arguments, files), size, &port)
                .with("LOCAL_RANK", local)
                .with("GROUP_RANK", node)
                .with("LOCAL_WORLD_SIZE", per_node)
                .with("OMP_NUM_THREADS", threads)
        };
        (0..size).map(rank).collect()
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
