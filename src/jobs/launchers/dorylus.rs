//! Dorylus: weight servers, then graph servers, each from a copy on its node's own disk.

use std::ops::Range;

use clap::{Args, value_parser};

use super::{Launcher, count, groups};
use crate::diagnostic::Diagnostic;
use crate::jobs::command::UserCommand;
use crate::jobs::copies::{self, LocalCopy, Source};
use crate::jobs::members::Member;
use crate::jobs::model::{Duty, Evidence, File, Job, Process, Ready};
use crate::jobs::site::{Node, Site};

const GRAPH: &str = "graph";
const WEIGHT: &str = "weight";
const PROGRAMS: &str = "dorylus/bin";

#[derive(Args, Clone, Debug)]
pub struct Dorylus {
    /// The folder with graphserver and weightserver: on this machine, or else in the workspace
    #[arg(long, value_name = "FOLDER")]
    pub bin_dir: String,

    /// The folder with features.bsnap, labels.bsnap and parts_N: on this machine, or else in the workspace
    #[arg(long, value_name = "FOLDER")]
    pub dataset: String,

    /// The width of each layer, from the features to the classes, such as 602,128,41
    #[arg(long, required = true, value_name = "WIDTHS", value_delimiter = ',')]
    #[arg(value_parser = value_parser!(u32).range(1..))]
    pub layers: Vec<u32>,

    /// How many epochs to train
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..))]
    pub epochs: u32,

    /// The model
    #[arg(long, default_value = "GCN", value_parser = ["GCN", "GAT"])]
    pub gnn: String,

    /// The optimizer's step size
    #[arg(long, value_name = "RATE", default_value_t = 0.01, value_parser = fraction)]
    pub learning_rate: f64,

    /// Follow each edge both ways
    #[arg(long)]
    pub undirected: bool,

    /// Compute on GPUs; needs binaries built for that
    #[arg(long, conflicts_with = "lambdas")]
    pub gpu: bool,

    /// Compute on this many AWS Lambdas for each graph node; needs binaries built for that
    #[arg(long, value_name = "N", value_parser = count(1))]
    pub lambdas: Option<u16>,

    /// Overlap the stages of an epoch
    #[arg(long)]
    pub pipeline: bool,

    /// How many epochs a pipelined part of the graph may run ahead
    #[arg(long, value_name = "N")]
    pub staleness: Option<u16>,

    /// Stop early at this accuracy [default: 1]
    #[arg(long, value_name = "FRACTION", requires = "lambdas", value_parser = fraction)]
    pub target_accuracy: Option<f64>,
}

struct Layout {
    graph: Range<usize>,
    weight: Range<usize>,
    /// Where the dataset's copies go.
    data: String,
    data_port: u16,
    node_port: u16,
    /// The first of one for each graph node.
    control_port: u16,
    graph_port: u16,
    weight_port: u16,
}

