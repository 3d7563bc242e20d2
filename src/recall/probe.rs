//! A query as the embedding model sees it.

use super::associations::Associations;
use crate::error::Result;
use crate::projection::vector::Quantized;
use crate::store::{CosineScale, Space};

/// Beyond these log odds, a prompt is no more or less idle.
const PLAINLY_IDLE: f32 = 6.0;
/// How much less close a memory usually is to what a query needs than to the query. It stands in without associations.
const NEED_BELOW_MEANING: f32 = 0.3;

pub(super) struct Probe {
    pub space: Space,
    pub scale: CosineScale,
    pub vector: Quantized,
    /// The direction of what it needs; without [associations](Associations), its own.
    pub need: Quantized,
    /// From 0, for a prompt that calls on memory, to 1, for a routine or general one.
    pub idleness: f32,
}

impl Probe {
    pub fn of(wording: &str, space: Space) -> Result<Self> {
        let vector = Quantized::new(&space.embedder().embed_query(wording)?);
        let (scale, need, idleness) = match Associations::of(&space.record) {
            Some(known) => (known.scale, known.need(&vector), known.idleness(wording, &vector)),
            None => (space.scale()?, vector.clone(), -PLAINLY_IDLE / 4.0),
        };
        Ok(Self { space, scale, vector, need, idleness: (0.5 + idleness / PLAINLY_IDLE / 2.0).clamp(0.0, 1.0) })
    }

    /// [`cosines`](Self::cosines) on the model's scale.
    pub fn closeness(&self, cosines: [f32; 2]) -> [f32; 2] {
        let [meaning, need] = cosines.map(|cosine| self.scale.closeness(cosine));
        [meaning, if self.need == self.vector { need - NEED_BELOW_MEANING } else { need }]
    }

    /// The cosines of `other` to the query, and to what that needs.
    pub fn cosines(&self, other: &Quantized) -> [f32; 2] {
        [&self.vector, &self.need].map(|own| own.cosine(other.values(), other.scale()))
    }
}
