//! Changing the labels of episodes.

use annals_schemas::limits::check_name;
use annals_schemas::{Episode, UserId, name};
use serde_json::Value;

use super::{UserMemory, parts};
use crate::erasure;
use crate::error::{Error, ErrorKind, Result};
use crate::import::project::{FORMER_WINGS, Noting, Projects};
use crate::store::{Effect, Selection, Store, Write};
use crate::sync::Membership;

/// Episodes that are relabelled in one transaction.
const RELABEL_BATCH: usize = 4096;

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

    pub(super) fn applied_to(&self, mut episode: Episode) -> Result<Episode> {
        if let Some(wing) = &self.wing {
            episode.wing.clone_from(wing);
            episode.metadata.shift_remove(FORMER_WINGS);
        }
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
    /// Changes the wing, room or metadata of episodes, by new events, and gives how many changed.
    ///
    /// When a whole wing is moved to another, its [project](Self::project) and what was stated in it go too. A wing that is [shared](crate::SyncOptions::wing)
    /// is not moved, since that would take its episodes from the other members.
    pub async fn relabel(&self, selection: Selection, labels: Labels) -> Result<usize> {
        self.blocking(move |store, user| {
            let (selection, mut changed) = (selection.in_zone(&store.clock), 0);
            if let (Selection::Wing(from), Some(to)) = (&selection, &labels.wing)
                && to.as_ref().is_none_or(|to| !name::same(from, to))
                && let Some(shared) = Membership::all(&store.folder)?.iter().find(|it| it.shares_wing(user, from))
            {
                let message = format!(
                    "the wing {from:?} is shared through {}, and would be taken from its other members",
                    shared.target
                );
                return Err(Error::new(ErrorKind::Invalid, message).with_hint(
                    "`annals sync --leave` that target first; to withdraw some episodes, name them or their session",
                ));
            }
            for seqs in store.indexes.select(user, &selection)?.chunks(RELABEL_BATCH) {
                let relabel = |(seq, episode)| Ok(Write::Relabel { seq, episode: labels.applied_to(episode)? });
                let writes = store
                    .indexes
                    .episodes(user, seqs.iter().copied())?
                    .into_iter()
                    .map(relabel)
                    .collect::<Result<_>>()?;
                changed +=
                    store.writer.write(writes)?.iter().filter(|outcome| outcome.effect == Effect::Updated).count();
            }
            if let (Selection::Wing(from), Some(Some(to))) = (&selection, &labels.wing) {
                check_name("wing", to)?;
                Projects::new(&parts::import_target(store), user, Noting::Everything).rename(from, to)?;
                if !name::same(from, to) {
                    move_statements(store, user, from, to)?;
                }
            }
            Ok(changed)
        })
        .await
    }
}

fn move_statements(store: &Store, user: &UserId, from: &str, to: &str) -> Result<()> {
    let writes = erasure::restate_wing(&*store.log, user, from, to)?;
    if writes.is_empty() {
        return Ok(());
    }
    store.descriptor.check_account()?;
    store.writer.write(writes)?;
    erasure::scrub(&parts::scrubbed(store), None)
}
