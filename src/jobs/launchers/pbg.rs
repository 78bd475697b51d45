//! PyTorch-BigGraph: one trainer on each machine, all given the user's single-machine config.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::{Inquiry, Launcher, Placement, ranks};
use crate::base::diagnostic::Diagnostic;
use crate::jobs::spec::{
    Duty, Evidence, Fact, File, JobSpec, Need, Process, RANK, Text, UserCommand,
};
use crate::jobs::staging::BACK_ENDS;
use crate::remote::Script;
use crate::script;

static FOLDER: Script = script!("distgl_pbg_folder", &BACK_ENDS);
static STORAGE: Script = script!("distgl_pbg_storage", &FOLDER);
static WITH_PLUG_INS: Script = script!("distgl_pbg", &STORAGE);

const TRAINER: &str = "torchbiggraph_train";

pub struct Pbg {
    pub config: String,
    /// Each is `NAME=VALUE`.
    pub overrides: Vec<String>,
}

/// What distgl_pbg_config.py prints. A path is absent if a storage plug-in serves it.
#[derive(Deserialize)]
struct Config {
    /// A path or a URL.
    checkpoint: String,
    /// The checkpoint folder, or the nearest one above it that exists.
    checkpoint_home: Option<String>,
    entity_path: Option<String>,
    edge_paths: Vec<String>,
    /// Of the edges' left and right sides.
    partitions: [usize; 2],
    uses_hdfs: bool,
    is_all_on_hdfs: bool,
    /// Below zero, each trainer starts one itself.
    partition_servers: i16,
}

impl Launcher for Pbg {
    fn kind(&self) -> &'static str {
        "pbg"
    }

    fn command(&self) -> UserCommand {
        let words = [TRAINER, &self.config].into_iter().chain(self.override_words());
        UserCommand::new(&Vec::from_iter(words.map(str::to_owned)))
    }

    fn files_to_read(&self) -> Vec<String> {
        vec![self.config.clone()]
    }

    fn inquiry(&self, placement: &Placement) -> Result<Option<Inquiry>, Diagnostic> {
        let source = placement.files.get(&self.config).ok_or_else(|| {
            let (node, path) = (&placement.slots[0].name, placement.slots[0].path(&self.config));
            Diagnostic::new(format!("the config {path} is missing on {node}"))
                .hint("--config is relative to the workspace; `distgl push` copies files there")
        })?;
        Ok(Some(Inquiry {
            purpose: format!("load {}", self.config),
            program: include_str!("node/distgl_pbg_config.py"),
            question: json!({
                "name": self.config,
                "source": source,
                "overrides": self.overrides,
                "modules": BTreeMap::from_iter(with_imports(&BACK_ENDS)),
            }),
        }))
    }

    fn plan(&self, placement: &mut Placement) -> Result<JobSpec, Diagnostic> {
        let config: Config = serde_json::from_str(&placement.answer)
            .map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", self.config)))?;
        let machines = placement.slots.len();
        self.check_partitions(config.partitions, machines)?;

        let mut job = JobSpec { is_local: config.is_all_on_hdfs, ..JobSpec::default() };
        let master = Text::of(0, Fact::Address) + ":" + ranks::master_port(&mut job);
        let wrapper = match config.uses_hdfs {
            true => vec!["python3".into(), "-B".into(), job.add_program(&WITH_PLUG_INS)],
            false => Vec::new(),
        };
        let mut config_path = Text::from(&self.config);
        if job.is_local {
            // Only the first node is sure to have it.
            config_path = Text::run_folder() + "/config.py";
            let content = placement.files[&self.config].as_str().into();
            job.files.push(File { path: config_path.clone(), content });
        }
        let process = |program: &str, role, rank: usize| {
            let mut argv = [wrapper.clone(), vec![program.into(), config_path.clone()]].concat();
            argv.extend(self.override_words().map(Text::from));
            argv.extend(["-p".into(), format!("num_machines={machines}").into()]);
            argv.extend([
                "-p".into(),
                Text::from("distributed_init_method=tcp://") + master.clone(),
            ]);
            argv.extend(["--rank".into(), rank.into()]);
            let node = rank % machines;
            Process::new(node, role, rank, argv)
                .with("GLOO_SOCKET_IFNAME", Text::of(node, Fact::Interface))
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

        job.processes = trainers.chain(servers).collect();
        for node in 0..machines {
            let entities = config.entity_path.iter().map(|path| (path, "the entity_path"));
            let edges = config.edge_paths.iter().map(|path| (path, "the edge path"));
            let needs = entities.chain(edges).map(|(path, what)| Need::new(node, path, what));
            job.requirements.needs.extend(needs);
        }
        // Two jobs would delete each other's checkpoint files.
        let Config { checkpoint, checkpoint_home, .. } = config;
        job.claims.push(format!("checkpoint-{}", hex::encode(&Sha256::digest(&checkpoint)[..4])));
        let shared =
            checkpoint_home.map(|home| (home, format!("the checkpoint_path {checkpoint}")));
        job.requirements.shared_folders.extend(shared);
        Ok(job)
    }
}

/// Each script's name and source.
fn with_imports(script: &Script) -> Vec<(&'static str, &'static str)> {
    let imports = script.needs.iter().flat_map(|import| with_imports(import));
    imports.chain([(script.name, script.source)]).collect()
}

impl Pbg {
    fn override_words(&self) -> impl Iterator<Item = &str> {
        self.overrides.iter().flat_map(|each| ["-p", each.as_str()])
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_machine_needs_a_partition_on_every_side_that_has_several() {
        let pbg = Pbg { config: "c.py".into(), overrides: Vec::new() };
        for (sides, machines, is_enough) in [
            ([1, 1], 1, true),
            ([4, 4], 2, true),
            ([3, 3], 2, false),
            ([2, 1], 2, true),
            ([1, 1], 2, false),
        ] {
            assert_eq!(pbg.check_partitions(sides, machines).is_ok(), is_enough, "{sides:?}");
        }
    }
}
