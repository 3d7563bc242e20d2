//! How near each episode is to a query in meaning.

use std::sync::atomic::{AtomicU32, Ordering};

use annals_schemas::Seq;
use rayon::prelude::*;

use super::row_map::RowMap;
use crate::projection::catalog::{Catalog, RowId};
use crate::projection::vector::{Comparer, Quantized, Vectors};
use crate::store::CosineScale;
use crate::store::remote::Shortlist;

/// Cosines are summed as integers, so that their mean does not depend on the order of the scan.
const FIXED_POINT: f32 = (1 << 24) as f32;
/// The least lead over an average episode that counts in full, as a share of an answer's lead over an unrelated text.
const LEAST_LEAD: f32 = 0.4;
/// How many rows stand for all when their mean is estimated.
const SAMPLE: usize = 1024;

/// The rows that the model can read. The cosine of any other counts for nothing.
#[derive(Clone, Copy)]
pub(super) struct Legible<'a> {
    catalog: &'a Catalog,
    is_all: bool,
}

impl<'a> Legible<'a> {
    pub fn new(catalog: &'a Catalog, reads_every_language: bool) -> Self {
        Self { catalog, is_all: reads_every_language || catalog.foreign == 0 }
    }

    pub fn cosine(self, comparer: Comparer, row: RowId) -> Option<f32> {
        comparer.cosine(self.catalog.rows[row as usize].seq).filter(|_| self.includes(row))
    }

    /// The rows of those of `seqs` that are live, each with its cosine or NaN.
    pub fn cosines(self, comparer: Comparer, seqs: &[Seq]) -> Vec<(RowId, f32)> {
        let places = || Vec::from_iter(seqs.iter().map(|&seq| self.catalog.place_of(seq)));
        let (places, cosines) = rayon::join(places, || comparer.cosines(seqs));
        let live = places.into_iter().zip(cosines).filter(|(place, _)| place.is_live());
        live.map(|(it, cosine)| (it.row, cosine.filter(|_| self.includes(it.row)).unwrap_or(f32::NAN))).collect()
    }

    #[inline]
    fn includes(self, row: RowId) -> bool {
        self.is_all || !self.catalog.is_foreign[row as usize]
    }
}

/// The default is for a search without a model.
#[derive(Default)]
pub(super) struct Cosines<'a> {
    /// By row; NaN for one that has no vector.
    cosines: Vec<f32>,
    /// The same in their place, for just the rows that a first pass picked.
    candidates: Option<RowMap<f32>>,
    mean: f32,
    /// One over the distance from the mean to the best.
    scale: f32,
    /// If only some rows were compared, what compares any other that is asked about.
    rest: Option<(Comparer<'a>, Legible<'a>)>,
}

impl<'a> Cosines<'a> {
    /// `vectors` must be no older than `catalog`, so that what is live there is live here.
    pub fn scan(vectors: &Vectors, legible: Legible, query: &Quantized) -> Self {
        let catalog = legible.catalog;
        let cosines: Vec<_> = catalog.rows.iter().map(|_| AtomicU32::new(f32::NAN.to_bits())).collect();
        let note = |block: Vec<(Seq, f32)>| {
            let (mut sum, mut count, mut best) = (0, 0, -1.0);
            for (seq, cosine) in block {
                let Some(row) = catalog.row_ever_of(seq).filter(|&row| legible.includes(row)) else { continue };
                cosines[row as usize].store(cosine.to_bits(), Ordering::Relaxed);
                (sum, count) = (sum + i64::from((cosine * FIXED_POINT) as i32), count + 1);
                best = if cosine > best { cosine } else { best };
            }
            (sum, count, best)
        };
        let add = |a: (i64, i64, f32), b: (i64, i64, f32)| (a.0 + b.0, a.1 + b.1, a.2.max(b.2));
        let (sum, count, best) = vectors.similarities(query).map(note).reduce(|| (0, 0, -1.0), add);
        let cosines = cosines.into_iter().map(|bits| f32::from_bits(bits.into_inner())).collect();
        let mean = (sum / count.max(1)) as f32 / FIXED_POINT;
        Self::new(cosines, mean, best)
    }

