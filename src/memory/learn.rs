//! Waiting to be told what some episodes have taught.

use std::collections::BTreeSet;

use annals_schemas::{EpisodeId, Evidence, Fact};
use serde::Serialize;

use super::UserMemory;
use super::consolidation::cores;
use crate::error::{Error, ErrorKind, Result};
use crate::store::Selection;

/// What some episodes have taught. Each list is in the order in which its facts began.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Learned {
    /// The facts that they were the first to assert.
    pub new: Vec<Fact>,
    /// Those that were known, and that they assert again.
    pub confirmed: Vec<Fact>,
    /// Those that they have ended or replaced.
    pub ended: Vec<Fact>,
}

impl UserMemory {
    /// Reads these episodes for facts, unless that is done, and says what came of it. The rest of the backlog waits.
    ///
    /// The local extractor is downloaded when it is first needed. The runtime must have its timer enabled.
    ///
    /// ```no_run
    /// # async fn example(ana: annals::UserMemory) -> annals::Result<()> {
    /// let added = ana.add("I just moved to Chicago.").await?;
    /// assert_eq!(ana.learn([added.id]).await?.new[0].object, "Chicago");
    /// # Ok(()) }
    /// ```
    pub async fn learn(&self, episodes: impl IntoIterator<Item = EpisodeId>) -> Result<Learned> {
        let ids = BTreeSet::from_iter(episodes);
        let selection = Selection::Episodes(ids.iter().copied().collect());
        let seqs = self.blocking(move |store, user| store.indexes.select(user, &selection)).await?;
        let revisions = seqs.into_iter().map(|seq| (self.id().into(), seq)).collect();
        if let Some(cause) = self.memory.read_revisions(revisions, cores()).await?.last_error {
            let error = Error::new(ErrorKind::Model, format!("an episode could not be read for facts: {cause}"));
            return Err(error.with_hint("it is stored, and stays in the backlog"));
        }
        self.blocking(move |store, user| {
            let is_theirs = |evidence: &Evidence| evidence.episode.is_some_and(|id| ids.contains(&id));
            let mut learned = Learned::default();
            for fact in store.indexes.timeline(user)?.facts() {
                match fact.evidence.iter().position(is_theirs) {
                    Some(0) => learned.new.push(fact.clone()),
                    Some(_) => learned.confirmed.push(fact.clone()),
                    None => {}
                }
                if fact.ended_by.as_ref().is_some_and(|ending| is_theirs(&ending.evidence)) {
                    learned.ended.push(fact.clone());
                }
            }
            Ok(learned)
        })
        .await
    }
}
