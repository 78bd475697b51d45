//! PyTorch-BigGraph: one trainer on each machine, all given the user's single-machine config.

use clap::Args;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::Launcher;
use crate::diagnostic::Diagnostic;
use crate::jobs::command::UserCommand;
use crate::jobs::inquiry::Inquiry;
use crate::jobs::model::{Duty, Evidence, Job, Need, Process, RANK};
use crate::jobs::site::Site;

const TRAINER: &str = "torchbiggraph_train";
const USUAL_PORT: u16 = 29500;

#[derive(Args, Clone, Debug)]
pub struct Pbg {
    /// The config file, relative to the workspace
    #[arg(long, value_name = "FILE")]
    pub config: String,

    /// Override one of the config's settings, as torchbiggraph_train's -p does
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = parse_override)]
    pub param: Vec<String>,
}

/// What distgl_pbg_config.py prints. A path is absent if a storage plug-in serves it.
#[derive(Deserialize)]
struct Config {
    checkpoint: Option<String>,
    /// The checkpoint folder, or the nearest one above it that exists.
    checkpoint_home: Option<String>,
    entity_path: Option<String>,
    edge_paths: Vec<String>,
    /// Of the edges' left and right sides.
    partitions: [usize; 2],
    /// Below zero, each trainer starts one itself.
    partition_servers: i16,
}

fn parse_override(text: &str) -> Result<String, &'static str> {
    match text.split_once('=') {
        Some(("num_machines" | "distributed_init_method", _)) => {
            Err("distgl sets that from the inventory; -l picks fewer machines")
        }
        Some((name, _)) if !name.starts_with('-') => Ok(text.to_owned()),
        _ => Err("expected NAME=VALUE"),
    }
}

impl Launcher for Pbg {
    fn kind(&self) -> &'static str {
        "pbg"
    }

    fn command(&self) -> UserCommand {
        UserCommand::new(&self.argv(TRAINER, &[]))
    }

    fn files_to_read(&self) -> Vec<String> {
        vec![self.config.clone()]
    }

    fn inquiry(&self, site: &Site) -> Result<Option<Inquiry>, Diagnostic> {
        let source = site.files.get(&self.config).ok_or_else(|| {
            let (node, path) = (site.nodes[0].name(), site.nodes[0].path(&self.config));
            Diagnostic::new(format!("the config {path} is missing on {node}"))
                .hint("--config is relative to the workspace; `distgl push` copies files there")
        })?;
        Ok(Some(Inquiry {
            purpose: format!("load {}", self.config),
            program: include_str!("../node/distgl_pbg_config.py"),
            question: json!({"name": self.config, "source": source, "overrides": self.param}),
        }))
    }

    fn plan(&self, site: &mut Site) -> Result<Job, Diagnostic> {
        let config: Config = serde_json::from_str(&site.answer)
            .map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", self.config)))?;
        let machines = site.nodes.len();
        self.check_partitions(config.partitions, machines)?;

        let port = site.free_ports(USUAL_PORT, 1)?;
        let settings = [
            format!("num_machines={machines}"),
            format!("distributed_init_method=tcp://{}:{port}", site.nodes[0].address()),
        ];
        let process = |program, role, rank: usize| {
            let mut argv = self.argv(program, &settings);
            argv.extend(["--rank".to_owned(), rank.to_string()]);
            let node = rank % machines;
            Process::new(node, role, rank, argv)
                .with("GLOO_SOCKET_IFNAME", &site.nodes[node].interface.name)
        };
        // A trainer waits a year for one of its servers that has died. It never shuts them down
        // either, so after its last line they may crash.
        let trainers = (0..machines).map(|rank| Process {
            vital_children: Some("--multiprocessing-fork"),
            evidence: Some(Evidence { pattern: r"\] Exiting$".to_owned(), files: Vec::new() }),
            ..process(TRAINER, RANK, rank)
        });
        let servers =
            if machines > 1 { config.partition_servers.try_into().unwrap_or(0) } else { 0 };
        let servers = (0..servers).map(|rank| Process {
            duty: Duty::Expendable,
            ..process("torchbiggraph_partitionserver", "server", rank)
        });

        let mut job = Job { processes: trainers.chain(servers).collect(), ..Job::default() };
        for node in 0..machines {
            let entities = config.entity_path.iter().map(|path| (path, "the entity_path"));
            let edges = config.edge_paths.iter().map(|path| (path, "the edge path"));
            job.needs.extend(entities.chain(edges).map(|(path, what)| Need::new(node, path, what)));
        }
        if let (Some(checkpoint), Some(home)) = (config.checkpoint, config.checkpoint_home) {
            // Two jobs would delete each other's checkpoint files.
            job.claims
                .push(format!("checkpoint-{}", hex::encode(&Sha256::digest(&checkpoint)[..4])));
            job.shared_folders.push((home, format!("the checkpoint_path {checkpoint}")));
        }
        Ok(job)
    }
}

impl Pbg {
    fn argv(&self, program: &str, settings: &[String]) -> Vec<String> {
        let overrides = self.param.iter().chain(settings).flat_map(|each| ["-p", each.as_str()]);
        [program, self.config.as_str()].into_iter().chain(overrides).map(str::to_owned).collect()
    }

    /// A trainer locks a partition on each side that has several. With too few, machines only wait.
    fn check_partitions(&self, sides: [usize; 2], machines: usize) -> Result<(), Diagnostic> {
        let locked = sides.iter().filter(|&&count| count > 1).count();
        let each = if locked == 1 { 1 } else { 2 };
        let partitions = sides[0].max(sides[1]);
        if machines == 1 || partitions >= each * machines {
            return Ok(());
        }
        let (config, wanted, fitting) = (&self.config, each * machines, (partitions / each).max(1));
        Err(Diagnostic::new(format!(
            "{config} has {partitions} partition(s), too few for {machines} machines"
        ))
        .hint(format!(
            "set num_partitions to {wanted} or more and import the edges again, or choose \
             {fitting} machine(s) with -l"
        )))
    }
}