    /// Those of a remote index's shortlist, and of all that it has yet to take in.
    pub fn of_shortlist(shortlist: &Shortlist, comparer: Comparer<'a>, legible: Legible<'a>) -> Self {
        let exactly = |seq, reported| (seq, comparer.cosine(seq).unwrap_or(reported));
        let listed = shortlist.neighbours.iter().map(|it| exactly(Seq(it.revision), it.cosine));
        // Whatever a server says, only this user's live revisions have a row.
        let of_row = |(seq, cosine)| Some((legible.catalog.row_of(seq)?, cosine));
        let known = listed.chain(comparer.after(shortlist.through)).filter_map(of_row);
        let mut cosines = vec![f32::NAN; legible.catalog.rows.len()];
        for (row, cosine) in known.filter(|&(row, _)| legible.includes(row)) {
            cosines[row as usize] = cosines[row as usize].max(cosine);
        }
        let sampled = Self::sampled(cosines.iter().copied(), comparer, legible);
        Self { cosines, ..sampled }
    }

    /// Those that [`Legible::cosines`] gave for some rows.
    pub fn of_candidates(compared: &[(RowId, f32)], comparer: Comparer<'a>, legible: Legible<'a>) -> Self {
        let mut candidates = RowMap::of(compared.iter().map(|&(row, _)| row), legible.catalog.rows.len());
        for &(row, cosine) in compared {
            candidates.get_mut(row).into_iter().for_each(|place| *place = cosine);
        }
        let sampled = Self::sampled(compared.iter().map(|&(_, cosine)| cosine), comparer, legible);
        Self { candidates: Some(candidates), ..sampled }
    }

    /// Any row but the `known` is compared when it is asked about, and the mean is that of a sample.
    fn sampled(known: impl Iterator<Item = f32>, comparer: Comparer<'a>, legible: Legible<'a>) -> Self {
        let rows = &legible.catalog.rows;
        let sample = (0..rows.len() as RowId).step_by(rows.len().div_ceil(SAMPLE).max(1));
        let sample = sample.filter(|&row| legible.includes(row)).map(|row| rows[row as usize].seq);
        let sample = Vec::from_iter(comparer.cosines(&Vec::from_iter(sample)).into_iter().flatten());
        let best = known.chain(sample.iter().copied()).fold(-1.0, f32::max);
        let mean = sample.iter().sum::<f32>() / sample.len().max(1) as f32;
        Self { rest: Some((comparer, legible)), ..Self::new(Vec::new(), mean, best) }
    }

    /// Among a few episodes, or ones that are all far off, a small lead must not count as a large one.
    pub fn on(self, scale: CosineScale) -> Self {
        Self { scale: self.scale.min(((scale.related - scale.unrelated) * LEAST_LEAD).max(0.01).recip()), ..self }
    }

    fn new(cosines: Vec<f32>, mean: f32, best: f32) -> Self {
        Self { cosines, candidates: None, mean, scale: (best - mean).max(0.01).recip(), rest: None }
    }

    #[inline]
    pub fn cosine(&self, row: RowId) -> Option<f32> {
        let known = self.candidates.as_ref().map_or_else(|| self.cosines.get(row as usize), |few| few.get(row));
        let known = known.copied().filter(|cosine| !cosine.is_nan());
        known.or_else(|| self.rest.and_then(|(comparer, legible)| legible.cosine(comparer, row)))
    }

    /// 1 for the user's nearest episode, and 0 for an average one or one with no vector. Unlike a cosine, this means
    /// the same for every model.
    #[inline]
    pub fn relative(&self, row: RowId) -> f32 {
        self.cosine(row).map_or(0.0, |cosine| self.relative_of(cosine))
    }

    #[inline]
    pub fn relative_of(&self, cosine: f32) -> f32 {
        ((cosine - self.mean) * self.scale).max(-1.0)
    }

    /// A difference of cosines, in the same units.
    pub fn scaled(&self, difference: f32) -> f32 {
        difference * self.scale
    }

    /// If a first pass picked the rows that are worth a look, those, each with its cosine or NaN.
    pub fn candidates(&self) -> Option<impl Iterator<Item = (RowId, f32)>> {
        self.candidates.as_ref().map(|few| few.iter().map(|(row, &cosine)| (row, cosine)))
    }

    /// Otherwise the cosines of the rows from `first` on, with NaN for one that was not compared; none at all without a model.
    pub fn from(&self, first: usize) -> &[f32] {
        self.cosines.get(first..).unwrap_or_default()
    }
}
