//! Updates apt's lists, with retries.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;

use super::locking::{Patient, unattended};
use crate::modules::{Plan, Probe};

#[derive(Clone, Copy, Deserialize)]
#[serde(default)]
pub struct Retries {
    /// How often to try to update the package lists. Default: 5.
    update_cache_retries: u32,
    /// The longest pause between two tries, in seconds. Pauses double from 1. Default: 12.
    update_cache_retry_max_delay: u64,
}

impl Default for Retries {
    fn default() -> Self {
        Self { update_cache_retries: 5, update_cache_retry_max_delay: 12 }
    }
}

#[derive(Clone, Copy)]
pub struct Refresh<'a> {
    host: &'a Probe,
    retries: Retries,
    patience: Duration,
    failures: u32,
}

impl<'a> Refresh<'a> {
    pub fn new(host: &'a Probe, retries: Retries, patience: Duration) -> Self {
        Self { host, retries, patience, failures: 0 }
    }

    /// Leaves the task unchanged. `next` gets the reason if every try failed.
    pub fn run(mut self, next: impl AsyncFnOnce(Result<()>) -> Result<Plan<'a>> + 'a) -> Plan<'a> {
        let update =
            Patient::new(self.host, unattended(["apt-get", "-q", "update"]), self.patience);
        Patient { counts: false, ..update }.run(async move |output| {
            let complaint = output.stderr_text();
            // apt-get exits with 0 when a server cannot be reached.
            if output.succeeded() && !complaint.contains("Some index files failed to download") {
                return next(Ok(())).await;
            }
            let pause = 2u64.saturating_pow(self.failures);
            self.failures += 1;
            let hopeless = complaint.contains("Permission denied");
            if hopeless || self.failures >= self.retries.update_cache_retries {
                let reason = anyhow::anyhow!("Failed to update apt cache: {}", complaint.trim());
                return next(Err(reason)).await;
            }
            let pause = pause.min(self.retries.update_cache_retry_max_delay);
            self.host.wait(Duration::from_secs(pause)).await?;
            Ok(self.run(next))
        })
    }
}
