//! Integer inner loops for NEON with the dot-product extension, which all Apple silicon has.

use std::arch::aarch64::*;
use std::arch::asm;

use bytemuck::cast;

use crate::kernels::shapes::{PANEL, QUAD, Quads, STRIP};

/// `vdotq_s32`, which stable Rust lacks.
#[inline]
#[target_feature(enable = "dotprod")]
fn sdot(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: the instruction belongs to `dotprod`, and touches only these registers.
    unsafe {
        asm!(
            "sdot {0:v}.4s, {1:v}.16b, {2:v}.16b",
            inout(vreg) sums, in(vreg) a, in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

#[inline]
#[target_feature(enable = "dotprod")]
pub(super) fn tile<const ROWS: usize>(
    rows: [&[[u8; QUAD]]; ROWS],
    strips: [&[Quads]; PANEL / STRIP],
) -> [[i32; PANEL]; ROWS] {
    let mut tile = [[0; PANEL]; ROWS];
    for (index, strip) in strips.into_iter().enumerate() {
        let mut sums = [[vdupq_n_s32(0); STRIP / 4]; ROWS];
        for (at, &quads) in strip.iter().enumerate() {
            let weights: [int8x16_t; STRIP / 4] = cast(quads);
            for (sums, row) in sums.iter_mut().zip(&rows) {
                let inputs = vreinterpretq_s8_s32(vdupq_n_s32(cast(row[at])));
                for (sum, weights) in sums.iter_mut().zip(weights) {
                    *sum = sdot(*sum, weights, inputs);
                }
            }
        }
        for (products, sums) in tile.iter_mut().zip(sums) {
            products.as_chunks_mut::<STRIP>().0[index] = cast(sums);
        }
    }
    tile
}

#[inline]
#[target_feature(enable = "dotprod")]
pub(super) fn dot(a: &[[i8; 64]], b: &[[i8; 64]]) -> i32 {
    let (mut low, mut high) = (vdupq_n_s32(0), vdupq_n_s32(0));
    for (&a, &b) in a.as_flattened().as_chunks::<32>().0.iter().zip(b.as_flattened().as_chunks::<32>().0) {
        let (a, b): ([int8x16_t; 2], [int8x16_t; 2]) = (cast(a), cast(b));
        (low, high) = (sdot(low, a[0], b[0]), sdot(high, a[1], b[1]));
    }
    vaddvq_s32(vaddq_s32(low, high))
}
