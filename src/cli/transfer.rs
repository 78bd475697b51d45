//! `distgl push` and `distgl pull`.

use std::path::PathBuf;

use clap::Args;

use super::jobs::conclude;
use super::nodes::ClusterOptions;
use crate::exit::Exit;
use crate::jobs::Result;
use crate::transfer::{self, Excludes, Settings, Summary};

#[derive(Args)]
pub struct Push {
    /// A folder, whose contents are copied, or a file
    source: PathBuf,
    /// The folder that receives them, relative to the workspace [default: the workspace]
    #[arg(required_if_eq("every_node", "true"))]
    destination: Option<String>,
    #[command(flatten)]
    options: TransferOptions,
}

#[derive(Args)]
pub struct Pull {
    /// A folder, whose contents are copied, or a file; relative to the workspace
    source: String,
    /// The local folder that receives them [default: a folder's own name, or . for a file]
    destination: Option<PathBuf>,
    #[command(flatten)]
    options: TransferOptions,
}

#[derive(Args)]
struct TransferOptions {
    /// Use each node's own disk, with paths relative to the home folder. `pull` makes a folder
    /// for each node
    #[arg(long, conflicts_with = "workspace")]
    every_node: bool,
    /// Also delete from the destination what the source lacks, except run records
    #[arg(long)]
    delete: bool,
    /// Neither copy nor delete what matches, such as .git or '*.pyc'
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<String>,
    /// List what would be copied and deleted, and change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: ClusterOptions,
}

impl Push {
    pub async fn run(self, verbosity: u8) -> anyhow::Result<Exit> {
        let (settings, (pool, members)) = (self.options.settings()?, self.options.cluster.load()?);
        let destination = self.destination.as_deref().unwrap_or(".");
        let pushing = transfer::push(&pool, members, &self.source, destination, &settings);
        Ok(self.options.watch(pushing, verbosity).await)
    }
}

impl Pull {
    pub async fn run(self, verbosity: u8) -> anyhow::Result<Exit> {
        let (settings, (pool, members)) = (self.options.settings()?, self.options.cluster.load()?);
        let destination = self.destination.as_deref();
        let pulling = transfer::pull(&pool, members, &self.source, destination, &settings);
        Ok(self.options.watch(async { Ok(pulling.await) }, verbosity).await)
    }
}

impl TransferOptions {
    fn settings(&self) -> anyhow::Result<Settings> {
        let Self { every_node, delete, dry_run, .. } = *self;
        Ok(Settings { every_node, delete, dry_run, excludes: Excludes::new(&self.exclude)? })
    }

    /// Prints each node's outcome, and returns the worst exit code.
    async fn watch(
        &self,
        transfer: impl Future<Output = Result<Vec<Result<Summary>>>>,
        verbosity: u8,
    ) -> Exit {
        let outcomes = tokio::select! {
            biased;
            () = super::interrupted() => return Exit::INTERRUPTED,
            outcomes = transfer => outcomes.unwrap_or_else(|refusal| vec![Err(refusal)]),
        };
        let show = |summary: Summary| {
            summary.print(self.dry_run, verbosity > 0);
            if summary.missed.is_empty() { Exit::SUCCESS } else { Exit::ERROR }
        };
        outcomes
            .into_iter()
            .map(|outcome| conclude(outcome.map(show)))
            .fold(Exit::SUCCESS, Exit::max)
    }
}
