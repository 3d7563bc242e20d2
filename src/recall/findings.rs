//! What the indexes found for one query.

use foldhash::HashMap;

use super::intent::Intent;
use super::keyword::Matches;
use super::meaning::Cosines;
use crate::projection::catalog::{RowId, UserCatalog};

/// All that is known of one query and one user's episodes.
pub(super) struct Findings<'a> {
    pub catalog: UserCatalog<'a>,
    pub intent: &'a Intent,
    pub matches: &'a Matches,
    pub cosines: &'a Cosines<'a>,
    /// The episodes that the fact graph leads to, and in how many hops.
    pub leads: HashMap<RowId, u8>,
}

impl Findings<'_> {
    /// A cheap score for each row from `first` on, which decides whether it is scored in full; NaN if nothing ties it
    /// to the query. Each loop is plain enough to be vectorised.
    pub fn first_impressions(&self, first: usize, scores: &mut [f32]) {
        let (periods, cosines) = (&self.intent.periods, self.cosines);
        scores.iter_mut().zip(self.matches.relatives(first)).for_each(|(score, keyword)| *score = keyword);
        if !periods.is_empty() {
            let rows = &self.catalog.rows[first..];
            scores.iter_mut().zip(rows).for_each(|(score, row)| *score += periods.nearness(row.time));
        }
        let if_named = |score: f32| if score > 0.0 { score } else { f32::NAN };
        match cosines.from(first) {
            [] => scores.iter_mut().for_each(|score| *score = if_named(*score)),
            known => scores.iter_mut().zip(known).for_each(|(score, &cosine)| {
                *score = if cosine.is_nan() { if_named(*score) } else { *score + cosines.relative_of(cosine) };
            }),
        }
    }

    /// The two turns of a row's session before it and the two after, in the order said.
    pub fn neighbours(&self, row: RowId) -> [Option<RowId>; 4] {
        let (before, after) = self.catalog.around(row);
        [before.iter().nth_back(1), before.last(), after.first(), after.get(1)].map(Option::<&_>::copied)
    }
}
