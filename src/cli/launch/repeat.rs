//! The flags that freeze a job's code, and the words with which a launch can be repeated.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, Subcommand};

use super::{Launch, parse_variables};
use crate::base::diagnostic::Diagnostic;
use crate::base::secrets;
use crate::cli::nodes::ClusterOptions;
use crate::cli::transfer::credential_files;
use crate::jobs::runs::record::Run;
use crate::jobs::start::{CodeSource, Repeat};
use crate::nodes::Login;
use crate::remote::Pool;

/// These say how one launch was watched or timed, and not what its job is.
const NOT_REPEATED: [&str; 4] = ["detach", "dry_run", "after", "sweep"];
const VARIABLES: [&str; 2] = ["env", "extra_envs"];
/// The launchers whose processes are a command of the user's.
const WITH_COMMAND: [&str; 3] = ["dgl", "gigl", "torch"];

#[derive(Args)]
pub struct CodeOptions {
    /// Run the command in a frozen copy of this folder, without what .gitignore lists
    #[arg(long, value_name = "DIR")]
    push: Option<PathBuf>,

    /// Need no shared disk: each node gets the code (--push, or else this folder) and its own partition
    #[arg(long, conflicts_with = "stage_in")]
    local: bool,
}

/// All that was typed. It must be the first field of the flags, since the others take their values out.
pub struct Typed {
    matches: ArgMatches,
    pub earlier: Option<Earlier>,
}

/// The run that a launch repeats, and the logins through which its record was read.
pub struct Earlier {
    pub run: Run,
    pub nodes: (Pool, Vec<Login>),
}

impl FromArgMatches for Typed {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(Self { matches: matches.clone(), earlier: None })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        self.matches.clone_from(matches);
        Ok(())
    }
}

impl Args for Typed {
    fn augment_args(command: Command) -> Command {
        command
    }

    fn augment_args_for_update(command: Command) -> Command {
        command
    }
}

impl Typed {
    /// The nodes, and what the launch needs to freeze its code and to be repeated.
    pub fn load(
        &mut self,
        kind: &str,
        flags: &CodeOptions,
        cluster: &ClusterOptions,
    ) -> anyhow::Result<(Pool, Vec<Login>, Repeat)> {
        let is_local = flags.local;
        if let Some(Earlier { run, nodes: (pool, logins) }) = self.earlier.take() {
            let code = run.code.clone().map(CodeSource::Earlier);
            return Ok((
                pool,
                logins,
                Repeat { words: self.words(kind), code, is_local, earlier: Some(run) },
            ));
        }
        let folder = flags.folder(kind)?;
        let site = cluster.hosts.load_cluster()?;
        let (pool, logins) = cluster.nodes_of(&site)?;
        let code = match folder {
            Some(folder) => {
                Some(CodeSource::Folder(folder, credential_files(&cluster.hosts, &site, &logins)?))
            }
            None => None,
        };
        Ok((pool, logins, Repeat { words: self.words(kind), code, is_local, earlier: None }))
    }

    /// Made from clap's own description of the flags, so that a new flag needs nothing here.
    fn words(&self, kind: &str) -> Vec<String> {
        let launch = Launch::augment_subcommands(Command::new("launch"));
        let about_hosts = ClusterOptions::augment_args(Command::new("hosts"));
        let is_kept = |flag: &&Arg| {
            let id = flag.get_id().as_str();
            self.matches.value_source(id) == Some(ValueSource::CommandLine)
                && !NOT_REPEATED.contains(&id)
                && about_hosts.get_arguments().all(|other| other.get_id() != id)
        };
        let flags = launch.find_subcommand(kind).into_iter().flat_map(Command::get_arguments);
        let (mut words, mut command) = (vec![kind.to_owned()], Vec::new());
        for flag in flags.filter(is_kept) {
            let id = flag.get_id().as_str();
            let values = self.matches.get_raw(id).into_iter().flatten();
            let mut values = Vec::from_iter(values.map(|it| it.to_string_lossy().into_owned()));
            if VARIABLES.contains(&id) {
                values = without_secrets(&values);
            }
            // Whatever holds a secret is masked before it is stored.
            secrets::register_job(&BTreeMap::new(), &values);
            if !flag.is_positional() {
                secrets::register_job(&BTreeMap::new(), &inner_settings(&values));
            }
            match flag.get_long() {
                None => command.extend(["--".to_owned()].into_iter().chain(values)),
                Some(name) if !flag.get_action().takes_values() => words.push(format!("--{name}")),
                Some(name) => words.extend(values.iter().map(|value| format!("--{name}={value}"))),
            }
        }
        [words, command].concat()
    }
}

