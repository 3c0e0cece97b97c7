//! The CPU time of one obligation.

use std::time::Duration;

use proofmend_run::thread_cpu;

/// Counts the calling thread's CPU time together with its provers'.
///
/// Every method takes the provers' running total, since only their owner can read it.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    limit: Duration,
    start: Duration,
}

impl Budget {
    /// Starts the count now.
    pub fn start(limit: Duration, provers: Duration) -> Self {
        Self { limit, start: thread_cpu() + provers }
    }

    /// The time used since the start.
    pub fn spent(&self, provers: Duration) -> Duration {
        (thread_cpu() + provers).saturating_sub(self.start)
    }

    /// The time not yet used.
    pub fn left(&self, provers: Duration) -> Duration {
        self.limit.saturating_sub(self.spent(provers))
    }

    /// A budget that starts now and has this fraction of what is left.
    pub fn share(&self, fraction: f32, provers: Duration) -> Self {
        Self::start(self.left(provers).mul_f32(fraction), provers)
    }
}
