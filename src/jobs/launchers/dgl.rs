//! DistDGL: on each machine, servers for its partition and trainers, all running one command.

use serde_json::Value as Json;

use super::ranks::Ranks;
use super::{Launcher, PerNode, Placement, ip_config};
use crate::base::diagnostic::Diagnostic;
use crate::jobs::runs::record::RunNode;
use crate::jobs::spec::{Duty, File, Files, JobSpec, Listeners, Need, Process, Text, UserCommand};
use crate::nodes::{Login, join};

const MISMATCH_SIGNS: [&str; 4] = [
    "Cannot find DGL C++",
    "Cannot load Graphbolt C++",
    "DGL requires PyTorch",
    "undefined symbol: _ZN3c10",
];

pub struct Dgl {
    pub part_config: String,
    /// On each node, as `servers` are.
    pub trainers: PerNode,
    pub servers: u16,
    /// For each trainer.
    pub samplers: u16,
    pub ip_config: Option<String>,
    pub server_threads: u16,
    pub graph_format: String,
    pub ranks: Ranks,
}

impl Launcher for Dgl {
    fn kind(&self) -> &'static str {
        "dgl"
    }

    fn command(&self) -> UserCommand {
        self.ranks.command.clone()
    }

    fn tie_to_nodes(&self, _logins: &[Login], files: &Files) -> Option<String> {
        let path = self.named_ip_config().filter(|path| files.contains_key(path))?;
        Some(format!("{path} names its nodes; delete that file, and distgl writes it for each run"))
    }

    fn counts_cards(&self, login: &Login) -> bool {
        self.trainers.counts_cards(login)
    }

    fn files_to_read(&self) -> Vec<String> {
        let optional = [self.command().script_path(), self.named_ip_config()];
        optional.into_iter().flatten().chain([self.part_config.clone()]).collect()
    }

    fn index_of_parts(&self) -> Option<String> {
        Some(self.part_config.clone())
    }

    fn files_of_parts(&self, index: &str) -> Result<Vec<Vec<String>>, Diagnostic> {
        let config = self.parse_config(index)?;
        let files = |part| {
            let key = format!("part-{part}");
            let files = config[&key].as_object().ok_or_else(|| self.lacks(&key))?.values();
            Ok(files.filter_map(|file| Some(file.as_str()?.to_owned())).collect())
        };
        (0..config["num_parts"].as_u64().ok_or_else(|| self.lacks("num_parts"))?)
            .map(files)
            .collect()
    }

    fn plan(&self, placement: &mut Placement) -> Result<JobSpec, Diagnostic> {
        // DGL finds a trainer's share of the graph by dividing the clients by the machines.
        self.trainers.on_all(&placement.slots, "DistDGL", "--trainers")?;
        // DGL names its feature tensors in /dev/shm alike for all graphs, so two jobs always collide.
        let mut job = JobSpec { claims: vec!["dgl".to_owned()], ..JobSpec::default() };
        let ip_config = self.settle_ip_config(placement, &mut job)?;
        self.read_partitions(placement, &mut job)?;

        let (command, files) = (&self.ranks.command, &placement.files);
        let lacks_ip_config =
            command.declares(files, "--ip_config") && command.value_of("--ip_config").is_none();
        let extra = |node: usize| {
            let argument = Text::from("--ip_config=") + ip_config.clone().in_workspace_of(node);
            Vec::from_iter(lacks_ip_config.then_some(argument))
        };
        for node in 0..placement.slots.len() {
            job.requirements.needs.extend(command.needs(node));
            for _ in 0..self.servers {
                let id = job.processes.len();
                let server = (command.process(node, "server", id, &extra(node), files))
                    .with("DGL_ROLE", "server")
                    .with("DGL_SERVER_ID", id)
                    .with("OMP_NUM_THREADS", self.server_threads);
                job.processes.push(Process { duty: Duty::Service, ..server });
            }
        }
        let trainers = self.ranks.plan(placement, &mut job, self.trainers, extra);
        let clients = trainers.len() * (1 + usize::from(self.samplers));
        let vital_children = (self.samplers > 0).then_some("--multiprocessing-fork");
        job.processes.extend(trainers.into_iter().map(|trainer| {
            Process { vital_children, ..trainer }
                .with("DGL_ROLE", "client")
                .with("DGL_DIST_MODE", "distributed")
                .with("DGL_GROUP_ID", 0)
        }));

        let with_shared_variables = |process: Process| {
            let node = process.node;
            process
                .with("DGLBACKEND", "pytorch")
                .with("DGL_IP_CONFIG", ip_config.clone().in_workspace_of(node))
                .with(
                    "DGL_CONF_PATH",
                    Text::from(placement.place_of(&self.part_config)).in_workspace_of(node),
                )
                .with("DGL_NUM_SERVER", self.servers)
                .with("DGL_NUM_SAMPLER", self.samplers)
                .with("DGL_NUM_CLIENT", clients)
                .with("DGL_GRAPH_FORMAT", &self.graph_format)
        };
        job.processes = job.processes.into_iter().map(with_shared_variables).collect();
        Ok(job)
    }
}

