//! Episodes by filter alone, a page at a time.

use annals_schemas::{Episode, Seq};
use serde::Serialize;

use super::filter::Filter;
use crate::error::Result;
use crate::projection::catalog::{Catalog, RowId};
use crate::recall::Recall;

/// Which page is wanted of the episodes that pass a filter.
///
/// ```
/// # use annals::{Filter, Listing};
/// let conversation = Listing::new(Filter::session("tuesday")).oldest_first().limit(100);
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Listing {
    filter: Filter,
    limit: usize,
    is_oldest_first: bool,
    cursor: Option<u64>,
}

impl Listing {
    /// How many episodes a page holds unless told otherwise.
    pub const DEFAULT_LIMIT: usize = 20;

    /// The last page of those that pass `filter`, from which the pages run backwards.
    pub fn new(filter: Filter) -> Self {
        Self { filter, limit: Self::DEFAULT_LIMIT, is_oldest_first: false, cursor: None }
    }

    /// Gives at most this many.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit, ..self }
    }

    /// Starts with the first page, and runs forwards.
    pub fn oldest_first(self) -> Self {
        Self { is_oldest_first: true, ..self }
    }

    /// Goes on from an earlier page's [`next`](Page::next). Writing or forgetting meanwhile skips and repeats nothing.
    pub fn cursor(self, next: u64) -> Self {
        Self { cursor: Some(next), ..self }
    }
}

/// One page of a listing.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Page {
    /// In the order written.
    pub episodes: Vec<Episode>,
    /// The cursor of the next page, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<u64>,
}

impl From<Vec<Episode>> for Page {
    fn from(episodes: Vec<Episode>) -> Self {
        Self { episodes, next: None }
    }
}

pub(crate) fn list(parts: &Recall, listing: Listing) -> Result<Page> {
    let Listing { filter, limit, is_oldest_first, cursor } = listing;
    let filter = filter.in_zone(parts.clock);
    filter.validate()?;
    let catalog = parts.indexes.catalog()?;
    let catalog = &*catalog;
    let row_filter = filter.for_rows(catalog, &*parts.indexes.keywords()?)?;
    let place = cursor.map(|cursor| place_of(catalog, cursor, is_oldest_first));
    let rows: &mut dyn Iterator<Item = usize> = if is_oldest_first {
        &mut (place.unwrap_or(0)..catalog.rows.len())
    } else {
        &mut (0..place.unwrap_or(catalog.rows.len())).rev()
    };
    let mut rows = rows.filter(|&row| row_filter.admits(row as RowId)).map(|row| &catalog.rows[row]);
    let mut page: Vec<_> = rows.by_ref().take(limit).collect();
    let next = rows.next().map(|row| row.first.0 + u64::from(!is_oldest_first));
    if !is_oldest_first {
        page.reverse();
    }
    let episodes = parts.indexes.episodes(page.iter().map(|row| row.seq))?;
    Ok(Page { episodes: episodes.into_iter().map(|(_, episode)| episode).collect(), next })
}

/// A cursor is where a page begins, or just after where it ends: an event's number, which no erasure changes.
fn place_of(catalog: &Catalog, cursor: u64, is_oldest_first: bool) -> usize {
    let named = cursor.checked_sub((!is_oldest_first).into()).and_then(|first| catalog.row_ever_of(Seq(first)));
    match named {
        Some(row) => row as usize + usize::from(!is_oldest_first),
        // Its episode has been erased. The rows around it are nearly always in the order of the log.
        None if is_oldest_first => catalog.rows.iter().take_while(|row| row.first.0 < cursor).count(),
        None => catalog.rows.iter().rposition(|row| row.first.0 < cursor).map_or(0, |last| last + 1),
    }
}
