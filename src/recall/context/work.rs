//! A stretch of a coding session, read from the log and digested.

use annals_schemas::{Episode, EpisodeId, Role};

use super::excerpt::Excerpt;
use super::exchanges::Exchanges;
use crate::error::Result;
use crate::projection::catalog::{Catalog, RowId};
use crate::sessions::{self, SessionDigest, Task};

/// An excerpt, with a word for its part in the work.
pub(super) struct Labelled {
    pub label: &'static str,
    pub row: RowId,
    pub excerpt: Excerpt,
}

/// How many turns are read on either side of one, so that a session of any length is quick.
const REACH: usize = 300;
/// How many turns after a report are searched for the user's objection, and the most characters shown of that.
const REPLY_TURNS: usize = 12;
const OBJECTION_CHARS: usize = 160;

pub(super) struct Work<'a> {
    pub digest: SessionDigest,
    /// Those that were digested, and then the user's replies to the last.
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
        let read = |rows: Vec<RowId>| -> Result<Vec<_>> {
            let episodes = exchanges.read(rows.into_iter().filter(|&row| exchanges.scope.episodes.admits(row)))?;
            Ok(episodes.into_iter().filter_map(|(it, basis)| Some((catalog.row_of(basis.seq)?, it))).collect())
        };
        let mut episodes = read(rows.collect())?;
        let Some(digest) = SessionDigest::of(episodes.iter().map(|(_, it)| it)) else { return Ok(None) };
        let replies = episodes.last().map(|&(last, _)| replies_to(last, catalog).collect());
        episodes.extend(read(replies.unwrap_or_default())?);
        Ok(Some(Self { digest, episodes, exchanges }))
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

    /// What the user said against a task's outcome.
    pub fn objection(&self, task: &Task) -> Option<Labelled> {
        let (row, report) = self.source(task.outcome.as_ref()?.episode)?;
        replies_to(row, self.exchanges.scope.catalog).filter_map(|row| self.episode(row)).find_map(|reply| {
            let words = sessions::objection(&reply.text, &report.text)?;
            self.words("objection", reply.id, sessions::clip(&words, OBJECTION_CHARS))
        })
    }

    /// `text` as the passage of an episode.
    pub fn words(&self, label: &'static str, id: EpisodeId, text: String) -> Option<Labelled> {
        let (row, episode) = self.source(id)?;
        Some(Labelled { label, row, excerpt: self.exchanges.excerpt(episode.clone(), text) })
    }
}

/// What the user next said after `row`, up to the agent's next message.
fn replies_to(row: RowId, catalog: &Catalog) -> impl Iterator<Item = RowId> {
    let role = |row: &RowId| catalog.rows[*row as usize].role;
    let after = catalog.around(row).1.iter().take(REPLY_TURNS).copied().skip_while(move |it| role(it) != Role::User);
    after.take_while(move |it| role(it) != Role::Assistant).filter(move |it| role(it) == Role::User)
}

/// Whether a branch is everyone's, so that two sessions on it need have nothing in common.
pub(super) fn is_a_trunk(branch: &str) -> bool {
    ["main", "master", "trunk", "develop"].contains(&branch)
}
