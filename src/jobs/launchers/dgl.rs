//! DistDGL: on each machine, servers for its partition and trainers, all running one command.

use clap::Args;
use serde_json::Value as Json;

use super::ranks::RankOptions;
use super::{Launcher, count, ip_config};
use crate::diagnostic::Diagnostic;
use crate::jobs::command::UserCommand;
use crate::jobs::members::Member;
use crate::jobs::model::{Duty, File, Job, Need, Process};
use crate::jobs::site::{Site, join};
use crate::remote::Target;

/// The aliases are the spellings of DGL's launch.py.
#[derive(Args, Clone, Debug)]
pub struct Dgl {
    /// The JSON file that `partition_graph` wrote, relative to the workspace
    #[arg(long, visible_alias = "part_config", value_name = "FILE")]
    pub part_config: String,

    /// Trainers on each node
    #[arg(long, visible_alias = "num_trainers", value_name = "N")]
    #[arg(default_value_t = 1, value_parser = count(1))]
    pub trainers: u16,

    /// Servers on each node; all but the first are backups
    #[arg(long, visible_alias = "num_servers", value_name = "N")]
    #[arg(default_value_t = 1, value_parser = count(1))]
    pub servers: u16,

    /// Samplers for each trainer
    #[arg(long, visible_alias = "num_samplers", value_name = "N")]
    #[arg(default_value_t = 0, value_parser = count(0))]
    pub samplers: u16,

    /// The ip_config that the script reads. It is followed if it exists, and else written
    #[arg(long, visible_alias = "ip_config", value_name = "FILE")]
    pub ip_config: Option<String>,

    /// OMP_NUM_THREADS of each server
    #[arg(long, visible_alias = "num_server_threads", value_name = "N")]
    #[arg(default_value_t = 1, value_parser = count(1))]
    pub server_threads: u16,

    /// The formats in which servers hold the graph
    #[arg(long, visible_alias = "graph_format", default_value = "csc", value_delimiter = ',')]
    #[arg(value_parser = ["csc", "csr", "coo"], value_name = "FORMATS")]
    pub graph_format: Vec<String>,

    #[arg(long = "extra_envs", alias = "extra-envs", num_args = 1.., hide = true)]
    pub extra_envs: Vec<String>,

    #[arg(long = "ssh_port", alias = "ssh-port", hide = true)]
    pub ssh_port: Option<u16>,

    #[arg(long = "ssh_username", alias = "ssh-username", hide = true)]
    pub ssh_username: Option<String>,

    #[command(flatten)]
    pub ranks: RankOptions,
}

impl Launcher for Dgl {
    fn kind(&self) -> &'static str {
        "dgl"
    }

    fn command(&self) -> UserCommand {
        self.ranks.command()
    }

    fn choose(&self, mut members: Vec<Member>) -> Result<Vec<Member>, Diagnostic> {
        let user = self.ssh_username.clone().filter(|user| !user.is_empty());
        for member in &mut members {
            if let Target::Ssh(ssh) = &mut member.target {
                ssh.port = self.ssh_port.or(ssh.port);
                ssh.user = user.clone().or(ssh.user.take());
            }
        }
        Ok(members)
    }

    fn files_to_read(&self) -> Vec<String> {
        let optional = [self.command().script_path(), self.named_ip_config()];
        optional.into_iter().flatten().chain([self.part_config.clone()]).collect()
    }

    fn variables(&self) -> &[String] {
        &self.extra_envs
    }

    fn plan(&self, site: &mut Site) -> Result<Job, Diagnostic> {
        // DGL names its feature tensors in /dev/shm alike for all graphs, so two jobs always collide.
        let mut job = Job { claims: vec!["dgl".to_owned()], ..Job::default() };
        let ip_config = self.settle_ip_config(site, &mut job)?;
        self.read_partitions(site, &mut job)?;

        let command = self.command();
        let lacks_ip_config =
            command.declares(site, "--ip_config") && command.value_of("--ip_config").is_none();
        let extra = |site: &Site, node: usize| {
            let argument = format!("--ip_config={}", site.nodes[node].path(&ip_config));
            Vec::from_iter(lacks_ip_config.then_some(argument))
        };
        for node in 0..site.nodes.len() {
            job.needs.extend(command.needs(node));
            for _ in 0..self.servers {
                let id = job.processes.len();
                let server =
                    Process::new(node, "server", id, command.argv_with(&extra(site, node)))
                        .with("DGL_ROLE", "server")
                        .with("DGL_SERVER_ID", id)
                        .with("OMP_NUM_THREADS", self.server_threads);
                job.processes.push(Process { duty: Duty::Service, ..server });
            }
        }
        let trainers = self.ranks.plan(site, self.trainers.into(), extra)?;
        let clients = trainers.len() * (1 + usize::from(self.samplers));
        let vital_children = (self.samplers > 0).then_some("--multiprocessing-fork");
        job.processes.extend(trainers.into_iter().map(|trainer| {
            Process { vital_children, ..trainer }
                .with("DGL_ROLE", "client")
                .with("DGL_DIST_MODE", "distributed")
                .with("DGL_GROUP_ID", 0)
        }));

        let with_shared_variables = |process: Process| {
            let node = &site.nodes[process.node];
            process
                .with("DGLBACKEND", "pytorch")
                .with("DGL_IP_CONFIG", node.path(&ip_config))
                .with("DGL_CONF_PATH", node.path(&self.part_config))
                .with("DGL_NUM_SERVER", self.servers)
                .with("DGL_NUM_SAMPLER", self.samplers)
                .with("DGL_NUM_CLIENT", clients)
                .with("DGL_GRAPH_FORMAT", self.graph_format.join(","))
        };
        job.processes = job.processes.into_iter().map(with_shared_variables).collect();
        Ok(job)
    }
}

