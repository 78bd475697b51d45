//! `distgl launch`: plan a job, start it, and watch it.

mod attached;
mod flags;
mod partition;
mod policy;
mod repeat;
mod rerun;
mod sweep;
mod via;

use std::collections::BTreeMap;
use std::time::Duration;

use clap::{Args, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

use self::flags::{Dgl, Dorylus, Flags, Gigl, Pbg, Torch};
pub use self::partition::{Partition, hide_idle_flag};
use self::policy::PolicyFlags;
use self::repeat::{CodeOptions, Typed};
pub use self::rerun::Rerun;
use self::via::ViaOptions;
use super::nodes::{ClusterOptions, VenvOption, conclude};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::jobs::runs::{record, view};
use crate::jobs::staging::{Staging, Transfer, parse_input, parse_output};
use crate::jobs::start::queued::Queueing;
use crate::jobs::start::{self, LaunchOptions, Repeat};
use crate::nodes::{Login, Result};
use crate::remote::Pool;
use crate::report;

#[derive(Subcommand)]
pub enum Launch {
    /// DistDGL: servers, trainers and samplers on every node
    Dgl(Options<Dgl>),
    /// Dorylus: graph servers and weight servers
    Dorylus(Options<Dorylus>),
    /// GiGL: one process on each compute node and each storage node
    Gigl(Options<Gigl>),
    /// The same as `distgl partition`. It is here for `rerun`
    #[command(hide = true)]
    Partition(Options<Partition>),
    /// PyTorch-BigGraph: one trainer on every node
    Pbg(Options<Pbg>),
    /// torch.distributed: equal ranks on every node
    Torch(Options<Torch>),
}

#[derive(Args)]
#[command(mut_arg("timeout", |connecting| connecting.long("connect-timeout")))]
pub struct Options<L: Args> {
    #[command(flatten)]
    typed: Typed,

    #[command(flatten)]
    launcher: L,

    #[command(flatten)]
    venv: VenvOption,

    /// Set a variable for every process. With no value, it is copied from this environment
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,

    #[command(flatten)]
    code: CodeOptions,

    /// A name for the run, which `distgl jobs` shows
    #[arg(long, value_name = "TEXT", value_parser = parse_label)]
    label: Option<String>,

    /// Print every process with its variables, and start nothing
    #[arg(long)]
    dry_run: bool,

    /// Return as soon as the job has started
    #[arg(long)]
    detach: bool,

    /// End the job after this long: seconds, or such as 90m or 12h
    #[arg(long = "timeout", value_name = "TIME", value_parser = parse_duration)]
    time_limit: Option<Duration>,

    /// How long servers may outlive the finished trainers
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "15")]
    grace: Duration,

    #[command(flatten)]
    policy: PolicyFlags,

    /// Before the job, bring a file or folder from hdfs:// or webhdfs:// into the workspace
    #[arg(long, value_name = "URL=PATH", value_parser = parse_input)]
    stage_in: Vec<Transfer>,

    /// Once the job has succeeded, store a file or folder under a new name
    #[arg(long, value_name = "PATH=URL", value_parser = parse_output)]
    stage_out: Vec<Transfer>,

    /// Let staging replace stored results, and files in the workspace that it did not put there
    #[arg(long)]
    stage_overwrite: bool,

    #[command(flatten)]
    via: ViaOptions,

    #[command(flatten)]
    cluster: ClusterOptions,
}

impl Launch {
    pub async fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Dgl(options) => options.run().await,
            Self::Dorylus(options) => options.run().await,
            Self::Gigl(options) => options.run().await,
            Self::Partition(options) => options.run().await,
            Self::Pbg(options) => options.run().await,
            Self::Torch(options) => options.run().await,
        }
    }
}

impl<L: Flags> Options<L> {
    pub async fn run(mut self) -> anyhow::Result<Exit> {
        let kind = self.launcher.launcher().kind();
        let (pool, mut logins, repeat) = self.typed.load(kind, &self.code, &self.cluster)?;
        self.venv.apply(&mut logins);
        logins.iter_mut().for_each(|login| self.launcher.adjust(login));
        Ok(conclude(self.launch(&pool, logins, repeat).await))
    }

