//! `launch --via`: queue one run or a sweep with a scheduler, and watch them.

use clap::{Args, CommandFactory, FromArgMatches, ValueEnum, value_parser};
use tokio::signal::unix::Signal;

use super::Options;
use super::flags::Flags;
use super::sweep::{self, Axis, Point, parse_axis};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::cli::{Cli, arguments};
use crate::jobs::runs::record::{self, Run};
use crate::jobs::runs::{Stop, queue, view, watch};
use crate::jobs::start::queued::{Queueing, Scheduler, Submitted};
use crate::jobs::start::{self, CodeSource, ReadyJob, Repeat};
use crate::nodes::{Login, Node, Result, on_all};
use crate::remote::Pool;
use crate::report::{self, counted};

#[derive(Args)]
pub struct ViaOptions {
    /// What starts the job. A scheduler is reached through the first host, and picks the nodes
    #[arg(long, value_enum, value_name = "HOW", default_value = "ssh")]
    via: Via,

    /// How many nodes the job gets [default: as many as the inventory has]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=4096))]
    nodes: Option<u16>,

    /// An option for sbatch, such as --sbatch=--partition=gpu
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    sbatch: Vec<String>,

    /// An option for spark-submit, such as --spark=--master=yarn
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    spark: Vec<String>,

    /// With --via slurm, start only once this run has succeeded
    #[arg(long, value_name = "RUN")]
    after: Vec<u32>,

    /// With --via, queue one run for each value, which replaces {NAME} in the other arguments
    #[arg(long, value_name = "NAME=A,B", value_parser = parse_axis)]
    sweep: Vec<Axis>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Via {
    Ssh,
    Slurm,
    Spark,
}

impl ViaOptions {
    /// `None` for a launch over SSH, whose `logins` are then cut down to `--nodes`.
    pub(super) fn queueing(&self, logins: &mut Vec<Login>) -> Result<Option<Queueing>> {
        let strays = [
            ("--sbatch", "slurm", !self.sbatch.is_empty() && self.via != Via::Slurm),
            ("--after", "slurm", !self.after.is_empty() && self.via != Via::Slurm),
            ("--spark", "spark", !self.spark.is_empty() && self.via != Via::Spark),
            ("--sweep", "slurm or --via spark", !self.sweep.is_empty() && self.via == Via::Ssh),
        ];
        if let Some((flag, via, _)) = strays.iter().find(|(.., is_stray)| *is_stray) {
            return Err(Diagnostic::new(format!("{flag} needs --via {via}")).into());
        }
        let slots = self.nodes.map_or(logins.len(), usize::from);
        let (scheduler, arguments) = match self.via {
            Via::Slurm => (Scheduler::Slurm, self.sbatch.clone()),
            Via::Spark => (Scheduler::Spark, self.spark.clone()),
            Via::Ssh if slots > logins.len() => {
                let selected = counted(logins.len(), "host");
                return Err(Diagnostic::new(format!(
                    "--nodes is {slots}, and the inventory gives {selected}"
                ))
                .hint("add hosts, or let Slurm pick the nodes with --via slurm")
                .into());
            }
            Via::Ssh => {
                logins.truncate(slots);
                return Ok(None);
            }
        };
        Ok(Some(Queueing {
            scheduler,
            slots,
            arguments,
            after: self.after.clone(),
            swept: Point::new(),
        }))
    }
}

impl<L: Flags> Options<L> {
    pub(super) async fn queue(
        &self,
        pool: &Pool,
        logins: Vec<Login>,
        repeat: Repeat,
        mut interrupts: Signal,
    ) -> Result<Exit> {
        if repeat.is_local {
            return Err(Diagnostic::new(
                "--local cannot go with --via: it sends each node its part over SSH",
            )
            .hint("freeze the code with --push")
            .into());
        }
        if self.cluster.is_limited() {
            Diagnostic::new(
                "-l picks the host that submits the job, and the scheduler picks its nodes",
            )
            .hint("with Slurm, name those by --sbatch=--nodelist=NAMES")
            .warn();
        }
        // All are planned before any is queued, so that a bad value costs no half of a sweep.
        let jobs = tokio::select! {
            jobs = self.plan_all(pool, logins, repeat) => jobs?,
            _ = interrupts.recv() => return Ok(Exit::INTERRUPTED),
        };
        if self.dry_run {
            for (queueing, job) in &jobs {
                report::print(&queueing.command_line(job).await?);
                view::print_dry_run(&job.rehearse().await?, &job.spec.requirements.uploads);
            }
            return Ok(Exit::SUCCESS);
        }
        let node = jobs[0].1.first_node().clone();
        let (mut runs, mut is_interrupted) = (Vec::new(), false);
        for (queueing, mut job) in jobs {
            job.spec.label =
                job.spec.label.or(runs.first().and_then(|run: &Run| run.label.clone()));
            let submitted = queueing.submit(&job).await?;
            announce(&queueing, &submitted, &node);
            runs.push(submitted.run);
            is_interrupted = futures_util::FutureExt::now_or_never(interrupts.recv()).is_some();
            if is_interrupted {
                break;
            }
        }
        if self.detach && !is_interrupted {
            let (hosts, first) = (self.cluster.inventory_flags(), runs[0].number);
            report::print(&match runs.len() {
                1 => format!(
                    "follow it with `distgl logs{hosts} -f {first}`; end it with `distgl stop{hosts} {first}`"
                ),
                _ => format!("`distgl jobs{hosts}` shows how they stand"),
            });
            return Ok(Exit::SUCCESS);
        }
        let interruption = async {
            if !is_interrupted {
                interrupts.recv().await;
            }
            let numbers = Vec::from_iter(runs.iter().map(|run| run.number.to_string())).join(", ");
            let stop = Stop { code: Exit::INTERRUPTED, reason: "interrupted by Ctrl-C".into() };
            let steps = [
                (false, "stopping", "kills what is still saving"),
                (true, "killing", "leaves without waiting"),
            ];
            for (at_once, doing, next) in steps {
                report::eprint(&format!("{doing} run {numbers}; Ctrl-C again {next}"));
                let stopping = async {
                    on_all(&runs, async |run| queue::stop(&node, run.number, &stop, at_once).await)
                        .await?;
                    // `follow_all` reports the outcomes.
                    std::future::pending().await
                };
                tokio::select! {
                    refusal = stopping => return refusal,
                    _ = interrupts.recv() => {}
                }
            }
            Ok(Exit::INTERRUPTED)
        };
        tokio::select! {
            code = follow_all(&node, &runs) => code,
            code = interruption => code,
        }
    }

