//! The Python that supervises a job on each node, and the calls that reach it.

use serde::{Deserialize, Serialize};

use super::readings;
use super::runs::record::NodeRecord;
use crate::base::exit::Exit;
use crate::nodes::gpus::NVIDIA;
use crate::nodes::{JSON, SYSTEM};
use crate::remote::{Script, scripts};
use crate::{request, script};

static SHARED_MEMORY: Script = script!("distgl_shm", &SYSTEM);
static LEDGER: Script = script!("distgl_ledger", &SHARED_MEMORY, &JSON, &scripts::FAMILY);
static NOTE: Script = script!("distgl_note", &SYSTEM, &JSON);
pub static CLAIMS: Script = script!("distgl_claims", &SYSTEM);
pub static CONTROL: Script = script!("distgl_control", &LEDGER, &NOTE);

/// What a supervisor may import once it has left the executor. The last one starts it.
static MODULES: &[&Script] = &[
    &script!("distgl_attempt"),
    &script!("distgl_child"),
    &script!("distgl_door"),
    &script!("distgl_farewell"),
    &script!("distgl_notices"),
    &script!("distgl_output"),
    &script!("distgl_peers"),
    &script!("distgl_reports"),
    &script!("distgl_restart"),
    &script!("distgl_schedule"),
    &script!("distgl_spawn"),
    &script!("distgl_stacks"),
    &script!("distgl_supervisor"),
    &script!("distgl_threads"),
    &script!("distgl_verdict"),
    &script!("distgl_vigil"),
    &script!("distgl_wire"),
    &readings::METER,
    &readings::READINGS,
    &readings::SERIES,
    &NVIDIA,
    &script!("distgl_keeper"),
];

/// Each with its name and its source.
pub fn modules() -> Vec<[&'static str; 2]> {
    MODULES.iter().map(|script| [script.name, script.source]).collect()
}

/// Runs inside the job's own Pythons.
pub static HOOK: Script = script!("distgl_hook");

request! {
    /// Returns once nothing of the job is left on the node, with its record if the supervisor gave it.
    pub Wait<'a> = CONTROL.wait(number: u32, job: &'a str, stop: Option<&'a Stop>, at_once: bool) -> Option<NodeRecord>;
    /// Null where no supervisor of the login's user can answer.
    pub Inquire<'a> = CONTROL.inquire(number: u32, job: &'a str, question: &'a str) -> serde_json::Value;
    pub WorkspaceOf<'a> = CONTROL.workspace_of(job: &'a str) -> Option<String>;
    pub Traces<'a> = CONTROL.traces(jobs: &'a [&'a str]) -> Vec<Trace>;
    pub Forget<'a> = CONTROL.forget(jobs: &'a [&'a str]) -> ();
    /// Removes the processes and shared memory of jobs that lost their supervisor.
    pub Sweep = CONTROL.sweep() -> Swept;
}

/// Supervisors that an earlier release started take exactly these fields.
#[derive(Debug, Serialize)]
pub struct Stop {
    pub code: Exit,
    pub reason: String,
}

/// What a node knows of a run, apart from the workspace.
#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Trace {
    Running,
    /// The workspace could not take the record, and this much of it is left.
    Ended(NodeRecord),
    /// A supervisor had the job, and is gone without a verdict.
    Vanished,
    Nothing,
}

#[derive(Debug, Deserialize)]
pub struct Swept {
    pub processes: usize,
    pub files: usize,
    /// Processes that even SIGKILL did not end.
    pub survivors: usize,
}
