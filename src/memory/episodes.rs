//! Writing episodes.

use annals_schemas::{Episode, EpisodeId, Invalid, NewEpisode, Time};
use serde::Serialize;

use super::{UserMemory, hide_expired};
use crate::error::Result;
use crate::store::{Draft, Effect, IfForgotten, Revises, Write};

/// An episode that is durably in the log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Added {
    /// Its id; that of the earlier episode, if its key was known.
    pub id: EpisodeId,
    /// Its key was known with all that was given, so nothing was written.
    pub duplicate: bool,
    /// Its key was known, and what was given has changed that episode.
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
        let added = self.write(episodes.into_iter().map(Into::into).collect(), Revises::Always).await?;
        Ok(added.into_iter().flatten().collect())
    }

    /// The same for a source that tells its history again and again. A key that is known changes nothing, and one that
    /// was forgotten or has expired gives `None`, so that no correction or erasure is undone.
    pub async fn add_new(&self, episodes: impl IntoIterator<Item: Into<NewEpisode>>) -> Result<Vec<Option<Added>>> {
        self.write(episodes.into_iter().map(Into::into).collect(), Revises::Never).await
    }

    async fn write(&self, episodes: Vec<NewEpisode>, revises: Revises) -> Result<Vec<Option<Added>>> {
        self.blocking_at_once(move |store, user| {
            // A key must not bring an expired episode back, nor hand its expiry on.
            if episodes.iter().any(|new| new.key.is_some()) {
                hide_expired(store, user)?;
            }
            let (now, mut ids, mut writes) = (store.clock.now(), Vec::new(), Vec::new());
            let if_forgotten = if revises == Revises::Never { IfForgotten::Skip } else { IfForgotten::Write };
            for new in episodes {
                let mut draft = Draft::new(new, user.clone(), now, &store.clock)?;
                check_expiry(&draft.episode, now)?;
                draft.given.revises = revises;
                ids.push(draft.episode.id);
                writes.push(Write::Episode(draft, if_forgotten));
            }
            let added = ids.into_iter().zip(store.writer.write(writes)?).map(|(new_id, outcome)| {
                (outcome.effect != Effect::Forgotten).then(|| Added {
                    id: outcome.episode.unwrap_or(new_id),
                    duplicate: outcome.effect == Effect::Unchanged,
                    updated: outcome.effect == Effect::Updated,
                    redacted: outcome.redacted,
                })
            });
            Ok(added.collect())
        })
        .await
    }
}

/// Refuses what would be forgotten as soon as it was written.
pub(super) fn check_expiry(episode: &Episode, now: Time) -> Result<(), Invalid> {
    match episode.expires {
        Some(time) if episode.has_expired(now) => Err(Invalid::new("expires", format!("{time} has already passed"))),
        _ => Ok(()),
    }
}
