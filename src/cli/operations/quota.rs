//! How much a user may store.

use std::time::Duration;

use annals::UserMemory;
use tokio::sync::{Mutex, Semaphore};
use tokio::task::JoinHandle;
use tokio::time::{Instant, timeout, timeout_at};

use super::error::{Error, Result};

/// For how long a measurement is carried forward, by the sizes of requests, while that stays under the limit. An update
/// stores more than it was sent, so it is carried over only so many.
const FRESH: Duration = Duration::from_secs(5);
const REQUESTS: u32 = 32;
/// A write needs no index, so none waits longer than this for one to be built. The last size known then stands.
const PATIENCE: Duration = Duration::from_secs(2);

/// A measurement may outlast its request, so measurements have places of their own.
static PLACES: Semaphore = Semaphore::const_new(16);

pub struct Quota {
    /// Zero for none.
    limit: u64,
    size: Mutex<Size>,
}

#[derive(Default)]
struct Size {
    bytes: u64,
    measured: Option<Instant>,
    requests_since: u32,
    /// A measurement that is under way, and when it began.
    pending: Option<(JoinHandle<Option<u64>>, Instant)>,
}

impl Quota {
    pub fn new(limit: u64) -> Self {
        Self { limit, size: Mutex::default() }
    }

    /// Refuses a request that would take the user past the limit, if all of its `bytes` were stored.
    pub async fn reserve(&self, user: &UserMemory, bytes: u64) -> Result<()> {
        if self.limit == 0 {
            return Ok(());
        }
        let mut size = self.size.lock().await;
        let is_stale = size.measured.is_none_or(|at| at.elapsed() >= FRESH) || size.requests_since >= REQUESTS;
        if is_stale || size.bytes + bytes > self.limit {
            size.renew(user).await;
        }
        if size.bytes + bytes > self.limit {
            return Err(Error::NoRoom { stored: size.bytes, more: bytes, limit: self.limit });
        }
        (size.bytes, size.requests_since) = (size.bytes + bytes, size.requests_since + 1);
        Ok(())
    }
}

impl Size {
    async fn renew(&mut self, user: &UserMemory) {
        // The request's own handle would keep its place.
        let begin = || (tokio::spawn(measure(user.clone().on_error(|_| ()))), Instant::now());
        let (task, began) = self.pending.get_or_insert_with(begin);
        if let Ok(measured) = timeout_at(*began + PATIENCE, task).await {
            *self = Self {
                bytes: measured.ok().flatten().unwrap_or(self.bytes),
                measured: Some(*began),
                ..Self::default()
            };
        }
    }
}

async fn measure(user: UserMemory) -> Option<u64> {
    let _place = timeout(PATIENCE, PLACES.acquire()).await.ok()?;
    user.size().await.inspect_err(|error| tracing::warn!("a user's size could not be measured: {error}")).ok()
}
