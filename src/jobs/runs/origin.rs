//! What a record says of how its run came about, so that it can be repeated.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What was typed, and what that led to.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Invocation {
    /// The words behind `distgl launch`, with secrets masked, and none of those about hosts and logins.
    pub words: Vec<String>,
    /// On the first node.
    pub virtualenv: Option<String>,
    /// The SHA-256 of each file that the launcher read, such as the script.
    pub files: BTreeMap<String, String>,
}

/// The frozen copy in which a run worked.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Code {
    /// The controller's folder.
    pub source: String,
    pub commit: Option<String>,
    /// Whether its files differed from the commit's.
    pub is_modified: bool,
    /// Where the untouched original is, relative to the workspace. It ends in a digest of the files.
    pub tree: String,
    /// Under `--local`, the digest of each node's part of the data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parts: Vec<String>,
}

impl Code {
    pub fn digest(&self) -> &str {
        self.tree.rsplit('/').next().unwrap_or_default()
    }

    /// Such as `/home/ada/gnn at 0cd6ded12a, with changes`.
    pub fn describe(&self) -> String {
        let changes = if self.is_modified { ", with changes" } else { "" };
        match &self.commit {
            Some(commit) => format!("{} at {commit:.10}{changes}", self.source),
            None => self.source.clone(),
        }
    }
}
