//! From an episode to the assertions that it bears out.

use std::sync::Arc;

use annals_schemas::limits::MAX_NAME_BYTES;
use annals_schemas::{Assertion, Episode, Extraction, FactKind, Seq};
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
    if let Some(extraction) = distilled(seq, &episode) {
        return Ok((extraction, Vec::new()));
    }
    let message = blocking(|| Message::after(before, episode)).await?;
    let says_nothing = message.claims().next().is_none() && message.remarks.is_empty();
    let proposals = if says_nothing { Vec::new() } else { extractor.extract(&message).await? };
    let extractor = extractor.name();
    blocking(move || {
        let Checked { assertions, rejected, outcomes } = grounding::check(&message, proposals, &vocabulary);
        let mut extraction = Extraction { rejected, ..Extraction::new(seq, message.episode(), extractor, assertions) };
        for reason in outcomes.iter().filter_map(|outcome| outcome.passed_over) {
            *extraction.passed_over.entry(reason.to_owned()).or_default() += 1;
        }
        (extraction, outcomes)
    })
    .await
}

/// An episode that another tool has already made one fact of is that fact, in that tool's words.
fn distilled(seq: Seq, episode: &Episode) -> Option<Extraction> {
    let (tool, text) = (episode.metadata.get(Episode::DISTILLED_BY)?.as_str()?, episode.text.trim());
    let object = &text[..text.floor_char_boundary(MAX_NAME_BYTES)];
    let assertion = Assertion {
        kind: FactKind::State,
        text: Some(text.to_owned()),
        quote: Some(text.to_owned()),
        ..Assertion::new(Assertion::USER, "says", object, episode.time)
    };
    assertion.validate().ok().map(|()| Extraction::new(seq, episode, tool.to_owned(), vec![assertion]))
}

/// Runs rules over a message, which can be long.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, ExtractError> {
    spawn_blocking(work).await.map_err(ExtractError::panicked)
}
