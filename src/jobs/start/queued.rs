//! Hands a job to a scheduler, through the first host. The job is planned for nodes that are like
//! that host, and node/distgl_driver.py starts it on those that it gets.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::preflight::{self, Inspected, PREFLIGHT};
use super::ssh::{CREATE, NodeFacts};
use super::{LaunchOptions, ReadyJob, slurm, spark};
use crate::base::diagnostic::Diagnostic;
use crate::base::secrets;
use crate::jobs::launchers::{Launcher, PerNode, Placement, Slot};
use crate::jobs::runs::queue::{self, QUEUE};
use crate::jobs::runs::record::Run;
use crate::jobs::runs::state::State;
use crate::jobs::runs::verdict::Outcome;
use crate::jobs::spec::{Files, JobSpec};
use crate::jobs::supervisor::{self, HOOK};
use crate::nodes::addresses::{Interface, RULE};
use crate::nodes::{LONG_PATIENCE, Login, Node, Result, random_hex};
use crate::remote::{Pool, Script, quote, scripts};
use crate::{request, script};

static SUBMIT: Script = script!("distgl_submit", &QUEUE, &CREATE);
static MIRROR: Script = script!("distgl_mirror", &QUEUE);
static TASK: Script = script!("distgl_task", &MIRROR, &QUEUE, &CREATE, &PREFLIGHT, &RULE);
static DRIVER: Script = script!("distgl_driver", &TASK);

