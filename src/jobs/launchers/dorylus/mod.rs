//! Dorylus: weight servers, then graph servers, each from a copy on its node's own disk.

mod layers;

use std::ops::Range;

pub use self::layers::Layers;
use super::{Launcher, Placement, groups};
use crate::base::diagnostic::Diagnostic;
use crate::jobs::spec::{
    Duty, Evidence, Fact, File, Files, JobSpec, Listeners, Process, Ready, Text, UserCommand,
};
use crate::jobs::staging::copies::{self, LocalCopy, Source};
use crate::nodes::Login;

const GRAPH: &str = "graph";
const WEIGHT: &str = "weight";
/// The ports of `Layout` that come before the control ports.
const SINGLE_PORTS: usize = 4;
const PROGRAMS: &str = "dorylus/bin";

/// `distgl launch dorylus --help` says what each of these means.
pub struct Dorylus {
    pub bin_dir: String,
    pub dataset: String,
    pub layers: Layers,
    pub base_port: Option<u16>,
    pub epochs: u32,
    pub gnn: String,
    pub learning_rate: f64,
    pub undirected: bool,
    pub gpu: bool,
    pub lambdas: Option<u16>,
    pub pipeline: bool,
    pub staleness: Option<u16>,
    pub target_accuracy: Option<f64>,
}

struct Layout {
    graph: Range<usize>,
    weight: Range<usize>,
    /// Where the dataset's copies go.
    data: String,
    data_port: Text,
    node_port: Text,
    /// The first of one for each graph node.
    control_port: Text,
    graph_port: Text,
    weight_port: Text,
}

impl Launcher for Dorylus {
    fn kind(&self) -> &'static str {
        "dorylus"
    }

    fn command(&self) -> UserCommand {
        UserCommand::new(&[
            format!("--dataset={}", self.dataset),
            self.layers.flag(),
            format!("--epochs={}", self.epochs),
        ])
    }

    fn tie_to_nodes(&self, _logins: &[Login], _files: &Files) -> Option<String> {
        Some("its graph and weight servers are those of the inventory's groups".to_owned())
    }

    fn choose(&self, logins: Vec<Login>) -> Result<Vec<Login>, Diagnostic> {
        if self.lambdas.is_none() && (self.pipeline || self.staleness.is_some()) {
            Diagnostic::new("without --lambdas, Dorylus ignores --pipeline and --staleness").warn();
        }
        groups::require(&logins, WEIGHT)?;
        groups::in_order(logins, GRAPH, WEIGHT)
    }

    fn files_to_read(&self) -> Vec<String> {
        Vec::from_iter(self.layers.file_in_workspace())
    }

    fn plan(&self, placement: &mut Placement) -> Result<JobSpec, Diagnostic> {
        let widths = self.layers.widths(&placement.files)?;
        let graph = placement.slots.iter().filter(|slot| slot.is_in(GRAPH)).count();
        let weight = placement.slots.len() - graph;
        if weight > graph * usize::from(self.lambdas.unwrap_or(1)) {
            let counts = format!("{weight} weight nodes are too many for {graph} graph node(s)");
            return Err(Diagnostic::new(counts)
                .hint("all would wait for the one that gets no updates: choose fewer with -l"));
        }
        if graph == 1 {
            Diagnostic::new("Dorylus is known to crash with a single graph node").warn();
        }
        let (programs, dataset) = (Source::find(&self.bin_dir)?, Source::find(&self.dataset)?);
        // A second job would replace this one's copies.
        let mut job = JobSpec { claims: vec!["dorylus".to_owned()], ..JobSpec::default() };
        let mut offsets = 0..;
        let mut port = |name, preferred, count| match (self.base_port, offsets.next()) {
            (Some(base), Some(offset)) => Text::from(u32::from(base) + offset),
            _ => job.port(name, preferred, count, Listeners::All),
        };
        let layout = Layout {
            graph: 0..graph,
            weight: graph..graph + weight,
            data: format!("dorylus/datasets/{}", dataset.name()),
            data_port: port("data", 5000, 1),
            node_port: port("node", 6000, 1),
            graph_port: port("graph", 55431, 1),
            weight_port: port("weight", 65433, 1),
            control_port: port("control", 7000, graph.try_into().unwrap_or(u16::MAX)),
        };
        if let Some(base) = self.base_port {
            let count = SINGLE_PORTS + graph;
            let last = u16::try_from(usize::from(base) + count - 1).map_err(|_| {
                Diagnostic::new(format!("--base-port {base} is too high for {count} ports"))
            })?;
            let on = |node| (base..=last).map(move |port| (node, port));
            job.fixed_ports = (0..graph + weight).flat_map(on).collect();
        }
        copies::plan(&mut job, graph + weight, &local_copies(&layout, &programs, &dataset))?;
        job.files.extend(Self::files(&layout, &widths));
        for (number, node) in layout.weight.clone().enumerate() {
            job.processes.push(self.weight_server(&layout, node, number));
        }
        job.processes.extend(layout.graph.clone().map(|node| self.graph_server(&layout, node)));
        Ok(job)
    }
}

