//! The tiny real job of `--train`. It is launched, supervised and recorded like any other.

use std::cell::OnceCell;
use std::time::Duration;

use clap::{Args, Parser};
use serde_json::json;

use super::findings::{Check, Finding};
use super::patient::{Patient, finding_of};
use super::software::{last_line, run_python};
use super::{Settings, VITALS};
use crate::diagnostic::Diagnostic;
use crate::exit::Exit;
use crate::jobs::Result;
use crate::jobs::launchers::Launcher;
use crate::jobs::launchers::dgl::Dgl;
use crate::jobs::launchers::torch::Torch;
use crate::jobs::record::Record;
use crate::jobs::site::join;
use crate::jobs::start::{self, Plan};
use crate::jobs::watch::{self, Stop};
use crate::remote::Pool;

const SCRIPT: &str = include_str!("node/trial.py");
const TIME_LIMIT: Duration = Duration::from_secs(300);
const GRACE: Duration = Duration::from_secs(15);

/// Outlives the examination, since the job would outlive an interrupted controller.
#[derive(Default)]
pub struct Trial(OnceCell<Plan>);

#[derive(Parser)]
struct Flags<L: Args> {
    #[command(flatten)]
    launcher: L,
}

fn launcher<L: Args + Launcher + 'static>(flags: &[&str]) -> Result<Box<dyn Launcher>> {
    let parsed = Flags::<L>::try_parse_from(["launch"].iter().chain(flags));
    Ok(Box::new(parsed.map_err(|error| Diagnostic::new(error.to_string()))?.launcher))
}

impl Trial {
    pub(super) async fn run(
        &self,
        pool: &Pool,
        patients: &[Patient<'_>],
        framework: &str,
        settings: &Settings,
    ) {
        let Some(first) = patients.first() else { return };
        let folder = format!(".distgl/doctor-{:08x}", getrandom::u32().unwrap_or_default());
        let arguments = json!({"folder": join(first.workspace(), &folder), "script": SCRIPT});
        let loan = first.contact.executor.start_with_input(&VITALS, "lend_folder", arguments);
        if first.or_fail(Check::Train, loan.next().await).is_none() {
            return;
        }
        match self.launch(pool, patients, framework, &folder).await {
            Ok(record) => judge(&record, patients, settings),
            Err(refusal) => {
                let finding = finding_of(refusal);
                patients.iter().for_each(|patient| patient.note(Check::Train, finding.clone()));
            }
        }
        loan.end_input();
        first.or_fail(Check::Train, loan.finish::<()>(|_, _| {}).await);
    }

    async fn launch(
        &self,
        pool: &Pool,
        patients: &[Patient<'_>],
        framework: &str,
        folder: &str,
    ) -> Result<Record> {
        let script = join(folder, "trial.py");
        let launcher = if let ("dgl", [first, ..]) = (framework, patients) {
            let (path, parts) = (join(first.workspace(), &script), patients.len().to_string());
            run_python(first, &[&path, "partition", &parts]).await.map_err(|why| {
                Diagnostic::new(format!("{} cannot partition a graph: {why}", first.name()))
            })?;
            let graph = join(folder, "distgl_doctor.json");
            launcher::<Dgl>(&["--part-config", &graph, "--", "python3", &script, "dgl"])?
        } else {
            launcher::<Torch>(&["--", "python3", &script, "torch"])?
        };
        let members = patients.iter().map(|patient| patient.contact.member.clone()).collect();
        let settings =
            start::Settings { timeout: Some(TIME_LIMIT), grace: GRACE, ..Default::default() };
        let plan = Plan::make(pool, members, launcher.as_ref(), settings).await?;
        let plan = self.0.get_or_init(|| plan);
        plan.start().await?;
        watch::follow(&plan.posts(), &plan.run, &[]).await
    }

    /// Ends the job, if it was started.
    pub async fn stop(&self) {
        let Some(plan) = self.0.get() else { return };
        let stop = Stop { code: Exit::INTERRUPTED, reason: "the doctor was interrupted".into() };
        // A node that misses this hears it from its peers.
        let _ = watch::stop(&plan.posts(), plan.run.number.into(), &plan.run.id, &stop).await;
    }
}

/// Blames the node of the process that failed first, or else all.
fn judge(record: &Record, patients: &[Patient<'_>], settings: &Settings) {
    let (run, verdict) = (&record.run, record.verdict());
    let culprit = verdict.and_then(|verdict| verdict.process);
    let fix = format!("read its output with {}", settings.command("logs", &run.number.to_string()));
    let finding = match verdict {
        Some(verdict) if verdict.code == Exit::SUCCESS => {
            Finding::ok(format!("run {} trained", run.number))
        }
        Some(verdict) => {
            let end = record.process_ends().find(|end| Some(end.process) == culprit);
            let words = end.and_then(|end| last_line(end.last_output.as_deref()?));
            let words = words.map(|words| format!(" ({words})")).unwrap_or_default();
            Finding::failed(
                format!("run {} {}: {}{words}", run.number, verdict.state, verdict.reason),
                fix,
            )
        }
        None => Finding::failed(format!("run {} died", run.number), fix),
    };
    let blamed = culprit
        .and_then(|process| run.processes.get(process))
        .map(|process| run.node_name(process.node));
    for patient in
        patients.iter().filter(|patient| blamed.is_none_or(|name| name == patient.name()))
    {
        patient.note(Check::Train, finding.clone());
    }
}
