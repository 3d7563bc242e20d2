//! One term of a weighted sum.

use serde::Serialize;

/// One signal's part in a hit's score, which is the sum of each `value` times its `weight`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Contribution {
    /// The signal's name, such as `keyword` or `date`.
    pub signal: &'static str,
    /// How strongly it holds of this hit.
    pub value: f32,
    /// What it counts for.
    pub weight: f32,
}

impl Contribution {
    pub(super) fn new(signal: &'static str, weight: f32, value: f32) -> Self {
        Self { signal, value, weight }
    }

    /// What it adds to the score.
    pub fn points(&self) -> f32 {
        self.value * self.weight
    }
}
