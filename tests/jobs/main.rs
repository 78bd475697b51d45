//! `launch`, `jobs`, `logs`, `stop` and `clean`, with real processes on light hosts.

#[path = "../support/mod.rs"]
mod support;

mod chaos;
mod cluster;
mod daily;
mod dgl;
mod dorylus;
mod endurance;
mod frozen;
mod gigl;
mod gpus;
mod hdfs;
mod hidden_failures;
mod local;
mod model;
mod partition;
mod pbg;
mod preflight;
mod readings;
mod records;
mod slurm;
mod spark;
mod staging;
mod stalls;
mod states;
mod supervision;
