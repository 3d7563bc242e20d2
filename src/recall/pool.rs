//! The episodes that are worth scoring in full.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::exchange::{conclusion, verdict};
use super::filter::RowFilter;
use super::findings::Findings;
use crate::projection::catalog::RowId;

/// How many of the best episodes bring the turns around them into the pool.
const WITH_NEIGHBOURS: usize = 100;
/// The fewest rows that are worth handing to another thread.
const SHARE: usize = 1 << 14;
/// Rows that are scored at once.
const BLOCK: usize = 1024;

pub(super) struct Pool {
    /// Distinct.
    pub rows: Vec<RowId>,
    /// Some of the best rows, each with what came of it: the end of an agent's work, or the user's verdict.
    pub outcomes: Vec<(RowId, RowId)>,
}

/// The `count` episodes with the best [first impression](Findings::first_impressions), and the turns around the best.
pub(super) fn gather(findings: &Findings, row_filter: &RowFilter, count: usize) -> Pool {
    let seeds = match findings.cosines.candidates() {
        Some(few) => best(few.map(|(row, cosine)| (row, findings.first_impression(row, cosine))), row_filter, count),
        None => best_of_shelf(row_filter, count, |first, scores| findings.first_impressions(first, scores)),
    };
    let best = seeds.iter().take(WITH_NEIGHBOURS).map(|&(row, _)| row);
    let neighbours = best.clone().flat_map(|row| findings.neighbours(row)).flatten();
    let outcomes = best.flat_map(|row| {
        let ending = conclusion(findings.catalog, row).filter(|it| it.follows_work).map(|it| it.row);
        ending.into_iter().chain(verdict(findings.catalog, row)).map(move |outcome| (row, outcome))
    });
    let outcomes: Vec<_> = outcomes.filter(|&(_, outcome)| row_filter.admits(outcome)).collect();
    let leads = findings.leads.keys().chain(findings.facts.keys()).copied();
    let mut rows: Vec<_> = neighbours.chain(leads).filter(|&row| row_filter.admits(row)).collect();
    rows.extend(seeds.iter().map(|&(row, _)| row).chain(outcomes.iter().map(|&(_, outcome)| outcome)));
    rows.sort_unstable();
    rows.dedup();
    Pool { rows, outcomes }
}

/// The [`best`] of all rows, with a part of the catalog for each thread. `fill` is given a row's number, and writes the
/// scores of that row and those after it; NaN leaves a row out.
pub(super) fn best_of_shelf(
    row_filter: &RowFilter,
    count: usize,
    fill: impl Fn(usize, &mut [f32]) + Sync,
) -> Vec<(RowId, f32)> {
    sorted(leaders(row_filter, count, fill), count)
}

/// The same, in no order.
pub(super) fn leaders(
    row_filter: &RowFilter,
    count: usize,
    fill: impl Fn(usize, &mut [f32]) + Sync,
) -> Vec<(RowId, f32)> {
    let rows = row_filter.catalog.rows.len();
    let part = rows.div_ceil(rayon::current_num_threads()).max(SHARE);
    let of_part = |start: usize| {
        let (end, mut leaders, mut scores) = (rows.min(start + part), Leaders::new(row_filter, count), [0.0; BLOCK]);
        for first in (start..end).step_by(BLOCK) {
            let scores = &mut scores[..BLOCK.min(end - first)];
            fill(first, scores);
            for (scores, first) in scores.chunks(16).zip((first as RowId..).step_by(16)) {
                if scores.iter().fold(false, |any, &score| any | (score >= leaders.least)) {
                    (first..).zip(scores).for_each(|(row, &score)| leaders.offer(row, score));
                }
            }
        }
        leaders.rows
    };
    first((0..rows).into_par_iter().step_by(part).flat_map_iter(of_part).collect(), count)
}

/// The first `count` of the admitted rows, in [`order`].
pub(super) fn best(
    scored: impl Iterator<Item = (RowId, f32)>,
    row_filter: &RowFilter,
    count: usize,
) -> Vec<(RowId, f32)> {
    let mut leaders = Leaders::new(row_filter, count);
    scored.for_each(|(row, score)| leaders.offer(row, score));
    sorted(leaders.rows, count)
}

/// The best `count` of the admitted rows offered so far, and some others, in no order.
struct Leaders<'a> {
    row_filter: &'a RowFilter<'a>,
    count: usize,
    rows: Vec<(RowId, f32)>,
    least: f32,
}

impl<'a> Leaders<'a> {
    fn new(row_filter: &'a RowFilter<'a>, count: usize) -> Self {
        Self { row_filter, count, rows: Vec::new(), least: f32::NEG_INFINITY }
    }

    #[inline]
    fn offer(&mut self, row: RowId, score: f32) {
        if score >= self.least && self.row_filter.admits(row) {
            self.rows.push((row, score));
            if self.rows.len() / 2 == self.count {
                self.least = self.rows.select_nth_unstable_by(self.count, order).1.1;
                self.rows.truncate(self.count);
            }
        }
    }
}

fn sorted(rows: Vec<(RowId, f32)>, count: usize) -> Vec<(RowId, f32)> {
    let mut rows = first(rows, count);
    rows.sort_unstable_by(order);
    rows
}

fn first(mut rows: Vec<(RowId, f32)>, count: usize) -> Vec<(RowId, f32)> {
    if rows.len() > count {
        rows.select_nth_unstable_by(count, order);
        rows.truncate(count);
    }
    rows
}

/// The highest score first, and of equal scores the one written last.
pub(super) fn order(a: &(RowId, f32), b: &(RowId, f32)) -> Ordering {
    b.1.total_cmp(&a.1).then(b.0.cmp(&a.0))
}
