//! The contract of torch.distributed, for all launchers whose processes form a group.

use clap::{Args, ValueEnum};

use crate::diagnostic::Diagnostic;
use crate::jobs::command::UserCommand;
use crate::jobs::model::{Process, RANK};
use crate::jobs::site::Site;

pub const USUAL_MASTER_PORT: u16 = 29500;

#[derive(Args, Clone, Debug, Default)]
pub struct RankOptions {
    /// Whether each rank gets `--local_rank=N`
    #[arg(long, value_enum, value_name = "WHEN", default_value = "auto")]
    pub pass_local_rank: LocalRank,

    /// OMP_NUM_THREADS of each rank [default: half a node's CPUs, shared among its ranks]
    #[arg(long, visible_alias = "num_omp_threads", value_name = "N", value_parser = super::count(1))]
    pub omp_threads: Option<u16>,

    /// The command. A single argument with spaces is run by bash
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub command: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum LocalRank {
    /// If the script declares it
    #[default]
    Auto,
    Always,
    Never,
}

impl RankOptions {
    pub fn command(&self) -> UserCommand {
        UserCommand::new(&self.command)
    }

    /// `per_node` ranks on every node. `extra` gives further arguments for a node's ranks.
    pub fn plan(
        &self,
        site: &mut Site,
        per_node: usize,
        extra: impl Fn(&Site, usize) -> Vec<String>,
    ) -> Result<Vec<Process>, Diagnostic> {
        let port = site.free_ports(USUAL_MASTER_PORT, 1)?;
        let command = self.command();
        let option = self.local_rank_option(&command, site);
        let mut ranks = Vec::new();
        for (index, node) in site.nodes.iter().enumerate() {
            let threads =
                self.omp_threads.map_or((node.facts.cpus / 2 / per_node).max(1), usize::from);
            for local in 0..per_node {
                let mut arguments = extra(site, index);
                arguments.extend(option.map(|option| format!("{option}={local}")));
                let (size, argv) = (site.nodes.len() * per_node, command.argv_with(&arguments));
                ranks.push(
                    rank(site, index, ranks.len(), size, port, argv)
                        .with("LOCAL_RANK", local)
                        .with("GROUP_RANK", index)
                        .with("LOCAL_WORLD_SIZE", per_node)
                        .with("OMP_NUM_THREADS", threads),
                );
            }
        }
        Ok(ranks)
    }

    fn local_rank_option(&self, command: &UserCommand, site: &Site) -> Option<&'static str> {
        let spellings = ["--local_rank", "--local-rank"];
        let declared = spellings.into_iter().find(|option| command.declares(site, option));
        match self.pass_local_rank {
            LocalRank::Auto => declared,
            LocalRank::Always => declared.or(Some(spellings[0])),
            LocalRank::Never => None,
        }
    }
}

/// One process of a group whose master listens on the first node.
pub fn rank(
    site: &Site,
    node: usize,
    rank: usize,
    world_size: usize,
    port: u16,
    argv: Vec<String>,
) -> Process {
    let interface = &site.nodes[node].interface.name;
    Process::new(node, RANK, rank, argv)
        .with("RANK", rank)
        .with("WORLD_SIZE", world_size)
        .with("MASTER_ADDR", site.nodes[0].address())
        .with("MASTER_PORT", port)
        .with("GLOO_SOCKET_IFNAME", interface)
        .with("TP_SOCKET_IFNAME", interface)
        .with("NCCL_SOCKET_IFNAME", format!("={interface}"))
}
