//! When to try again.

use std::time::Duration;

/// The pause after a failure that follows `failures` others: from a quarter of a second, doubling, to five minutes.
pub fn backoff(failures: u32) -> Duration {
    Duration::from_millis(250).saturating_mul(2_u32.saturating_pow(failures)).min(Duration::from_secs(300))
}
