//! `distgl env` and `--venv`, on nodes that never saw `setup`.

#[path = "../support/mod.rs"]
mod support;

mod activation;
mod packages;
mod site;
mod slow;
mod syncing;
