//! From a launcher to a planned job, and from that to supervisors on the nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::launchers::Launcher;
use super::members::{Member, on_all};
use super::model::{Job, Process};
use super::record::{self, Run, RunNode, RunProcess};
use super::site::{Node, Site, port_claim};
use super::staging::Staging;
use super::watch::{self, Post, Stop};
use super::{Result, preflight, scripts};
use crate::diagnostic::Diagnostic;
use crate::exit::Exit;
use crate::remote::Pool;
use crate::secrets;

const USUAL_SUPERVISOR_PORT: u16 = 29400;

/// What holds for a job of any kind.
#[derive(Debug, Default)]
pub struct Settings {
    /// Set for every process, over the launcher's own.
    pub environment: BTreeMap<String, String>,
    pub timeout: Option<Duration>,
    /// How long services may outlive the work.
    pub grace: Duration,
    pub staging: Staging,
    pub is_dry_run: bool,
}

/// A job that has passed the preflight.
pub struct Plan {
    pub site: Site,
    pub job: Job,
    pub run: Run,
    settings: Settings,
    port: u16,
    /// The texts that the supervisors mask.
    secrets: BTreeSet<String>,
}

pub(super) fn random_hex<const BYTES: usize>() -> std::result::Result<String, Diagnostic> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes)
        .map_err(|error| Diagnostic::new(format!("no randomness: {error}")))?;
    Ok(hex::encode(bytes))
}

impl Plan {
    pub async fn make(
        pool: &Pool,
        members: Vec<Member>,
        launcher: &dyn Launcher,
        settings: Settings,
    ) -> Result<Self> {
        let secrets = secrets::register_job(&settings.environment, &launcher.command().argv());
        let (files, staging) = (launcher.files_to_read(), &settings.staging);
        let mut site = Site::survey(pool, launcher.choose(members)?, &files).await?;
        preflight::check_site(&site).await?;
        staging.check(&mut site, &files, &settings.environment, settings.is_dry_run).await?;
        if let Some(inquiry) = launcher.inquiry(&site)? {
            site.answer = inquiry.put_to(&site.nodes[0], &settings.environment).await?;
        }
        let mut job = launcher.plan(&mut site)?;
        job.needs.retain(|need| !staging.brings(&site, &need.path));
        for process in &mut job.processes {
            process.environment.extend(settings.environment.clone());
        }
        let port = site.free_ports(USUAL_SUPERVISOR_PORT, 1)?;
        preflight::check_job(&site, &job, settings.is_dry_run).await?;
        staging.surround(&site, &mut job, &settings.environment);
        if launcher.command().hides_hook() {
            Diagnostic::new(
                "this command keeps distgl from seeing a failure before the process exits",
            )
            .hint("set PYTHONPATH with --env, and run Python without -I, -E and -S")
            .warn();
        }
        if !settings.is_dry_run {
            super::upload::upload(&site.nodes[0], &job.uploads).await?;
        }
        let run = describe(&site, &job, launcher)?;
        Ok(Self { site, job, run, settings, port, secrets })
    }

    /// Records the run and starts its supervisors. No process starts until all of them have.
    pub async fn start(&self) -> Result<()> {
        self.create_record().await?;
        let key = random_hex::<32>()?;
        let modules = scripts::SUPERVISOR.map(|script| [script.name, script.source]);
        let started = on_all(self.site.nodes.iter().enumerate(), async |(index, node)| {
            let job = self.orders_for(index, node, &key);
            let arguments = json!({"job": job, "modules": modules, "hook": scripts::HOOK.source});
            node.contact.ask::<()>(&scripts::CONTROL, "start", arguments).await
        })
        .await;
        if started.is_err() {
            let stop = Stop { code: Exit::ERROR, reason: "it could not start on all nodes".into() };
            // Where this fails too, the supervisors give up waiting for their peers.
            let _ = watch::stop(&self.posts(), self.run.number.into(), &self.run.id, &stop).await;
        }
        started.map(drop)
    }

