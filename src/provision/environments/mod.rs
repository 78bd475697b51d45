//! `distgl env`: venvs that a user keeps by name. The work is done by the Python that `setup` uses.

mod python;
mod status;
mod stock;
mod sync;

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use tempfile::TempDir;

pub use self::stock::Listed;
pub use self::sync::{Source, SyncOptions};
use super::{calls, embedded};
use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::base::value::Value;
use crate::nodes::{Login, Node, Refusal, Result, on_all};
use crate::remote::{Command, Pool, Stream};
use crate::report;

/// Starts each line of a call's progress, which shares a stream with its failure.
const PROGRESS_MARK: &str = "\u{1}";

/// Calls the functions of `playbooks/files` on nodes.
pub struct Environments {
    playbooks: TempDir,
    /// What has been shown. Nodes mostly say the same.
    said: RefCell<BTreeSet<String>>,
}

impl Environments {
    pub fn new() -> anyhow::Result<Self> {
        Ok(Self { playbooks: embedded::unpack()?, said: RefCell::default() })
    }

    fn program(&self, call: &str, request: Json) -> Result<String> {
        let request = Value::from(request).as_map().cloned().unwrap_or_default();
        Ok(calls::program(self.playbooks.path(), call, request).map_err(plain)?)
    }

    fn command(&self, node: &Node, call: &str, request: Json) -> Result<Command> {
        let python = Command::new([node.executor.identity().python.as_str(), "-IS", "-"]);
        Ok(python.env("DISTGL_PROGRESS_MARK", PROGRESS_MARK).stdin(self.program(call, request)?))
    }

    /// Shows the call's progress and warnings, and returns its answer.
    async fn call(&self, node: &Node, call: &str, request: Json) -> Result<Json> {
        let mut unfinished = String::new();
        let watch = |stream, data: &[u8]| {
            if stream == Stream::Stderr {
                unfinished += &String::from_utf8_lossy(data);
                let lines = unfinished.drain(..unfinished.rfind('\n').map_or(0, |end| end + 1));
                let steps = lines.as_str().lines().filter_map(|it| it.strip_prefix(PROGRESS_MARK));
                steps.filter(|step| self.is_news(step)).for_each(report::eprint);
            }
        };
        let output = node.executor.run(&self.command(node, call, request)?, watch).await;
        let output = output.map_err(|error| node.login.blame(&error))?;
        if !output.succeeded() {
            return Err(failure(node, &output.stderr_text(), output.code));
        }
        let answer = serde_json::from_slice(&output.stdout).map_err(|error| plain(error.into()))?;
        self.warn_of(&answer);
        Ok(answer)
    }

    fn warn_of(&self, answer: &Json) {
        let warnings = answer["warnings"].as_array().into_iter().flatten().filter_map(Json::as_str);
        warnings.filter(|it| self.is_news(it)).for_each(|it| Diagnostic::new(it).warn());
    }

    fn is_news(&self, text: &str) -> bool {
        self.said.borrow_mut().insert(text.to_owned())
    }
}

/// Each node's `survey.virtualenv` is then the venv at `path`, if one is given.
pub async fn reach(pool: &Pool, logins: Vec<Login>, path: Option<&str>) -> Result<Vec<Node>> {
    on_all(logins, async |mut login| {
        login.virtualenv_path = path.map(Into::into).or(login.virtualenv_path);
        login.reach(pool).await
    })
    .await
}

fn path_on(node: &Node) -> &str {
    &node.survey.virtualenv.path
}

fn failure(node: &Node, stderr: &str, code: i32) -> Refusal {
    let lines = Vec::from_iter(stderr.lines().filter(|line| !line.starts_with(PROGRESS_MARK)));
    let reason = match lines.as_slice() {
        [] => format!("its Python ended with status {code}"),
        _ => lines.join("\n"),
    };
    let causes = vec![Diagnostic::new(format!("{}: {reason}", node.name()))];
    Refusal { causes, code: Exit::FAILED }
}

fn plain(error: anyhow::Error) -> Diagnostic {
    Diagnostic::new(format!("{error:#}"))
}

fn typed<T: DeserializeOwned>(answer: Json) -> Result<T> {
    Ok(serde_json::from_value(answer).map_err(|error| plain(error.into()))?)
}
