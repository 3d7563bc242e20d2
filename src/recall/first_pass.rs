//! Which of very many episodes are worth comparing with a query exactly: those that seem near by the signs of their
//! vectors, and those that its words or dates point to. One that is far down both lists cannot score high.

use annals_schemas::Seq;

use super::filter::RowFilter;
use super::findings::by_words_and_dates;
use super::intent::Intent;
use super::keyword::Matches;
use super::pool;
use crate::projection::catalog::RowId;
use crate::projection::vector::{Quantized, Vectors};

/// With fewer episodes, comparing all takes under a millisecond.
const FEWEST_EPISODES: usize = 32_768;
/// How many rows stand for all when a filter's share of them is estimated.
const SAMPLE: usize = 512;

#[derive(Clone, Copy)]
pub(super) struct FirstPass<'a> {
    row_filter: &'a RowFilter<'a>,
    /// How many to take from each list.
    depth: usize,
    /// How many of all the rows it takes to find so many that the filter admits.
    reach: usize,
}

impl<'a> FirstPass<'a> {
    /// None if it would spare little. `pool` is how many will be scored in full.
    pub fn for_rows(row_filter: &'a RowFilter<'a>, pool: usize) -> Option<Self> {
        let rows = row_filter.catalog.rows.len();
        if rows < FEWEST_EPISODES {
            return None;
        }
        // A fixed step could fall in with a pattern of the rows.
        let sample = (0..SAMPLE as u64).map(|at| (at * 0x9e37_79b9 % rows as u64) as RowId);
        let admitted = sample.filter(|&row| row_filter.admits(row)).count();
        let depth = ((rows * admitted / SAMPLE).isqrt() * 10).max(pool.saturating_mul(3));
        let reach = depth.saturating_mul(SAMPLE).checked_div(admitted).unwrap_or(rows);
        (depth < rows / 4).then_some(Self { row_filter, depth, reach })
    }

    /// The nearest of all count too, whatever the filter, since every cosine is judged against the best.
    pub fn by_meaning(self, vectors: &Vectors, query: &Quantized) -> Vec<Seq> {
        let Self { row_filter, depth, reach } = self;
        let [mut nearest, further] = vectors.seeming_nearest(query, [depth, reach]);
        let is_admitted = |&seq: &Seq| row_filter.catalog.row_of(seq).is_some_and(|row| row_filter.admits(row));
        nearest.extend(further.into_iter().filter(is_admitted));
        nearest
    }

    pub fn by_words(self, intent: &Intent, matches: &Matches) -> impl Iterator<Item = Seq> {
        let catalog = self.row_filter.catalog;
        let best = pool::leaders(self.row_filter, self.depth / 2, |first, scores| {
            by_words_and_dates(catalog, intent, matches, first, scores);
            scores.iter_mut().for_each(|score| *score = if *score > 0.0 { *score } else { f32::NAN });
        });
        best.into_iter().map(move |(row, _)| catalog.rows[row as usize].seq)
    }
}