    pub fn posts(&self) -> Vec<Post> {
        let post = |node: &Node| Post {
            contact: node.contact.clone(),
            location: node.facts.location.clone(),
        };
        self.site.nodes.iter().map(post).collect()
    }

    async fn create_record(&self) -> Result<()> {
        let (first, number) = (&self.site.nodes[0], self.run.number);
        let path = self.site.run_folder() + "/run.json";
        let mut files = vec![json!({"path": path, "content": format!("{:#}\n", json!(self.run))})];
        files.extend(self.job.files.iter().map(|file| json!(file)));
        let arguments = json!({"workspace": first.workspace(), "number": number, "files": files});
        match first.contact.ask(&scripts::RECORDS, "create", arguments).await? {
            true => Ok(()),
            false => Err(Diagnostic::new(format!("another launch has just become run {number}"))
                .hint("launch again")
                .into()),
        }
    }

    /// All that one node's supervisor knows.
    fn orders_for(&self, index: usize, node: &Node, key: &str) -> Json {
        let folder = self.site.run_folder();
        let process = |(process, recorded): (&Process, &RunProcess)| {
            if process.node != index {
                let Process { node, phase, wave, duty, .. } = process;
                return json!({"node": node, "phase": phase, "wave": wave, "duty": duty});
            }
            let mut orders = json!(process);
            orders["label"] = process.label().into();
            orders["log"] = recorded.log.as_str().into();
            orders
        };
        let ports = self.site.ports.iter().map(|&port| port_claim(port));
        let peers = self.run.nodes.iter().map(|n| json!({"name": n.name, "address": n.address}));
        json!({
            "id": self.run.id,
            "number": self.run.number,
            "key": key,
            "node": index,
            "nodes": peers.collect::<Vec<_>>(),
            "port": self.port,
            "workspace": node.workspace(),
            "virtualenv": node.virtualenv(),
            "folder": folder,
            "processes": self.job.processes.iter().zip(&self.run.processes).map(process).collect::<Vec<_>>(),
            "claims": self.job.claims.iter().cloned().chain(ports).collect::<BTreeSet<_>>(),
            "shared_memory_names": self.job.shared_memory_names,
            "files": self.run.files,
            "secrets": self.secrets,
            "timeout": self.settings.timeout.map(|limit| limit.as_secs_f64()),
            "grace": self.settings.grace.as_secs_f64(),
        })
    }
}

/// The job as its record and `--dry-run` show it: without secrets.
fn describe(site: &Site, job: &Job, launcher: &dyn Launcher) -> Result<Run> {
    let masked = |words: &[String]| words.iter().map(|word| secrets::mask(word).into()).collect();
    let variable = |(name, value): (&String, &String)| {
        let shown = if secrets::is_secret_variable(name, value) { secrets::MASK } else { value };
        (name.clone(), shown.to_owned())
    };
    let process = |process: &Process| RunProcess {
        node: process.node,
        role: process.role.to_owned(),
        number: process.number,
        argv: masked(&process.argv),
        environment: process.environment.iter().map(variable).collect(),
        log: format!("{}/logs/{}-{}.log", site.run_folder(), process.role, process.number),
    };
    let node = |node: &Node| RunNode {
        name: node.name().to_owned(),
        address: node.address().to_string(),
        packages: node.facts.packages.clone(),
    };
    Ok(Run {
        version: record::VERSION,
        number: site.number,
        id: random_hex::<8>()?,
        kind: launcher.kind().to_owned(),
        command: masked(&launcher.command().argv()),
        user: site.nodes[0].facts.user.clone(),
        started: super::view::now(),
        nodes: site.nodes.iter().map(node).collect(),
        processes: job.processes.iter().map(process).collect(),
        files: job.files.iter().map(|file| file.path.clone()).collect(),
    })
}
