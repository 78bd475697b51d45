//! Where frozen code and parts of the data are kept on the nodes, and how `clean` removes them.

use sha2::{Digest, Sha256};

use super::record::{self, Record};
use super::scattered;
use crate::base::diagnostic::Diagnostic;
use crate::nodes::{Node, Result, on_all};
use crate::transfer::trees::{Prune, RemoveCopy};

/// Relative to the workspace. Each user has a folder of trees in it.
pub const CODE: &str = ".distgl/code";
/// In a run's folder: the copy of its tree, in which it works.
pub const COPY: &str = "code";

/// Relative to the workspace.
pub fn code_store(node: &Node) -> String {
    format!("{CODE}/{}", node.survey.user)
}

/// Relative to the home folder. Each workspace has its own, since its records say what is in use.
pub fn part_store(node: &Node) -> String {
    let (workspace, host) = (node.workspace(), &node.survey.host_name);
    format!(
        ".cache/distgl/parts/{}",
        hex::encode(&Sha256::digest(format!("{host}:{workspace}"))[..6])
    )
}

pub fn in_home(node: &Node, path: &str) -> Result<String> {
    let home = node.executor.identity().environment.get("HOME").filter(|it| it.starts_with('/'));
    let none = || {
        Diagnostic::new(format!("{}: the login has no home folder to keep copies in", node.name()))
    };
    Ok(crate::nodes::join(home.ok_or_else(none)?, path))
}

/// Takes out of these runs' copies what was pushed and has not changed. Results stay.
pub async fn empty(nodes: &[Node], records: &[&Record]) -> Result<()> {
    for Record { run, .. } in records {
        let Some(code) = &run.code else { continue };
        for node in scattered::keepers(&Vec::from_iter(nodes), run) {
            let copy = &node.path(&format!("{}/{COPY}", record::folder(run.number)));
            let tree = &node.path(&code.tree);
            let removing = node.executor.ask(RemoveCopy { copy, tree });
            removing.await.map_err(|error| node.login.blame(&error))?;
        }
    }
    Ok(())
}

/// Removes the trees that only `removed` records named, or none.
pub async fn prune(nodes: &[Node], kept: &[&Record], removed: &[&Record]) -> Result<()> {
    fn digests<'a>(records: &[&'a Record]) -> Vec<&'a str> {
        let all = records.iter().filter_map(|record| record.run.code.as_ref());
        all.flat_map(|code| code.parts.iter().map(String::as_str).chain([code.digest()])).collect()
    }
    let is_scattered = kept.iter().chain(removed).any(|record| record.run.is_local);
    let (kept, released) = (&digests(kept), &digests(removed));
    let pruning = on_all(nodes.iter().enumerate(), async |(index, node)| {
        let code = (index == 0 || is_scattered).then(|| node.path(&code_store(node)));
        for store in code.iter().chain(&in_home(node, &part_store(node)).ok()) {
            let asking = node.executor.ask(Prune { store, kept, released });
            asking.await.map_err(|error| node.login.blame(&error))?;
        }
        Ok(())
    });
    pruning.await.map(drop)
}
