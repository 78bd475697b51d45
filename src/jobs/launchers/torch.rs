//! torch.distributed: equal ranks on every node, as under torchrun.

use clap::Args;

use super::Launcher;
use super::ranks::RankOptions;
use crate::diagnostic::Diagnostic;
use crate::jobs::command::UserCommand;
use crate::jobs::model::Job;
use crate::jobs::site::Site;

#[derive(Args, Clone, Debug)]
pub struct Torch {
    /// Ranks on each node
    #[arg(long, aliases = ["nproc_per_node", "nproc-per-node"], value_name = "N")]
    #[arg(default_value_t = 1, value_parser = super::count(1))]
    pub procs_per_node: u16,

    #[command(flatten)]
    pub ranks: RankOptions,
}

impl Launcher for Torch {
    fn kind(&self) -> &'static str {
        "torch"
    }

    fn command(&self) -> UserCommand {
        self.ranks.command()
    }

    fn files_to_read(&self) -> Vec<String> {
        self.command().script_path().into_iter().collect()
    }

    fn plan(&self, site: &mut Site) -> Result<Job, Diagnostic> {
        let command = self.command();
        Ok(Job {
            processes: self.ranks.plan(site, self.procs_per_node.into(), |_, _| Vec::new())?,
            needs: (0..site.nodes.len()).filter_map(|node| command.needs(node)).collect(),
            ..Job::default()
        })
    }
}