impl Launcher for Dorylus {
    fn kind(&self) -> &'static str {
        "dorylus"
    }

    fn command(&self) -> UserCommand {
        let layers: Vec<_> = self.layers.iter().map(u32::to_string).collect();
        UserCommand::new(&[
            format!("--dataset={}", self.dataset),
            format!("--layers={}", layers.join(",")),
            format!("--epochs={}", self.epochs),
        ])
    }

    fn choose(&self, members: Vec<Member>) -> Result<Vec<Member>, Diagnostic> {
        if self.layers.len() < 2 {
            return Err(Diagnostic::new("--layers needs at least two widths")
                .hint("the first is the number of features, and the last that of classes"));
        }
        if self.lambdas.is_none() && (self.pipeline || self.staleness.is_some()) {
            Diagnostic::new("without --lambdas, Dorylus ignores --pipeline and --staleness").warn();
        }
        groups::require(&members, WEIGHT)?;
        groups::in_order(members, GRAPH, WEIGHT)
    }

    fn files_to_read(&self) -> Vec<String> {
        Vec::new()
    }

    fn plan(&self, site: &mut Site) -> Result<Job, Diagnostic> {
        let graph = site.nodes.iter().filter(|node| node.contact.member.is_in(GRAPH)).count();
        let weight = site.nodes.len() - graph;
        if weight > graph * usize::from(self.lambdas.unwrap_or(1)) {
            let counts = format!("{weight} weight nodes are too many for {graph} graph node(s)");
            return Err(Diagnostic::new(counts)
                .hint("all would wait for the one that gets no updates: choose fewer with -l"));
        }
        if graph == 1 {
            Diagnostic::new("Dorylus is known to crash with a single graph node").warn();
        }
        let (programs, dataset) = (Source::find(&self.bin_dir)?, Source::find(&self.dataset)?);
        let layout = Layout {
            graph: 0..graph,
            weight: graph..site.nodes.len(),
            data: format!("dorylus/datasets/{}", dataset.name()),
            data_port: site.free_ports(5000, 1)?,
            node_port: site.free_ports(6000, 1)?,
            control_port: site.free_ports(7000, graph.try_into().unwrap_or(u16::MAX))?,
            graph_port: site.free_ports(55431, 1)?,
            weight_port: site.free_ports(65433, 1)?,
        };
        // A second job would replace this one's copies.
        let mut job = Job { claims: vec!["dorylus".to_owned()], ..Job::default() };
        copies::plan(site, &mut job, &local_copies(&layout, &programs, &dataset))?;
        job.files.extend(self.files(site, &layout));
        for (number, node) in layout.weight.clone().enumerate() {
            job.processes.push(self.weight_server(site, &layout, node, number)?);
        }
        for node in layout.graph.clone() {
            job.processes.push(self.graph_server(site, &layout, node)?);
        }
        Ok(job)
    }
}

impl Dorylus {
    /// A folder for each context, in which its servers run and leave their outputs.
    fn files(&self, site: &Site, layout: &Layout) -> Vec<File> {
        let address = |node: &Node| format!("{}\n", node.address());
        let login = |node: &Node| format!("{}@{}\n", node.facts.user, node.address());
        let [graph, weight] = [&layout.graph, &layout.weight].map(|at| &site.nodes[at.clone()]);
        let mut files = Vec::new();
        for (context, own, others_file, others) in
            [(GRAPH, graph, "wserverip", weight), (WEIGHT, weight, "gserverip", graph)]
        {
            let mut add = |name: &str, content: String| {
                files.push(File {
                    path: format!("{}/{context}/{name}", site.run_folder()),
                    content,
                });
            };
            add("dshmachines", own.iter().map(login).collect());
            add(others_file, others.iter().map(address).collect());
            add("layerconfig", self.layers.iter().map(|width| format!("{width}\n")).collect());
            for (number, node) in own.iter().enumerate() {
                add(&format!("myprip-{number}"), address(node));
            }
        }
        files
    }

    fn weight_server(
        &self,
        site: &Site,
        layout: &Layout,
        node: usize,
        number: usize,
    ) -> Result<Process, Diagnostic> {
        let Layout { data_port, weight_port, graph_port, .. } = *layout;
        let Self { gnn, learning_rate, .. } = self;
        let (accuracy, blocks) = (self.target_accuracy.unwrap_or(1.0), self.lambdas.is_none());
        // The constants are those of Dorylus's own script: synchronous updates, and the distance
        // from the target accuracy at which a pipeline turns synchronous too.
        let line = format!(
            "dshmachines myprip-{number} gserverip {data_port} {weight_port} {graph_port} \
             layerconfig . 1 {accuracy} {} {gnn} {learning_rate} 0.02",
            u8::from(blocks)
        );
        // It can abort before the graph servers' success has become known.
        let pattern = "We are terminating the weight server";
        Ok(Process {
            ready: Ready::Listening { port: weight_port },
            duty: Duty::Expendable,
            ..server(site, node, WEIGHT, number, line.split(' ').map(str::to_owned), pattern)?
        })
    }

