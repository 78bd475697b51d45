//! The requests that change a file only while it is as the controller saw it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use sha1::{Digest, Sha1};

use super::files::WriteOptions;
use super::scripts::{EDIT, PREMISES};
use super::{Executor, Invocation, Output, Request};
use crate::request;

request! {
    pub Write<'a> = EDIT.write(
        path: &'a str,
        source: Option<&'a str>,
        options: WriteOptions,
        expected: &'a Expected,
    ) -> Verdict;
    /// Expects nothing at `path`.
    pub Link<'a> = EDIT.link(path: &'a str, target: &'a str, hard: bool) -> Verdict;
    pub Remove<'a> = EDIT.remove(path: &'a str, expected: &'a Expected) -> Verdict;
    /// Runs `writer` on the call's input, if `reader` still prints `seen`.
    pub Rewrite<'a> = EDIT.rewrite(
        reader: &'a [String],
        seen: &'a str,
        writer: &'a [String],
        environment: &'a BTreeMap<String, String>,
    ) -> Verdict;
    Provided = PREMISES.provided(premises: Vec<Json>, change: Json) -> Verdict;
}

impl Executor {
    /// Wraps `change`, so that it is made only if each question still gets that result and output.
    /// The reply is a `Verdict` around the change's own.
    pub fn provided<'a>(
        &self,
        premises: impl Iterator<Item = (&'a Invocation, &'a (Json, Output))>,
        change: &Invocation,
    ) -> Invocation {
        self.provide(change.script);
        let premises = premises.map(|(question, (result, output))| {
            let output = Fingerprint::of(&output.stdout).sha1;
            serde_json::json!({"question": question.to_json(), "result": result, "output": output})
        });
        Provided { premises: premises.collect(), change: change.to_json() }.invocation()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Expected {
    /// `None` if nothing was there.
    pub content: Option<Fingerprint>,
    /// Whether the plan asked for the content, so that a refusal should bring the new one.
    pub was_read: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Fingerprint {
    size: usize,
    sha1: String,
}

impl Fingerprint {
    pub fn of(content: &[u8]) -> Self {
        Self { size: content.len(), sha1: hex::encode(Sha1::digest(content)) }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// With the path's new status, or the command's exit code.
    Made(Json),
    /// With the file's present status, if its content came as the call's output.
    Refused(Option<Json>),
}
