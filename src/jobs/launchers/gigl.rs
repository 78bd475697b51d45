//! GiGL: one process on each machine, which spawns its own workers. Compute ranks come first.

use clap::Args;
use serde_json::json;

use super::{Launcher, count, groups, ranks};
use crate::diagnostic::Diagnostic;
use crate::jobs::command::UserCommand;
use crate::jobs::members::Member;
use crate::jobs::model::{Duty, Job, Process};
use crate::jobs::site::Site;

const COMPUTE: &str = "compute";
const STORAGE: &str = "storage";

#[derive(Args, Clone, Debug)]
pub struct Gigl {
    /// The workers that GiGL spawns on each compute node
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count(1))]
    pub procs_per_node: u16,

    /// The value of GIGL_JOB_TYPE
    #[arg(long, value_name = "TYPE", default_value = "train")]
    #[arg(value_parser = ["train", "inference"])]
    pub job_type: String,

    /// A line for bash that storage nodes run in place of COMMAND
    #[arg(long, value_name = "LINE", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub storage_command: Option<String>,

    /// The command. A single argument with spaces is run by bash
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    pub command: Vec<String>,
}

impl Launcher for Gigl {
    fn kind(&self) -> &'static str {
        "gigl"
    }

    fn command(&self) -> UserCommand {
        UserCommand::new(&self.command)
    }

    fn choose(&self, members: Vec<Member>) -> Result<Vec<Member>, Diagnostic> {
        if self.storage_command.is_some() {
            groups::require(&members, STORAGE)?;
        }
        match members.iter().any(|each| each.is_in(COMPUTE) || each.is_in(STORAGE)) {
            true => groups::in_order(members, COMPUTE, STORAGE),
            false => Ok(members),
        }
    }

    fn files_to_read(&self) -> Vec<String> {
        Vec::new()
    }

    fn plan(&self, site: &mut Site) -> Result<Job, Diagnostic> {
        let port = site.free_ports(ranks::USUAL_MASTER_PORT, 1)?;
        let machines = site.nodes.len();
        let compute = site.nodes.iter().filter(|node| !node.contact.member.is_in(STORAGE)).count();
        let mut job = Job { advertises_host_names: machines > 1, ..Job::default() };
        for node in 0..machines {
            let (command, duty) = match &self.storage_command {
                _ if node < compute => (self.command(), Duty::Work),
                Some(line) => (UserCommand::new(std::slice::from_ref(line)), Duty::Service),
                None => (self.command(), Duty::Service),
            };
            job.needs.extend(command.needs(node));
            let mut process = ranks::rank(site, node, node, machines, port, command.argv())
                .with("COMPUTE_CLUSTER_LOCAL_WORLD_SIZE", self.procs_per_node)
                .with("GIGL_JOB_TYPE", &self.job_type);
            // GiGL takes all of the graph store's variables or none, and refuses zero storage nodes.
            if compute < machines {
                process = with_graph_store(process, site, compute, port);
            }
            job.processes.push(Process { duty, ..process });
        }
        Ok(job)
    }
}

fn with_graph_store(process: Process, site: &Site, compute: usize, port: u16) -> Process {
    let readiness = site.nodes[process.node].path(&(site.run_folder() + "/graph-store-ready"));
    let cluster_spec = cluster_spec(site, process.node, compute, port);
    process
        .with("GIGL_GRAPH_STORE_NUM_COMPUTE_NODES", compute)
        .with("GIGL_GRAPH_STORE_NUM_STORAGE_NODES", site.nodes.len() - compute)
        .with("GIGL_GRAPH_STORE_READINESS_URI", readiness)
        .with("CLOUD_ML_JOB_ID", format!("distgl-{}-{}", site.nodes[0].address(), site.number))
        .with("CLUSTER_SPEC", cluster_spec)
}

/// Older versions know only Vertex AI's layout: the master, the other compute nodes, and storage.
fn cluster_spec(site: &Site, node: usize, compute: usize, port: u16) -> serde_json::Value {
    let mut spec = json!({"cluster": {}, "environment": "cloud"});
    for (pool, nodes) in [0..1, 1..compute, compute..site.nodes.len()].into_iter().enumerate() {
        let pool = format!("workerpool{pool}");
        if nodes.contains(&node) {
            spec["task"] = json!({"type": pool, "index": node - nodes.start});
        }
        if !nodes.is_empty() {
            let addresses = nodes.map(|each| format!("{}:{port}", site.nodes[each].address()));
            spec["cluster"][pool] = addresses.collect();
        }
    }
    spec
}
