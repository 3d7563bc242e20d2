//! Writing episodes.

use annals_schemas::{Episode, EpisodeId, Invalid, NewEpisode, Time};
use serde::Serialize;

use super::{UserMemory, hide_expired};
use crate::error::Result;
use crate::store::{Draft, Effect, IfForgotten, Write};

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
        let episodes: Vec<NewEpisode> = episodes.into_iter().map(Into::into).collect();
        self.blocking_at_once(move |store, user| {
            // A key must not bring an expired episode back, nor hand its expiry on.
            if episodes.iter().any(|new| new.key.is_some()) {
                hide_expired(store, user)?;
            }
            let now = store.clock.now();
            let drafts = episodes.into_iter().map(|new| Draft::new(new, user.clone(), now, &store.clock));
            let drafts = drafts.collect::<Result<Vec<_>, _>>()?;
            drafts.iter().try_for_each(|draft| check_expiry(&draft.episode, now))?;
            let ids: Vec<EpisodeId> = drafts.iter().map(|draft| draft.episode.id).collect();
            let outcomes =
                store.writer.write(drafts.into_iter().map(|it| Write::Episode(it, IfForgotten::Write)).collect())?;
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

/// Refuses what would be forgotten as soon as it was written.
pub(super) fn check_expiry(episode: &Episode, now: Time) -> Result<(), Invalid> {
    match episode.expires {
        Some(time) if episode.has_expired(now) => Err(Invalid::new("expires", format!("{time} has already passed"))),
        _ => Ok(()),
    }
}
