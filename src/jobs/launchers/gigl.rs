//! GiGL: one process on each machine, which spawns its own workers. Compute ranks come first.

use serde_json::json;

use super::{Launcher, PerNode, Placement, groups, ranks};
use crate::base::diagnostic::Diagnostic;
use crate::jobs::spec::{Duty, Fact, Files, JobSpec, Process, RANK, Text, UserCommand};
use crate::nodes::Login;

const COMPUTE: &str = "compute";
const STORAGE: &str = "storage";
/// Only GiGL's graph store reads COMPUTE_CLUSTER_LOCAL_WORLD_SIZE.
const OWN_WORKER_COUNT: &str = "its examples then read `local_world_size` from the task config's trainerArgs or inferencerArgs";

pub struct Gigl {
    /// The workers that GiGL spawns on each compute node.
    pub procs_per_node: PerNode,
    pub job_type: String,
    pub command: UserCommand,
    /// What storage nodes run, if not `command`.
    pub storage_command: Option<UserCommand>,
}

impl Launcher for Gigl {
    fn kind(&self) -> &'static str {
        "gigl"
    }

    fn kind_for_ranks(&self) -> &'static str {
        self.kind()
    }

    fn command(&self) -> UserCommand {
        self.command.clone()
    }

    fn commands(&self) -> Vec<UserCommand> {
        [self.command()].into_iter().chain(self.storage_command.clone()).collect()
    }

    fn choose(&self, logins: Vec<Login>) -> Result<Vec<Login>, Diagnostic> {
        if self.storage_command.is_some() {
            groups::require(&logins, STORAGE)?;
        }
        match logins.iter().any(|each| each.is_in(COMPUTE) || each.is_in(STORAGE)) {
            true => groups::in_order(logins, COMPUTE, STORAGE),
            false => Ok(logins),
        }
    }

    fn tie_to_nodes(&self, logins: &[Login], _files: &Files) -> Option<String> {
        (self.storage_command.is_some() || logins.iter().any(|each| each.is_in(STORAGE)))
            .then(|| format!("its storage nodes are those of the inventory's [{STORAGE}]"))
    }

    fn counts_cards(&self, login: &Login) -> bool {
        self.procs_per_node.counts_cards(login) && !login.is_in(STORAGE)
    }

    fn plan(&self, placement: &mut Placement) -> Result<JobSpec, Diagnostic> {
        let mut job = JobSpec::default();
        let (port, machines) = (ranks::master_port(&mut job), placement.slots.len());
        let compute = placement.slots.iter().filter(|slot| !slot.is_in(STORAGE)).count();
        let workers =
            self.procs_per_node.on_all(&placement.slots[..compute], "GiGL", "--procs-per-node")?;
        if compute == machines && workers > 1 {
            let ignored = |what| {
                Diagnostic::new(format!("without [storage] nodes, GiGL ignores {what}"))
                    .hint(OWN_WORKER_COUNT)
            };
            if self.procs_per_node != PerNode::OfHost {
                return Err(ignored("--procs-per-node"));
            }
            ignored("the variable procs_per_node").warn();
        }
        job.requirements.advertises_host_names = machines > 1;
        for node in 0..machines {
            let (command, duty) = match node < compute {
                true => (&self.command, Duty::Work),
                false => (self.storage_command.as_ref().unwrap_or(&self.command), Duty::Service),
            };
            job.requirements.needs.extend(command.needs(node));
            let process = command.process(node, RANK, node, &[], &placement.files);
            let mut process = ranks::in_group(process, machines, &port)
                .with("COMPUTE_CLUSTER_LOCAL_WORLD_SIZE", workers)
                .with("GIGL_JOB_TYPE", &self.job_type);
            // GiGL takes all of the graph store's variables or none, and refuses zero storage nodes.
            if compute < machines {
                process = with_graph_store(process, compute, machines, &port);
            }
            job.processes.push(Process { duty, ..process });
        }
        Ok(job)
    }
}

fn with_graph_store(process: Process, compute: usize, machines: usize, port: &Text) -> Process {
    let readiness = Text::run_folder() + "/graph-store-ready" + Text::attempt_suffix();
    let readiness = readiness.in_workspace_of(process.node);
    let cluster_spec = cluster_spec(process.node, compute, machines, port);
    let id = Text::from("distgl-") + Text::of(0, Fact::Address) + "-" + Text::run_number();
    process
        .with("GIGL_GRAPH_STORE_NUM_COMPUTE_NODES", compute)
        .with("GIGL_GRAPH_STORE_NUM_STORAGE_NODES", machines - compute)
        .with("GIGL_GRAPH_STORE_READINESS_URI", readiness)
        .with("CLOUD_ML_JOB_ID", id)
        .with("CLUSTER_SPEC", Text::json(cluster_spec, false))
}

/// Older versions know only Vertex AI's layout: the master, the other compute nodes, and storage.
fn cluster_spec(node: usize, compute: usize, machines: usize, port: &Text) -> serde_json::Value {
    let mut spec = json!({"cluster": {}, "environment": "cloud"});
    for (pool, nodes) in [0..1, 1..compute, compute..machines].into_iter().enumerate() {
        let pool = format!("workerpool{pool}");
        if nodes.contains(&node) {
            spec["task"] = json!({"type": pool, "index": node - nodes.start});
        }
        if !nodes.is_empty() {
            let addresses =
                nodes.map(|each| json!(Text::of(each, Fact::Address) + ":" + port.clone()));
            spec["cluster"][pool] = addresses.collect();
        }
    }
    spec
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(groups: &[&str]) -> Vec<Process> {
        let [command, storage] =
            ["train", "serve"].map(|word| UserCommand::new(&[word.to_owned()]));
        let gigl = Gigl {
            procs_per_node: PerNode::Count(1),
            job_type: "train".into(),
            command,
            storage_command: Some(storage),
        };
        gigl.plan(&mut Placement::of(groups, &[])).unwrap().processes
    }

    #[test]
    fn storage_nodes_serve_and_only_then_is_there_a_graph_store() {
        let storage = &plan(&[COMPUTE, COMPUTE, STORAGE])[2];
        assert_eq!((storage.duty, storage.argv[0].literal()), (Duty::Service, Some("serve")));
        assert_eq!(storage.environment["GIGL_GRAPH_STORE_NUM_COMPUTE_NODES"].literal(), Some("2"));
        assert!(!plan(&[COMPUTE, COMPUTE])[1].environment.contains_key("CLUSTER_SPEC"));
    }
}