impl Dgl {
    /// One trainer and one server on each node.
    pub fn new(part_config: String, ranks: Ranks) -> Self {
        let graph_format = "csc".to_owned();
        Self {
            part_config,
            trainers: PerNode::Count(1),
            servers: 1,
            samplers: 0,
            ip_config: None,
            server_threads: 1,
            graph_format,
            ranks,
        }
    }

    fn parse_config(&self, text: &str) -> Result<Json, Diagnostic> {
        serde_json::from_str(text).map_err(|error| {
            Diagnostic::new(format!("{} is not JSON that DGL reads: {error}", self.part_config))
        })
    }

    fn lacks(&self, key: &str) -> Diagnostic {
        Diagnostic::new(format!(
            "{} is not a partition config: it has no `{key}`",
            self.part_config
        ))
    }

    fn named_ip_config(&self) -> Option<String> {
        self.ip_config.clone().or_else(|| self.command().path_of("--ip_config"))
    }

    /// Returns the file's path, relative to the workspace.
    fn settle_ip_config(
        &self,
        placement: &mut Placement,
        job: &mut JobSpec,
    ) -> Result<Text, Diagnostic> {
        let named = self.named_ip_config();
        if let (Some(name), Some(frozen)) = (&named, &placement.frozen)
            && !(name.starts_with('/') || frozen.contains_key(name))
        {
            return Err(Diagnostic::new(format!("the ip_config {name} is not in the frozen copy"))
                .hint("leave that option out: distgl writes one, and gives it to a script that declares --ip_config"));
        }
        let path = named.as_ref().map(|name| placement.place_of(name));
        let path = path.map_or_else(|| Text::run_folder() + "/ip_config.txt", Text::from);
        if let Some((name, text)) = named.and_then(|name| placement.files.get_key_value(&name)) {
            let firsts = ip_config::adopt(&mut placement.slots, name, text)?;
            for (node, first) in firsts.into_iter().enumerate() {
                let ports = first..first.saturating_add(self.servers);
                job.fixed_ports.extend(ports.map(|port| (node, port)));
            }
        } else {
            let port = job.port("servers", ip_config::USUAL_PORT, self.servers, Listeners::All);
            let content = ip_config::write(placement.slots.len(), &port);
            job.files.push(File { path: path.clone(), content });
        }
        Ok(path)
    }

    fn read_partitions(&self, placement: &Placement, job: &mut JobSpec) -> Result<(), Diagnostic> {
        let path = &self.part_config;
        let text = placement.files.get(path).ok_or_else(|| {
            let (node, path) = (&placement.slots[0].name, placement.slots[0].path(path));
            Diagnostic::new(format!("the partition config {path} is missing on {node}"))
                .hint("--part-config is relative to the workspace")
        })?;
        let (config, lacks) = (self.parse_config(text)?, |key: &str| self.lacks(key));
        let name = config["graph_name"].as_str().ok_or_else(|| lacks("graph_name"))?;
        let parts = config["num_parts"].as_u64().ok_or_else(|| lacks("num_parts"))?;
        let machines = placement.slots.len();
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
                job.requirements.needs.push(Need { percent_in_shared_memory: percent, ..need });
            }
        }
        let name = glob::Pattern::escape(name);
        let suffixes = ["", "_node_*", "_edge_*", "*_[0-9]*_c[so][cro]_*"];
        job.shared_memory_names = suffixes.map(|suffix| format!("{name}{suffix}")).into();
        job.shared_memory_names.push("*-kvdata-".to_owned());
        Ok(())
    }
}

