//! The return values that describe a path: `owner`, `group`, `uid`, `gid`, `mode`, `size`, `state`.

use crate::base::value::Map;
use crate::map;
use crate::modules::{Change, Plan, Probe, Status, Write};

pub fn state_of(status: &Status) -> &'static str {
    match status {
        _ if status.is_link() => "link",
        _ if status.is_directory() => "directory",
        _ if status.nlink > 1 => "hard",
        _ => "file",
    }
}

pub fn path_result(status: &Status) -> Map {
    map! {
        "uid" => status.uid,
        "gid" => status.gid,
        "owner" => status.owner.clone().unwrap_or_else(|| status.uid.to_string()),
        "group" => status.group.clone().unwrap_or_else(|| status.gid.to_string()),
        "mode" => format!("0{:03o}", status.permissions()),
        "state" => state_of(status),
        "size" => status.size,
    }
}

/// Describes `path` as it is once `plan` is applied. This takes the plan's next round.
pub fn with_path_result<'a>(
    plan: Plan<'a>,
    host: &'a Probe,
    path: &str,
    before: Option<&Status>,
) -> Plan<'a> {
    let plan = plan.with(before.map(path_result).unwrap_or_default());
    if plan.changes.is_empty() {
        return plan;
    }
    let path = path.to_owned();
    // These changes answer with the new status, which saves a round trip.
    let tells = matches!(
        plan.changes.last(),
        Some(Change::Write(Write { path: last, .. }) | Change::SetAttributes { path: last, .. }
            | Change::MakeDirectory { path: last, .. } | Change::Link { path: last, .. }) if *last == path
    );
    plan.then(async move |outputs| {
        let after: Option<Status> = match outputs.last().filter(|_| tells) {
            Some(output) => serde_json::from_slice(&output.stdout)?,
            None => host.status(&path, false).await?,
        };
        Ok(Plan::new().with(after.as_ref().map(path_result).unwrap_or_default()))
    })
}
