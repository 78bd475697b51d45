//! The `getent` module.

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;
use serde::Deserialize;

use crate::base::value::{Map, Value};
use crate::map;
use crate::modules::support::options::Options;
use crate::modules::{Module, Plan, Probe};
use crate::remote::Command;

/// Looks entries up in one of the system's databases. Sets the fact `getent_DATABASE`, which maps
/// each entry's first field to its other fields.
#[derive(Deserialize)]
pub struct Getent {
    /// The database, such as `passwd`, `group` or `hosts`.
    database: String,
    /// The entry. Default: all.
    key: Option<String>,
    /// Fail if there is no such entry. Default: true.
    fail_key: Option<bool>,
    /// The only source to ask, such as `files`.
    service: Option<String>,
    /// What separates the fields. Default: `:` for users and groups, otherwise white space.
    split: Option<String>,
}

impl Module for Getent {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        ensure!(self.split.as_deref() != Some(""), "`split` must not be empty");
        let command = Command::tool(["getent"]).option("-s", self.service.as_ref());
        let command = command.args(["--", &self.database]).args(&self.key);
        let output = host.inspect_in_turn(command).await?;
        let missing = "One or more supplied key could not be found in the database.";
        let (plan, entries) = match output.code {
            0 => (Plan::new(), self.entries(&output.stdout_text())),
            2 if self.fail_key == Some(false) => (
                Plan::new().with(map! { "msg" => missing }),
                map! { self.key.clone() => Value::default() },
            ),
            2 => bail!(missing),
            3 => bail!("Enumeration not supported on this database."),
            _ => bail!("Missing arguments, or database unknown."),
        };
        let facts = map! { format!("getent_{}", self.database) => entries };
        Ok(plan.with(map! { "ansible_facts" => facts }))
    }
}

impl Getent {
    /// A key with several entries gets a list of them.
    fn entries(&self, listing: &str) -> Map {
        let by_colon = ["passwd", "shadow", "group", "gshadow"].contains(&self.database.as_str());
        let mut entries = IndexMap::<&str, Vec<Value>>::new();
        for line in listing.lines() {
            let fields: Vec<_> = match self.split.as_deref().or(by_colon.then_some(":")) {
                Some(separator) => line.split(separator).collect(),
                None => line.split_whitespace().collect(),
            };
            if let Some((key, rest)) = fields.split_first() {
                entries.entry(key).or_default().push(rest.to_vec().into());
            }
        }
        let value = |mut all: Vec<Value>| if all.len() == 1 { all.remove(0) } else { all.into() };
        entries.into_iter().map(|(key, all)| (key.into(), value(all))).collect()
    }
}
