//! How near each episode is to a query in meaning.

use std::sync::atomic::{AtomicU32, Ordering};

use annals_schemas::{Seq, UserId};
use rayon::prelude::*;

use crate::projection::catalog::{RowId, Shelf};
use crate::projection::vector::{Quantized, Vectors};

/// Cosines are summed as integers, so that their mean does not depend on the order of the scan.
const FIXED_POINT: f32 = (1 << 24) as f32;

/// The default is for a search without a model.
#[derive(Default)]
pub(super) struct Cosines {
    /// By row; NaN for one that has no vector.
    cosines: Vec<f32>,
    mean: f32,
    /// One over the distance from the mean to the best.
    scale: f32,
}

impl Cosines {
    /// `vectors` must be no older than `shelf`, so that what is live there is live here.
    pub fn scan(vectors: &Vectors, user: &UserId, shelf: Shelf, query: &Quantized) -> Self {
        let cosines: Vec<_> = shelf.rows.iter().map(|_| AtomicU32::new(f32::NAN.to_bits())).collect();
        let note = |block: Vec<(Seq, f32)>| {
            let (mut sum, mut count, mut best) = (0, 0, -1.0);
            for (seq, cosine) in block {
                let Some(row) = shelf.row_ever_of(seq) else { continue };
                cosines[row as usize].store(cosine.to_bits(), Ordering::Relaxed);
                (sum, count) = (sum + i64::from((cosine * FIXED_POINT) as i32), count + 1);
                best = if cosine > best { cosine } else { best };
            }
            (sum, count, best)
        };
        let add = |a: (i64, i64, f32), b: (i64, i64, f32)| (a.0 + b.0, a.1 + b.1, a.2.max(b.2));
        let (sum, count, best) = vectors.similarities(user, query).map(note).reduce(|| (0, 0, -1.0), add);
        let cosines = cosines.into_iter().map(|bits| f32::from_bits(bits.into_inner())).collect();
        let mean = (sum / count.max(1)) as f32 / FIXED_POINT;
        Self { cosines, mean, scale: (best - mean).max(0.01).recip() }
    }

    #[inline]
    pub fn cosine(&self, row: RowId) -> Option<f32> {
        self.cosines.get(row as usize).copied().filter(|cosine| !cosine.is_nan())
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

    /// The cosines of the rows from `first` on, with NaN for no vector; none at all without a model.
    pub fn from(&self, first: usize) -> &[f32] {
        self.cosines.get(first..).unwrap_or_default()
    }
}
