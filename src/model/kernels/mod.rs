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
#[cfg(test)]
mod tests;

pub(super) use attention::{Heads, RelativeBias, attend_one, self_attention};
pub(super) use float::{Gelu, layer_norm, rms_norm};
pub(super) use isa::Isa;
pub(crate) use isa::map_file;
pub(super) use matmul::{Matrix, MatrixShape, TILE_ROWS};
pub(super) use quantize::QuantizedRows;

/// The exact dot product of two vectors of the same length, which is below 131,072.
pub(crate) fn dot_i8(a: &[i8], b: &[i8]) -> i32 {
    assert_eq!(a.len(), b.len());
    Isa::best().dot(a, b)
}

/// Sets `products[n]` to the [`dot_i8`] of `query` and row `n` of `rows`, choosing the instructions once.
pub(crate) fn dot_i8_rows(query: &[i8], rows: &[i8], products: &mut [i32]) {
    assert_eq!(rows.len(), query.len() * products.len());
    Isa::best().run(
        #[inline(always)]
        |isa| {
            for (product, row) in products.iter_mut().zip(rows.chunks_exact(query.len())) {
                *product = isa.dot(query, row);
            }
        },
    );
}
