//! A job with `JobSpec::is_local` needs no shared workspace: each node keeps the run's folder, under
//! one number, in its own.

use serde_json::Value as Json;

use crate::jobs::runs::RECORDS;
use crate::jobs::runs::record::Run;
use crate::jobs::spec::{JobSpec, SPEC};
use crate::nodes::{Login, Node, Refusal, Result, on_all};
use crate::remote::{Pool, Script};
use crate::{request, script};

pub static LOCAL: Script = script!("distgl_local", &RECORDS, &SPEC);

request! {
    MakeWorkspace<'a> = LOCAL.make_workspace(workspace: &'a str, dry_run: bool) -> ();
    NextNumber<'a> = LOCAL.next_number(workspace: &'a str) -> u32;
    SkipTo<'a> = LOCAL.skip_to(workspace: &'a str, number: u32) -> ();
    JoinRun<'a> = LOCAL.join_run(
        workspace: &'a str,
        number: u32,
        job: &'a str,
        spec: Json,
        attempt: &'a Json,
        run: &'a Run,
    ) -> ();
}

/// Such a job's workspace holds nothing of the user's, so it is made where it is missing.
pub(super) async fn make_workspaces(pool: &Pool, logins: &[Login], dry_run: bool) -> Result<()> {
    let making = on_all(logins, async |login| {
        let node = login.reach(pool).await?;
        Refusal::of_any(Vec::from_iter(node.workspace_doubt()))?;
        node.ask(MakeWorkspace { workspace: node.workspace(), dry_run }).await
    });
    making.await.map(drop)
}

/// Before the first node takes the run's number, which must be free on all.
pub(super) async fn agree_on_number(nodes: &[Node]) -> Result<()> {
    let next =
        on_all(nodes, async |node| node.ask(NextNumber { workspace: node.workspace() }).await)
            .await?;
    match next.iter().max() {
        Some(&number) if number > next[0] => {
            nodes[0].ask(SkipTo { workspace: nodes[0].workspace(), number }).await
        }
        _ => Ok(()),
    }
}

/// After the first node has recorded the run. One node at a time, as some may share a workspace.
pub(super) async fn spread_record(
    nodes: &[Node],
    spec: &JobSpec,
    attempt: &Json,
    run: &Run,
) -> Result<()> {
    for node in &nodes[1..] {
        let (workspace, number, job) = (node.workspace(), run.number, run.id.as_str());
        node.ask(JoinRun { workspace, number, job, spec: spec.stored(), attempt, run }).await?;
    }
    Ok(())
}
