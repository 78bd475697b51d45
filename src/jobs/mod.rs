//! Distributed jobs.
//!
//! A launcher says what a job is, as a `spec::JobSpec`. `start` checks it, and gets a supervisor
//! running on each node. The nodes fill in addresses and ports, and run the job. From there on
//! the controller only watches, through `runs`.

pub mod launchers;
pub mod partition;
pub mod readings;
pub mod runs;
pub mod spec;
pub mod staging;
pub mod start;
mod supervisor;
