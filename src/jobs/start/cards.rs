//! Counts the cards on the nodes that are to run one process for each.

use std::collections::BTreeMap;

use super::preflight::Inspected;
use crate::base::diagnostic::Diagnostic;
use crate::jobs::launchers::{Launcher, Slot};
use crate::nodes::gpus::{self, ReadGpus, VISIBLE_DEVICES};
use crate::nodes::{Node, Result, on_all};

pub(super) async fn count_all(
    nodes: &[Inspected],
    slots: &mut [Slot],
    launcher: &dyn Launcher,
    variables: &BTreeMap<String, String>,
) -> Result<()> {
    let counting = on_all(nodes.iter().zip(slots), async |(Inspected { node, .. }, slot)| {
        if launcher.counts_cards(&node.login) {
            slot.cards = count(node, variables).await?;
        }
        Ok(())
    });
    counting.await.map(drop)
}

/// How many cards a process with these `variables` sees there. None is an error.
async fn count(node: &Node, variables: &BTreeMap<String, String>) -> Result<usize> {
    let asking = node.executor.ask(ReadGpus { with_users: false });
    let found = node.within(gpus::PATIENCE, asking).await?;
    let given = variables.get(VISIBLE_DEVICES).map(String::as_str);
    let selection = given.or_else(|| gpus::login_selection(node));
    let (problem, hint) = match (found.visible(selection).len(), &found.problem, selection) {
        (count @ 1.., ..) => return Ok(count),
        (_, Some(problem), _) => (problem.detail.clone(), problem.fix.as_str()),
        (_, None, Some(selection)) if !found.cards.is_empty() => (
            format!("{VISIBLE_DEVICES}={selection} leaves none of its {}", found.cards.len()),
            "name each card once, by its index or UUID, with --env; or give a number in place of `gpu`",
        ),
        _ => (
            "it has no NVIDIA card".to_owned(),
            "give a number in place of `gpu`, or choose other nodes with -l",
        ),
    };
    let problem = format!("{} cannot run a process for each card: {problem}", node.name());
    Err(Diagnostic::new(problem).hint(hint).into())
}
