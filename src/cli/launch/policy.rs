//! The flags for a job that is to last: restarts, outages, stops and stalls.

use std::time::Duration;

use clap::{Args, value_parser};

use super::parse_duration;
use crate::jobs::spec::Policy;

#[derive(Args)]
pub struct PolicyFlags {
    /// Start a failed job again, up to this many times
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = value_parser!(u32).range(..=1000))]
    restarts: u32,

    /// How long a node may be silent before the attempt fails
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "2m")]
    patience: Duration,

    /// How long a process may take to save after a stop or the timeout, before it is killed
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "30")]
    stop_grace: Duration,

    /// Report each rank's Python stack after this long with no output; 0 turns that off
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "10m")]
    stall: Duration,
}

impl PolicyFlags {
    pub fn policy(&self) -> Policy {
        let [patience, stop_grace, stall] =
            [self.patience, self.stop_grace, self.stall].map(|time| time.as_secs_f64());
        Policy { restarts: self.restarts, patience, stop_grace, stall }
    }
}
