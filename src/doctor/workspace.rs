//! The checks of folders, any of which may be a dead mount: the workspace, and free disk space.

use futures_util::future::join_all;
use indicatif::HumanBytes;
use serde_json::json;
use tokio::time::timeout;

use super::findings::{Check, Finding};
use super::patient::{MOUNT_PATIENCE, Patient, Room};
use super::{Settings, VITALS};
use crate::jobs::scripts::SURVEY;

const LEAST_DISK: u64 = 256 << 20;

/// Linux's numbers, since they come from a node.
const NOT_FOUND: i32 = 2;
const NO_SPACE: i32 = 28;
const OVER_QUOTA: i32 = 122;

pub async fn check(patients: &[Patient<'_>], settings: &Settings) {
    join_all(patients.iter().map(|patient| check_folders(patient, settings))).await;
    let usable = patients.iter().filter(|patient| !patient.chart.has_failed(Check::Workspace));
    if let [first, others @ ..] = usable.collect::<Vec<_>>().as_slice()
        && !others.is_empty()
    {
        check_sharing(first, others, settings).await;
    }
}

async fn check_folders(patient: &Patient<'_>, settings: &Settings) {
    let room = |check, folder| {
        let asking = patient.ask::<Room>(check, &VITALS, "folder_room", json!({"folder": folder}));
        timeout(MOUNT_PATIENCE, asking)
    };
    let folder = patient.workspace();
    let (workspace, temporary) =
        tokio::join!(room(Check::Workspace, folder), room(Check::Disk, "/tmp"));
    match workspace {
        Ok(Some(room)) => {
            patient.note(Check::Workspace, judge_workspace(patient, &room, settings));
            patient.note(Check::Disk, judge_space(folder, &room));
        }
        Ok(None) => {}
        Err(_) => patient.note(Check::Workspace, silent(patient, settings)),
    }
    match temporary {
        Ok(room) => {
            room.iter().for_each(|room| patient.note(Check::Disk, judge_space("/tmp", room)))
        }
        Err(_) => {
            patient.note(Check::Disk, Finding::failed("/tmp does not answer", "see `dmesg` there"))
        }
    }
}

fn judge_workspace(patient: &Patient<'_>, room: &Room, settings: &Settings) -> Finding {
    let (folder, user) = (patient.workspace(), &patient.facts.user);
    let Some(error) = &room.error else { return Finding::ok(folder) };
    match room.errno {
        Some(NOT_FOUND) => {
            Finding::failed(format!("{folder} does not exist"), sharing_fix(settings))
        }
        _ if !room.is_there && patient.vitals.mount.is_some() => broken(patient, error, settings),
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

fn silent(patient: &Patient<'_>, settings: &Settings) -> Finding {
    broken(patient, &format!("no answer in {} s", MOUNT_PATIENCE.as_secs()), settings)
}

fn broken(patient: &Patient<'_>, symptom: &str, settings: &Settings) -> Finding {
    let (folder, mount) = (patient.workspace(), patient.vitals.mount.as_deref().unwrap_or("mount"));
    let setup = settings.command("setup", "--tags nfs");
    Finding::failed(
        format!("{folder} is on a dead {mount} ({symptom})"),
        format!("bring its server back, or detach it with `sudo umount -l` and run {setup}"),
    )
}

fn sharing_fix(settings: &Settings) -> String {
    format!("{}, or name a shared folder with --workspace", settings.command("setup", "--tags nfs"))
}

/// The first node makes a file, and all others must see it.
async fn check_sharing(first: &Patient<'_>, others: &[&Patient<'_>], settings: &Settings) {
    let name = format!(".distgl-probe-{:016x}", getrandom::u64().unwrap_or_default());
    let arguments = |patient: &Patient<'_>| json!({"workspace": patient.workspace(), "name": name});
    let mark = first.contact.executor.start_with_input(&SURVEY, "mark", arguments(first));
    let Ok(marked) = timeout(MOUNT_PATIENCE, mark.next()).await else {
        return first.note(Check::Workspace, silent(first, settings));
    };
    if first.or_fail(Check::Workspace, marked).is_none() {
        return;
    }
    join_all(others.iter().map(async |patient| {
        let asking = patient.ask(Check::Workspace, &SURVEY, "sees", arguments(patient));
        let finding = match timeout(MOUNT_PATIENCE, asking).await {
            Ok(Some(true) | None) => return,
            Ok(Some(false)) => {
                let (folder, writer) = (patient.workspace(), first.name());
                let problem =
                    format!("{folder} is not shared: what {writer} writes is not seen there");
                Finding::failed(problem, sharing_fix(settings))
            }
            Err(_) => silent(patient, settings),
        };
        patient.note(Check::Workspace, finding);
    }))
    .await;
    mark.end_input();
    if let Ok(removed) = timeout(MOUNT_PATIENCE, mark.finish::<()>(|_, _| {})).await {
        first.or_fail(Check::Workspace, removed);
    }
}
