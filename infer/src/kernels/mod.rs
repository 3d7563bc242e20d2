//! The arithmetic of the models and of the vector scan, on plain slices.
//!
//! Only the integer inner loops are written once per instruction set, in [`isa`]. The rest is safe code shaped for the
//! auto-vectoriser, which [`Isa::run`] compiles once per instruction set; that is why it is all `#[inline(always)]`.
//! Every result for a row or a sequence is independent of the others in the call, so batches never change an answer.

mod attention;
mod float;
#[allow(unsafe_code)]
mod isa;
mod matmul;
mod quantize;
mod shapes;
#[cfg(test)]
mod tests;

pub(crate) use attention::{Heads, RelativeBias, attend_one, self_attention};
pub(crate) use float::{Gelu, layer_norm, rms_norm};
pub(crate) use isa::Isa;
pub use isa::{map_file, prefetch};
pub(crate) use matmul::{Matrix, MatrixShape, TILE_ROWS};
pub(crate) use quantize::QuantizedRows;

/// Exact dot products of byte vectors.
#[derive(Clone, Copy)]
pub struct Dot(Isa);

impl Dot {
    /// Calls `work`, an `#[inline(always)]` closure, compiled for this processor, so that its products cost no call.
    #[inline]
    pub fn with<T>(work: impl FnOnce(Self) -> T) -> T {
        Isa::best().run(
            #[inline(always)]
            |isa| work(Self(isa)),
        )
    }

    /// The vectors have the same length, which is below 65,536.
    #[inline(always)]
    pub fn of(self, a: &[i8], b: &[i8]) -> i32 {
        assert!(a.len() == b.len());
        self.0.dot(a, b)
    }
}

impl Default for Dot {
    fn default() -> Self {
        Self(Isa::best())
    }
}
