//! Writing episodes.

use annals_schemas::{EpisodeId, NewEpisode, Revision};
use serde::Serialize;

use super::UserMemory;
use crate::error::Result;
use crate::store::{Effect, IfForgotten, Write};

/// An episode that is durably in the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Added {
    /// Its id; that of the earlier episode, if its key was known.
    pub id: EpisodeId,
    /// Its key and text were both known, so nothing was written.
    pub duplicate: bool,
    /// Its key was known with other text, which this replaces.
    pub updated: bool,
    /// How many secrets were replaced in it.
    pub redacted: usize,
}

impl UserMemory {
    /// Remembers an episode, and returns once it is durable. It loads no model.
    ///
    /// Every process finds the episode by keyword at once, and by meaning once it is embedded.
    pub async fn add(&self, episode: impl Into<NewEpisode>) -> Result<Added> {
        Ok(self.add_all([episode]).await?[0])
    }

    /// Remembers several episodes in one commit: all of them or, if one is invalid, none.
    pub async fn add_all(&self, episodes: impl IntoIterator<Item: Into<NewEpisode>>) -> Result<Vec<Added>> {
        let episodes: Vec<NewEpisode> = episodes.into_iter().map(Into::into).collect();
        self.blocking(move |store, user| {
            let now = store.now();
            let complete =
                episodes.into_iter().map(|new| new.complete(user.clone(), now)).collect::<Result<Vec<_>, _>>()?;
            let ids: Vec<EpisodeId> = complete.iter().map(|(episode, _)| episode.id).collect();
            let revisions = complete.into_iter().map(|(episode, embedding)| Revision {
                episode,
                replaces: None,
                embedding,
                source: None,
            });
            let outcomes = store.write(revisions.map(|it| Write::Episode(it, IfForgotten::Write)).collect())?;
            let added = ids.into_iter().zip(outcomes).map(|(new_id, outcome)| Added {
                id: outcome.episode.unwrap_or(new_id),
                duplicate: outcome.effect == Effect::Unchanged,
                updated: outcome.effect == Effect::Updated,
                redacted: outcome.redacted,
            });
            Ok(added.collect())
        })
        .await
    }
}
