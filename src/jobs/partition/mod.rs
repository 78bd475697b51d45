//! `distgl partition`: a job of one process, which reads a graph and calls DGL's partitioner.

use std::cell::Cell;
use std::path::{Component, Path};

use serde::Serialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::launchers::{Launcher, Placement};
use super::spec::{Files, JobSpec, Need, Process, RANK, UserCommand};
use crate::base::diagnostic::Diagnostic;
use crate::nodes::{Login, SYSTEM};
use crate::remote::Script;
use crate::script;

static INPUT: Script = script!("distgl_input");
static DELIMITED: Script = script!("distgl_delimited", &INPUT);
static EDGE_LIST: Script = script!("distgl_edge_list", &DELIMITED);
static NODE_DATA: Script = script!("distgl_node_data", &DELIMITED);
static DATASETS: Script = script!("distgl_datasets", &NODE_DATA);
static ROOM: Script = script!("distgl_room", &INPUT, &SYSTEM);
static GRAPH: Script = script!("distgl_graph", &DATASETS, &EDGE_LIST, &ROOM);
static PARTS: Script = script!("distgl_parts", &ROOM);
static PARTITION: Script = script!("distgl_partition", &GRAPH, &PARTS);

/// `distgl partition --help` says what each of these means.
#[derive(Serialize)]
pub struct Partition {
    pub input: String,
    pub name: String,
    pub out: String,
    /// If unset, `choose` counts the nodes.
    pub parts: Cell<Option<usize>>,
    #[serde(skip)]
    pub on: Option<String>,
    pub method: String,
    pub undirected: bool,
    pub balance_train: bool,
    pub balance_edges: bool,
    pub ignore_memory: bool,
    /// Each has a name and a path.
    pub node_data: Vec<(String, String)>,
    pub node_ids: Option<String>,
    pub split: Option<[f64; 3]>,
    pub columns: Option<[String; 2]>,
    pub header: Option<bool>,
    pub separator: Option<char>,
    pub text_ids: bool,
}

impl Launcher for Partition {
    fn kind(&self) -> &'static str {
        "partition"
    }

    fn command(&self) -> UserCommand {
        let Self { input, name, out, .. } = self;
        UserCommand::new(&[input.clone(), format!("--name={name}"), format!("--out={out}")])
    }

    fn choose(&self, logins: Vec<Login>) -> Result<Vec<Login>, Diagnostic> {
        self.parts.set(self.parts.get().or(Some(logins.len())));
        let Some(name) = &self.on else { return Ok(logins.into_iter().take(1).collect()) };
        let names = Vec::from_iter(logins.iter().map(|login| login.name.as_str())).join(", ");
        let chosen = logins.into_iter().find(|login| login.name == *name).ok_or_else(|| {
            Diagnostic::new(format!("--on {name} is none of the selected nodes: {names}"))
        })?;
        Ok(vec![chosen])
    }

    fn tie_to_nodes(&self, _logins: &[Login], _files: &Files) -> Option<String> {
        self.on.as_ref().map(|name| format!("--on names {name}"))
    }

    fn plan(&self, placement: &mut Placement) -> Result<JobSpec, Diagnostic> {
        if self.parts.get().is_none() || placement.slots.len() > 1 {
            return Err(Diagnostic::new(
                "one node partitions, and cannot count those that will train",
            )
            .hint("with --via, give --nodes 1 and --parts N"));
        }
        for (place, (name, _)) in self.node_data.iter().enumerate() {
            if self.node_data[..place].iter().any(|(earlier, _)| earlier == name) {
                return Err(Diagnostic::new(format!("two files give the nodes' `{name}`")));
            }
        }
        let mut job = JobSpec::default();
        let argv = vec!["python3".into(), "-B".into(), job.add_program(&PARTITION)];
        let argv = [argv, vec![json!(self).into()]].concat();
        let process = Process::new(0, RANK, 0, argv);
        job.processes.push(process.with("DGLBACKEND", "pytorch").with("PYTHONUTF8", 1));

        // Two jobs would mix their parts.
        let folder = Path::new(&self.out).components().filter(|name| *name != Component::CurDir);
        let digest = Sha256::digest(format!("{:?}", Vec::from_iter(folder)));
        job.claims.push(format!("partition-{}", hex::encode(&digest[..4])));

        let needs = &mut job.requirements.needs;
        if !is_ogb_name(&self.input) {
            needs.push(Need::new(0, &self.input, "the graph"));
        }
        let files = self.node_data.iter().map(|(_, path)| path).chain(&self.node_ids);
        needs.extend(files.map(|path| Need::new(0, path, "the file")));
        Ok(job)
    }
}

fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}

/// OGB downloads what is missing.
fn is_ogb_name(input: &str) -> bool {
    let name = file_name(input);
    name.starts_with("ogb") && matches!(name.get(4..5), Some("-" | "_")) && !name.contains('.')
}

/// DGL makes names in /dev/shm of a graph's name.
pub fn fits_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-".contains(character)
}

pub fn name_after(input: &str) -> String {
    let stem = file_name(input).split('.').find(|part| !part.is_empty()).unwrap_or("graph");
    stem.replace(|character| !fits_name(character), "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_graph_is_named_after_its_file() {
        let inputs = ["in/my edges.csv.gz", "dataset/ogbn_arxiv/", "."];
        assert_eq!(inputs.map(name_after), ["my_edges", "ogbn_arxiv", "graph"]);
    }

    #[test]
    fn only_a_dataset_may_be_missing() {
        let inputs = ["ogbn-arxiv", "dataset/ogbl_ddi/", "ogbn-arxiv.csv", "edges"];
        assert_eq!(inputs.map(is_ogb_name), [true, true, false, false]);
    }
}