    fn graph_server(
        &self,
        site: &Site,
        layout: &Layout,
        node: usize,
    ) -> Result<Process, Diagnostic> {
        let Layout { data_port, node_port, control_port, graph_port, weight_port, .. } = *layout;
        let Self { epochs, gnn, .. } = self;
        let cpus = site.nodes[node].facts.cpus;
        let (mode, lambdas, data_threads) = match self.lambdas {
            Some(lambdas) => (0, lambdas, (cpus / 4).max(2)),
            None if self.gpu => (1, 1, cpus),
            None => (2, 1, (cpus / 4).max(2)),
        };
        let staleness = self.staleness.map_or(u32::MAX, u32::from);
        let [undirected, pipeline] = [self.undirected, self.pipeline].map(u8::from);
        let line = format!(
            "--dshmachinesfile dshmachines --pripfile myprip-{node} --wserveripfile wserverip \
             --layerfile layerconfig --tmpdir . --dataport {data_port} --nodeport {node_port} \
             --ctrlport {control_port} --dataserverport {graph_port} \
             --weightserverport {weight_port} --cthreads {cpus} --dthreads {data_threads} \
             --numEpochs {epochs} --validationFrequency 1 --gnn {gnn} --undirected {undirected} \
             --MODE {mode} --numlambdas {lambdas} --pipeline {pipeline} --staleness {staleness} \
             --timeout_ratio 5"
        );
        let data = copies::path(&site.nodes[node], &layout.data)?;
        let paths = [
            ("--datasetdir", format!("{data}/parts_{}/", layout.graph.len())),
            ("--featuresfile", format!("{data}/features.bsnap")),
            ("--labelsfile", format!("{data}/labels.bsnap")),
        ];
        let paths = paths.into_iter().flat_map(|(option, path)| [option.to_owned(), path]);
        let arguments = paths.chain(line.split(' ').map(str::to_owned));
        // An asynchronous last epoch is not timed, and an early stop has none: then the summary counts.
        let pattern = format!("Time for epoch {epochs}:|<EM>: Average +sync epoch time");
        Ok(Process { wave: 1, ..server(site, node, GRAPH, node, arguments, &pattern)? })
    }
}

/// Dorylus aborts or hangs after a good run, so `pattern` and its output file count, not its exit.
fn server(
    site: &Site,
    node: usize,
    context: &'static str,
    number: usize,
    arguments: impl Iterator<Item = String>,
    pattern: &str,
) -> Result<Process, Diagnostic> {
    let programs = copies::path(&site.nodes[node], PROGRAMS)?;
    let argv = [format!("{programs}/{context}server")].into_iter().chain(arguments).collect();
    let directory = format!("{}/{context}", site.run_folder());
    let files = vec![format!("{directory}/output_{number}")];
    let evidence = Some(Evidence { pattern: pattern.to_owned(), files });
    let process = Process::new(node, context, number, argv).with("LD_LIBRARY_PATH", programs);
    Ok(Process { directory, evidence, ..process })
}

/// Copying also clears the caches that Dorylus keeps in parts_N, and would trust however stale.
fn local_copies(layout: &Layout, programs: &Source, dataset: &Source) -> [LocalCopy; 4] {
    let program = |names, nodes: &Range<usize>| LocalCopy {
        what: "the program".to_owned(),
        source: programs.clone(),
        names,
        // Its build leaves libraries of its own in subfolders.
        patterns: &["**/*.so", "**/*.so.*"],
        nodes: nodes.clone(),
        folder: PROGRAMS.to_owned(),
    };
    let whole = LocalCopy {
        what: "the dataset's file".to_owned(),
        source: dataset.clone(),
        names: &["features.bsnap", "labels.bsnap"],
        patterns: &[],
        nodes: layout.graph.clone(),
        folder: layout.data.clone(),
    };
    let parts = format!("parts_{}", layout.graph.len());
    let partitioned = LocalCopy {
        what: format!("the partitioning for {} graph node(s)", layout.graph.len()),
        source: dataset.join(&parts),
        names: &["graph.bsnap.edges", "graph.bsnap.parts"],
        folder: format!("{}/{parts}", layout.data),
        ..whole.clone()
    };
    let graph = program(&["graphserver"], &layout.graph);
    [graph, program(&["weightserver"], &layout.weight), whole, partitioned]
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|&number| 0.0 < number && number <= 1.0);
    number.ok_or("expected a number above 0, and at most 1")
}
