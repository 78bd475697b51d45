//! Waits for a host that may be down.

use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};

use crate::modules::Probe;

/// All in seconds.
pub struct Patience {
    pub in_all: u64,
    pub per_attempt: u64,
    pub pause: u64,
}

/// Logs in anew until `attempt` succeeds. When time is up, its last error is returned.
pub async fn until(
    host: &Probe,
    patience: &Patience,
    attempt: impl AsyncFn() -> Result<()>,
) -> Result<()> {
    let start = Instant::now();
    loop {
        let limit = Duration::from_secs(patience.per_attempt.max(1));
        let silent = |_| Err(anyhow!("no answer in {limit:?}"));
        let outcome = tokio::time::timeout(limit, attempt()).await.unwrap_or_else(silent);
        let Err(error) = outcome else { return Ok(()) };
        tracing::debug!("{}: not ready: {error}", host.task.host_name);
        host.disconnect()?;
        if start.elapsed().as_secs() >= patience.in_all {
            return Err(error);
        }
        host.wait(Duration::from_secs(patience.pause)).await?;
    }
}
