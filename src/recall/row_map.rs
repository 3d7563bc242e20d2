//! Values for some of a user's rows, packed in the rows' order.
//!
//! Among a million rows, a search is bound by cache misses. This takes a quarter of a byte for each row that has no
//! value, so its index stays in the cache, where a vector with a place for every row would not.

use std::ops::Range;

use crate::projection::catalog::RowId;

#[derive(Default)]
pub(super) struct RowMap<T> {
    /// For each run of 64 rows, a bit for each that has a value, and where the first of those values is.
    runs: Vec<(u64, usize)>,
    values: Vec<T>,
}

impl<T: Default + Clone> RowMap<T> {
    /// With a default value for each of `rows`, which may repeat, and are below `count`.
    pub fn of(rows: impl Iterator<Item = RowId>, count: usize) -> Self {
        let (mut runs, mut values) = (vec![(0_u64, 0); count.div_ceil(64)], 0);
        rows.for_each(|row| runs[row as usize / 64].0 |= 1 << (row % 64));
        for (bits, first) in &mut runs {
            (*first, values) = (values, values + bits.count_ones() as usize);
        }
        Self { runs, values: vec![T::default(); values] }
    }
}

impl<T> RowMap<T> {
    #[inline]
    pub fn get(&self, row: RowId) -> Option<&T> {
        self.index_of(row).map(|index| &self.values[index])
    }

    #[inline]
    pub fn get_mut(&mut self, row: RowId) -> Option<&mut T> {
        self.index_of(row).map(|index| &mut self.values[index])
    }

    pub fn iter(&self) -> impl Iterator<Item = (RowId, &T)> {
        self.within(0..self.runs.len() * 64)
    }

    /// Those of `rows` that have a value, in order.
    #[inline]
    pub fn within(&self, rows: Range<usize>) -> impl Iterator<Item = (RowId, &T)> {
        let runs = self.runs.iter().enumerate().take(rows.end.div_ceil(64)).skip(rows.start / 64);
        runs.flat_map(move |(run, &(bits, first))| {
            let below = |row: usize| 1_u64.unbounded_shl(row.saturating_sub(run * 64) as u32).wrapping_sub(1);
            let values = &self.values[first + (bits & below(rows.start)).count_ones() as usize..];
            let mut bits = bits & !below(rows.start) & below(rows.end);
            values[..bits.count_ones() as usize].iter().map(move |value| {
                let row = run as RowId * 64 + bits.trailing_zeros();
                bits &= bits - 1;
                (row, value)
            })
        })
    }

    #[inline]
    fn index_of(&self, row: RowId) -> Option<usize> {
        let (&(bits, first), bit) = (self.runs.get(row as usize / 64)?, 1 << (row % 64));
        (bits & bit != 0).then(|| first + (bits & (bit - 1)).count_ones() as usize)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn it_holds_what_a_tree_would() {
        let mut random = fastrand::Rng::with_seed(1);
        let rows = BTreeSet::from_iter((0..150).map(|_| random.u32(..300)).chain([0, 63, 64, 299]));
        let mut map = RowMap::of(rows.iter().rev().copied(), 300);
        rows.iter().for_each(|&row| *map.get_mut(row).unwrap() = row);
        assert!((0..400).all(|row| map.get(row) == rows.get(&row)));
        for (start, end) in [(0, 300), (0, 0), (63, 64), (64, 128), (5, 131), (299, 300), (200, 1000)] {
            let found = Vec::from_iter(map.within(start as usize..end as usize));
            assert_eq!(found, Vec::from_iter(rows.range(start..end).map(|row| (*row, row))));
        }
    }
}
