//! The checks of folders, any of which may be a dead mount: the workspace, and free disk space.

use indicatif::HumanBytes;
use tokio::time::timeout;

use super::findings::{Check, Finding};
use super::visit::{MOUNT_PATIENCE, Room, Visit, finding_of};
use super::{Examination, VITALS};
use crate::base::sync::join_all;
use crate::nodes::sharing::{self, Trouble};
use crate::request;

request! {
    FolderRoom<'a> = VITALS.folder_room(folder: &'a str) -> Room;
}

const LEAST_DISK: u64 = 256 << 20;

/// Linux's numbers, since they come from a node.
const NOT_FOUND: i32 = 2;
const NO_SPACE: i32 = 28;
const OVER_QUOTA: i32 = 122;

pub async fn check(visits: &[Visit<'_>], examination: &Examination) {
    join_all(visits.iter().map(|visit| check_folders(visit, examination))).await;
    let usable = visits.iter().filter(|visit| !visit.chart.has_failed(Check::Workspace));
    check_sharing(&Vec::from_iter(usable), examination).await;
}

async fn check_folders(visit: &Visit<'_>, examination: &Examination) {
    if let Some(doubt) = visit.node.workspace_doubt() {
        visit.note(Check::Workspace, finding_of(doubt));
    }
    let room = |check, folder| timeout(MOUNT_PATIENCE, visit.ask(check, FolderRoom { folder }));
    let folder = visit.workspace();
    let (workspace, temporary) =
        tokio::join!(room(Check::Workspace, folder), room(Check::Disk, "/tmp"));
    match workspace {
        Ok(Some(room)) => {
            visit.note(Check::Workspace, judge_workspace(visit, &room, examination));
            visit.note(Check::Disk, judge_space(folder, &room));
        }
        Ok(None) => {}
        Err(_) => visit.note(Check::Workspace, silent(visit, examination)),
    }
    match temporary {
        Ok(room) => room.iter().for_each(|room| visit.note(Check::Disk, judge_space("/tmp", room))),
        Err(_) => {
            visit.note(Check::Disk, Finding::failed("/tmp does not answer", "see `dmesg` there"))
        }
    }
}

fn judge_workspace(visit: &Visit<'_>, room: &Room, examination: &Examination) -> Finding {
    let (folder, user) = (visit.workspace(), &visit.node.survey.user);
    let Some(error) = &room.error else { return Finding::ok(folder) };
    match room.errno {
        Some(NOT_FOUND) => {
            Finding::failed(format!("{folder} does not exist"), sharing_fix(examination))
        }
        _ if !room.is_there && visit.vitals.mount.is_some() => broken(visit, error, examination),
        errno => Finding::failed(
            format!("{user} cannot write to {folder}: {error}"),
            match errno {
                Some(NO_SPACE | OVER_QUOTA) => "free some space there",
                _ => "mount it read-write and give it to that user, or log in as its owner with -u",
            },
        ),
    }
}

fn judge_space(folder: &str, room: &Room) -> Finding {
    let free = if matches!(room.errno, Some(NO_SPACE | OVER_QUOTA)) { 0 } else { room.free };
    let detail = format!("{folder} has {} free", HumanBytes(free));
    match free {
        _ if !room.is_there => Finding::default(),
        LEAST_DISK.. => Finding::ok(detail),
        _ => {
            Finding::failed(detail, "free some space there; `df -h` and `df -i` show what is used")
        }
    }
}

fn silent(visit: &Visit<'_>, examination: &Examination) -> Finding {
    broken(visit, &format!("no answer in {} s", MOUNT_PATIENCE.as_secs()), examination)
}

fn broken(visit: &Visit<'_>, symptom: &str, examination: &Examination) -> Finding {
    let (folder, mount) = (visit.workspace(), visit.vitals.mount.as_deref().unwrap_or("mount"));
    let setup = examination.command("setup", "--tags nfs");
    Finding::failed(
        format!("{folder} is on a dead {mount} ({symptom})"),
        format!("bring its server back, or detach it with `sudo umount -l` and run {setup}"),
    )
}

fn sharing_fix(examination: &Examination) -> String {
    format!(
        "{}, or name a shared folder with --workspace",
        examination.command("setup", "--tags nfs")
    )
}

async fn check_sharing(visits: &[&Visit<'_>], examination: &Examination) {
    let nodes = Vec::from_iter(visits.iter().map(|visit| &visit.node));
    for (index, trouble) in sharing::probe(&nodes, "", MOUNT_PATIENCE).await {
        let visit = visits[index];
        match trouble {
            Trouble::Apart => {
                let (folder, writer) = (visit.workspace(), nodes[0].name());
                let problem =
                    format!("{folder} is not shared: what {writer} writes is not seen there");
                visit.note(Check::Workspace, Finding::failed(problem, sharing_fix(examination)));
            }
            Trouble::Silent => visit.note(Check::Workspace, silent(visit, examination)),
            Trouble::Failed(error) => _ = visit.or_fail::<()>(Check::Workspace, Err(error)),
        }
    }
}
