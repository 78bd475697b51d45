//! Looks at many paths of a host in one round trip.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use serde::Deserialize;

use super::FILES;
use crate::modules::{Probe, Status};
use crate::request;

request! {
    Walk<'a> = FILES.walk(path: &'a str, depth: Option<u32>, follow: bool) -> Tree;
    StatAll<'a> =
        FILES.stat_all(paths: &'a [String], checksum: Option<&'a str>) -> Vec<Option<Status>>;
}

#[derive(Deserialize)]
pub struct Tree {
    /// By relative path. A folder comes before what is in it, and a link is described as a link.
    pub entries: Vec<(String, Status)>,
    /// The folders that could not be listed, and why.
    pub unreadable: BTreeMap<String, String>,
}

impl Tree {
    /// A `depth` of 1 lists the folder alone. `follow` enters links to folders.
    pub async fn walk(host: &Probe, path: &str, depth: Option<u32>, follow: bool) -> Result<Self> {
        if depth != Some(1) {
            host.in_turn()?;
        }
        host.query(Walk { path, depth, follow }).await
    }

    /// The entries, for a caller that must not miss any.
    pub fn complete(self) -> Result<Vec<(String, Status)>> {
        match self.unreadable.first_key_value() {
            Some((folder, reason)) => bail!("cannot list {folder}: {reason}"),
            None => Ok(self.entries),
        }
    }
}

/// Links are not followed.
pub async fn statuses(
    host: &Probe,
    paths: &[String],
    checksum: Option<&str>,
) -> Result<Vec<Option<Status>>> {
    let found = host.glance(StatAll { paths, checksum }).await?;
    paths.iter().zip(&found).for_each(|(path, status)| host.note_status(path, status.as_ref()));
    Ok(found)
}