pub(super) fn hint(output: &str, node: &RunNode) -> Option<String> {
    let version = |package| node.packages.get(package).map_or("", String::as_str);
    MISMATCH_SIGNS.iter().any(|sign| output.contains(sign)).then(|| {
        format!(
            "torch and DGL do not match (the venv on {} has torch {} and dgl {}): install a pair \
             that does, such as with `distgl setup -e dgl_version=2.1.0 -e pytorch_version=2.2.1`",
            node.name,
            version("torch"),
            version("dgl")
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARTS: &str = r#"{"graph_name": "g", "num_parts": 2,
        "part-0": {"part_graph": "0/g", "node_feats": "0/n", "edge_feats": "0/e"},
        "part-1": {"part_graph": "1/g", "node_feats": "1/n", "edge_feats": "1/e"}}"#;

    fn plan(machines: usize, line: &str) -> Result<JobSpec, Diagnostic> {
        let dgl = Dgl::new("data/g.json".into(), Ranks::new(&[line.to_owned()]));
        let files =
            [("data/g.json", PARTS), ("t.py", "'--ip_config'"), ("ip", "10.0.0.2\n10.0.0.1 7")];
        let dgl = Dgl { trainers: PerNode::Count(2), servers: 2, samplers: 1, ..dgl };
        dgl.plan(&mut Placement::of(&vec!["worker"; machines], &files))
    }

    #[test]
    fn servers_are_numbered_across_machines_and_count_every_client() {
        let job = plan(2, "python t.py").unwrap();
        let server = &job.processes[3];
        let variable = |name: &str| server.environment[name].sketch(true);
        assert_eq!((server.node, server.duty), (1, Duty::Service));
        assert_eq!(
            ["DGL_SERVER_ID", "DGL_NUM_CLIENT", "DGL_NUM_SERVER"].map(variable),
            ["3", "8", "2"]
        );
        let line = "python t.py '--ip_config=<workspace 1>/.distgl/runs/<run>/ip_config.txt'";
        assert_eq!(server.argv[2].sketch(true), line);
        let ip_config = "<address 0> <port servers>\n<address 1> <port servers>\n";
        assert_eq!(job.files[0].content.sketch(true), ip_config);
    }

    #[test]
    fn the_users_ip_config_fixes_the_ports() {
        let job = plan(2, "python t.py --ip_config ip").unwrap();
        assert_eq!(job.fixed_ports, [(0, 30050), (0, 30051), (1, 7), (1, 8)]);
        assert!(job.files.is_empty());
    }

    #[test]
    fn each_machine_needs_as_many_cards() {
        let dgl = Dgl::new("data/g.json".into(), Ranks::new(&["train".to_owned()]));
        let dgl = Dgl { trainers: PerNode::Cards, ..dgl };
        let mut placement = Placement::of(&["worker"; 2], &[("data/g.json", PARTS)]);
        let problem = dgl.plan(&mut placement).unwrap_err();
        assert!(problem.message.ends_with("host1 has 1, host2 has 2"));
        assert!(problem.hint.unwrap().starts_with("give --trainers 1"));
        placement.slots[0].cards = 2;
        let job = dgl.plan(&mut placement).unwrap();
        assert_eq!(job.processes[0].environment["DGL_NUM_CLIENT"].literal(), Some("4"));
    }

    #[test]
    fn each_machine_needs_a_partition() {
        let problem = plan(3, "python t.py").unwrap_err().message;
        assert!(problem.ends_with("has 2 partition(s), but the job has 3 machine(s)"));
    }
}
