//! Integer inner loops for AVX-512 with VNNI, and for AVX2.

use std::arch::x86_64::*;

use bytemuck::cast;

use crate::kernels::shapes::{Lanes, PANEL, QUAD, Quads, Remainder, STRIP};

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

/// `maddubs` adds two products of an unsigned and a signed byte in 16 bits, and saturates. With weights raised by 128 as
/// the unsigned side, it is exact if the two inputs come to at most this, either way.
const PAIR_LIMIT: i16 = i16::MAX / u8::MAX as i16;

/// Parts in two each quad that has a pair over [`PAIR_LIMIT`]. After rotation, few have.
#[target_feature(enable = "avx2")]
pub(super) fn take_remainder_avx2(row: &mut [u8]) -> Remainder {
    let (mut quads, mut sums) = (Vec::new(), _mm256_setzero_si256());
    for (block, first) in row.as_chunks_mut::<QUAD>().0.as_chunks_mut::<8>().0.iter_mut().zip((0..).step_by(8)) {
        let pairs = _mm256_maddubs_epi16(_mm256_set1_epi8(1), cast(*block));
        sums = _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
        let is_over = _mm256_cmpgt_epi16(_mm256_abs_epi16(pairs), _mm256_set1_epi16(PAIR_LIMIT));
        let is_safe = _mm256_cmpeq_epi32(is_over, _mm256_setzero_si256());
        let mut to_part = !(_mm256_movemask_ps(_mm256_castsi256_ps(is_safe)) as u8);
        while to_part != 0 {
            let at = to_part.trailing_zeros();
            let [a, b, c, d] = block[at as usize];
            block[at as usize] = [a, 0, c, 0];
            quads.push((first + at, [0, b, 0, d]));
            to_part &= to_part - 1;
        }
    }
    Remainder { quads, sum: cast::<_, [i32; 8]>(sums).iter().sum() }
}

/// `sums`, plus the products of a quad of inputs with eight outputs' weights, each raised by 128.
#[inline]
#[target_feature(enable = "avx2")]
fn add_products(sums: __m256i, inputs: [u8; QUAD], weights: [[i8; QUAD]; 8]) -> __m256i {
    let raised = _mm256_xor_si256(cast(weights), _mm256_set1_epi8(i8::MIN));
    let pairs = _mm256_maddubs_epi16(raised, _mm256_set1_epi32(cast(inputs)));
    _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
}

#[inline]
#[target_feature(enable = "avx2")]
pub(super) fn tile_avx2<const ROWS: usize>(
    mut rows: [&[[u8; QUAD]]; ROWS],
    remainders: &[Remainder],
    mut strips: [&[Quads]; PANEL / STRIP],
) -> [[i32; PANEL]; ROWS] {
    // Slices of one known length keep bounds checks, and the registers that they take, out of the inner loops.
    let depth = strips[0].len();
    for row in &mut rows {
        *row = &row[..depth];
    }
    for strip in &mut strips {
        *strip = &strip[..depth];
    }
    let weights = |eighth: usize, at: usize| strips[eighth / 2][at].as_chunks::<8>().0[eighth % 2];

    let mut tile = [[_mm256_setzero_si256(); PANEL / 8]; ROWS];
    for (products, Remainder { quads, sum }) in tile.iter_mut().zip(remainders) {
        // Each sum starts without what raising the weights will add to it.
        let mut sums = [_mm256_set1_epi32(sum * i32::from(i8::MIN)); PANEL / 8];
        for &(at, inputs) in quads {
            for (eighth, sums) in sums.iter_mut().enumerate() {
                *sums = add_products(*sums, inputs, weights(eighth, at as usize));
            }
        }
        *products = sums;
    }
    for eighth in 0..PANEL / 8 {
        let mut sums = [_mm256_setzero_si256(); ROWS];
        for (at, quads) in strips[eighth / 2][..depth].iter().enumerate() {
            let weights = quads.as_chunks::<8>().0[eighth % 2];
            for (sums, row) in sums.iter_mut().zip(&rows) {
                *sums = add_products(*sums, row[at], weights);
            }
        }
        for (products, sums) in tile.iter_mut().zip(sums) {
            products[eighth] = _mm256_add_epi32(products[eighth], sums);
        }
    }
    tile.map(cast)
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
