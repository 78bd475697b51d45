//! Which nodes a transfer uses, and where on them a typed path is.

use std::path::{Component, Path, PathBuf};

use serde::Deserialize;
use serde_json::json;

use super::TREE;
use crate::diagnostic::Diagnostic;
use crate::jobs::members::{Contact, Member};
use crate::jobs::{Result, scripts};
use crate::remote::Pool;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    Folder,
    File,
    Special,
    Missing,
}

/// A path on a node that is logged in to.
pub struct Place {
    pub contact: Contact,
    /// Absolute, with no `..`.
    pub path: PathBuf,
    pub found: Found,
}

/// One node serves for the shared workspace.
pub fn nodes(mut members: Vec<Member>, every_node: bool) -> Vec<Member> {
    members.truncate(if every_node { usize::MAX } else { 1 });
    members
}

impl Place {
    /// `typed` is relative to the workspace, or with `every_node` to the home folder.
    pub async fn reach(pool: &Pool, member: Member, typed: &str, every_node: bool) -> Result<Self> {
        let contact = member.contact(pool).await?;
        let home = contact.executor.identity().environment.get("HOME").map_or("/", String::as_str);
        let resolve = |base: &str| match Path::new(typed).strip_prefix("~") {
            Ok(rest) => normalize(&Path::new(home).join(rest)),
            Err(_) => normalize(&Path::new(base).join(typed)),
        };
        let look = async |path: &Path| contact.ask(&TREE, "kind_of", json!({"path": path})).await;
        if every_node {
            let path = resolve(home);
            let found = look(&path).await?;
            return Ok(Self { contact, path, found });
        }

        let arguments = json!({"workspace": contact.member.workspace});
        let workspace: String = contact.ask(&scripts::FOLDERS, "find_workspace", arguments).await?;
        let path = resolve(&workspace);
        if !path.starts_with(&workspace) {
            return Err(Diagnostic::new(format!("{typed} is outside the workspace {workspace}"))
                .hint("add --every-node to use the nodes' own disks, and -l to choose among them")
                .into());
        }
        match tokio::try_join!(look(Path::new(&workspace)), look(&path))? {
            (Found::Folder, found) => Ok(Self { contact, path, found }),
            _ => Err(Diagnostic::new(format!(
                "{}: the workspace {workspace} does not exist",
                contact.name()
            ))
            .hint("name the shared folder with --workspace PATH, or make one with `distgl setup`")
            .into()),
        }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.contact.name(), self.path.display())
    }
}

fn normalize(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(plain.pop()),
            _ => plain.push(part),
        }
    }
    plain
}
