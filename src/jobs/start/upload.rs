//! Brings a job's files from the controller into the workspace, unless their hashes already match.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::diagnostic::Diagnostic;
use crate::jobs::spec::Upload;
use crate::modules::files::checksum;
use crate::nodes::{Node, Result};
use crate::remote::{self, Executor, RemoteError, scripts};
use crate::report;

#[derive(Deserialize)]
struct Status {
    checksum: Option<String>,
}

pub async fn upload(node: &Node, uploads: &[Upload]) -> Result<()> {
    let executor = &node.executor;
    let blame = |error: RemoteError| node.login.blame(&error);
    for Upload { from, to } in uploads {
        let wanted = checksum::<sha2::Sha256>(from).await;
        let wanted = Some(wanted.map_err(|error| Diagnostic::new(format!("{error:#}")))?);
        let to = node.path(to);
        if hash_of(executor, &to).await.map_err(blame)? == wanted {
            continue;
        }
        report::eprint(&format!("uploading {}", from.display()));
        send(executor, from, &to).await.map_err(blame)?;
        if hash_of(executor, &to).await.map_err(blame)? != wanted {
            let problem = format!("{} arrived with another hash", from.display());
            return Err(Diagnostic::new(problem).hint("is something still writing to it?").into());
        }
    }
    Ok(())
}

async fn hash_of(executor: &Executor, path: &str) -> remote::Result<Option<String>> {
    let arguments = json!({"path": path, "follow": true, "checksum": "sha256"});
    let status: Option<Status> = executor.call(&scripts::READ, "stat", arguments).await?;
    Ok(status.and_then(|status| status.checksum))
}

async fn send(executor: &Executor, from: &Path, to: &str) -> remote::Result<()> {
    let attributes = json!({"owner": null, "group": null, "mode": null});
    let folder = to.rsplit_once('/').map_or(".", |(folder, _)| folder);
    let arguments = json!({"path": folder, "attributes": attributes});
    executor.call::<Json>(&scripts::WRITE, "make_directory", arguments).await?;

    let options = json!({"attributes": attributes, "unsafe_writes": false});
    let arguments = json!({"path": to, "source": null, "options": options});
    let call = executor.start_with_input(&scripts::WRITE, "write", arguments);
    call.finish_feeding::<Json>(call.send_file(from), |_, _| {}).await.map(drop)
}
