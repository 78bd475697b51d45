//! Runs a module or an action plugin in a worker, which hands each command and file back.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use futures_util::future::LocalBoxFuture;

use super::workers::Said;
use super::{Bridge, Foreign, wire};
use crate::base::value::{Map, Value};
use crate::map;
use crate::remote::{Command, Output, RemoteError};
use crate::template::Templar;

pub struct ForeignTask<'a> {
    pub foreign: &'a Foreign,
    pub arguments: Value,
    pub templar: &'a Templar,
    pub check_mode: bool,
    pub diff: bool,
    pub no_log: bool,
    pub verbosity: u8,
    pub delegate: Option<Arc<str>>,
    pub become_user: Option<String>,
    /// So that a module on the controller finds the libraries that are installed beside Ansible.
    pub uses_ansibles_python: bool,
    /// An `async` task must not take the place of one that the play waits for.
    pub is_detached: bool,
}

/// What a plugin has done on its host, always as the user that the task becomes.
pub enum Errand {
    Run(Command),
    Put { from: PathBuf, to: String },
    Fetch { from: String, to: PathBuf },
}

pub trait TaskHost {
    /// The command that starts its Python. This logs in, so it is asked only for a module.
    fn python(&self) -> LocalBoxFuture<'_, Result<String>>;
    fn carry_out(&self, errand: Errand) -> LocalBoxFuture<'_, Result<Output>>;
}

impl Bridge {
    /// Returns what Ansible would register.
    pub async fn run(self: &Arc<Self>, task: &ForeignTask<'_>, host: &dyn TaskHost) -> Result<Map> {
        let request = map! {
            "kind" => "task",
            "name" => task.foreign.ansibles_name(),
            "arguments" => &task.arguments,
            "check_mode" => task.check_mode,
            "diff" => task.diff,
            "no_log" => task.no_log,
            "verbosity" => u32::from(task.verbosity),
            "delegate" => task.delegate.clone(),
            "become_user" => task.become_user.as_ref(),
            "own_python" => task.uses_ansibles_python,
        };
        let queue = (!task.is_detached).then_some(&self.workers.for_tasks);
        let mut conversation = self.converse(queue, task.templar, request).await?;
        let mut lost_link = None;
        let result = loop {
            let message = conversation.hear().await?;
            match conversation.take(&message) {
                Some(Said::Done(result)) => break result,
                Some(Said::Question(word, details)) => {
                    let answer = ask_host(host, &word, &details).await;
                    conversation.answer(answer.as_ref());
                    lost_link = answer.err().filter(|error| {
                        matches!(error.downcast_ref(), Some(RemoteError::Unreachable(_)))
                    });
                }
                None => {}
            }
        };
        match (result, lost_link) {
            (Err(_), Some(unreachable)) => Err(unreachable),
            (result, _) => match result?.as_map() {
                Some(values) => Ok(values.clone()),
                None => bail!("the action plugin gave a result that is no mapping"),
            },
        }
    }
}

async fn ask_host(host: &dyn TaskHost, word: &str, details: &Value) -> Result<Value> {
    let text = |name| details.get(name).map(Value::to_string).unwrap_or_default();
    let errand = match word {
        "python" => return Ok(host.python().await?.into()),
        "run" => {
            let input = details.get("input").and_then(Value::as_str).map(wire::from_bytes);
            let command = Command::new(["/bin/sh", "-c", &text("command")]);
            Errand::Run(Command { stdin: input.transpose()?, ..command })
        }
        "put" => Errand::Put { from: text("from").into(), to: text("to") },
        "fetch" => Errand::Fetch { from: text("from"), to: text("to").into() },
        _ => bail!("the worker asked for `{word}`, which is unknown"),
    };
    let Output { code, stdout, stderr, .. } = host.carry_out(errand).await?;
    Ok(vec![code.into(), wire::bytes(&stdout), wire::bytes(&stderr)].into())
}
