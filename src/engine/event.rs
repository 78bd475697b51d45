//! What the engine tells whoever shows a run.

use std::collections::BTreeMap;
use std::path::Path;

use futures_util::future::LocalBoxFuture;
use serde::Serialize;

use super::{Host, Outcome};
use crate::base::origin::Origin;
use crate::base::value::Map;

pub trait Observer {
    fn observe(&self, event: &Event<'_>);

    /// Whether it shows the return values of tasks that succeed.
    fn shows_results(&self) -> bool;

    /// Asks the user. `None` if nobody is there.
    fn ask(&self, prompt: &str, hidden: bool) -> LocalBoxFuture<'static, Option<String>>;
}

pub enum Event<'a> {
    PlayStarted {
        name: &'a str,
    },
    NoHostsMatched,
    TaskStarted {
        name: &'a str,
        is_handler: bool,
        origin: Option<&'a Origin>,
    },
    HostStarted {
        host: &'a str,
        task: &'a str,
    },
    /// The latest line that a running command printed.
    Progress {
        host: &'a str,
        line: &'a str,
    },
    Retrying {
        host: &'a str,
        task: &'a str,
        retries_left: u32,
    },
    ItemFinished {
        host: &'a str,
        label: &'a str,
        outcome: &'a Outcome,
    },
    HostFinished(Finished<'a>),
    Included {
        path: &'a Path,
        hosts: &'a [Host],
        label: Option<&'a str>,
    },
    RunFinished {
        recap: &'a Recap,
        interrupted: bool,
    },
    /// Follows the run's end, if the settings ask for it.
    CustomStats(&'a Stats),
}

pub struct Finished<'a> {
    pub host: &'a str,
    pub task: &'a str,
    pub origin: Option<&'a Origin>,
    pub outcome: &'a Outcome,
    /// Set if the task failed and the host goes on regardless.
    pub ignored: bool,
}

/// What `set_stats` has set: for each host, and under `None` for the whole run.
pub type Stats = BTreeMap<Option<Host>, Map>;

pub type Recap = BTreeMap<Host, Counts>;

/// As in Ansible, `ok` includes the tasks that changed something or whose failure was ignored.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Counts {
    pub ok: u32,
    pub changed: u32,
    pub unreachable: u32,
    pub failed: u32,
    pub skipped: u32,
    pub rescued: u32,
    pub ignored: u32,
}
