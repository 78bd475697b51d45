//! What to do about failures whose own message does not say.

use super::record::{ProcessEnd, RunNode};
use super::verdict::{Cause, Verdict};
use crate::jobs::launchers;

/// Linux's numbers, since the code comes from a node.
const SIGBUS: i32 = 7;
const SIGKILL: i32 = 9;

pub fn for_failure(verdict: &Verdict, end: &ProcessEnd, node: &RunNode) -> Option<String> {
    let (output, name) = (end.last_output.as_deref().unwrap_or_default(), &node.name);
    // A shell gives a child's signal as 128 plus its number.
    let was_ended_by =
        |signal: i32| end.code.is_some_and(|code| code == -signal || code == 128 + signal);
    Some(if was_ended_by(SIGBUS) || output.contains("Bus error") {
        format!("a bus error most often means that /dev/shm is full: enlarge it on {name}")
    } else if verdict.cause == Some(Cause::OutOfMemory) {
        format!("run fewer processes on {name}, or use smaller batches or partitions")
    } else if was_ended_by(SIGKILL) {
        format!(
            "someone killed it, or a guard of memory such as systemd-oomd: see the journal on {name}"
        )
    } else if let Some(hint) = launchers::hint(output, node) {
        hint
    } else if output.contains("error while loading shared libraries") {
        format!("install that library on {name}")
    } else if output.contains("ModuleNotFoundError") {
        "check that --venv names the right environment; `distgl env sync` fills one, and \
         extra_pip_packages adds to that of `setup`"
            .to_owned()
    } else {
        return None;
    })
}
