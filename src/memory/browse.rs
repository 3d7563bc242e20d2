//! Reading episodes without a query.

use annals_schemas::{Episode, EpisodeId, Seq};

use super::{UserMemory, parts};
use crate::error::{Error, ErrorKind, Result};
use crate::recall::{self, Listing, Page};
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

    /// A page of the episodes that pass a filter.
    ///
    /// ```
    /// # use annals::{Filter, Listing};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let ana = annals::Memory::open(&folder).await?.user("ana")?;
    /// ana.add_all(["One.", "Two.", "Three."]).await?;
    /// let listing = Listing::new(Filter::default()).oldest_first().limit(2);
    /// let next = ana.list(listing.clone()).await?.next.unwrap();
    /// assert_eq!(ana.list(listing.cursor(next)).await?.episodes[0].text, "Three.");
    /// # Ok(()) }
    /// ```
    pub async fn list(&self, listing: Listing) -> Result<Page> {
        self.blocking(move |store, user| recall::list(&parts::recall(store, user), listing)).await
    }

    /// An episode with up to `turns` turns of its session on either side, in order.
    pub async fn around(&self, id: EpisodeId, turns: usize) -> Result<Vec<Episode>> {
        self.blocking(move |store, user| {
            let found = store.indexes.select(user, &Selection::Episodes(vec![id]))?;
            let indexes = store.indexes.of(user);
            let catalog = indexes.catalog()?;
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
