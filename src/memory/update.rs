//! Changing one episode, and reading what it was before.

use std::collections::BTreeMap;

use annals_schemas::{Change, Episode, EpisodeId, Revision, Seq, Time, UserId};
use serde::Serialize;

use super::UserMemory;
use super::episodes::check_expiry;
use super::relabel::Labels;
use crate::error::Result;
use crate::items::chain;
use crate::log;
use crate::store::{Effect, Selection, Store, Write, no_episode};

/// Changes to one episode. What is not mentioned stays.
///
/// ```
/// # use annals::{Labels, Update};
/// let update = Update::default().text("I'm vegan.").labels(Labels::default().set("checked", true)).never_expires();
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Update {
    text: Option<String>,
    labels: Labels,
    expires: Option<Option<Time>>,
}

impl Update {
    /// Replaces its text. The facts that rested on the old one go at once, and the new one waits to be read.
    pub fn text(self, text: impl Into<String>) -> Self {
        Self { text: Some(text.into()), ..self }
    }

    /// Changes its wing, room or metadata.
    pub fn labels(self, labels: Labels) -> Self {
        Self { labels, ..self }
    }

    /// Has it [forgotten](crate::NewEpisode::expires) at `time`.
    pub fn expires(self, time: Time) -> Self {
        Self { expires: Some(Some(time)), ..self }
    }

    /// Takes its expiry away.
    pub fn never_expires(self) -> Self {
        Self { expires: Some(None), ..self }
    }
}

impl From<&str> for Update {
    fn from(text: &str) -> Self {
        Self::default().text(text)
    }
}

/// An episode as it was for a while.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Version {
    /// The episode as of then.
    #[serde(flatten)]
    pub episode: Episode,
    /// When it was written.
    pub recorded: Time,
}

impl UserMemory {
    /// Changes an episode by a new event, and gives it as it now is. It keeps its id, its time and its place.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let ana = annals::Memory::open(&folder).await?.user("ana")?;
    /// let id = ana.add("The gate code is on the fridge.").await?.id;
    /// ana.update(id, "The gate code is in the drawer.").await?;
    /// assert_eq!(ana.history(id).await?[0].episode.text, "The gate code is on the fridge.");
    /// # Ok(()) }
    /// ```
    pub async fn update(&self, id: EpisodeId, update: impl Into<Update>) -> Result<Episode> {
        let Update { text, labels, expires } = update.into();
        self.blocking(move |store, user| {
            let (mut seq, mut episode) = latest(store, user, id)?;
            loop {
                episode.text = text.clone().unwrap_or(episode.text);
                episode.expires = expires.unwrap_or(episode.expires).map(|time| store.clock.local(time));
                check_expiry(&episode, store.clock.now())?;
                let outcome = store.writer.write(vec![Write::Update { seq, episode: labels.applied_to(episode)? }])?;
                let read = seq;
                (seq, episode) = latest(store, user, id)?;
                // Otherwise another writer came between, whose changes are to be kept too.
                if outcome[0].effect == Effect::Updated || seq == read {
                    return Ok(episode);
                }
            }
        })
        .await
    }

    /// Each version of an episode that the log holds, the oldest first and the present one last.
    pub async fn history(&self, id: EpisodeId) -> Result<Vec<Version>> {
        self.blocking(move |store, user| {
            log::across_erasures(|| {
                let (seq, view) = (latest(store, user, id)?.0, store.log.read()?);
                let mut versions = BTreeMap::new();
                // A merge may write a revision again, or one that lost after the one that won.
                for record in chain(&*view, seq) {
                    let record = record?;
                    let (event, recorded) = (record.id(), record.event.first_recorded());
                    if let Change::Episode(Revision { episode, .. }) = record.event.change {
                        versions.entry(event).or_insert((record.seq == seq, Version { episode, recorded }));
                    }
                }
                let mut versions = Vec::from_iter(versions.into_values());
                versions.sort_by_key(|&(is_present, _)| is_present);
                Ok(versions.into_iter().map(|(_, version)| version).collect())
            })
        })
        .await
    }
}

fn latest(store: &Store, user: &UserId, id: EpisodeId) -> Result<(Seq, Episode)> {
    let seqs = store.indexes.select(user, &Selection::Episodes(vec![id]))?;
    store.indexes.episodes(user, seqs)?.pop().ok_or_else(|| no_episode(user, id))
}
