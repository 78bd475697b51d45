//! Which nodes a transfer uses, and where on them a typed path is.

use std::path::{Component, Path, PathBuf};

use serde::Deserialize;

use super::guards::{self, Base, Way};
use super::{CopyRules, Failures, PLACE};
use crate::base::diagnostic::Diagnostic;
use crate::base::sync::join_all;
use crate::nodes::{Login, Node, Refusal, Result};
use crate::remote::{Pool, RemoteError, quote};
use crate::request;

request! {
    /// `delete` asks whether the path holds a home folder.
    Inspect<'a> = PLACE.inspect(path: &'a Path, delete: bool) -> Inspection;
}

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
    pub node: Node,
    /// Absolute, with no `..`.
    pub path: PathBuf,
    pub found: Found,
    pub way: Way,
    pub base: Base,
    absent_mount: Option<AbsentMount>,
}

#[derive(Deserialize)]
struct Inspection {
    found: Found,
    way: Way,
    absent_mount: Option<AbsentMount>,
    warning: Option<String>,
}

#[derive(Deserialize)]
struct AbsentMount {
    point: String,
    declared: Declared,
}

/// How a node knows that a folder is a mount point.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Declared {
    Setup(String),
    File(String),
    Automount,
    /// `setup` found the workspace shared, and now it is an empty folder on the system's disk.
    Shared(String),
}

/// Finds `typed` on each node that takes part; one node serves for the shared workspace. A mount
/// that is absent on any of them refuses the whole transfer.
pub async fn reach_all(
    pool: &Pool,
    mut logins: Vec<Login>,
    typed: &str,
    settings: &CopyRules,
    failures: &mut Failures,
) -> Result<Vec<Place>> {
    logins.truncate(if settings.every_node { usize::MAX } else { 1 });
    let reaching = logins.into_iter().map(|login| Place::reach(pool, login, typed, settings));
    let places = failures.sift(join_all(reaching).await);
    let absent = |place: &Place| Some(place.absent_mount.as_ref()?.explain(place.node.name()));
    Refusal::of_any(places.iter().filter_map(absent).collect())?;
    Ok(places)
}

impl Place {
    /// `typed` is relative to the workspace, or with `every_node` to the home folder.
    async fn reach(pool: &Pool, login: Login, typed: &str, settings: &CopyRules) -> Result<Self> {
        if let Some(workspace) = &login.workspace {
            guards::check_typed(workspace, "workspace", settings)?;
        }
        let node = login.reach(pool).await?;
        let home = node.executor.identity().environment.get("HOME").map_or("/", String::as_str);
        let resolve = |base: &str| match Path::new(typed).strip_prefix("~") {
            Ok(rest) => normalize(&Path::new(home).join(rest)),
            Err(_) => normalize(&Path::new(base).join(typed)),
        };
        let look = async |path: &Path| {
            let request = Inspect { path, delete: settings.delete };
            node.ask(request).await
        };
        if settings.every_node {
            let (path, base) = (resolve(home), Base::Home(home.into()));
            let seen = look(&path).await?;
            return Ok(Self::new(node, path, base, seen));
        }

        Refusal::of_any(Vec::from_iter(node.workspace_doubt()))?;
        let workspace = node.workspace().to_owned();
        let path = resolve(&workspace);
        if !path.starts_with(&workspace) {
            return Err(Diagnostic::new(format!("{typed} is outside the workspace {workspace}"))
                .hint("add --every-node to use the nodes' own disks, and -l to choose among them")
                .into());
        }
        let (whole, seen) = tokio::try_join!(look(Path::new(&workspace)), look(&path))?;
        match (whole.absent_mount, whole.found) {
            (Some(mount), _) => Err(mount.explain(node.name()).into()),
            (None, Found::Folder) => {
                Ok(Self::new(node, path, Base::Workspace(workspace.into()), seen))
            }
            _ => Err(Diagnostic::new(format!(
                "{}: the workspace {workspace} does not exist",
                node.name()
            ))
            .hint("name the shared folder with --workspace PATH, or make one with `distgl setup`")
            .into()),
        }
    }

    pub fn blame(&self, error: &RemoteError) -> Refusal {
        self.node.login.blame(error)
    }

    fn new(node: Node, path: PathBuf, base: Base, seen: Inspection) -> Self {
        let Inspection { found, way, absent_mount, warning } = seen;
        if let Some(warning) = warning {
            Diagnostic::new(format!("{}: {warning}", node.name())).warn();
        }
        Self { node, path, found, way, base, absent_mount }
    }
}

impl AbsentMount {
    fn explain(&self, node: &str) -> Diagnostic {
        let point = quote(&self.point);
        let (evidence, fix) = match &self.declared {
            Declared::Setup(record) => (
                format!("{record} records a mount there"),
                "`distgl setup` mounts it again, and `distgl doctor` checks it".to_owned(),
            ),
            Declared::File(file) => (
                format!("{file} names it as a mount point"),
                format!("mount it on {node} (`sudo mount {point}`), or remove it from {file}"),
            ),
            Declared::Shared(record) => (
                format!("{record} records shared storage there"),
                format!(
                    "mount it on {node}; if it does belong on {node}'s own disk, put a file in it"
                ),
            ),
            Declared::Automount => (
                "it is an automount".to_owned(),
                format!("check its server; `journalctl -e` on {node} tells why it did not mount"),
            ),
        };
        Diagnostic::new(format!("{node}: {} is not mounted, though {evidence}", self.point))
            .hint(fix)
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.node.name(), self.path.display())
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
