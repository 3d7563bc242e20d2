//! Searches, taken in turn.

use std::pin::pin;
use std::sync::LazyLock;
use std::thread::available_parallelism;
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::timeout;

/// Searches are bound by the processor. Taken in turn, as many finish as if all ran at once, and none is left for last.
static TURNS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(2 * available_parallelism().map_or(1, usize::from).max(2)));
/// One that takes longer, or is waiting for something, goes on without its turn.
const LONGEST_TURN: Duration = Duration::from_millis(100);

pub async fn in_turn<T>(search: impl Future<Output = T>) -> T {
    let (turn, mut search) = (TURNS.acquire().await, pin!(search));
    let found = timeout(LONGEST_TURN, &mut search).await;
    drop(turn);
    match found {
        Ok(found) => found,
        Err(_) => search.await,
    }
}
