//! Whether a hit bears on the query at all. A ranking cannot say: its scores are relative, and something is always first.

use foldhash::HashSet;

use super::exchange::conclusion;
use super::filter::RowFilter;
use super::findings::Findings;
use crate::projection::catalog::RowId;
use crate::projection::keyword::analysis::Kind;

/// What an episode's closeness in meaning and its share of the query's terms must add up to.
const ENOUGH: f32 = 0.33;
/// What holding every term counts for, with a vector and without one.
const TERMS: f32 = 0.35;
const TERMS_ALONE: f32 = 0.8;
/// How many of the best hits bring along what the agent answered.
const ANSWERED: usize = 3;

/// The relevant part of a ranking, in order. `unrelated` is the model's cosine between texts on different topics.
pub(super) fn relevant(
    findings: &Findings,
    row_filter: &RowFilter,
    unrelated: f32,
    ranking: Vec<(RowId, f32)>,
) -> Vec<(RowId, f32)> {
    let Findings { catalog, intent, matches, cosines, leads } = findings;
    if intent.is_courtesy() {
        return Vec::new();
    }
    let is_only_about_time = intent.is_only_about_time();
    let is_relevant = |&(row, _): &(RowId, f32)| {
        if is_only_about_time {
            return intent.periods.nearness(catalog.rows[row as usize].time) >= 1.0;
        }
        let terms = matches.coverage(row, &[Kind::Word, Kind::Literal]);
        let closeness = cosines.cosine(row).map(|cosine| ((cosine - unrelated) / (1.0 - unrelated)).max(0.0));
        closeness.map_or(TERMS_ALONE * terms, |closeness| closeness + TERMS * terms) >= ENOUGH
            || (intent.has_names && matches.coverage(row, &[Kind::Literal]) > 0.5)
            || leads.contains_key(&row)
    };
    let with_answer = |(rank, (row, score)): (usize, (RowId, f32))| {
        let answer =
            conclusion(*catalog, row).filter(|it| (it.follows_work || rank < ANSWERED) && row_filter.admits(it.row));
        [Some((row, score)), answer.map(|it| (it.row, score))].into_iter().flatten()
    };
    let mut seen = HashSet::default();
    ranking
        .into_iter()
        .filter(is_relevant)
        .enumerate()
        .flat_map(with_answer)
        .filter(|&(row, _)| seen.insert(row))
        .collect()
}
