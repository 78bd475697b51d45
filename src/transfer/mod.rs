//! Moving folders between the controller and the nodes: one manifest, then one stream of the
//! files that differ.

mod changes;
mod manifest;
mod place;
mod progress;
mod pull;
mod push;

use std::path::Path;

pub use manifest::Excludes;
pub use progress::Summary;
pub use pull::pull;
pub use push::push;

use crate::remote::{RemoteError, Script};
use crate::script;

static TREE: Script = script!("distgl_tree");
static SEND: Script = script!("distgl_send", &TREE);
static RECEIVE: Script = script!("distgl_receive", &TREE);

/// The folder of the run records, which no transfer deletes and `push` never writes.
const RECORDS: &str = ".distgl";
/// Starts the name of a file that is not whole yet.
const PARTIAL: &str = ".distgl-partial-";

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Work on each node's own disk, rather than on the workspace through one node.
    pub every_node: bool,
    pub delete: bool,
    pub dry_run: bool,
    pub excludes: Excludes,
}

/// Names the controller's file in an error.
fn about(path: &Path) -> impl Fn(std::io::Error) -> RemoteError {
    move |error| RemoteError::failed(format!("on the controller, {}: {error}", path.display()))
}
