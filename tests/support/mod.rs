//! The harness for end-to-end tests. A test binary takes it in with
//! `#[path = "../support/mod.rs"] mod support;`.
//!
//! ```ignore
//! #[test]
//! #[ignore = "needs the lab: run scripts/test"]
//! fn exec_reaches_every_host() {
//!     let lab = Lab::light(2);
//!     lab.distgl("exec -i hosts -- touch /tmp/seen").success();
//!     lab.on(2, "test -e /tmp/seen").success();
//! }
//! ```
#![allow(dead_code, unused_imports, reason = "each test binary uses a part of the harness")]

mod gpus;
mod lab;
mod process;
pub mod tools;
mod traces;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

pub use lab::{HUB, Lab, WORKSPACE};
pub use process::{Outcome, Recap, Running};
pub use rustix::process::Signal;

/// `scripts/release --check` builds the tests to run the binary that it has packed.
pub const DISTGL: &str = match option_env!("DISTGL_TEST_BINARY") {
    Some(path) => path,
    None => env!("CARGO_BIN_EXE_distgl"),
};

/// How long anything may take before it counts as a hang. Generous, since machines can be busy.
pub const PATIENCE: Duration = Duration::from_secs(300);

/// A path in the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Runs distgl in `folder` with no lab, for commands that reach no host.
pub fn distgl_in(folder: &Path, arguments: &str) -> Outcome {
    Running::start(Command::new(DISTGL).args(split(arguments)).current_dir(folder)).wait()
}

/// Waits until `condition` holds; panics with `what` if it never does.
#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// Splits as a shell does, with quotes but without expansion.
fn split(arguments: &str) -> Vec<String> {
    shlex::split(arguments).unwrap_or_else(|| panic!("unbalanced quotes in: {arguments}"))
}