/// The settings within another program's options, as in `--export=ALL,HF_TOKEN=value`.
fn inner_settings(values: &[String]) -> Vec<String> {
    let pieces = values.iter().flat_map(|value| value.split([',', ' ']));
    let tails = |piece: &str| {
        let starts = piece.match_indices('=').map(|(place, _)| place + 1);
        Vec::from_iter([0].into_iter().chain(starts).map(|start| piece[start..].to_owned()))
    };
    pieces.flat_map(tails).filter(|tail| tail.contains('=')).collect()
}

/// A secret is left to the environment of whoever repeats the run. Any other value is spelled out.
fn without_secrets(assignments: &[String]) -> Vec<String> {
    let spell = |(name, value): (String, String)| match secrets::is_secret_variable(&name, &value) {
        true => name,
        false => format!("{name}={value}"),
    };
    // The launch itself reports one that is wrong.
    parse_variables(assignments.iter()).into_iter().flatten().map(spell).collect()
}

impl CodeOptions {
    fn folder(&self, kind: &str) -> Result<Option<PathBuf>, Diagnostic> {
        let Some(typed) = self.push.clone().or_else(|| self.local.then(|| ".".into())) else {
            return Ok(None);
        };
        if !WITH_COMMAND.contains(&kind) {
            let problem = format!(
                "--push and --local freeze the code of a command, and `launch {kind}` takes none"
            );
            return Err(Diagnostic::new(problem).hint("copy its files with `distgl push`"));
        }
        let refuse = |why: &dyn std::fmt::Display| {
            Diagnostic::new(format!("cannot push {}: {why}", typed.display()))
        };
        let folder = typed.canonicalize().map_err(|error| refuse(&error))?;
        if self.push.is_none()
            && crate::input::text::home().is_some_and(|home| home.starts_with(&folder))
        {
            return Err(refuse(&"it holds your whole home folder")
                .hint("name the code's folder with --push DIR"));
        }
        if folder.is_dir() { Ok(Some(folder)) } else { Err(refuse(&"it is not a folder")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(line: &str) -> String {
        let Ok(Launch::Dgl(options)) = Launch::parse(&shlex::split(line).unwrap()) else {
            panic!("{line}")
        };
        let words = options.typed.words("dgl");
        Vec::from_iter(words.iter().map(|word| secrets::mask(word))).join(" ")
    }

    #[test]
    fn the_stored_words_give_the_same_launch_without_hosts_or_secrets() {
        let words = stored(
            "dgl -i hosts -e ansible_password=hunter22 --part_config g.json --timeout 2h -T 5 --detach --local \
             --graph-format csr,coo --env A=-1 --env HF_TOKEN=okapi-0123 --extra_envs B=2 C=3 -- t.py --x",
        );
        let expected = "dgl --part-config=g.json --graph-format=csr --graph-format=coo --extra_envs=B=2 \
             --extra_envs=C=3 --env=A=-1 --env=HF_TOKEN --local --timeout=2h -- t.py --x";
        let sorted =
            |text: &str| std::collections::BTreeSet::from_iter(text.split(' ').map(str::to_owned));
        assert_eq!(sorted(&words), sorted(expected));
        let again = words.replace(" --env=HF_TOKEN", "");
        assert_eq!(stored(&again), again);
        let url =
            stored("dgl --part-config g --label pg://ada:gazelle9@db -- t.py --api-key lemur-0123");
        assert!(!url.contains("gazelle9") && !url.contains("lemur"), "{url}");
        let inner = stored(
            "dgl --part-config g --sbatch=--export=ALL,HF_TOKEN=serval-0123 --sbatch=--mem=4G -- t.py",
        );
        assert!(!inner.contains("serval") && inner.contains("--mem=4G"), "{inner}");
    }
}
