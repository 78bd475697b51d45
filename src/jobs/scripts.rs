//! The Python that jobs need on the nodes.

use crate::remote::Script;
use crate::script;

pub static SYSTEM: Script = script!("distgl_system");
pub static SHARED_MEMORY: Script = script!("distgl_shm", &SYSTEM);
static LEDGER: Script = script!("distgl_ledger", &SHARED_MEMORY);
pub static CONTROL: Script = script!("distgl_control", &LEDGER);
pub static RECORDS: Script = script!("distgl_records", &SYSTEM);
pub static FOLDERS: Script = script!("distgl_folders", &SYSTEM);
pub static SURVEY: Script = script!("distgl_survey", &CONTROL, &RECORDS, &FOLDERS);
pub(super) static INQUIRY: Script = script!("distgl_inquiry", &SYSTEM);

static STORAGE: Script = script!("distgl_storage", &SYSTEM);
static HDFS: Script = script!("distgl_hdfs", &STORAGE);
static WEBHDFS: Script = script!("distgl_webhdfs", &STORAGE);
static TRANSFER: Script = script!("distgl_transfer", &STORAGE);
static STAGE_IN: Script = script!("distgl_stage_in", &TRANSFER);
static STAGE_OUT: Script = script!("distgl_stage_out", &TRANSFER);
/// Also runs as a step of a job.
pub(super) static STAGE: Script = script!("distgl_stage", &HDFS, &WEBHDFS, &STAGE_IN, &STAGE_OUT);

/// What the supervisor is made of, in the order of their imports. It runs outside the executor.
pub(super) static SUPERVISOR: [&Script; 9] = [
    &SYSTEM,
    &SHARED_MEMORY,
    &LEDGER,
    &script!("distgl_peers"),
    &script!("distgl_schedule"),
    &script!("distgl_output"),
    &script!("distgl_child"),
    &script!("distgl_supervisor"),
    &script!("distgl_keeper"),
];

/// Runs as a step of a job.
pub(super) static COPIES: Script = script!("distgl_copies");

/// Runs inside the job's own Pythons.
pub(super) static HOOK: Script = script!("distgl_hook");
