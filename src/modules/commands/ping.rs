//! The `ping` module.

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::map;
use crate::modules::{Module, Plan, Probe};

/// Proves that the host accepts a login and has a usable Python. Returns `ping`.
#[derive(Deserialize)]
pub struct Ping {
    /// What to return. `crash` fails the task. Default: `pong`.
    data: Option<String>,
}

impl Module for Ping {
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        host.status("/", false).await?;
        let data = self.data.as_deref().unwrap_or("pong");
        ensure!(data != "crash", "boom");
        Ok(Plan::new().with(map! { "ping" => data }))
    }
}
