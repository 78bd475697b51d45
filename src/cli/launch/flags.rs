//! Each launcher's own flags, and the launcher that they describe.

use clap::builder::{NonEmptyStringValueParser, RangedI64ValueParser};
use clap::{Args, ValueEnum, value_parser};

use crate::jobs::launchers::ranks::Ranks;
use crate::jobs::launchers::{Launcher, MOST_PROCESSES, PerNode, dgl, dorylus, gigl, pbg, torch};
use crate::jobs::spec::UserCommand;
use crate::nodes::Login;
use crate::remote::Target;

pub trait Flags: Args {
    fn launcher(&self) -> Box<dyn Launcher>;

    /// `--env` values under another name.
    fn variables(&self) -> &[String] {
        &[]
    }

    fn adjust(&self, _login: &mut Login) {}
}

#[derive(Args)]
struct RankOptions {
    /// Whether each rank gets `--local_rank=N`
    #[arg(long, value_enum, value_name = "WHEN", default_value = "auto")]
    pass_local_rank: LocalRank,

    /// OMP_NUM_THREADS of each rank [default: half a node's CPUs, shared among its ranks]
    #[arg(long, visible_alias = "num_omp_threads", value_name = "N", value_parser = count(1))]
    omp_threads: Option<u16>,

    /// The command. A single argument with spaces is run by bash
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum LocalRank {
    /// If the script declares it
    Auto,
    Always,
    Never,
}

impl RankOptions {
    fn ranks(&self) -> Ranks {
        let pass_local_rank = match self.pass_local_rank {
            LocalRank::Auto => None,
            LocalRank::Always => Some(true),
            LocalRank::Never => Some(false),
        };
        Ranks { pass_local_rank, threads: self.omp_threads, ..Ranks::new(&self.command) }
    }
}

#[derive(Args)]
pub struct Torch {
    /// Ranks on each node, or `gpu` for one for each card [default: the host's procs_per_node, or 1]
    #[arg(long, aliases = ["nproc_per_node", "nproc-per-node"], value_name = "N")]
    procs_per_node: Option<PerNode>,

    #[command(flatten)]
    ranks: RankOptions,
}

impl Flags for Torch {
    fn launcher(&self) -> Box<dyn Launcher> {
        Box::new(torch::Torch {
            procs_per_node: self.procs_per_node.unwrap_or_default(),
            ranks: self.ranks.ranks(),
        })
    }
}

/// The aliases are the spellings of DGL's launch.py.
#[derive(Args)]
pub struct Dgl {
    /// The JSON file that `partition_graph` wrote, relative to the workspace
    #[arg(long, visible_alias = "part_config", value_name = "FILE")]
    part_config: String,

    /// Trainers on each node, or `gpu` for one for each card [default: the host's procs_per_node, or 1]
    #[arg(long, visible_alias = "num_trainers", value_name = "N")]
    trainers: Option<PerNode>,

    /// Servers on each node; all but the first are backups
    #[arg(long, visible_alias = "num_servers", value_name = "N")]
    #[arg(default_value_t = 1, value_parser = count(1))]
    servers: u16,

    /// Samplers for each trainer
    #[arg(long, visible_alias = "num_samplers", value_name = "N")]
    #[arg(default_value_t = 0, value_parser = count(0))]
    samplers: u16,

    /// The ip_config that the script reads. It is followed if it exists, and else written
    #[arg(long, visible_alias = "ip_config", value_name = "FILE")]
    ip_config: Option<String>,

    /// OMP_NUM_THREADS of each server
    #[arg(long, visible_alias = "num_server_threads", value_name = "N")]
    #[arg(default_value_t = 1, value_parser = count(1))]
    server_threads: u16,

    /// The formats in which servers hold the graph
    #[arg(long, visible_alias = "graph_format", default_value = "csc", value_delimiter = ',')]
    #[arg(value_parser = ["csc", "csr", "coo"], value_name = "FORMATS")]
    graph_format: Vec<String>,

    #[arg(long = "extra_envs", alias = "extra-envs", num_args = 1.., hide = true)]
    extra_envs: Vec<String>,

    #[arg(long = "ssh_port", alias = "ssh-port", hide = true)]
    ssh_port: Option<u16>,

    #[arg(long = "ssh_username", alias = "ssh-username", hide = true)]
    ssh_username: Option<String>,

    #[command(flatten)]
    ranks: RankOptions,
}

impl Flags for Dgl {
    fn launcher(&self) -> Box<dyn Launcher> {
        let Self { trainers, servers, samplers, server_threads, .. } = *self;
        Box::new(dgl::Dgl {
            part_config: self.part_config.clone(),
            trainers: trainers.unwrap_or_default(),
            servers,
            samplers,
            ip_config: self.ip_config.clone(),
            server_threads,
            graph_format: self.graph_format.join(","),
            ranks: self.ranks.ranks(),
        })
    }

    fn variables(&self) -> &[String] {
        &self.extra_envs
    }

