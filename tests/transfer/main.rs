//! `push`, `pull` and `exec`, against real hosts.

#[path = "../support/mod.rs"]
mod support;

mod deleting;
mod excludes;
mod exec;
mod faults;
mod folders;
mod route;
mod secrets;

use support::{Lab, WORKSPACE};

fn shared_lab(hosts: usize) -> Lab {
    Lab::up(&format!("light {hosts} --share {WORKSPACE}"))
}
