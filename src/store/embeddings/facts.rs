//! The vectors of facts. They are kept with the episodes', by content, and made when a user's facts are first wanted.

use std::sync::Arc;

use super::UserEmbeddings;
use crate::error::Result;
use crate::log::View;
use crate::projection::graph::{FactVectors, IndexedTimeline};
use crate::projection::vector::{self, Chunk, Quantized};
use crate::store::{ModelRecord, Space};

/// How many facts a search will wait for, and how many if it is hurried.
const FOR_A_SEARCH: usize = 256;
const FOR_A_HURRIED_SEARCH: usize = 8;
const BATCH: usize = 2048;

impl UserEmbeddings<'_> {
    /// The vectors that a timeline's facts have so far. It loads no model, and the caller holds no projection.
    pub fn of_facts(&self, timeline: &IndexedTimeline, model: &ModelRecord) -> Result<Arc<FactVectors>> {
        let vectors = self.vectors(model)?;
        let first = |content| Some(vectors.stored(content)?.next().map_or_else(|| Quantized::new(&[]), |it| it.vector));
        Ok(timeline.vectors(model.digest(), first))
    }

    /// Embeds the newest of the facts that have no vector, as many as a search can wait for.
    pub fn embed_facts_for_search(&self, space: &Space) -> Result<()> {
        let embedded =
            self.embed_some_facts(space, if self.all.is_hurried { FOR_A_HURRIED_SEARCH } else { FOR_A_SEARCH });
        embedded.map(drop).or_else(|error| if error.is_unwritable() { Ok(()) } else { Err(error) })
    }

    /// Embeds all of the facts that have no vector.
    pub fn embed_facts(&self) -> Result<()> {
        if self.indexes.timeline()?.facts().next().is_none() {
            return Ok(());
        }
        while self.embed_some_facts(&self.all.models.space()?, BATCH)? == BATCH {}
        Ok(())
    }

    /// Gives how many there were.
    fn embed_some_facts(&self, space: &Space, limit: usize) -> Result<usize> {
        let (lineage, timeline) = (self.indexes.log.read()?.lineage(), self.indexes.timeline()?);
        let known = self.of_facts(&timeline, &space.record)?;
        let missing: Vec<_> = known.missing().rev().take(limit).collect();
        if missing.is_empty() {
            return Ok(0);
        }
        let texts: Vec<_> = missing.iter().map(|it| it.text.as_str()).collect();
        let entries = missing.iter().zip(space.embedder().embed_documents(&texts)?).flat_map(|(wording, chunks)| {
            let first =
                chunks.into_iter().take(1).map(|it| Chunk { span: it.span, vector: Quantized::new(&it.vector) });
            vector::encode(wording.content, &Vec::from_iter(first))
        });
        self.append(&space.record, &Vec::from_iter(entries), lineage).map(|()| missing.len())
    }
}