    fn adjust(&self, login: &mut Login) {
        if let Target::Ssh(ssh) = &mut login.target {
            ssh.port = self.ssh_port.or(ssh.port);
            ssh.user =
                self.ssh_username.clone().filter(|user| !user.is_empty()).or(ssh.user.take());
        }
    }
}

#[derive(Args)]
pub struct Pbg {
    /// The config file, relative to the workspace
    #[arg(long, value_name = "FILE")]
    config: String,

    /// Override one of the config's settings, as torchbiggraph_train's -p does
    #[arg(short, long, value_name = "NAME=VALUE", value_parser = parse_override)]
    param: Vec<String>,
}

impl Flags for Pbg {
    fn launcher(&self) -> Box<dyn Launcher> {
        Box::new(pbg::Pbg { config: self.config.clone(), overrides: self.param.clone() })
    }
}

#[derive(Args)]
pub struct Gigl {
    /// The workers that GiGL spawns on each compute node, or `gpu` for one for each card [default: the host's procs_per_node, or 1]
    #[arg(long, value_name = "N")]
    procs_per_node: Option<PerNode>,

    /// The value of GIGL_JOB_TYPE
    #[arg(long, value_name = "TYPE", default_value = "train")]
    #[arg(value_parser = ["train", "inference"])]
    job_type: String,

    /// A line for bash that storage nodes run in place of COMMAND
    #[arg(long, value_name = "LINE", value_parser = NonEmptyStringValueParser::new())]
    storage_command: Option<String>,

    /// The command. A single argument with spaces is run by bash
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
}

impl Flags for Gigl {
    fn launcher(&self) -> Box<dyn Launcher> {
        let storage = self.storage_command.as_ref().map(std::slice::from_ref).map(UserCommand::new);
        Box::new(gigl::Gigl {
            procs_per_node: self.procs_per_node.unwrap_or_default(),
            job_type: self.job_type.clone(),
            command: UserCommand::new(&self.command),
            storage_command: storage,
        })
    }
}

#[derive(Args)]
pub struct Dorylus {
    /// The folder with graphserver and weightserver: on this machine, or else in the workspace
    #[arg(long, value_name = "FOLDER")]
    bin_dir: String,

    /// The folder with features.bsnap, labels.bsnap and parts_N: on this machine, or else in the workspace
    #[arg(long, value_name = "FOLDER")]
    dataset: String,

    /// The width of each layer, from the features to the classes, such as 602,128,41
    #[arg(long, required_unless_present = "layerconfig", value_name = "WIDTHS")]
    #[arg(value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    layers: Vec<u32>,

    /// Dorylus's own file of those widths, one on each line: on this machine, or else in the workspace
    #[arg(long, value_name = "FILE", conflicts_with = "layers")]
    layerconfig: Option<String>,

    /// Use this port and the next ones: four, and one for each graph node [default: free ones near Dorylus's usual]
    #[arg(long, value_name = "PORT", value_parser = value_parser!(u16).range(1024..))]
    base_port: Option<u16>,

    /// How many epochs to train
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    epochs: u32,

    /// The model
    #[arg(long, default_value = "GCN", value_parser = ["GCN", "GAT"])]
    gnn: String,

    /// The optimizer's step size
    #[arg(long, value_name = "RATE", default_value_t = 0.01, value_parser = fraction)]
    learning_rate: f64,

    /// Follow each edge both ways
    #[arg(long)]
    undirected: bool,

    /// Compute on GPUs; needs binaries built for that
    #[arg(long, conflicts_with = "lambdas")]
    gpu: bool,

    /// Compute on this many AWS Lambdas for each graph node; needs binaries built for that
    #[arg(long, value_name = "N", value_parser = count(1))]
    lambdas: Option<u16>,

    /// Overlap the stages of an epoch
    #[arg(long)]
    pipeline: bool,

    /// How many epochs a pipelined part of the graph may run ahead
    #[arg(long, value_name = "N")]
    staleness: Option<u16>,

    /// Stop early at this accuracy [default: 1]
    #[arg(long, value_name = "FRACTION", requires = "lambdas", value_parser = fraction)]
    target_accuracy: Option<f64>,
}

impl Flags for Dorylus {
    fn launcher(&self) -> Box<dyn Launcher> {
        let Self { epochs, learning_rate, undirected, gpu, lambdas, pipeline, staleness, .. } =
            *self;
        Box::new(dorylus::Dorylus {
            bin_dir: self.bin_dir.clone(),
            dataset: self.dataset.clone(),
            layers: match &self.layerconfig {
                Some(path) => dorylus::Layers::File(path.clone()),
                None => dorylus::Layers::Widths(self.layers.clone()),
            },
            base_port: self.base_port,
            gnn: self.gnn.clone(),
            target_accuracy: self.target_accuracy,
            epochs,
            learning_rate,
            undirected,
            gpu,
            lambdas,
            pipeline,
            staleness,
        })
    }
}

/// A number of processes on each node.
fn count(least: i64) -> RangedI64ValueParser<u16> {
    value_parser!(u16).range(least..=i64::from(MOST_PROCESSES))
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

fn fraction(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|&number| 0.0 < number && number <= 1.0);
    number.ok_or("expected a number above 0, and at most 1")
}
