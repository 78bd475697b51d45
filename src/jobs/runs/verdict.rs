//! How a run ended, and why. The sentence in it is for people: nothing is decided from it.

use serde::{Deserialize, Serialize};

use crate::base::exit::Exit;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Verdict {
    pub state: Outcome,
    pub code: Exit,
    pub reason: String,
    /// The one that failed first, as an index into `Run::processes`.
    pub process: Option<usize>,
    /// 0.1.0 recorded none. `NodeRecord::cause` then works it out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) cause: Option<Cause>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Succeeded,
    Failed,
    Stopped,
    #[serde(rename = "timed out")]
    TimedOut,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Finished,
    ProcessFailed,
    /// The kernel killed a process for lack of memory.
    OutOfMemory,
    /// A node could not connect to the first one.
    NeverJoined,
    /// The link to another node broke. That node may know why.
    LostContact,
    SupervisorKilled,
    /// By `distgl stop`, Ctrl-C, or a signal to a supervisor.
    StopRequested,
    TimeLimit,
    /// A queued run ended before its supervisors had started.
    NeverStarted,
    /// Its scheduler gave its nodes to another job.
    Preempted,
    /// Its scheduler found one of its nodes down.
    NodeFailed,
}

impl Cause {
    /// For a verdict whose own sentence is lost.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Finished => "",
            Self::ProcessFailed => "a process failed",
            Self::OutOfMemory => "the kernel killed a process for lack of memory",
            Self::NeverJoined => "a node could not reach the first one",
            Self::LostContact => "its nodes lost contact",
            Self::SupervisorKilled => "a supervisor was killed",
            Self::StopRequested => "it was told to stop",
            Self::TimeLimit => "it reached its time limit",
            Self::NeverStarted => "it never started",
            Self::Preempted => "it was preempted",
            Self::NodeFailed => "a node failed",
        }
    }
}
