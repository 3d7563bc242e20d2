//! How near each episode is to a query in meaning.

use annals_schemas::UserId;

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
        let mut cosines = vec![f32::NAN; shelf.rows.len()];
        let (mut sum, mut count, mut best) = (0, 0, -1.0);
        let visit = |seq, cosine: f32, _| {
            if let Some(row) = shelf.row_ever_of(seq) {
                cosines[row as usize] = cosine;
                (sum, count, best) = (sum + (cosine * FIXED_POINT) as i64, count + 1, cosine.max(best));
            }
        };
        vectors.similarities(user, query, |_| true, visit);
        let mean = (sum / count.max(1)) as f32 / FIXED_POINT;
        Self { cosines, mean, scale: (best - mean).max(0.01).recip() }
    }

    pub fn cosine(&self, row: RowId) -> Option<f32> {
        self.cosines.get(row as usize).copied().filter(|cosine| !cosine.is_nan())
    }

    /// 1 for the user's nearest episode, and 0 for an average one or one with no vector. Unlike a cosine, this means
    /// the same for every model.
    pub fn relative(&self, row: RowId) -> f32 {
        self.cosine(row).map_or(0.0, |cosine| ((cosine - self.mean) * self.scale).max(-1.0))
    }
}
