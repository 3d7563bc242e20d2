//! Search and context.

use std::sync::LazyLock;
use std::thread::available_parallelism;

use annals::Context;
use tokio::sync::Semaphore;

use crate::requests::{self, Answer};
use crate::serve::auth::Client;
use crate::serve::failure::Result;

/// Searches are bound by the processor. Taken in turn, as many finish as if all ran at once, and none is left for last.
static TURNS: LazyLock<Semaphore> =
    LazyLock::new(|| Semaphore::new(2 * available_parallelism().map_or(1, usize::from)));

pub async fn search(client: Client, request: requests::Search) -> Result<Answer> {
    let _turn = TURNS.acquire().await;
    Ok(request.answer(client.user.search(request.query()).await?))
}

pub async fn context(client: Client, request: requests::Context) -> Result<Context> {
    let _turn = TURNS.acquire().await;
    Ok(client.user.context(request).await?)
}
