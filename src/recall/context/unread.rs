//! What is dangerous to forget, while it waits to be read for facts.
//!
//! A short turn is seldom relevant, and the fact that it gives speaks for it. Until there is one, as while the extractor
//! downloads, "I'm allergic to peanuts" must speak for itself.

use annals_schemas::{Role, Seq};

use super::standing::VITAL;
use crate::error::Result;
use crate::recall::associations::{Associations, probability};
use crate::recall::{Hit, Recall};

/// The judge was fitted on single statements.
const SHORT_BYTES: u32 = 240;

/// Gives at least this `relevance` to each of `hits` that is such a turn.
pub(super) fn raise_the_vital(parts: &Recall, hits: &mut [Hit], relevance: f32) -> Result<()> {
    let catalog = parts.indexes.catalog()?;
    let is_unread = |hit: &&mut Hit| {
        let row = catalog.row_of(hit.basis.seq).map(|row| &catalog.rows[row as usize]);
        row.is_some_and(|it| {
            it.role == Role::User && !it.is_coding && it.bytes <= SHORT_BYTES && it.extracted == Seq::default()
        })
    };
    let doubtful = hits.iter_mut().filter(|hit| hit.relevance < relevance && !hit.episode.text.contains('?'));
    let unread = Vec::from_iter(doubtful.filter(is_unread));
    let Some(model) = parts.models.recorded()?.filter(|_| !unread.is_empty()) else { return Ok(()) };
    let Some(known) = Associations::of(&model) else { return Ok(()) };
    let vectors = parts.embeddings.vectors(&model)?;
    for hit in unread {
        let is_vital = |vector: &_| probability(known.standing(&hit.episode.text, vector)[0]) >= VITAL;
        if vectors.chunks(hit.basis.seq).iter().any(|chunk| is_vital(&chunk.vector)) {
            hit.relevance = relevance;
        }
    }
    Ok(())
}
