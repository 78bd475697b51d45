//! The `debconf` module.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

use super::locking::{Patient, USUAL_PATIENCE};
use crate::base::secrets;
use crate::base::value::{Map, Value};
use crate::map;
use crate::modules::support::options::{Options, answer_of, one_line};
use crate::modules::{Module, Plan, Probe};
use crate::remote::Command;

const TYPES: &str = "boolean error multiselect note password seen select string text title";

/// Answers a package's question ahead of its installation, or lists its answers. Returns `current`
/// and, after a change, `previous`.
#[derive(Deserialize)]
pub struct Debconf {
    /// The package.
    #[serde(alias = "pkg")]
    name: String,
    /// The question, such as `tzdata/Areas`.
    #[serde(alias = "selection", alias = "setting")]
    question: Option<String>,
    /// The answer's type, such as `string`, `boolean`, `select`, `multiselect` or `password`.
    vtype: Option<String>,
    /// The answer. A list, for `multiselect`.
    #[serde(alias = "answer")]
    value: Option<Value>,
    /// Leave the question marked as not yet asked.
    #[serde(default)]
    unseen: bool,
}

impl Module for Debconf {
    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        let listing = answer_of(host, Command::tool(["debconf-show", "--", &self.name])).await?;
        let answers = listing.lines().filter_map(|line| line.split_once(':'));
        let mut answers: Map = answers
            .map(|(key, value)| (key.trim_matches(['*', ' ']).into(), value.trim().into()))
            .collect();
        let (question, kind, value) = match (&self.question, self.vtype.as_deref(), &self.value) {
            (Some(question), Some(kind), Some(value)) => (question, kind, value),
            (None, None, None) => return Ok(Plan::new().with(map! { "current" => answers })),
            _ => bail!("parameters are required together: question, vtype, value"),
        };
        ensure!(TYPES.split(' ').any(|known| known == kind), "`vtype` must be one of: {TYPES}");
        let wanted = match (kind, value.as_list()) {
            ("boolean", _) => value.to_string().to_lowercase(),
            ("multiselect", Some(items)) => {
                items.iter().map(Value::to_string).collect::<Vec<_>>().join(", ")
            }
            _ => value.to_string(),
        };
        let present = if kind == "password" {
            secrets::register(&wanted);
            saved_password(host, question).await?
        } else {
            answers.get(question.as_str()).map(Value::to_string)
        };
        let choices = |text: &str| -> BTreeSet<String> {
            text.split(',').map(|it| it.trim().to_owned()).collect()
        };
        let same = |present: &String| {
            *present == wanted || (kind == "multiselect" && choices(present) == choices(&wanted))
        };
        if present.as_ref().is_some_and(same) {
            return Ok(Plan::new().with(map! { "current" => answers }));
        }

        let line = format!("{} {question} {kind} {wanted}", self.name);
        one_line("value", &line)?;
        let command =
            Command::tool(["debconf-set-selections"]).switch("-u", self.unseen).stdin(line + "\n");
        let shown = if kind == "password" { secrets::MASK } else { &wanted };
        let before = answers.entry(question.into()).or_insert("".into()).to_string();
        let plan = Patient::new(host, command, USUAL_PATIENCE).succeed();
        let plan = plan.with_diff(question, before + "\n", format!("{shown}\n"));
        Ok(plan.with(map! { "current" => map! { question => shown }, "previous" => answers }))
    }
}

/// debconf-show leaves passwords out.
async fn saved_password(host: &Probe, question: &str) -> Result<Option<String>> {
    let saved = host.read_text("/var/cache/debconf/passwords.dat").await?.unwrap_or_default();
    let heading = format!("Name: {question}");
    let stanza = saved.lines().skip_while(|line| *line != heading);
    let value =
        stanza.take_while(|line| !line.is_empty()).find_map(|line| line.strip_prefix("Value: "));
    Ok(value.map(String::from))
}
