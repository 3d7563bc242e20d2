//! Integer inner loops for AVX-512 with VNNI, and for AVX2.

use std::arch::x86_64::*;

use bytemuck::cast;

use crate::kernels::shapes::{Lanes, PANEL, QUAD, Quads, STRIP};

pub(super) fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

pub(super) fn has_avx512() -> bool {
    has_avx2()
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512vnni")
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni")]
pub(super) fn run_avx512<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

#[target_feature(enable = "avx2,fma")]
pub(super) fn run_avx2<T>(kernel: impl FnOnce() -> T) -> T {
    kernel()
}

#[inline]
#[target_feature(enable = "avx512f")]
pub(super) fn mul_add_avx512(a: f32, b: Lanes, c: Lanes) -> Lanes {
    let mut sums = c;
    // SAFETY: reads the 64 bytes of `b` and of `c`, and writes those of `sums`.
    unsafe {
        let (b, c) = (_mm512_loadu_ps(b.as_ptr()), _mm512_loadu_ps(c.as_ptr()));
        _mm512_storeu_ps(sums.as_mut_ptr(), _mm512_fmadd_ps(_mm512_set1_ps(a), b, c));
    }
    sums
}

#[inline]
#[target_feature(enable = "avx2,fma")]
pub(super) fn mul_add_avx2(a: f32, b: Lanes, c: Lanes) -> Lanes {
    let (a, b, c): (_, [__m256; 2], [__m256; 2]) = (_mm256_set1_ps(a), cast(b), cast(c));
    cast([_mm256_fmadd_ps(a, b[0], c[0]), _mm256_fmadd_ps(a, b[1], c[1])])
}

#[inline]
#[target_feature(enable = "avx512f,avx512vnni")]
pub(super) fn tile_avx512<const ROWS: usize>(
    rows: [&[[u8; QUAD]]; ROWS],
    strips: [&[Quads]; PANEL / STRIP],
) -> [[i32; PANEL]; ROWS] {
    let mut sums = [[_mm512_setzero_si512(); PANEL / STRIP]; ROWS];
    for at in 0..strips[0].len() {
        let weights = [strips[0][at], strips[1][at], strips[2][at], strips[3][at]];
        for (sums, row) in sums.iter_mut().zip(&rows) {
            let inputs = _mm512_set1_epi32(cast(row[at]));
            for (sum, weights) in sums.iter_mut().zip(&weights) {
                // SAFETY: reads the 64 bytes of `weights`.
                *sum = _mm512_dpbusd_epi32(*sum, inputs, unsafe { _mm512_loadu_epi8(weights.as_ptr().cast()) });
            }
        }
    }
    let mut tile = [[0; PANEL]; ROWS];
    for (products, sum) in tile.as_flattened_mut().as_chunks_mut::<STRIP>().0.iter_mut().zip(sums.as_flattened()) {
        // SAFETY: writes the 64 bytes of `products`.
        unsafe { _mm512_storeu_epi32(products.as_mut_ptr(), *sum) };
    }
    tile
}

#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn tile_avx2<const ROWS: usize>(
    mut rows: [&[[u8; QUAD]]; ROWS],
    strips: [&[Quads]; PANEL / STRIP],
) -> [[i32; PANEL]; ROWS] {
    // Slices of one known length keep bounds checks, and the registers that they take, out of the inner loop.
    let depth = strips[0].len();
    for row in &mut rows {
        *row = &row[..depth];
    }
    let mut tile = [[0; PANEL]; ROWS];
    for eighth in 0..PANEL / 8 {
        let mut sums = [_mm256_setzero_si256(); ROWS];
        for (at, quads) in strips[eighth / 2][..depth].iter().enumerate() {
            let weights: __m256i = cast(quads.as_chunks::<8>().0[eighth % 2]);
            // `maddubs` wants one side unsigned. Moving the weights' signs to the inputs, rather than adding an
            // offset, keeps its 16-bit sums from saturating.
            let magnitudes = _mm256_abs_epi8(weights);
            for (sum, row) in sums.iter_mut().zip(&rows) {
                let inputs = _mm256_sign_epi8(_mm256_set1_epi32(cast(row[at])), weights);
                let pairs = _mm256_maddubs_epi16(magnitudes, inputs);
                *sum = _mm256_add_epi32(*sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
            }
        }
        for (products, sum) in tile.iter_mut().zip(sums) {
            products.as_chunks_mut::<8>().0[eighth] = cast(sum);
        }
    }
    tile
}

#[inline]
#[target_feature(enable = "avx512f,avx512vnni")]
pub(super) fn dot_avx512(a: &[[i8; 64]], b: &[[i8; 64]]) -> i32 {
    // VNNI wants one side unsigned, so `b` is raised by 128, and what that adds is taken off again.
    let (offset, mut sums, mut excess) = (_mm512_set1_epi8(i8::MIN), _mm512_setzero_si512(), _mm512_setzero_si512());
    for (a, b) in a.iter().zip(b) {
        // SAFETY: reads the 64 bytes of `a` and of `b`.
        let (a, b) = unsafe { (_mm512_loadu_si512(a.as_ptr().cast()), _mm512_loadu_si512(b.as_ptr().cast())) };
        sums = _mm512_dpbusd_epi32(sums, _mm512_xor_si512(b, offset), a);
        excess = _mm512_dpbusd_epi32(excess, offset, a);
    }
    _mm512_reduce_add_epi32(_mm512_sub_epi32(sums, excess))
}

#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn dot_avx2(a: &[[i8; 64]], b: &[[i8; 64]]) -> i32 {
    let mut sums = _mm256_setzero_si256();
    for (&a, &b) in a.as_flattened().as_chunks::<16>().0.iter().zip(b.as_flattened().as_chunks::<16>().0) {
        sums = _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_cvtepi8_epi16(cast(a)), _mm256_cvtepi8_epi16(cast(b))));
    }
    cast::<_, [i32; 8]>(sums).iter().sum()
}
