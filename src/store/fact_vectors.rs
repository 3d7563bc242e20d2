//! The vectors of facts. They are kept with the episodes', by content, and made when a user's facts are first wanted.

use std::sync::Arc;

use annals_schemas::UserId;

use super::descriptor::ModelRecord;
use super::embeddings::Embeddings;
use super::models::Space;
use crate::error::Result;
use crate::projection::graph::{FactVectors, IndexedTimeline};
use crate::projection::vector::{self, Chunk, Quantized};

/// How many facts a search will wait for, and how many if it is hurried.
const FOR_A_SEARCH: usize = 256;
const FOR_A_HURRIED_SEARCH: usize = 8;
const BATCH: usize = 2048;

impl Embeddings {
    /// The vectors that a timeline's facts have so far. It loads no model, and the caller holds no projection.
    pub fn of_facts(&self, timeline: &IndexedTimeline, model: &ModelRecord) -> Result<Arc<FactVectors>> {
        let vectors = self.vectors(&model.file(&self.folder))?;
        Ok(timeline.vectors(model.digest(), |content| vectors.stored(content)))
    }

    /// Embeds the newest of a user's facts that have no vector, as many as a search can wait for.
    pub fn embed_facts_for_search(&self, space: &Space, user: &UserId) -> Result<()> {
        let embedded =
            self.embed_some_facts(space, user, if self.is_hurried { FOR_A_HURRIED_SEARCH } else { FOR_A_SEARCH });
        embedded.map(drop).or_else(|error| if error.is_unwritable() { Ok(()) } else { Err(error) })
    }

    /// Embeds all of a user's facts that have no vector.
    pub fn embed_facts(&self, user: &UserId) -> Result<()> {
        if self.indexes.timeline(user)?.facts().next().is_none() {
            return Ok(());
        }
        while self.embed_some_facts(&self.models.space()?, user, BATCH)? == BATCH {}
        Ok(())
    }

    /// Does that for every user.
    pub fn embed_all_facts(&self) -> Result<()> {
        let users = self.indexes.graph()?.users()?;
        users.iter().try_for_each(|user| self.embed_facts(user))
    }

    /// Gives how many there were.
    fn embed_some_facts(&self, space: &Space, user: &UserId, limit: usize) -> Result<usize> {
        let (lineage, timeline) = (self.log.read()?.lineage(), self.indexes.timeline(user)?);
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
