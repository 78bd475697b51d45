//! The tiny real job of `--train`. It is launched, supervised and recorded like any other.

use std::cell::OnceCell;
use std::time::Duration;

use super::findings::{Check, Finding};
use super::software::{last_line, run_python};
use super::visit::{Visit, finding_of};
use super::{Examination, VITALS};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::jobs::launchers::Launcher;
use crate::jobs::launchers::PerNode;
use crate::jobs::launchers::dgl::Dgl;
use crate::jobs::launchers::ranks::Ranks;
use crate::jobs::launchers::torch::Torch;
use crate::jobs::runs::record::Record;
use crate::jobs::runs::state::State;
use crate::jobs::runs::watch;
use crate::jobs::spec::Policy;
use crate::jobs::start::{self, Launch, LaunchOptions};
use crate::nodes::{Result, join};
use crate::remote::Pool;
use crate::request;

request! {
    LendFolder<'a> = VITALS.lend_folder(folder: String, script: &'a str) -> ();
}

const SCRIPT: &str = include_str!("node/trial.py");
const TIME_LIMIT: Duration = Duration::from_secs(300);
const GRACE: Duration = Duration::from_secs(15);

/// The caller keeps this so that it can stop the job, which would keep running after Ctrl-C.
#[derive(Default)]
pub struct Trial(OnceCell<Launch>);

impl Trial {
    pub(super) async fn run(
        &self,
        pool: &Pool,
        visits: &[Visit<'_>],
        framework: &str,
        examination: &Examination,
    ) {
        let Some(first) = visits.first() else { return };
        let folder = format!(".distgl/doctor-{:08x}", getrandom::u32().unwrap_or_default());
        let loan = LendFolder { folder: join(first.workspace(), &folder), script: SCRIPT };
        let loan = first.node.executor.begin_with_input(loan);
        if first.or_fail(Check::Train, loan.next().await).is_none() {
            return;
        }
        match self.launch(pool, visits, framework, &folder).await {
            Ok(record) => judge(&record, visits, examination),
            Err(refusal) => {
                let finding = finding_of(refusal);
                visits.iter().for_each(|visit| visit.note(Check::Train, finding.clone()));
            }
        }
        loan.end_input();
        first.or_fail(Check::Train, loan.finish(|_, _| {}).await);
    }

    async fn launch(
        &self,
        pool: &Pool,
        visits: &[Visit<'_>],
        framework: &str,
        folder: &str,
    ) -> Result<Record> {
        let script = join(folder, "trial.py");
        let ranks = |mode| Ranks::new(&["python3", &script, mode].map(str::to_owned));
        let launcher: Box<dyn Launcher> = if let ("dgl", [first, ..]) = (framework, visits) {
            let (path, parts) = (join(first.workspace(), &script), visits.len().to_string());
            run_python(first, &[&path, "partition", &parts]).await.map_err(|why| {
                Diagnostic::new(format!("{} cannot partition a graph: {why}", first.name()))
            })?;
            let graph = join(folder, "distgl_doctor.json");
            Box::new(Dgl::new(graph, ranks("dgl")))
        } else {
            Box::new(Torch { procs_per_node: PerNode::Count(1), ranks: ranks("torch") })
        };
        let logins = visits.iter().map(|visit| visit.node.login.clone()).collect();
        // A trial has nothing to save, and nobody wants to sit out an outage for it.
        let policy = Policy { patience: 20.0, stop_grace: 2.0, ..Policy::default() };
        let options =
            LaunchOptions { timeout: Some(TIME_LIMIT), grace: GRACE, policy, ..Default::default() };
        let launch =
            start::prepare(pool, logins, launcher.as_ref(), &options).await?.record().await?;
        let launch = self.0.get_or_init(|| launch);
        launch.start().await?;
        watch::follow(&launch.nodes, &launch.run, &[]).await
    }

    /// Ends the job, if it was started.
    pub async fn stop(&self) {
        if let Some(launch) = self.0.get() {
            launch.stop(Exit::INTERRUPTED, "the doctor was interrupted").await;
        }
    }
}

/// Blames the node of the process that failed first, or else all.
fn judge(record: &Record, visits: &[Visit<'_>], examination: &Examination) {
    let (run, verdict) = (&record.run, record.verdict());
    let culprit = verdict.and_then(|verdict| verdict.process);
    let fix =
        format!("read its output with {}", examination.command("logs", &run.number.to_string()));
    let finding = match verdict {
        Some(verdict) if verdict.code == Exit::SUCCESS => {
            Finding::ok(format!("run {} trained", run.number))
        }
        Some(verdict) => {
            let end = record.process_ends().find(|end| Some(end.process) == culprit);
            let words = end.and_then(|end| last_line(end.last_output.as_deref()?));
            let words = words.map(|words| format!(" ({words})")).unwrap_or_default();
            Finding::failed(
                format!(
                    "run {} {}: {}{words}",
                    run.number,
                    State::Ended(verdict.state).word(),
                    verdict.reason
                ),
                fix,
            )
        }
        None => Finding::failed(format!("run {} recorded no end", run.number), fix),
    };
    let blamed = culprit.and_then(|process| run.node_of(process)).map(|node| &node.name);
    for visit in visits.iter().filter(|visit| blamed.is_none_or(|name| name == visit.name())) {
        visit.note(Check::Train, finding.clone());
    }
}
