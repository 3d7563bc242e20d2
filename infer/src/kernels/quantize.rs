//! Rounds rows of floats to bytes, with one scale a row.
//!
//! A few channels of a transformer's activations are far larger than the rest, and would leave the rest only a few of
//! the 255 levels. So inputs and weights alike are first rotated by a Hadamard matrix, which spreads each channel over
//! its [`BLOCK`] and leaves every dot product as it was. That keeps MiniLM's cosine to fp32 near 0.9995 (0.98 to 0.998
//! without), and the integer inner loop free of per-group scales.

use super::Isa;
use super::float::{ROUNDER, fold_lanes, larger};
use super::shapes::Remainder;

/// Channels rotated together. Rows are padded with zeros to a multiple of this.
pub(super) const BLOCK: usize = 128;

/// Rows made ready for [`Matrix::multiply`](super::Matrix::multiply).
pub(crate) struct QuantizedRows {
    /// The instruction set whose input offset `values` carry.
    pub(super) isa: Isa,
    pub(super) values: Vec<u8>,
    pub(super) scales: Vec<f32>,
    /// One for each row of inputs. Rows of weights have none.
    pub(super) remainders: Vec<Remainder>,
}

impl QuantizedRows {
    pub(crate) fn new(isa: Isa, rows: &[f32], width: usize) -> Self {
        let mut rows = Self::with_offset(isa, rows, width, isa.input_offset());
        let each = rows.values.chunks_exact_mut(width.next_multiple_of(BLOCK));
        rows.remainders = each.map(|row| isa.take_remainder(row)).collect();
        rows
    }

    pub(super) fn with_offset(isa: Isa, rows: &[f32], width: usize, offset: u8) -> Self {
        let depth = width.next_multiple_of(BLOCK);
        let mut scales = vec![0.0; rows.len() / width];
        let mut values = vec![0; scales.len() * depth];
        let mut rotated = vec![0.0; depth];
        isa.run(
            #[inline(always)]
            |_| {
                for ((row, values), scale) in rows.chunks_exact(width).zip(values.chunks_mut(depth)).zip(&mut scales) {
                    rotated[..width].copy_from_slice(row);
                    rotated[width..].fill(0.0);
                    for block in rotated.as_chunks_mut().0 {
                        rotate(block);
                    }
                    let peaks = fold_lanes(&rotated, 1e-20, |peak, x| larger(peak, x.abs()));
                    let step = peaks.into_iter().fold(0.0, larger) / 127.0;
                    let (per_step, rounder) = (step.recip(), ROUNDER + f32::from(offset));
                    for (value, x) in values.iter_mut().zip(&rotated) {
                        *value = (x * per_step + rounder).to_bits() as u8;
                    }
                    *scale = step / (BLOCK as f32).sqrt();
                }
            },
        );
        Self { isa, values, scales, remainders: Vec::new() }
    }
}

/// The Walsh-Hadamard transform, which lengthens `block` by `sqrt(BLOCK)`. Each stage has the same shape, pairing
/// neighbours, so that all of them vectorise.
#[inline(always)]
fn rotate(block: &mut [f32; BLOCK]) {
    for _ in 0..BLOCK.ilog2() {
        let before = *block;
        for pair in 0..BLOCK / 2 {
            block[pair] = before[2 * pair] + before[2 * pair + 1];
            block[pair + BLOCK / 2] = before[2 * pair] - before[2 * pair + 1];
        }
    }
}
