//! Puts together the records of runs whose nodes share no workspace. Each node has `run.json`, and
//! only its own end and logs.

use super::record::{Record, Run};
use super::stored::{self, Entry};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::join_all;
use crate::nodes::{Node, Result};

/// As `stored::read` on the first node, with what the others keep for themselves.
pub(super) async fn read(nodes: &[Node], only: Option<&[u32]>) -> Result<Vec<Entry>> {
    let mut entries = stored::read(&nodes[0], only).await?;
    let runs = || entries.iter().flatten().map(|record| &record.run);
    let is_plainly_shared = runs().any(|run| run.nodes.len() > 1 || only.is_some());
    if is_plainly_shared && !runs().any(|run| run.is_local) {
        return Ok(entries);
    }
    entries.iter_mut().flatten().for_each(|record| keep_own_losses(record, nodes, &nodes[0]));
    let answers = join_all(nodes[1..].iter().map(|node| stored::read_if_any(node, only))).await;
    for (node, answer) in nodes[1..].iter().zip(answers) {
        let answer = answer.inspect_err(|refusal| refusal.causes.iter().for_each(Diagnostic::warn));
        for mut found in answer.into_iter().flatten().flatten().filter(|it| it.run.is_local) {
            keep_own_losses(&mut found, nodes, node);
            match entries.iter_mut().flatten().find(|known| known.run.id == found.run.id) {
                Some(known) => merge(known, found),
                None => {
                    let is_earlier =
                        |it: &Entry| it.as_ref().is_ok_and(|it| it.run.number <= found.run.number);
                    let place = entries.iter().rposition(is_earlier).map_or(0, |last| last + 1);
                    entries.insert(place, Ok(found));
                }
            }
        }
    }
    Ok(entries)
}

/// A node can only tell of its own logs, and those of a node that was not reached are out of sight.
fn keep_own_losses(record: &mut Record, reached: &[Node], reader: &Node) {
    let Record { run, lost_logs, .. } = record;
    if run.is_local {
        let is_on =
            |process, node: &Node| run.node_of(process).is_some_and(|it| it.is(node.name()));
        lost_logs.retain(|&process| is_on(process, reader));
        let is_out_of_sight = |&process: &usize| !reached.iter().any(|node| is_on(process, node));
        lost_logs.extend((0..run.processes.len()).filter(is_out_of_sight));
    }
}

fn merge(known: &mut Record, found: Record) {
    found.ends.into_iter().for_each(|end| known.add_end(end));
    known.ends.sort_by_key(|end| end.node);
    known.lost_logs.extend(found.lost_logs);
    known.damage.extend(found.damage);
    known.damage.dedup();
}

/// The nodes among `nodes` through which a run's folders are reached.
pub(super) fn keepers<'a>(nodes: &[&'a Node], run: &Run) -> Vec<&'a Node> {
    let has_part = |node: &&Node| run.nodes.iter().any(|own| own.is(node.name()));
    let own = Vec::from_iter(nodes.iter().copied().filter(has_part));
    if run.is_local && !own.is_empty() { own } else { Vec::from_iter(nodes.first().copied()) }
}
