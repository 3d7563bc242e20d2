//! From an episode to the assertions that it bears out.

use std::sync::Arc;

use annals_schemas::{Episode, Extraction, Seq};
use tokio::task::spawn_blocking;

use crate::grounding::{self, Checked};
use crate::{ClauseOutcome, ExtractError, Extractor, Message, Vocabulary};

/// The revision of an episode that is to be read.
pub struct Source {
    /// Its event.
    pub seq: Seq,
    /// The episode as of then.
    pub episode: Episode,
    /// Up to two spoken turns before it in its session, the latest first.
    pub before: Vec<Episode>,
}

/// What `extractor` finds in an episode, less whatever fails a check, and what became of each clause.
///
/// The assertions are not yet [linked](crate::Known::link) to other episodes'.
pub async fn read(
    extractor: Arc<dyn Extractor>,
    vocabulary: Arc<Vocabulary>,
    Source { seq, episode, before }: Source,
) -> Result<(Extraction, Vec<ClauseOutcome>), ExtractError> {
    let message = blocking(|| Message::after(before, episode)).await?;
    let says_nothing = message.claims().next().is_none() && message.remarks.is_empty();
    let proposals = if says_nothing { Vec::new() } else { extractor.extract(&message).await? };
    let extractor = extractor.name();
    blocking(move || {
        let Checked { assertions, rejected, outcomes } = grounding::check(&message, proposals, &vocabulary);
        let Episode { user, id, time, .. } = message.episode();
        let mut extraction = Extraction {
            user: user.clone(),
            episode: *id,
            source: seq,
            said: *time,
            extractor,
            assertions,
            rejected,
            passed_over: Default::default(),
            is_kept: false,
        };
        for reason in outcomes.iter().filter_map(|outcome| outcome.passed_over) {
            *extraction.passed_over.entry(reason.to_owned()).or_default() += 1;
        }
        (extraction, outcomes)
    })
    .await
}

/// Runs rules over a message, which can be long.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, ExtractError> {
    spawn_blocking(work).await.map_err(ExtractError::panicked)
}