    async fn plan_all(
        &self,
        pool: &Pool,
        logins: Vec<Login>,
        mut repeat: Repeat,
    ) -> Result<Vec<(Queueing, ReadyJob)>> {
        let typed = Vec::from_iter(arguments().iter().map(|it| it.to_string_lossy().into_owned()));
        let mut code = Vec::new();
        for argv in self.launcher.launcher().commands().iter().map(|command| command.argv()) {
            let is_code = |pair: &&[String]| ["-c", "-ec", "-lc"].contains(&pair[0].as_str());
            code.extend(argv.windows(2).filter(is_code).map(|pair| pair[1].clone()));
        }
        let mut jobs = Vec::new();
        for swept in sweep::points(&self.via.sweep, &typed, &code)? {
            let line = typed.iter().map(|word| sweep::fill(word, &swept));
            let filled = if swept.is_empty() { None } else { Some(Self::parse(line.collect())?) };
            let (this, mut logins) = (filled.as_ref().unwrap_or(self), logins.clone());
            this.venv.apply(&mut logins);
            let Some(queueing) = this.via.queueing(&mut logins)? else { continue };
            let words = repeat.words.iter().map(|word| sweep::fill(word, &swept)).collect();
            let queueing = Queueing { swept, ..queueing };
            let options =
                this.launch_options(Repeat { words, ..repeat.clone() }, Some(queueing.clone()))?;
            let job =
                start::prepare(pool, logins, this.launcher.launcher().as_ref(), &options).await?;
            // All of a sweep's runs get the code as it was for the first.
            if let Some(code) = job.spec.code.clone().filter(|_| !self.dry_run) {
                repeat.code = Some(CodeSource::Earlier(code));
            }
            jobs.push((queueing, job));
        }
        Ok(jobs)
    }

    /// Reads a whole `distgl launch KIND` line.
    fn parse(line: Vec<String>) -> Result<Self> {
        let parsed = Cli::command().try_get_matches_from(line).and_then(|all| {
            let launch = all.subcommand().and_then(|(_, launch)| launch.subcommand());
            Self::from_arg_matches(launch.map_or(&all, |(_, kind)| kind))
        });
        parsed.map_err(|error| {
            let text = error.to_string();
            let first = text.lines().next().unwrap_or_default().trim_start_matches("error: ");
            Diagnostic::new(format!("a value of the sweep does not fit: {first}")).into()
        })
    }
}

fn announce(queueing: &Queueing, Submitted { run, job, remarks }: &Submitted, node: &Node) {
    let place = match queueing.scheduler {
        Scheduler::Slurm => format!("as Slurm job {job}"),
        Scheduler::Spark => "with Spark".to_owned(),
    };
    remarks.lines().for_each(report::eprint);
    let values = queueing.swept.iter().map(|(name, value)| format!(" {name}={value}"));
    let values = Some(values.collect::<String>()).filter(|it| !it.is_empty());
    report::eprint(&format!(
        "run {}{} queued {place} for {}, recorded in {}",
        run.number,
        values.map_or_else(String::new, |values| format!(" ({})", values.trim())),
        counted(queueing.slots, "node"),
        node.path(&record::folder(run.number))
    ));
}

/// One after the other. The exit code is that of the first run that did not succeed.
async fn follow_all(node: &Node, runs: &[Run]) -> Result<Exit> {
    let mut first_failure = None;
    for run in runs {
        let run = queue::await_start(node, run.clone()).await?;
        if !run.nodes.is_empty() {
            let nodes = Vec::from_iter(run.nodes.iter().map(|node| node.name.as_str()));
            let processes = counted(run.processes.len(), "process");
            report::eprint(&format!(
                "run {} started: {processes} on {}",
                run.number,
                nodes.join(", ")
            ));
        }
        let all = Vec::from_iter(0..run.processes.len());
        let code =
            view::print_ending(&watch::follow(std::slice::from_ref(node), &run, &all).await?);
        first_failure = first_failure.or(Some(code).filter(|code| *code != Exit::SUCCESS));
    }
    Ok(first_failure.unwrap_or(Exit::SUCCESS))
}
