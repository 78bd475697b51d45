//! Tracks whether anything may have changed on any host, so that answers read ahead are used
//! only while they cannot be outdated. Hosts share folders and command each other, hence one
//! clock for all.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

static FINISHED: AtomicU64 = AtomicU64::new(0);
static UNDER_WAY: AtomicU64 = AtomicU64::new(0);

/// Hold one while a change, a command or a wait is under way.
pub struct Effect(());

impl Effect {
    pub fn begin() -> Self {
        UNDER_WAY.fetch_add(1, SeqCst);
        Self(())
    }
}

impl Drop for Effect {
    fn drop(&mut self) {
        FINISHED.fetch_add(1, SeqCst);
        UNDER_WAY.fetch_sub(1, SeqCst);
    }
}

/// Names the present stretch of time without effects. `None` while one is under way.
pub fn quiet_period() -> Option<u64> {
    (UNDER_WAY.load(SeqCst) == 0).then(|| FINISHED.load(SeqCst))
}
