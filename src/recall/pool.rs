//! The episodes that are worth scoring in full.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::exchange::conclusion;
use super::filter::Sieve;
use super::signals::Evidence;
use crate::projection::catalog::RowId;

/// How many of the best episodes bring the turns around them into the pool.
const WITH_NEIGHBOURS: usize = 100;
/// The fewest rows that are worth handing to another thread.
const SHARE: usize = 1 << 14;

pub(super) struct Pool {
    /// Distinct.
    pub rows: Vec<RowId>,
    /// Some of the best rows, each with the turn in which an agent concluded the work that it was part of.
    pub outcomes: Vec<(RowId, RowId)>,
}

/// The `count` episodes with the best [first impression](Evidence::first_impression), and the turns around the best.
pub(super) fn gather(evidence: &Evidence, sieve: &Sieve, count: usize) -> Pool {
    let seeds = best_of_shelf(sieve, count, |row| evidence.first_impression(row));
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

/// The [`best`] of all the rows that have a `score`, with a part of the shelf for each thread.
pub(super) fn best_of_shelf(
    sieve: &Sieve,
    count: usize,
    score: impl Fn(RowId) -> Option<f32> + Sync,
) -> Vec<(RowId, f32)> {
    let rows = sieve.shelf.rows.len();
    let part = rows.div_ceil(rayon::current_num_threads()).max(SHARE);
    let of_part = |start: usize| {
        let rows = start as RowId..rows.min(start + part) as RowId;
        best(rows.filter_map(|row| Some((row, score(row)?))), sieve, count)
    };
    let parts: Vec<_> = (0..rows).into_par_iter().step_by(part).flat_map_iter(of_part).collect();
    best(parts.into_iter(), sieve, count)
}

/// The first `count` of the admitted rows, in [`order`].
pub(super) fn best(scored: impl Iterator<Item = (RowId, f32)>, sieve: &Sieve, count: usize) -> Vec<(RowId, f32)> {
    let (mut best, mut least) = (Vec::new(), f32::NEG_INFINITY);
    for (row, score) in scored {
        if score >= least && sieve.admits(row) {
            best.push((row, score));
            if best.len() == count.saturating_mul(2) {
                least = best.select_nth_unstable_by(count, order).1.1;
                best.truncate(count);
            }
        }
    }
    best.sort_unstable_by(order);
    best.truncate(count);
    best
}

/// The highest score first, and of equal scores the one written last.
pub(super) fn order(a: &(RowId, f32), b: &(RowId, f32)) -> Ordering {
    b.1.total_cmp(&a.1).then(b.0.cmp(&a.0))
}