    fn launch_options(&self, repeat: Repeat, queueing: Option<Queueing>) -> Result<LaunchOptions> {
        Ok(LaunchOptions {
            repeat,
            label: self.label.clone(),
            environment: parse_variables(self.launcher.variables().iter().chain(&self.env))?,
            timeout: self.time_limit,
            grace: self.grace,
            policy: self.policy.policy(),
            staging: Staging {
                stage_in: self.stage_in.clone(),
                stage_out: self.stage_out.clone(),
                stage_overwrite: self.stage_overwrite,
            },
            inventory_flags: self.cluster.inventory_flags(),
            is_dry_run: self.dry_run,
            queueing,
        })
    }

    async fn launch(&self, pool: &Pool, mut logins: Vec<Login>, repeat: Repeat) -> Result<Exit> {
        let mut interrupts = signal(SignalKind::interrupt())
            .map_err(|error| Diagnostic::new(format!("cannot watch for Ctrl-C: {error}")))?;
        if self.via.queueing(&mut logins)?.is_some() {
            return self.queue(pool, logins, repeat, interrupts).await;
        }
        let options = self.launch_options(repeat, None)?;
        let launcher = self.launcher.launcher();
        let job = tokio::select! {
            job = start::prepare(pool, logins, launcher.as_ref(), &options) => job?,
            _ = interrupts.recv() => return Ok(Exit::INTERRUPTED),
        };
        if self.dry_run {
            view::print_dry_run(&job.rehearse().await?, &job.spec.requirements.uploads);
            return Ok(Exit::SUCCESS);
        }

        let launch = job.record().await?;
        launch.start().await?;
        let (run, number) = (&launch.run, launch.run.number);
        view::print_start(run, &launch.nodes[0].path(&record::folder(number)));
        if self.detach {
            let hosts = &options.inventory_flags;
            report::print(&format!(
                "follow it with `distgl logs{hosts} -f {number}`; end it with `distgl stop{hosts} {number}`"
            ));
            return Ok(Exit::SUCCESS);
        }
        attached::attend(&launch.nodes, run, &mut interrupts).await
    }
}

fn parse_label(text: &str) -> std::result::Result<String, &'static str> {
    let is_fit =
        (1..=200).contains(&text.trim().chars().count()) && !text.contains(char::is_control);
    is_fit.then(|| text.trim().to_owned()).ok_or("expected one line of 1 to 200 characters")
}

fn parse_duration(text: &str) -> std::result::Result<Duration, String> {
    let units = [('s', 1.0), ('m', 60.0), ('h', 3600.0), ('d', 86400.0)];
    let with_unit = units.iter().find_map(|&(unit, size)| Some((text.strip_suffix(unit)?, size)));
    let (number, size) = with_unit.unwrap_or((text, 1.0));
    (number.parse::<f64>().ok())
        .and_then(|number| Duration::try_from_secs_f64(number * size).ok())
        .ok_or_else(|| "expected seconds, or a number with s, m, h or d".to_owned())
}

/// No message quotes a value, which may be a secret.
fn parse_variables<'a>(
    assignments: impl Iterator<Item = &'a String>,
) -> std::result::Result<BTreeMap<String, String>, Diagnostic> {
    let parse = |assignment: &String| {
        let (name, value) = match assignment.split_once('=') {
            Some((name, value)) => (name, Some(value.to_owned())),
            None => (assignment.as_str(), None),
        };
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_name {
            return Err(Diagnostic::new(
                "--env takes NAME=VALUE, with a name of letters, digits and `_`",
            ));
        }
        let value = value.or_else(|| std::env::var(name).ok()).ok_or_else(|| {
            Diagnostic::new(format!(
                "--env {name} has no value, and this environment does not set it"
            ))
        })?;
        Ok((name.to_owned(), value))
    };
    assignments.map(parse).collect()
}
