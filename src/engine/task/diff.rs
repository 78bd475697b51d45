//! What a change to a file would do, for `--diff`.

use anyhow::Result;

use crate::modules::{Attributes, Change, Content, Diff, Probe, Status};

const LARGEST_SHOWN: u64 = 100 << 10;

pub async fn of_change(change: &Change, probe: &Probe) -> Result<Option<Diff>> {
    let (path, before, after) = match change {
        Change::Write(write) => {
            let after = match &write.content {
                Content::Bytes(bytes) => show(bytes.len() as u64, || Ok(bytes.clone()))?,
                Content::ControllerFile(path) => {
                    show(path.metadata()?.len(), || Ok(std::fs::read(path)?))?
                }
                Content::HostFile(path) => host_content(path, probe).await?,
            };
            (&write.path, host_content(&write.path, probe).await?, after)
        }
        Change::SetAttributes { path, attributes } => {
            let old = probe
                .status(path, false)
                .await?
                .map(|old| present(&old, attributes))
                .unwrap_or_default();
            (path, describe(&old), describe(attributes))
        }
        Change::MakeDirectory { path, attributes } => {
            (path, state(path, probe).await?, format!("state: directory\n{}", describe(attributes)))
        }
        Change::Link { path, target, .. } => {
            (path, state(path, probe).await?, format!("state: link to {target}\n"))
        }
        Change::Remove { path } => (path, state(path, probe).await?, "state: absent\n".to_owned()),
        _ => return Ok(None),
    };
    Ok(Some(Diff { subject: path.clone(), before, after }))
}

pub async fn host_content(path: &str, probe: &Probe) -> Result<String> {
    let Some(status) = probe.status(path, true).await?.filter(Status::is_file) else {
        return Ok(String::new());
    };
    let content = if status.size <= LARGEST_SHOWN && status.readable {
        probe.read(path).await?
    } else {
        None
    };
    show(status.size, || Ok(content.unwrap_or_default()))
}

fn show(size: u64, read: impl FnOnce() -> Result<Vec<u8>>) -> Result<String> {
    if size > LARGEST_SHOWN {
        return Ok(format!("({size} bytes, too large to show)\n"));
    }
    let text = String::from_utf8(read()?).ok().filter(|text| !text.contains('\0'));
    Ok(text.unwrap_or_else(|| format!("({size} bytes that are not text)\n")))
}

async fn state(path: &str, probe: &Probe) -> Result<String> {
    let state = match probe.status(path, false).await? {
        None => "absent".to_owned(),
        Some(Status { link_target: Some(target), .. }) => format!("link to {target}"),
        Some(status) => if status.is_directory() { "directory" } else { "file" }.to_owned(),
    };
    Ok(format!("state: {state}\n"))
}

/// The present values of the attributes that are about to be set.
fn present(status: &Status, wanted: &Attributes) -> Attributes {
    Attributes {
        owner: wanted
            .owner
            .as_ref()
            .map(|_| status.owner.clone().unwrap_or(status.uid.to_string())),
        group: wanted
            .group
            .as_ref()
            .map(|_| status.group.clone().unwrap_or(status.gid.to_string())),
        mode: wanted.mode.map(|_| status.permissions()),
    }
}

fn describe(Attributes { owner, group, mode }: &Attributes) -> String {
    let lines = [
        ("owner", owner.clone()),
        ("group", group.clone()),
        ("mode", mode.map(|mode| format!("{mode:04o}"))),
    ];
    lines.into_iter().filter_map(|(name, value)| Some(format!("{name}: {}\n", value?))).collect()
}