request! {
    Submit<'a> = SUBMIT.submit(
        spec: Json,
        nodes: Vec<NodeFacts<'a>>,
        ticket: Json,
        order: Json,
        modules: Vec<[&'a str; 2]>,
        arguments: Vec<String>,
    ) -> Submitted;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheduler {
    Slurm,
    Spark,
}

/// How a job is queued.
#[derive(Clone, Debug)]
pub struct Queueing {
    pub scheduler: Scheduler,
    pub slots: usize,
    /// The user's own, for the scheduler's command.
    pub arguments: Vec<String>,
    /// The runs that must succeed first.
    pub after: Vec<u32>,
    /// Its values in a sweep.
    pub swept: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub struct Submitted {
    pub run: Run,
    /// The scheduler's id for it.
    pub job: String,
    /// What the scheduler said while it took the job.
    pub remarks: String,
}

impl Scheduler {
    pub fn name(self) -> &'static str {
        match self {
            Self::Slurm => "Slurm",
            Self::Spark => "Spark",
        }
    }
}

impl Queueing {
    /// Logs in to the first host alone.
    pub(super) async fn place(
        &self,
        pool: &Pool,
        logins: Vec<Login>,
        launcher: &dyn Launcher,
    ) -> Result<(Vec<Inspected>, Placement)> {
        match self.scheduler {
            Scheduler::Slurm => slurm::check(&self.arguments, !self.after.is_empty())?,
            Scheduler::Spark => spark::check(&self.arguments)?,
        }
        if self.arguments.iter().any(|argument| secrets::mask(argument) != *argument) {
            return Err(Diagnostic::new("an argument for the scheduler holds a secret")
                .hint("every user can see those; give it to the job with --env alone")
                .into());
        }
        self.refuse_tie(launcher, &logins, &Files::new())?;
        let login = logins.first().ok_or_else(|| Diagnostic::new("no host is selected"))?;
        let cards = if launcher.counts_cards(login) { self.cards()? } else { 0 };
        let per_node = PerNode::of_host(login)?;
        let first = preflight::inspect(&login.reach(pool).await?).await?;
        let (node, venv) = (&first.node, first.found.virtualenv.as_ref());
        preflight::warn_about(std::slice::from_ref(&first), &[]);
        let slot = |index: usize| Slot {
            name: if index == 0 { node.name().to_owned() } else { format!("node-{index}") },
            groups: Vec::new(),
            workspace: node.workspace().to_owned(),
            interfaces: Vec::new(),
            interface: Interface { name: "INTERFACE".into(), address: Ipv4Addr::UNSPECIFIED },
            cards,
            per_node,
            torch: venv.and_then(|venv| venv.packages.get("torch").cloned()),
            inherited: node.executor.identity().environment.keys().cloned().collect(),
        };
        let slots = (0..self.slots).map(slot).collect();
        Ok((
            vec![first],
            Placement { slots, files: Files::new(), answer: String::new(), frozen: None },
        ))
    }

    fn cards(&self) -> Result<usize> {
        let problem =
            "`gpu` counts a node's cards, and the nodes of a queued job are not known yet";
        let (cards, hint) = match self.scheduler {
            Scheduler::Slurm => {
                (slurm::cards(&self.arguments), "add --sbatch=--gpus-per-node=N, or give a number")
            }
            Scheduler::Spark => (None, "give a number"),
        };
        Ok(cards.ok_or_else(|| Diagnostic::new(problem).hint(hint))?)
    }

    fn refuse_tie(&self, launcher: &dyn Launcher, logins: &[Login], files: &Files) -> Result<()> {
        let Some(tie) = launcher.tie_to_nodes(logins, files) else { return Ok(()) };
        let (kind, name) = (launcher.kind(), self.scheduler.name());
        let problem = format!("`launch {kind}` cannot run on the nodes that {name} picks: {tie}");
        Err(Diagnostic::new(problem).hint("without --via, it runs on the inventory's nodes").into())
    }

    pub(super) fn plan(
        &self,
        launcher: &dyn Launcher,
        placement: &mut Placement,
    ) -> Result<JobSpec> {
        self.refuse_tie(launcher, &[], &placement.files)?;
        let spec = launcher.plan(placement).map_err(|mut problem| {
            problem.hint = problem.hint.take().map(|hint| hint.replace("with -l", "with --nodes"));
            problem
        })?;
        "node-0".clone_into(&mut placement.slots[0].name);
        // The record of a queued run is always whole in the first host's workspace.
        Ok(JobSpec { is_local: false, ..spec })
    }

    /// An earlier run may yet make the files. Each node checks its own when the job starts.
    pub(super) async fn check(
        &self,
        first: &Inspected,
        spec: &JobSpec,
        options: &LaunchOptions,
    ) -> Result<()> {
        match self.after.is_empty() {
            true => preflight::check_files(first, spec, options).await,
            false => Ok(()),
        }
    }

    /// The scheduler's ids for those of the earlier runs that have not ended.
    async fn awaited_jobs(&self, node: &Node) -> Result<Vec<String>> {
        let mut jobs = Vec::new();
        for &number in &self.after {
            let record = queue::read(node, number).await?;
            let job = record.queue.and_then(|queue| queue.job);
            let problem = match (record.state, job) {
                (State::Ended(Outcome::Succeeded), _) => continue,
                (State::Queued | State::Running, Some(job))
                    if record.run.via == Some(self.via()) =>
                {
                    jobs.push(job);
                    continue;
                }
                (State::Queued | State::Running, _) => {
                    format!("{} does not run it", self.scheduler.name())
                }
                (state, _) => format!("its state is `{}`", state.word()),
            };
            return Err(Diagnostic::new(format!(
                "--after cannot wait for run {number}: {problem}"
            ))
            .into());
        }
        Ok(jobs)
    }

    fn via(&self) -> String {
        self.scheduler.name().to_lowercase()
    }

    async fn all_arguments(&self, job: &ReadyJob) -> Result<Vec<String>> {
        let after = self.awaited_jobs(job.first_node()).await?;
        let must_be_alone = !job.spec.claims.is_empty();
        Ok(match self.scheduler {
            Scheduler::Slurm => {
                slurm::arguments(&self.arguments, self.slots, must_be_alone, &after)
            }
            Scheduler::Spark => self.arguments.clone(),
        })
    }

    /// For `--dry-run`.
    pub async fn command_line(&self, job: &ReadyJob) -> Result<String> {
        let program = match self.scheduler {
            Scheduler::Slurm => "sbatch",
            Scheduler::Spark => "spark-submit",
        };
        let words = self.all_arguments(job).await?;
        Ok(words.iter().fold(program.to_owned(), |line, word| format!("{line} {}", quote(word))))
    }

    pub async fn submit(&self, job: &ReadyJob) -> Result<Submitted> {
        let (first, arguments) = (&job.nodes[0], self.all_arguments(job).await?);
        let node = &first.node;
        let swept = self.swept.iter().map(|(name, value)| (name, secrets::mask(value)));
        let swept = BTreeMap::from_iter(swept);
        let ticket =
            json!({"via": self.via(), "slots": self.slots, "after": self.after, "swept": swept});
        let order = json!({
            "id": random_hex::<8>(),
            "workspace": node.workspace(),
            "virtualenv": {"path": node.survey.virtualenv.path, "is_needed": first.virtualenv().is_some()},
            "needs": job.spec.requirements.needs,
            "must_share": job.spec.requirements.shared_folders.first().map(|(_, what)| what),
            "application": (self.scheduler == Scheduler::Spark).then_some(spark::APPLICATION.source),
            "secrets": job.secrets,
            "masked": job.masked,
            "supervisor": supervisor::modules(),
            "hook": HOOK.source,
        });
        let mut modules = Vec::new();
        [&scripts::CORE, &DRIVER].into_iter().for_each(|script| script.add_to(&mut modules));
        let (spec, nodes) = (job.spec.stored(), job.facts()?);
        let submit = Submit { spec, nodes, ticket, order, modules, arguments };
        node.within(LONG_PATIENCE, node.executor.ask(submit)).await
    }
}

impl ReadyJob {
    pub fn first_node(&self) -> &Node {
        &self.nodes[0].node
    }
}
