//! The episodes that are worth scoring in full.

use std::cmp::Ordering;

use super::exchange::conclusion;
use super::filter::Sieve;
use super::query::Query;
use super::signals::Evidence;
use crate::projection::catalog::RowId;

/// How many of the best episodes bring the turns around them into the pool.
const WITH_NEIGHBOURS: usize = 100;

pub(super) struct Pool {
    /// Distinct.
    pub rows: Vec<RowId>,
    /// Some of the best rows, each with the turn in which an agent concluded the work that it was part of.
    pub outcomes: Vec<(RowId, RowId)>,
}

/// The episodes with the best [first impression](Evidence::first_impression), and the turns around the best of those.
pub(super) fn gather(evidence: &Evidence, sieve: &Sieve) -> Pool {
    let rows = 0..evidence.shelf.rows.len() as RowId;
    let seeds = best(rows.filter_map(|row| Some((row, evidence.first_impression(row)?))), sieve);
    let best = seeds.iter().take(WITH_NEIGHBOURS).map(|&(row, _)| row);
    let neighbours = best.clone().flat_map(|row| evidence.neighbours(row)).flatten();
    let outcomes =
        best.filter_map(|row| Some((row, conclusion(evidence.shelf, row).filter(|it| it.follows_work)?.row)));
    let outcomes: Vec<_> = outcomes.filter(|&(_, outcome)| sieve.admits(outcome)).collect();
    let leads = evidence.leads.keys().copied();
    let mut rows: Vec<_> = neighbours.chain(leads).filter(|&row| sieve.admits(row)).collect();
    rows.extend(seeds.iter().map(|&(row, _)| row).chain(outcomes.iter().map(|&(_, outcome)| outcome)));
    rows.sort_unstable();
    rows.dedup();
    Pool { rows, outcomes }
}

/// As many of the admitted rows as the longest answer holds, in [`order`].
pub(super) fn best(scored: impl Iterator<Item = (RowId, f32)>, sieve: &Sieve) -> Vec<(RowId, f32)> {
    let (mut best, mut least) = (Vec::new(), f32::NEG_INFINITY);
    for (row, score) in scored {
        if score >= least && sieve.admits(row) {
            best.push((row, score));
            if best.len() == 2 * Query::MAX_LIMIT {
                least = best.select_nth_unstable_by(Query::MAX_LIMIT, order).1.1;
                best.truncate(Query::MAX_LIMIT);
            }
        }
    }
    best.sort_unstable_by(order);
    best.truncate(Query::MAX_LIMIT);
    best
}

/// The highest score first, and of equal scores the one written last.
pub(super) fn order(a: &(RowId, f32), b: &(RowId, f32)) -> Ordering {
    b.1.total_cmp(&a.1).then(b.0.cmp(&a.0))
}
