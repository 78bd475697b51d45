//! Applies the playbooks' rules, `files/rules.py`, to what the user set, before any login.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::calls;
use crate::base::value::{Map, Value};
use crate::engine::{Host, Site};
use crate::map;
use crate::playbook::TagFilter;

pub(super) const CALL: &str = "rules.check_given";

/// The system's Python comes first, as a version manager's wrapper takes longer than the check.
const PYTHONS: [&str; 2] = ["/usr/bin/python3", "python3"];

/// Unless one of these is set, there is nothing to check, and no Python is started.
const JUDGED: [&str; 12] = [
    "framework",
    "dgl_version",
    "pytorch_version",
    "python_version",
    "extra_pip_packages",
    "cuda",
    "virtualenv_path",
    "workspace",
    "workspace_path",
    "use_cifs",
    "extra_apt_packages",
    "cluster_users",
];
/// These count only beside one of the above.
const RELATED: [&str; 5] =
    ["python_executable", "shared_workspace", "mount_src", "mount_domain", "mount_ops"];
/// The rules learn only whether these are set.
const SECRETS: [&str; 2] = ["mount_username", "mount_password"];

#[derive(Deserialize)]
struct Answer {
    problems: Vec<String>,
}

/// What forbids `command` on `nodes`, whatever they are like. `folder` holds the unpacked playbooks.
///
/// The controller need not have Python. Without one this finds nothing, and the plan, which applies
/// the same rules on a node, refuses the run before any change.
pub fn problems(
    folder: &Path,
    command: &str,
    tags: &TagFilter,
    site: &Site,
    nodes: &[Host],
) -> Result<Vec<String>> {
    let given: Vec<_> = nodes.iter().filter_map(|node| given(site, node)).collect();
    if given.is_empty() {
        return Ok(Vec::new());
    }
    let program = calls::program(folder, CALL, request(command, tags, given))?;
    let answer = PYTHONS.iter().find_map(|python| {
        calls::answer::<Answer>(python, &program)
            .inspect_err(|error| tracing::debug!("no check before login: {error:#}"))
            .ok()
    });
    Ok(answer.map(|answer| answer.problems).unwrap_or_default())
}

pub(super) fn request(command: &str, tags: &TagFilter, nodes: Vec<Value>) -> Map {
    map! {
        "command" => command,
        "tags" => tags.only.clone(),
        "skip_tags" => tags.skip.clone(),
        "nodes" => nodes,
    }
}

/// A template that needs the play's variables, or runs a command, is left to the run, and is null here.
fn given(site: &Site, node: &Host) -> Option<Value> {
    let templar = site.templar(node).without_effects();
    let value = |name: &str| templar.variable(name).unwrap_or(Some(Value::default()));
    let entry = |name: &str| Some((name.into(), value(name)?));
    let mut given: Map = JUDGED.into_iter().filter_map(entry).collect();
    if given.is_empty() {
        return None;
    }
    given.extend(RELATED.into_iter().filter_map(entry));
    for (name, secret) in SECRETS.into_iter().filter_map(entry) {
        given.insert(name, if secret.is_null() { secret } else { secret.is_truthy().into() });
    }
    Some(given.into())
}
