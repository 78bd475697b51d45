//! `distgl doctor`: will this cluster train, and if not, what to do.

use clap::Args;

use super::nodes::{ClusterOptions, VenvOption};
use crate::base::exit::Exit;
use crate::doctor::{self, Examination, Trial};

#[derive(Args)]
pub struct Doctor {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
    /// Also run a tiny job across all nodes, and measure the bandwidth between them
    #[arg(long)]
    train: bool,
    /// Leave out the graph operation, which takes most of the time
    #[arg(long)]
    no_graph: bool,
    #[command(flatten)]
    venv: VenvOption,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl Doctor {
    pub async fn run(self) -> anyhow::Result<Exit> {
        let (pool, mut logins) = self.cluster.load()?;
        self.venv.apply(&mut logins);
        let examination = Examination {
            graph: !self.no_graph,
            train: self.train,
            venv: self.venv.venv.map(|venv| venv.typed),
            inventory_flags: self.cluster.inventory_flags(),
        };
        let trial = Trial::default();
        let mut examining = std::pin::pin!(doctor::examine(&pool, logins, &examination, &trial));
        let report = tokio::select! {
            report = &mut examining => report,
            () = super::interrupted() => {
                trial.stop().await;
                return Ok(Exit::INTERRUPTED);
            }
        };
        if self.json {
            report.print_json()
        } else {
            report.print()
        }
        Ok(report.exit_code())
    }
}
