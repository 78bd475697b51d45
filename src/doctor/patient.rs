//! A node that is logged in to, and what it tells without touching any mount.

use std::io::IsTerminal;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use tokio::time::timeout;

use super::VITALS;
use super::findings::{Chart, Check, Finding};
use crate::jobs::members::{Contact, Member};
use crate::jobs::network::choose_interface;
use crate::jobs::site::{Facts, Location};
use crate::jobs::view::now;
use crate::jobs::{Refusal, scripts};
use crate::remote::{self, Pool, Script};

/// A mount that takes longer is dead.
pub const MOUNT_PATIENCE: Duration = Duration::from_secs(10);
const LOGIN_PATIENCE: Duration = Duration::from_secs(60);

/// Where torch's launchers meet, and where DGL's first server listens.
const USUAL_PORTS: [u16; 2] = [29500, 30050];

pub struct Patient<'a> {
    pub contact: Contact,
    pub chart: &'a Chart,
    /// Only what it says of the user and the network is meaningful.
    pub facts: Facts,
    pub vitals: Vitals,
    pub clock: Clock,
}

#[derive(Deserialize)]
pub struct Vitals {
    #[serde(flatten)]
    pub location: Location,
    /// As `setup` recorded it.
    pub framework: Option<String>,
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

impl<'a> Patient<'a> {
    /// The `login` check.
    pub async fn admit(
        pool: &Pool,
        member: Member,
        chart: &'a Chart,
        is_alone: bool,
    ) -> Option<Self> {
        // In a terminal, the login may be waiting for the user's answer.
        let patience = if std::io::stdin().is_terminal() { 5 } else { 1 } * LOGIN_PATIENCE;
        let problem = match timeout(patience, Self::log_in(pool, member, chart)).await {
            Ok(Ok(patient)) => {
                chart.note(Check::Login, Finding::ok(format!("as {}", patient.facts.user)));
                patient.choose_address(is_alone);
                return Some(patient);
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

    async fn log_in(pool: &Pool, member: Member, chart: &'a Chart) -> remote::Result<Self> {
        let executor = pool.connection(&member.target).executor(&member.runner).await?;
        // The real folders could hang, so they get checks of their own.
        let network = json!({
            "workspace": "/dev/null", "virtualenv": "/dev/null", "cluster_address": member.cluster_address,
        });
        let rest = json!({
            "workspace": member.workspace, "virtualenv": member.virtualenv_path, "ports": USUAL_PORTS,
        });
        let (facts, vitals) = tokio::try_join!(
            executor.call(&scripts::SURVEY, "survey", network),
            executor.call(&VITALS, "vitals", rest)
        )?;
        let asked = now();
        let time: f64 = executor.call(&VITALS, "clock", json!({})).await?;
        let uncertainty = (now() - asked) / 2.0;
        let clock = Clock { offset: time - asked - uncertainty, uncertainty };
        Ok(Self { contact: Contact { member, executor }, chart, facts, vitals, clock })
    }

    fn choose_address(&self, is_alone: bool) {
        match choose_interface(&self.contact.member, &self.facts, is_alone) {
            Ok(interface) => self.chart.address.set(Some(interface.address)),
            Err(problem) => {
                let fix = "set its cluster_address to an address that it owns";
                self.note(Check::Tcp, Finding::failed(problem.to_string(), fix));
            }
        }
    }

    pub fn name(&self) -> &str {
        self.contact.name()
    }

    pub fn workspace(&self) -> &str {
        &self.vitals.location.workspace
    }

    pub fn note(&self, check: Check, finding: Finding) {
        self.chart.note(check, finding);
    }

    /// Calls a primitive. If it fails, so does `check`.
    pub async fn ask<T: DeserializeOwned>(
        &self,
        check: Check,
        script: &Script,
        function: &str,
        arguments: Json,
    ) -> Option<T> {
        self.or_fail(check, self.contact.executor.call(script, function, arguments).await)
    }

    pub fn or_fail<T>(&self, check: Check, result: remote::Result<T>) -> Option<T> {
        let fix = "mend that on the node, and run `distgl doctor` again";
        let failure = |error| Finding::failed(format!("the check could not run: {error}"), fix);
        result.map_err(|error| self.note(check, failure(error))).ok()
    }
}

/// The first cause, with its hint as the fix.
pub fn finding_of(refusal: Refusal) -> Finding {
    let (problem, hint) = refusal
        .causes
        .into_iter()
        .map(|cause| (cause.message, cause.hint))
        .next()
        .unwrap_or_default();
    Finding::failed(problem, hint.unwrap_or_else(|| "mend that, and try again".to_owned()))
}
