//! Lists, exports and removes the venvs that the nodes have.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Environments, path_on, typed};
use crate::base::diagnostic::Diagnostic;
use crate::nodes::{Node, Refusal, Result, on_all};

/// A venv, with the nodes on which it is the same.
#[derive(Deserialize, Serialize)]
pub struct Listed {
    pub name: String,
    pub path: String,
    pub python: String,
    /// What it was synced from, on the controller.
    pub source: String,
    pub packages: BTreeMap<String, String>,
    /// Whether a job runs in it, or in an earlier state of it.
    pub in_use: bool,
    #[serde(default)]
    pub nodes: Vec<String>,
    #[serde(skip_serializing)]
    digest: String,
}

impl Environments {
    pub async fn list(&self, nodes: &[Node]) -> Result<Vec<Listed>> {
        let listings = on_all(nodes, async |node| {
            let mut answer =
                self.call(node, "named.listing", json!({"also": path_on(node)})).await?;
            typed::<Vec<Listed>>(answer["venvs"].take())
        });
        let mut all = BTreeMap::new();
        for (node, venvs) in nodes.iter().zip(listings.await?) {
            for venv in venvs {
                let in_use = venv.in_use;
                let same = all.entry((venv.name.clone(), venv.digest.clone())).or_insert(venv);
                same.in_use |= in_use;
                same.nodes.push(node.name().to_owned());
            }
        }
        Ok(all.into_values().collect())
    }

    /// Its pylock.toml.
    pub async fn export(&self, nodes: &[Node], name: &str) -> Result<String> {
        let texts = on_all(nodes, async |node| {
            let mut answer =
                self.call(node, "named.export", json!({"path": path_on(node)})).await?;
            typed::<String>(answer["pylock"].take())
        });
        let mut texts = BTreeSet::from_iter(texts.await?.into_iter().filter(|it| !it.is_empty()));
        if texts.len() > 1 {
            let problem = Diagnostic::new(format!("`{name}` differs between the nodes"));
            return Err(problem.hint("sync it again, or choose a node with -l").into());
        }
        texts.pop_first().ok_or_else(|| unknown(name))
    }

    /// Removes it from all nodes, or from none if a job uses it on any.
    pub async fn remove(&self, nodes: &[Node], name: &str) -> Result<()> {
        let stores = on_all(nodes, async |node| {
            let (path, host) = (path_on(node), node.name());
            let found = self.call(node, "named.usage", json!({"path": path})).await?;
            if found["is_foreign"] == true {
                let problem = Diagnostic::new(format!("{host}: distgl did not make {path}"));
                return Err(problem.hint("remove it with the tool that did").into());
            }
            if found["in_use"] == true {
                let problem = Diagnostic::new(format!("{host}: a job is using `{name}`"));
                return Err(problem.hint("wait for it, or end it with `distgl stop`").into());
            }
            Ok((found["has_store"] == true || found["current"] != "").then_some(node))
        });
        let holders = Vec::from_iter(stores.await?.into_iter().flatten());
        let Some((first, others)) = holders.split_first() else { return Err(unknown(name)) };
        let remove = async |node: &&Node| {
            self.call(node, "named.remove", json!({"path": path_on(node)})).await.map(drop)
        };
        // The first refuses during a sync. Where home folders are shared, it also does all the work.
        remove(first).await?;
        on_all(others, remove).await.map(drop)
    }
}

fn unknown(name: &str) -> Refusal {
    let problem = Diagnostic::new(format!("no node has an environment `{name}` of distgl's"));
    problem.hint("`distgl env list` shows those that there are").into()
}
