//! The doctor's visit to one node: the login, and what the node tells without touching any mount.

use std::io::IsTerminal;
use std::time::Duration;

use serde::Deserialize;
use tokio::time::timeout;

use super::VITALS;
use super::findings::{Chart, Check, Finding};
use crate::base::diagnostic::Diagnostic;
use crate::nodes::{Login, Node, Refusal};
use crate::remote::{self, Pool, Request};
use crate::request;

request! {
    TakeVitals<'a> = VITALS.vitals(workspace: &'a str, ports: &'a [u16]) -> Vitals;
    ReadClock = VITALS.clock() -> f64;
}

/// A mount that takes longer is dead.
pub const MOUNT_PATIENCE: Duration = Duration::from_secs(10);
const LOGIN_PATIENCE: Duration = Duration::from_secs(60);

/// Where torch's launchers meet, and where DGL's first server listens.
const USUAL_PORTS: [u16; 2] = [29500, 30050];

pub struct Visit<'a> {
    pub node: Node,
    pub chart: &'a Chart,
    pub vitals: Vitals,
    pub clock: Clock,
}

#[derive(Deserialize)]
pub struct Vitals {
    /// As `setup` recorded it, or what is wrong with that record.
    pub framework: Result<Option<String>, String>,
    /// Such as `nfs4 mount of master:/workspace`.
    pub mount: Option<String>,
    pub shared_memory: Room,
    /// The tightest bound, and its kind: `machine`, `cgroup` or `ulimit`.
    pub memory: Option<(u64, String)>,
    pub open_files: u64,
    pub held_ports: Vec<(u16, String)>,
}

/// A folder's free space, and what kept a file from being written there.
#[derive(Deserialize)]
pub struct Room {
    pub free: u64,
    pub is_there: bool,
    pub errno: Option<i32>,
    pub error: Option<String>,
}

/// In seconds.
#[derive(Clone, Copy)]
pub struct Clock {
    /// How far it is ahead of the controller's.
    pub offset: f64,
    pub uncertainty: f64,
}

impl<'a> Visit<'a> {
    /// The `login` check.
    pub async fn begin(pool: &Pool, login: &Login, chart: &'a Chart) -> Option<Self> {
        // In a terminal, the login may be waiting for the user's answer.
        let patience = if std::io::stdin().is_terminal() { 5 } else { 1 } * LOGIN_PATIENCE;
        let problem = match timeout(patience, Self::log_in(pool, login, chart)).await {
            Ok(Ok(visit)) => {
                chart.note(Check::Login, Finding::ok(format!("as {}", visit.node.survey.user)));
                return Some(visit);
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => {
                format!("no answer in {} s; its home may be a dead mount", patience.as_secs())
            }
        };
        let fix = "make sure that the machine is up and that plain `ssh` reaches it; \
                   the inventory's ansible_host, ansible_port and ansible_user say how";
        chart.note(Check::Login, Finding::failed(problem, fix));
        None
    }

    async fn log_in(pool: &Pool, login: &Login, chart: &'a Chart) -> remote::Result<Self> {
        let node = login.log_in(pool).await?;
        let vitals = node
            .executor
            .ask(TakeVitals { workspace: node.workspace(), ports: &USUAL_PORTS })
            .await?;
        let now = || jiff::Timestamp::now().as_duration().as_secs_f64();
        let asked = now();
        let time = node.executor.ask(ReadClock {}).await?;
        let uncertainty = (now() - asked) / 2.0;
        let clock = Clock { offset: time - asked - uncertainty, uncertainty };
        Ok(Self { node, chart, vitals, clock })
    }

    pub fn name(&self) -> &str {
        self.node.name()
    }

    pub fn workspace(&self) -> &str {
        self.node.workspace()
    }

    pub fn note(&self, check: Check, finding: Finding) {
        self.chart.note(check, finding);
    }

    /// Calls a primitive. If it fails, so does `check`.
    pub async fn ask<R: Request>(&self, check: Check, request: R) -> Option<R::Reply> {
        self.or_fail(check, self.node.executor.ask(request).await)
    }

    pub fn or_fail<T>(&self, check: Check, result: remote::Result<T>) -> Option<T> {
        let fix = "mend that on the node, and run `distgl doctor` again";
        let failure = |error| Finding::failed(format!("the check could not run: {error}"), fix);
        result.map_err(|error| self.note(check, failure(error))).ok()
    }
}

/// The first cause, with its hint as the fix.
pub fn finding_of(refusal: impl Into<Refusal>) -> Finding {
    let first = refusal.into().causes.into_iter().next();
    let (problem, hint) =
        first.map(|Diagnostic { message, hint, .. }| (message, hint)).unwrap_or_default();
    Finding::failed(problem, hint.unwrap_or_else(|| "mend that, and try again".to_owned()))
}
