//! Moving folders between the controller and the nodes: one manifest, then one stream of the
//! files that differ.

mod changes;
mod excludes;
mod guards;
mod in_use;
mod manifest;
mod place;
mod progress;
mod project;
mod pull;
mod push;
mod scan;
pub mod trees;

pub use excludes::Excludes;
pub use in_use::FileSet;
pub use progress::Summary;
pub use project::Project;
pub use pull::pull;
pub use push::push;

use crate::base::diagnostic::Diagnostic;
use crate::base::exit::Exit;
use crate::nodes::{self, Refusal};
use crate::remote::Script;
use crate::script;

static PLACE: Script = script!("distgl_place", &nodes::STATE, &nodes::MOUNTS);
static TREE: Script = script!("distgl_tree", &crate::remote::scripts::STREAM);
static SEND: Script = script!("distgl_send", &TREE);
static CHANGES: Script = script!("distgl_changes", &TREE);
static RECEIVE: Script = script!("distgl_receive", &CHANGES);
static TREES: Script = script!("distgl_trees", &TREE, &nodes::SYSTEM, &nodes::JSON);

/// The folder of the run records, which no transfer deletes and `push` never writes.
const RECORDS: &str = ".distgl";
/// The file that `init` makes for passwords, which no transfer deletes and `push` leaves out.
const SECRETS: &str = ".secrets.yml";
/// Starts the name of a file that is not whole yet.
const PARTIAL: &str = ".distgl-partial-";

#[derive(Clone, Debug, Default)]
pub struct CopyRules {
    /// Work on each node's own disk, rather than on the workspace through one node.
    pub every_node: bool,
    pub delete: bool,
    pub allow_empty: bool,
    pub dry_run: bool,
    pub excludes: Excludes,
    /// The files that the command was given, which are never deleted.
    pub in_use: FileSet,
    /// Those of them that `push` leaves out.
    pub secrets: FileSet,
}

/// Reads the controller's disk while the logins go on.
async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Diagnostic> + Send + 'static,
) -> Result<T, Diagnostic> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Diagnostic::new(error.to_string()))?
}

/// Why nodes have dropped out of a transfer. The others go on.
#[derive(Default)]
struct Failures(Vec<Refusal>);

impl Failures {
    fn sift<T>(&mut self, outcomes: impl IntoIterator<Item = nodes::Result<T>>) -> Vec<T> {
        outcomes.into_iter().filter_map(|it| it.map_err(|why| self.0.push(why)).ok()).collect()
    }

    /// What one node refuses to delete casts doubt on the command, so no node may go on.
    fn halt_deleting(&mut self, settings: &CopyRules) -> nodes::Result<()> {
        if settings.delete && self.0.iter().any(|failure| failure.code != Exit::UNREACHABLE) {
            nodes::gather(self.0.drain(..).map(Err::<(), _>))?;
        }
        Ok(())
    }

    fn after(self, outcomes: Vec<nodes::Result<Summary>>) -> Vec<nodes::Result<Summary>> {
        outcomes.into_iter().chain(self.0.into_iter().map(Err)).collect()
    }
}
