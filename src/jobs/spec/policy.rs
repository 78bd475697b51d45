//! How the supervisors treat a job's outages, failures, stops and silences.

use serde::{Deserialize, Serialize};

/// Times are in seconds.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Policy {
    /// How often a failed job starts again.
    pub restarts: u32,
    /// How long a node may be silent.
    pub patience: f64,
    /// The time between SIGTERM and SIGKILL at a stop or a time limit.
    pub stop_grace: f64,
    /// How long a job may print nothing before its stacks are reported. 0 is for ever.
    pub stall: f64,
}

impl Default for Policy {
    fn default() -> Self {
        Self { restarts: 0, patience: 120.0, stop_grace: 30.0, stall: 600.0 }
    }
}
