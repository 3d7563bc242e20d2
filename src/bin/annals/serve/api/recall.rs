//! Search and context.

use std::pin::pin;
use std::sync::LazyLock;
use std::thread::available_parallelism;
use std::time::Duration;

use annals::Context;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::requests::{self, Answer};
use crate::serve::access::Reader;
use crate::serve::failure::Result;

/// Searches are bound by the processor. Taken in turn, as many finish as if all ran at once, and none is left for last.
static TURNS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(2 * available_parallelism().map_or(1, usize::from).max(2)));
/// One that takes longer, or is waiting for something, goes on without its turn.
const LONGEST_TURN: Duration = Duration::from_millis(100);

pub async fn search(reader: Reader, request: requests::Search) -> Result<Answer> {
    Ok(request.answer(in_turn(reader.search(request.query())).await?))
}

pub async fn context(reader: Reader, request: requests::Context) -> Result<Context> {
    Ok(in_turn(reader.context(request)).await?)
}

async fn in_turn<T>(search: impl Future<Output = T>) -> T {
    let (turn, mut search) = (TURNS.acquire().await, pin!(search));
    let found = timeout(LONGEST_TURN, &mut search).await;
    drop(turn);
    match found {
        Ok(found) => found,
        Err(_) => search.await,
    }
}
