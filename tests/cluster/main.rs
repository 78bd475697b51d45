//! `setup`, `update`, `restart`, `eject` and `wheelhouse`, on containers. Mounts are in tests/vms.

#[path = "../support/mod.rs"]
mod support;

mod environments;
mod gpus;
mod inputs;
mod lifecycle;
mod limits;
mod nodes;
mod refusals;
mod releases;
mod site;
mod slurm;
mod sources;
mod spark;
mod training;
mod users;
mod years;
