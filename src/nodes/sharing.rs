//! Whether nodes share a folder: the first makes a file there, and all others must see it.

use std::time::Duration;

use tokio::time::timeout;

use super::{Node, SYSTEM, random_hex};
use crate::base::sync::join_all;
use crate::remote::{self, RemoteError, Script};
use crate::{request, script};

static SHARING: Script = script!("distgl_sharing", &SYSTEM);

request! {
    Mark<'a> = SHARING.mark(folder: String, name: &'a str) -> ();
    Sees<'a> = SHARING.sees(folder: String, name: &'a str) -> bool;
}

pub enum Trouble {
    /// It does not see what the first node wrote.
    Apart,
    /// It gave no answer in time, as on a dead mount.
    Silent,
    Failed(RemoteError),
}

/// The nodes that have trouble with `folder`, by their index. It is relative to the workspace.
pub async fn probe(nodes: &[&Node], folder: &str, patience: Duration) -> Vec<(usize, Trouble)> {
    let [first, others @ ..] = nodes else { return Vec::new() };
    if others.is_empty() {
        return Vec::new();
    }
    let name = &format!(".distgl-probe-{}", random_hex::<8>());
    let mark = first.executor.begin_with_input(Mark { folder: first.path(folder), name });
    if let Err(trouble) = answer(patience, mark.next()).await {
        return vec![(0, trouble)];
    }
    let looks = others.iter().map(async |node| {
        let sees = node.executor.ask(Sees { folder: node.path(folder), name });
        answer(patience, sees).await?.then_some(()).ok_or(Trouble::Apart)
    });
    let seen = join_all(looks).await;
    mark.end_input();
    let removed = answer(patience, mark.finish(|_, _| {})).await;
    let outcomes = [removed].into_iter().chain(seen).enumerate();
    outcomes.filter_map(|(index, outcome)| Some((index, outcome.err()?))).collect()
}

async fn answer<T>(
    patience: Duration,
    call: impl Future<Output = remote::Result<T>>,
) -> Result<T, Trouble> {
    timeout(patience, call).await.map_err(|_| Trouble::Silent)?.map_err(Trouble::Failed)
}
