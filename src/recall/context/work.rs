//! A stretch of a coding session, read from the log and digested.

use annals_schemas::{Episode, EpisodeId, Role};

use super::exchanges::Exchanges;
use super::recollection::Labelled;
use crate::error::Result;
use crate::projection::catalog::RowId;
use crate::sessions::{SessionDigest, Task};

/// How many turns are read on either side of one, so that a session of any length is quick.
const REACH: usize = 300;

pub(super) struct Work<'a> {
    pub digest: SessionDigest,
    episodes: Vec<(RowId, Episode)>,
    exchanges: &'a Exchanges<'a>,
}

impl<'a> Work<'a> {
    /// That around `row`, of the turns that may be recalled.
    pub fn around(row: RowId, exchanges: &'a Exchanges) -> Result<Option<Self>> {
        let catalog = exchanges.scope.catalog;
        let (before, after) = catalog.around(row);
        let (unread, before) = before.split_at(before.len().saturating_sub(REACH));
        let request = unread.iter().rfind(|&&row| catalog.rows[row as usize].role == Role::User);
        let rows = request.into_iter().chain(before).chain([&row]).chain(after.iter().take(REACH));
        Self::of(rows.copied(), exchanges)
    }

    /// That of some turns of one session, in order.
    pub fn of(rows: impl Iterator<Item = RowId>, exchanges: &'a Exchanges) -> Result<Option<Self>> {
        let catalog = exchanges.scope.catalog;
        let episodes = exchanges.read(rows.filter(|&row| exchanges.scope.episodes.admits(row)))?.into_iter();
        let episodes: Vec<_> = episodes.filter_map(|(it, basis)| Some((catalog.row_of(basis.seq)?, it))).collect();
        Ok(SessionDigest::of(episodes.iter().map(|(_, it)| it)).map(|digest| Self { digest, episodes, exchanges }))
    }

    pub fn episode(&self, row: RowId) -> Option<&Episode> {
        self.episodes.iter().find_map(|(its, episode)| (*its == row).then_some(episode))
    }

    pub fn task_of(&self, row: RowId) -> Option<&Task> {
        let id = self.episode(row)?.id;
        self.digest.tasks.iter().find(|task| task.episodes.contains(&id))
    }

    pub fn source(&self, id: EpisodeId) -> Option<(RowId, &Episode)> {
        self.episodes.iter().find(|(_, episode)| episode.id == id).map(|(row, episode)| (*row, episode))
    }

    /// `text` as the passage of an episode.
    pub fn words(&self, label: &'static str, id: EpisodeId, text: String) -> Option<Labelled> {
        let (row, episode) = self.source(id)?;
        Some(Labelled { label, row, excerpt: self.exchanges.excerpt(episode.clone(), text) })
    }
}

/// Whether a branch is everyone's, so that two sessions on it need have nothing in common.
pub(super) fn is_a_trunk(branch: &str) -> bool {
    ["main", "master", "trunk", "develop"].contains(&branch)
}
