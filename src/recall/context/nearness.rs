//! How near to a query a remark from a coding session must be, by meaning and by words together.

use crate::recall::rank::Coding;
use crate::recall::subject::Held;

/// The points that one needs, for meaning and for words, to bear on a task and on a look-up.
const ON_A_TASK: f32 = 5.4;
const ON_A_LOOKUP: f32 = 4.8;
/// How much closer one must be to bear plainly.
const PLAINLY: f32 = 0.35;
/// A look-up is answered only by what has at least this weight of its words.
const LEAST_WEIGHT: f32 = 0.3;

pub(super) fn is_near(coding: &Coding, held: Held, closeness: f32) -> bool {
    let points = 3.0 * (closeness + held.weight.min(1.5)) + 1.5 * held.share;
    if coding.is_a_lookup { points >= ON_A_LOOKUP && held.weight >= LEAST_WEIGHT } else { points >= ON_A_TASK }
}

/// The bar for words that may have been meant only for their own conversation.
pub(super) fn is_plainly_near(coding: &Coding, held: Held, closeness: f32) -> bool {
    is_near(coding, held, closeness - PLAINLY)
}
