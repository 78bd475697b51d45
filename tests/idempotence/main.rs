//! Modules that describe a state reach it in one run, and `--check` foretells it. The work is in runs.py.

#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use support::{DISTGL, Running, repository};

/// `DISTGL_SEED` draws other tasks.
#[test]
#[ignore = "needs the lab: run scripts/test"]
fn random_tasks_change_once_and_as_check_mode_said() {
    let mut command = Command::new("/usr/bin/python3");
    command.args(["-m", "tests.idempotence.runs", DISTGL]).args(std::env::var_os("DISTGL_SEED"));
    Running::start(command.current_dir(repository(""))).wait().success();
}
