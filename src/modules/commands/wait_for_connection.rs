//! The `wait_for_connection` module.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Deserialize;

use super::reconnecting::{self, Patience};
use crate::map;
use crate::modules::{Module, Plan, Probe};

/// Waits until the host accepts a login. Returns `elapsed`. Check mode skips it.
#[derive(Deserialize)]
pub struct WaitForConnection {
    /// Seconds that one attempt may take. Default: 5.
    connect_timeout: Option<u64>,
    /// Seconds to wait before the first attempt.
    #[serde(default)]
    delay: u64,
    /// Seconds between attempts. Default: 1.
    sleep: Option<u64>,
    /// Seconds after which to give up. Default: 600.
    timeout: Option<u64>,
}

/// Ansible's `connect_timeout` covers the connection alone, and an attempt here is a whole login.
const LOGIN_SECONDS: u64 = 15;

impl Module for WaitForConnection {
    const ACTS: bool = true;

    async fn plan<'a>(&'a self, host: &'a Probe) -> Result<Plan<'a>> {
        if host.task.check_mode {
            return Ok(Plan::new().unpredictable());
        }
        let start = Instant::now();
        host.wait(Duration::from_secs(self.delay)).await?;
        let patience = Patience {
            in_all: self.timeout.unwrap_or(600),
            per_attempt: self.connect_timeout.unwrap_or(5) + LOGIN_SECONDS,
            pause: self.sleep.unwrap_or(1),
        };
        let answers = async || host.status("/", false).await.map(drop);
        let plan = match reconnecting::until(host, &patience, answers).await {
            Ok(()) => Plan::new(),
            Err(error) => Plan::failed(format!("timed out waiting for the host: {error}")),
        };
        Ok(plan.with(map! { "elapsed" => start.elapsed().as_secs() }))
    }
}
