//! Waiting for another process, which may be suspended: never in silence, and never without end.

use std::fmt::Display;
use std::thread;
use std::time::{Duration, Instant};

/// A longer wait is told of.
const QUIET: Duration = Duration::from_secs(2);
/// For how long a holder that cannot show whether it is at work is waited for.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// Calls `attempt` until it gets what another process holds. Gives `false` once the wait so far `is_too_long`.
pub(crate) fn wait_for<E>(
    what: impl Display,
    mut attempt: impl FnMut() -> Result<bool, E>,
    mut is_too_long: impl FnMut(Duration) -> bool,
) -> Result<bool, E> {
    let (began, mut has_told) = (Instant::now(), false);
    while !attempt()? {
        let waited = began.elapsed();
        if is_too_long(waited) {
            return Ok(false);
        }
        if waited > QUIET && !std::mem::replace(&mut has_told, true) {
            tracing::warn!("waiting for another process, which holds {what}");
        }
        thread::sleep((waited / 8).clamp(Duration::from_micros(50), Duration::from_millis(20)));
    }
    Ok(true)
}