impl Dorylus {
    /// A folder for each context, in which its servers run and leave their outputs.
    fn files(layout: &Layout, widths: &[u32]) -> Vec<File> {
        let address = |node: usize| Text::of(node, Fact::Address) + "\n";
        let login = |node: usize| Text::of(node, Fact::User) + "@" + address(node);
        let Layout { graph, weight, .. } = layout;
        let mut files = Vec::new();
        for (context, own, others_file, others) in
            [(GRAPH, graph, "wserverip", weight), (WEIGHT, weight, "gserverip", graph)]
        {
            let mut add = |name: &str, content: Text| {
                files.push(File {
                    path: Text::run_folder() + format!("/{context}/{name}"),
                    content,
                });
            };
            add("dshmachines", own.clone().map(login).collect());
            add(others_file, others.clone().map(address).collect());
            add("layerconfig", widths.iter().map(|width| Text::from(width) + "\n").collect());
            for (number, node) in own.clone().enumerate() {
                add(&format!("myprip-{number}"), address(node));
            }
        }
        files
    }

    fn weight_server(&self, layout: &Layout, node: usize, number: usize) -> Process {
        let Self { gnn, learning_rate, .. } = self;
        let (accuracy, blocks) = (self.target_accuracy.unwrap_or(1.0), self.lambdas.is_none());
        let mut arguments = words(&format!("dshmachines myprip-{number} gserverip"));
        arguments
            .extend([&layout.data_port, &layout.weight_port, &layout.graph_port].map(Text::clone));
        // The constants are those of Dorylus's own script: synchronous updates, and the distance
        // from the target accuracy at which a pipeline turns synchronous too.
        let blocks = u8::from(blocks);
        arguments.extend(words(&format!(
            "layerconfig . 1 {accuracy} {blocks} {gnn} {learning_rate} 0.02"
        )));
        // A weight server may abort before the graph servers report success, so this line counts instead.
        let pattern = "We are terminating the weight server";
        Process {
            ready: Ready::Listening { port: layout.weight_port.clone() },
            duty: Duty::Expendable,
            ..server(node, WEIGHT, number, arguments, pattern)
        }
    }

    fn graph_server(&self, layout: &Layout, node: usize) -> Process {
        let Self { epochs, gnn, .. } = self;
        let (all_cpus, some_cpus) = (Text::cpus(node, 1, 1), Text::cpus(node, 4, 2));
        let (mode, lambdas, data_threads) = match self.lambdas {
            Some(lambdas) => (0, lambdas, some_cpus),
            None if self.gpu => (1, 1, all_cpus.clone()),
            None => (2, 1, some_cpus),
        };
        let data = |name: &str| copies::path(node, &layout.data) + "/" + name;
        let options = [
            ("--datasetdir", data(&format!("parts_{}/", layout.graph.len()))),
            ("--featuresfile", data("features.bsnap")),
            ("--labelsfile", data("labels.bsnap")),
            ("--dshmachinesfile", "dshmachines".into()),
            ("--pripfile", format!("myprip-{node}").into()),
            ("--wserveripfile", "wserverip".into()),
            ("--layerfile", "layerconfig".into()),
            ("--tmpdir", ".".into()),
            ("--dataport", layout.data_port.clone()),
            ("--nodeport", layout.node_port.clone()),
            ("--ctrlport", layout.control_port.clone()),
            ("--dataserverport", layout.graph_port.clone()),
            ("--weightserverport", layout.weight_port.clone()),
            ("--cthreads", all_cpus),
            ("--dthreads", data_threads),
        ];
        let mut arguments: Vec<_> =
            options.into_iter().flat_map(|(option, value)| [option.into(), value]).collect();
        let staleness = self.staleness.map_or(u32::MAX, u32::from);
        let [undirected, pipeline] = [self.undirected, self.pipeline].map(u8::from);
        arguments.extend(words(&format!(
            "--numEpochs {epochs} --validationFrequency 1 --gnn {gnn} --undirected {undirected} \
             --MODE {mode} --numlambdas {lambdas} --pipeline {pipeline} --staleness {staleness} \
             --timeout_ratio 5"
        )));
        // An asynchronous last epoch is not timed, and an early stop has none: then the summary counts.
        let pattern = format!("Time for epoch {epochs}:|<EM>: Average +sync epoch time");
        Process { wave: 1, ..server(node, GRAPH, node, arguments, &pattern) }
    }
}

fn words(line: &str) -> Vec<Text> {
    line.split(' ').map(Text::from).collect()
}

/// Dorylus aborts or hangs after a good run, so `pattern` and its output file count, not its exit.
fn server(
    node: usize,
    context: &'static str,
    number: usize,
    mut argv: Vec<Text>,
    pattern: &str,
) -> Process {
    let programs = copies::path(node, PROGRAMS);
    argv.insert(0, programs.clone() + format!("/{context}server"));
    let directory = Text::run_folder() + "/" + context;
    let files = vec![directory.clone() + format!("/output_{number}")];
    let evidence = Some(Evidence { pattern: pattern.to_owned(), files });
    let process = Process::new(node, context, number, argv).with("LD_LIBRARY_PATH", programs);
    Process { directory, evidence, ..process }
}

/// Copying also removes Dorylus's caches in parts_N, which it would use even if they were stale.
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

pub(super) fn hint(output: &str) -> Option<String> {
    let hint =
        "the layers must start with the dataset's number of features, and end with that of classes";
    output.contains("== layerConfig[").then(|| hint.to_owned())
}
