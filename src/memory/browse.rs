//! Reading episodes without a query.

use annals_schemas::{Episode, EpisodeId, Seq};

use super::UserMemory;
use crate::error::{Error, ErrorKind, Result};
use crate::store::Selection;

impl UserMemory {
    /// One episode.
    pub async fn episode(&self, id: EpisodeId) -> Result<Episode> {
        let episode = self.log(Selection::Episodes(vec![id]), 1).await?.pop();
        episode.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("episode {id} was forgotten just now")))
    }

    /// The last `limit` of the selected episodes, in the order written.
    pub async fn log(&self, selection: Selection, limit: usize) -> Result<Vec<Episode>> {
        self.blocking(move |store, user| {
            let seqs = store.indexes.select(user, &selection.in_zone(&store.clock))?;
            store.indexes.episodes(user, seqs[seqs.len().saturating_sub(limit)..].iter().copied()).map(without_seqs)
        })
        .await
    }

    /// An episode with up to `turns` turns of its session on either side, in order.
    pub async fn around(&self, id: EpisodeId, turns: usize) -> Result<Vec<Episode>> {
        self.blocking(move |store, user| {
            let found = store.indexes.select(user, &Selection::Episodes(vec![id]))?;
            let catalog = store.indexes.catalog()?;
            let catalog = catalog.of_user(user);
            let rows = found.into_iter().filter_map(|seq| catalog.row_of(seq)).flat_map(|row| {
                let (before, after) = catalog.around(row);
                [&before[before.len().saturating_sub(turns)..], &[row], &after[..turns.min(after.len())]].concat()
            });
            store.indexes.episodes(user, rows.map(|row| catalog.rows[row as usize].seq)).map(without_seqs)
        })
        .await
    }
}

fn without_seqs(episodes: Vec<(Seq, Episode)>) -> Vec<Episode> {
    episodes.into_iter().map(|(_, episode)| episode).collect()
}
