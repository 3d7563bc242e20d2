//! Writing episodes, and changing their labels.

use annals_schemas::{Episode, EpisodeId, NewEpisode, Revision};
use serde::Serialize;
use serde_json::Value;

use super::UserMemory;
use crate::error::Result;
use crate::store::{Effect, IfForgotten, Selection, Write};

/// Episodes that are relabelled in one transaction.
const RELABEL_BATCH: usize = 4096;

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

/// Changes to the labels of episodes. What is not mentioned stays.
///
/// ```
/// let labels = annals::Labels::default().wing("billing").no_room().set("reviewed", true);
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Labels {
    wing: Option<Option<String>>,
    room: Option<Option<String>>,
    metadata: Vec<(String, Option<Value>)>,
}

impl Labels {
    /// Moves them to a wing.
    pub fn wing(self, wing: impl Into<String>) -> Self {
        Self { wing: Some(Some(wing.into())), ..self }
    }

    /// Takes them out of any wing.
    pub fn no_wing(self) -> Self {
        Self { wing: Some(None), ..self }
    }

    /// Moves them to a room.
    pub fn room(self, room: impl Into<String>) -> Self {
        Self { room: Some(Some(room.into())), ..self }
    }

    /// Takes them out of any room.
    pub fn no_room(self) -> Self {
        Self { room: Some(None), ..self }
    }

    /// Sets one field of their metadata.
    pub fn set(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.push((key.into(), Some(value.into())));
        self
    }

    /// Removes one field of their metadata.
    pub fn unset(mut self, key: impl Into<String>) -> Self {
        self.metadata.push((key.into(), None));
        self
    }

    fn applied_to(&self, mut episode: Episode) -> Result<Episode> {
        episode.wing = self.wing.clone().unwrap_or(episode.wing);
        episode.room = self.room.clone().unwrap_or(episode.room);
        for (key, value) in &self.metadata {
            match value {
                Some(value) => episode.metadata.insert(key.clone(), value.clone()),
                None => episode.metadata.shift_remove(key),
            };
        }
        episode.validate()?;
        Ok(episode)
    }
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

    /// Changes the wing, room or metadata of episodes, by new events, and gives how many changed.
    pub async fn relabel(&self, selection: Selection, labels: Labels) -> Result<usize> {
        self.blocking(move |store, user| {
            let mut changed = 0;
            for seqs in store.select(user, &selection)?.chunks(RELABEL_BATCH) {
                let relabel = |(seq, episode)| Ok(Write::Relabel { seq, episode: labels.applied_to(episode)? });
                let writes =
                    store.episodes(user, seqs.iter().copied())?.into_iter().map(relabel).collect::<Result<_>>()?;
                changed += store.write(writes)?.iter().filter(|outcome| outcome.effect == Effect::Updated).count();
            }
            Ok(changed)
        })
        .await
    }
}
