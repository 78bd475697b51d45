//! Brings a job's files from the controller into the workspace, unless their hashes already match.

use std::path::Path;

use crate::base::diagnostic::Diagnostic;
use crate::jobs::runs::RECORDS;
use crate::jobs::spec::Upload;
use crate::modules::files::checksum;
use crate::nodes::{Node, Result};
use crate::remote::files::{Attributes, Stat, Write, WriteOptions};
use crate::remote::{self, Executor, RemoteError};
use crate::{report, request};

request! {
    /// Returns the mode for a file there.
    pub(super) MakeFolders<'a> = RECORDS.make_folders(workspace: &'a str, folder: &'a str) -> u32;
}

pub async fn upload(node: &Node, uploads: &[Upload]) -> Result<()> {
    let executor = &node.executor;
    let blame = |error: RemoteError| node.login.blame(&error);
    for Upload { from, to } in uploads {
        let wanted = checksum::<sha2::Sha256>(from).await;
        let wanted = Some(wanted.map_err(|error| Diagnostic::new(format!("{error:#}")))?);
        let (folder, to) = (to.rsplit_once('/').unwrap_or_default().0, node.path(to));
        if hash_of(executor, &to).await.map_err(blame)? == wanted {
            continue;
        }
        report::eprint(&format!("uploading {}", from.display()));
        let mode = node.ask(MakeFolders { workspace: node.workspace(), folder }).await?;
        send(executor, from, &to, mode).await.map_err(blame)?;
        if hash_of(executor, &to).await.map_err(blame)? != wanted {
            let problem = format!("{} arrived with another hash", from.display());
            return Err(Diagnostic::new(problem).hint("is something still writing to it?").into());
        }
    }
    Ok(())
}

async fn hash_of(executor: &Executor, path: &str) -> remote::Result<Option<String>> {
    let status = executor.ask(Stat { path, follow: true, checksum: Some("sha256") }).await?;
    Ok(status.and_then(|status| status.checksum))
}

async fn send(executor: &Executor, from: &Path, path: &str, mode: u32) -> remote::Result<()> {
    let attributes = Attributes { mode: Some(mode), ..Attributes::default() };
    let options = WriteOptions { attributes, ..WriteOptions::default() };
    let call = executor.begin_with_input(Write { path, source: None, options });
    call.finish_feeding(call.send_file(from), |_, _| {}).await.map(drop)
}
