//! `setup` and `update` survive a killed controller and a cut link. The work is in trials.py.

#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use support::{DISTGL, repository};

/// `DISTGL_CRASH` is `all`, or trials to replay, such as `kill:7,cut:31`.
#[test]
#[ignore = "needs the lab: run scripts/test"]
fn the_run_after_a_crash_reaches_the_undisturbed_state() {
    let mut command = Command::new("/usr/bin/python3");
    command.args(["-m", "tests.crash.trials", DISTGL]).args(std::env::var_os("DISTGL_CRASH"));
    // Its output is not captured, so that a long run shows each trial. It has its own deadlines.
    assert!(command.current_dir(repository("")).status().unwrap().success());
}
