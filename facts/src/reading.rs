//! From an episode to the assertions that it bears out.

use std::sync::Arc;

use annals_schemas::{Episode, Extraction, Seq};
use tokio::task::spawn_blocking;

use crate::{ExtractError, Extractor, Message, Vocabulary, grounding};

/// What `extractor` finds in the revision `source` of an episode, less whatever fails a check.
pub async fn read(
    extractor: Arc<dyn Extractor>,
    vocabulary: Arc<Vocabulary>,
    source: Seq,
    episode: Episode,
) -> Result<Extraction, ExtractError> {
    let message = blocking(|| Message::new(episode)).await?;
    let proposals = if message.asserted.is_empty() { Vec::new() } else { extractor.extract(&message).await? };
    let extractor = extractor.name();
    blocking(move || {
        let grounding::Checked { assertions, rejected } = grounding::check(&message, proposals, &vocabulary);
        let Episode { user, id, time, .. } = message.episode();
        Extraction {
            user: user.clone(),
            episode: *id,
            source,
            said: *time,
            extractor,
            assertions,
            rejected,
            is_kept: false,
        }
    })
    .await
}

/// Runs rules over a message, which can be megabytes long.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, ExtractError> {
    spawn_blocking(work).await.map_err(ExtractError::panicked)
}
