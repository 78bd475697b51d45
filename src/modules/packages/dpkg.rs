//! What dpkg's database says about packages.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::modules::Probe;
use crate::remote::Script;
use crate::{request, script};

static DPKG: Script = script!("distgl_dpkg");

request! {
    Query<'a> = DPKG.state(names: Option<Vec<&'a str>>) -> Database;
}

pub const LOCK_POLL: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
pub struct Database {
    pub packages: Vec<Record>,
    /// apt's notes on which packages are only dependencies.
    marks: Vec<Record>,
    /// The host's own architecture. `None` without dpkg.
    native: Option<String>,
    pub journal: Journal,
    /// How many package lists apt has. `None` if their folder is missing.
    pub lists: Option<usize>,
    /// When the lists were last updated, by the host's clock.
    pub updated: f64,
    pub now: f64,
}

/// dpkg keeps a journal while it works. Until that is folded in, its database is out of date.
#[derive(Deserialize, PartialEq)]
pub enum Journal {
    Empty,
    Open,
    Abandoned,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct Record {
    pub package: String,
    pub architecture: String,
    pub version: String,
    pub section: String,
    /// The selection, an error flag and the state: `install ok installed`.
    status: String,
    provides: String,
    #[serde(rename = "Auto-Installed")]
    automatic: String,
}

impl Record {
    pub fn selection(&self) -> &str {
        self.status.split(' ').next().unwrap_or_default()
    }

    fn state(&self) -> &str {
        self.status.rsplit(' ').next().unwrap_or_default()
    }

    pub fn is_installed(&self) -> bool {
        ["installed", "triggers-pending", "triggers-awaited"].contains(&self.state())
    }

    /// Also if its installation is unfinished.
    pub fn is_unpacked(&self) -> bool {
        self.has_files() && self.state() != "config-files"
    }

    pub fn has_files(&self) -> bool {
        self.state() != "not-installed"
    }

    pub fn provides(&self, name: &str) -> bool {
        self.provides.split(',').any(|entry| entry.split_whitespace().next() == Some(name))
    }
}

impl Database {
    /// Of the packages with these names, or of all.
    pub async fn read(host: &Probe, names: Option<&[&str]>) -> Result<Self> {
        let bare: Option<Vec<_>> =
            names.map(|names| names.iter().filter_map(|name| name.split(':').next()).collect());
        let database = host.query(Query { names: bare }).await?;
        ensure!(database.native.is_some(), "this host has no dpkg; only Debian and Ubuntu work");
        Ok(database)
    }

    /// As `read`, once a dpkg that is at work has finished.
    pub async fn read_settled(host: &Probe, names: &[&str], patience: Duration) -> Result<Self> {
        let start = Instant::now();
        loop {
            let database = Self::read(host, Some(names)).await?;
            if database.journal != Journal::Open {
                return Ok(database);
            }
            ensure!(
                start.elapsed() < patience,
                "Failed to lock apt for exclusive operation: another dpkg is still at work after \
                 {patience:?}; raise `lock_timeout` to wait longer"
            );
            host.wait(LOCK_POLL).await?;
        }
    }

    /// `name` may end in `:architecture`.
    pub fn find(&self, name: &str) -> Option<&Record> {
        self.among(&self.packages, name)
    }

    pub fn is_automatic(&self, name: &str) -> bool {
        self.among(&self.marks, name).is_some_and(|mark| mark.automatic == "1")
    }

    pub fn is_native(&self, architecture: &str) -> bool {
        ["all", "any"].contains(&architecture) || self.native.as_deref() == Some(architecture)
    }

    fn among<'a>(&self, records: &'a [Record], name: &str) -> Option<&'a Record> {
        let (name, architecture) = name.split_once(':').unwrap_or((name, "any"));
        records.iter().filter(|record| record.package == name).find(|record| {
            record.architecture == architecture
                || (self.is_native(architecture) && self.is_native(&record.architecture))
        })
    }
}
