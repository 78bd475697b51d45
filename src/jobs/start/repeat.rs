//! Records how a run came about, and says how a rerun differs from the run that it repeats.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use super::frozen::CodeSource;
use super::preflight::Inspected;
use crate::base::diagnostic::Diagnostic;
use crate::base::secrets;
use crate::jobs::runs::origin::Invocation;
use crate::jobs::runs::record::Run;
use crate::jobs::spec::{Files, JobSpec};
use crate::report;

const SHOWN_PACKAGES: usize = 5;

#[derive(Clone, Debug, Default)]
pub struct Repeat {
    /// For `Invocation::words`. A run with none cannot be repeated.
    pub words: Vec<String>,
    pub code: Option<CodeSource>,
    /// Needs `code`.
    pub is_local: bool,
    /// The run that this one repeats.
    pub earlier: Option<Run>,
}

impl Repeat {
    /// `files` are those that the launcher read.
    pub(super) fn record(&self, spec: &mut JobSpec, nodes: &[Inspected], files: &Files) {
        let hash =
            |(path, text): (&String, &String)| (path.clone(), hex::encode(Sha256::digest(text)));
        spec.invocation = (!self.words.is_empty()).then(|| Invocation {
            words: self.words.iter().map(|word| secrets::mask(word).into_owned()).collect(),
            virtualenv: nodes[0].virtualenv().map(|_| nodes[0].node.survey.virtualenv.path.clone()),
            files: files.iter().map(hash).collect(),
        });
        let Some(earlier) = &self.earlier else { return };
        let (number, changes) = (earlier.number, changes(earlier, spec, nodes));
        for change in &changes {
            Diagnostic::new(format!("since run {number}, {change}")).warn();
        }
        if earlier.code.is_none() {
            report::eprint(&format!(
                "note: run {number} had no --push, so this one takes the workspace's files as they are now"
            ));
        } else if changes.is_empty() {
            let rest = if earlier.via.is_some() { " and packages" } else { ", packages and nodes" };
            report::eprint(&format!("repeating run {number}: the same code, flags{rest}"));
        }
    }
}

fn changes(earlier: &Run, spec: &JobSpec, nodes: &[Inspected]) -> Vec<String> {
    let mut changes = Vec::new();
    let mut compare = |what: &str, before: String, now: String| {
        changes.extend((before != now).then(|| format!("{what} changed from {before} to {now}")));
    };
    let names = Vec::from_iter(earlier.nodes.iter().map(|node| node.name.as_str())).join(", ");
    // A scheduler picks the nodes anew for each run.
    if earlier.via.is_none() {
        compare(
            "the nodes",
            names,
            Vec::from_iter(nodes.iter().map(|it| it.node.name())).join(", "),
        );
    }
    let on_slot = |slot| earlier.processes.iter().filter(|it| it.node == Some(slot)).count();
    let before = Vec::from_iter((0..earlier.nodes.len()).map(on_slot));
    let now = Vec::from_iter(
        (0..spec.slots).map(|slot| spec.processes.iter().filter(|it| it.node == slot).count()),
    );
    if !before.is_empty() {
        compare("the processes on each node", format!("{before:?}"), format!("{now:?}"));
    }
    if let (Some(before), Some(now)) = (&earlier.invocation, &spec.invocation) {
        let venv = |it: &Invocation| it.virtualenv.clone().unwrap_or_else(|| "none".into());
        compare("the venv", venv(before), venv(now));
        let differs = |path: &&String| before.files.get(*path) != now.files.get(*path);
        let paths =
            BTreeSet::from_iter(before.files.keys().chain(now.files.keys()).filter(differs));
        changes.extend(paths.into_iter().map(|path| format!("{path} has changed")));
    }
    if earlier.code.as_ref().map(|it| &it.parts) != spec.code.as_ref().map(|it| &it.parts) {
        changes.push("the partition's files have changed".into());
    }
    // Nodes mostly change alike.
    let mut packages: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for (before, Inspected { node, found }) in earlier.nodes.iter().zip(nodes) {
        let now = found.virtualenv.as_ref().map(|it| it.packages.clone()).unwrap_or_default();
        if let Some(list) = package_changes(&before.packages, &now) {
            packages.entry(list).or_default().push(node.name());
        }
    }
    changes.extend(
        packages.iter().map(|(list, on)| format!("packages changed on {}: {list}", on.join(", "))),
    );
    changes
}

fn package_changes(
    before: &BTreeMap<String, String>,
    now: &BTreeMap<String, String>,
) -> Option<String> {
    let change = |name: &String| match (before.get(name), now.get(name)) {
        (Some(before), Some(now)) if before != now => Some(format!("{name} {before} is now {now}")),
        (Some(_), None) => Some(format!("{name} is gone")),
        (None, Some(now)) => Some(format!("{name} {now} is new")),
        _ => None,
    };
    let names = BTreeSet::from_iter(before.keys().chain(now.keys()));
    let mut all = Vec::from_iter(names.into_iter().filter_map(change));
    if all.len() > SHOWN_PACKAGES {
        let more = all.split_off(SHOWN_PACKAGES).len();
        all.push(format!("and {more} more"));
    }
    (!all.is_empty()).then(|| all.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_change_to_a_package_is_named() {
        let venv = |all: &[(&str, &str)]| all.iter().map(|&(a, b)| (a.into(), b.into())).collect();
        let (before, now) = (
            venv(&[("a", "1"), ("b", "1"), ("c", "1")]),
            venv(&[("a", "2"), ("c", "1"), ("d", "3")]),
        );
        assert_eq!(package_changes(&before, &now).unwrap(), "a 1 is now 2, b is gone, d 3 is new");
        assert_eq!(package_changes(&now, &now), None);
    }
}