impl Dgl {
    fn named_ip_config(&self) -> Option<String> {
        self.ip_config.clone().or_else(|| self.command().path_of("--ip_config"))
    }

    /// Returns the file's path, relative to the workspace.
    fn settle_ip_config(&self, site: &mut Site, job: &mut Job) -> Result<String, Diagnostic> {
        let path = self.named_ip_config().unwrap_or_else(|| site.run_folder() + "/ip_config.txt");
        if let Some(text) = site.files.get(&path).cloned() {
            for (node, first) in ip_config::adopt(site, &path, &text)?.into_iter().enumerate() {
                let ports = first..first.saturating_add(self.servers);
                site.ports.extend(ports.clone());
                job.fixed_ports.extend(ports.map(|port| (node, port)));
            }
        } else {
            let port = site.free_ports(ip_config::USUAL_PORT, self.servers)?;
            job.files.push(File { path: path.clone(), content: ip_config::write(site, port) });
        }
        Ok(path)
    }

    fn read_partitions(&self, site: &Site, job: &mut Job) -> Result<(), Diagnostic> {
        let path = &self.part_config;
        let text = site.files.get(path).ok_or_else(|| {
            let (node, path) = (site.nodes[0].name(), site.nodes[0].path(path));
            Diagnostic::new(format!("the partition config {path} is missing on {node}"))
                .hint("--part-config is relative to the workspace")
        })?;
        let config: Json = serde_json::from_str(text).map_err(|error| {
            Diagnostic::new(format!("{path} is not JSON that DGL reads: {error}"))
        })?;
        let lacks = |key: &str| {
            Diagnostic::new(format!("{path} is not a partition config: it has no `{key}`"))
        };
        let name = config["graph_name"].as_str().ok_or_else(|| lacks("graph_name"))?;
        let parts = config["num_parts"].as_u64().ok_or_else(|| lacks("num_parts"))?;
        let machines = site.nodes.len();
        if parts != machines as u64 {
            let counts = format!("{parts} partition(s), but the job has {machines} machine(s)");
            return Err(Diagnostic::new(format!("{path} has {counts}")).hint(format!(
                "DistDGL serves one partition on each machine: partition with num_parts={machines}, \
                 or choose {parts} machine(s) with -l"
            )));
        }

        let folder = path.rsplit_once('/').map_or("", |(folder, _)| folder);
        for node in 0..machines {
            let part = format!("part-{node}");
            // The graph's file also holds what a server drops, such as a second copy of the edges.
            for (key, percent) in [("part_graph", 50), ("node_feats", 100), ("edge_feats", 100)] {
                let file = config[&part][key].as_str();
                let file = file.ok_or_else(|| lacks(&format!("{part}.{key}")))?;
                let need = Need::new(node, join(folder, file), format!("partition {node}'s file"));
                job.needs.push(Need { percent_in_shared_memory: percent, ..need });
            }
        }
        let name = glob::Pattern::escape(name);
        let suffixes = ["", "_node_*", "_edge_*", "*_[0-9]*_c[so][cro]_*"];
        job.shared_memory_names = suffixes.map(|suffix| format!("{name}{suffix}")).into();
        job.shared_memory_names.push("*-kvdata-".to_owned());
        Ok(())
    }
}
