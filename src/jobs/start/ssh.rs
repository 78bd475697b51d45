//! Gets a job's supervisors running, over the logins that the controller has. It knows no framework.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::preflight::Inspected;
use super::{ReadyJob, local};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::jobs::launchers::Slot;
use crate::jobs::runs::record::Run;
use crate::jobs::runs::{RECORDS, RUN_FILES, stopping};
use crate::jobs::spec::SPEC;
use crate::jobs::supervisor::{CLAIMS, CONTROL, HOOK, Stop, modules};
use crate::nodes::activation::ACTIVATION;
use crate::nodes::{Node, Result, gather, on_all, random_hex};
use crate::remote::Script;
use crate::{request, script};

/// The keeper inherits the activation of the preflight, so a venv's scripts run only once.
static START: Script = script!("distgl_start", &CLAIMS, &CONTROL, &RUN_FILES, &SPEC, &ACTIVATION);
pub(super) static CREATE: Script = script!("distgl_create", &START, &RECORDS);

request! {
    Rehearse<'a> = CREATE.rehearse(spec: Json, job: String, nodes: Vec<NodeFacts<'a>>, busy_ports: BTreeSet<u16>) -> Rehearsal;
    Create<'a> = CREATE.create(spec: Json, job: String, nodes: Vec<NodeFacts<'a>>, busy_ports: BTreeSet<u16>) -> Created;
    Start<'a> = START.start(
        spec: Json,
        attempt: &'a Json,
        slot: usize,
        private: &'a Json,
        modules: &'a [[&'a str; 2]],
        hook: &'a str,
    ) -> ();
}

/// The node in a slot, with all that the spec's blanks can ask of it.
#[derive(Serialize)]
pub(super) struct NodeFacts<'a> {
    name: &'a str,
    address: Ipv4Addr,
    interface: &'a str,
    user: &'a str,
    home: &'a str,
    workspace: &'a str,
    virtualenv: Option<&'a str>,
    python: &'a str,
    cpus: usize,
    packages: BTreeMap<String, String>,
}

/// What the supervisors are told, and no file holds.
#[derive(Serialize)]
struct Private<'a> {
    id: &'a str,
    /// Signs their messages.
    key: String,
    secrets: &'a [String],
    masked: &'a BTreeSet<String>,
}

/// What would be recorded and written.
#[derive(Deserialize)]
pub struct Rehearsal {
    pub run: Run,
    pub files: Vec<WrittenFile>,
}

#[derive(Deserialize)]
pub struct WrittenFile {
    pub path: String,
    pub content: String,
}

#[derive(Deserialize)]
struct Created {
    run: Run,
    attempt: Json,
}

/// A run that has its number, its ports and its record.
pub struct Launch {
    pub run: Run,
    pub nodes: Vec<Node>,
    job: ReadyJob,
    attempt: Json,
}

impl ReadyJob {
    /// Fills in the spec as a start would, and changes nothing.
    pub async fn rehearse(&self) -> Result<Rehearsal> {
        let (spec, nodes, busy_ports) = (self.spec.stored(), self.facts()?, self.busy_ports());
        self.nodes[0].node.ask(Rehearse { spec, job: random_hex::<8>(), nodes, busy_ports }).await
    }

    pub async fn record(self) -> Result<Launch> {
        let (spec, nodes, busy_ports) = (self.spec.stored(), self.facts()?, self.busy_ports());
        let create = Create { spec, job: random_hex::<8>(), nodes, busy_ports };
        let nodes = Vec::from_iter(self.nodes.iter().map(|each| each.node.clone()));
        if self.spec.is_local {
            local::agree_on_number(&nodes).await?;
        }
        let Created { run, attempt } = nodes[0].ask(create).await?;
        if self.spec.is_local {
            local::spread_record(&nodes, &self.spec, &attempt, &run).await?;
        }
        Ok(Launch { run, nodes, job: self, attempt })
    }

    fn busy_ports(&self) -> BTreeSet<u16> {
        self.nodes.iter().flat_map(|each| &each.found.busy_ports).copied().collect()
    }

    pub(super) fn facts(&self) -> Result<Vec<NodeFacts<'_>>> {
        let needs_home = self.spec.requirements.needs_home;
        gather(
            self.nodes
                .iter()
                .cycle()
                .zip(&self.slots)
                .map(|(each, slot)| facts_of(each, slot, needs_home)),
        )
    }
}

fn facts_of<'a>(
    inspected: &'a Inspected,
    slot: &'a Slot,
    needs_home: bool,
) -> Result<NodeFacts<'a>> {
    let (node, venv) = (&inspected.node, inspected.found.virtualenv.as_ref());
    let identity = node.executor.identity();
    let home = identity.environment.get("HOME").map_or("", String::as_str);
    if needs_home && !home.starts_with('/') {
        let problem = format!("{}: the login has no home folder to keep copies in", node.name());
        return Err(Diagnostic::new(problem).into());
    }
    Ok(NodeFacts {
        name: &slot.name,
        address: slot.interface.address,
        interface: &slot.interface.name,
        user: &node.survey.user,
        home: home.trim_end_matches('/'),
        workspace: node.workspace(),
        virtualenv: inspected.virtualenv(),
        python: &identity.python,
        cpus: node.survey.cpus,
        packages: venv.map(|venv| venv.packages.clone()).unwrap_or_default(),
    })
}

impl Launch {
    /// Starts the supervisors. No process starts until all of them have.
    pub async fn start(&self) -> Result<()> {
        let ReadyJob { spec, secrets, masked, .. } = &self.job;
        let key = random_hex::<32>();
        let (private, modules) =
            (&json!(Private { id: &self.run.id, key, secrets, masked }), &modules());
        let started = on_all(self.nodes.iter().enumerate(), async |(slot, node)| {
            let (spec, attempt) = (spec.stored_for(slot), &self.attempt);
            node.ask(Start { spec, attempt, slot, private, modules, hook: HOOK.source }).await
        })
        .await;
        if started.is_err() {
            self.stop(Exit::ERROR, "it could not start on all nodes").await;
        }
        started.map(drop)
    }

    /// A node that misses this hears it from its peers, or gives up waiting for them.
    pub async fn stop(&self, code: Exit, reason: &str) {
        let stop = Stop { code, reason: reason.to_owned() };
        let _ = stopping::stop_each(&self.nodes, self.run.number, &self.run.id, &stop, false).await;
    }
}

/// Starts a supervisor that joins the run's next attempt. The `charter` is from the first node's.
pub async fn rejoin(node: &Node, slot: usize, charter: &Json) -> Result<()> {
    let (spec, private, mut attempt) =
        (charter["spec"].clone(), &charter["private"], charter["attempt"].clone());
    attempt["number"] = 0.into();
    node.ask(Start {
        spec,
        attempt: &attempt,
        slot,
        private,
        modules: &modules(),
        hook: HOOK.source,
    })
    .await
}
