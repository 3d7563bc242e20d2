//! Element-wise and row-wise floating-point kernels.

use super::Isa;
use super::shapes::{LANES, Lanes};

/// Adding this to a small float rounds it, and leaves the integer in the low bits.
pub(super) const ROUNDER: f32 = (3 << 22) as f32;

/// `f32::max` without its care for NaN, which costs two more instructions.
#[inline(always)]
pub(super) fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// Folds `values` in [`LANES`] independent chains, since the compiler may not reorder float arithmetic itself.
#[inline(always)]
pub(super) fn fold_lanes(values: &[f32], start: f32, step: impl Fn(f32, f32) -> f32) -> Lanes {
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for block in blocks {
        for lane in 0..LANES {
            lanes[lane] = step(lanes[lane], block[lane]);
        }
    }
    rest.iter().fold(lanes, |mut lanes, &value| {
        lanes[0] = step(lanes[0], value);
        lanes
    })
}

#[inline(always)]
pub(super) fn sum_by(values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    fold_lanes(
        values,
        0.0,
        #[inline(always)]
        |sum, value| sum + term(value),
    )
    .iter()
    .sum()
}

#[inline(always)]
pub(super) fn maximum(values: &[f32]) -> f32 {
    fold_lanes(values, f32::MIN, larger).into_iter().fold(f32::MIN, larger)
}

/// `e^x` to five digits, with `x` clamped to ±40 so that no later product is subnormal, which is slow.
#[inline(always)]
pub(super) fn exp(isa: Isa, x: f32) -> f32 {
    let power = x.clamp(-40.0, 40.0) * std::f32::consts::LOG2_E;
    let rounded = power + ROUNDER;
    let fraction = power - (rounded - ROUNDER);
    // A minimax fit of 2^f on [-0.5, 0.5].
    let mut value = 0.009_570_1;
    for coefficient in [0.055_917_86, 0.240_247_44, 0.693_121_8, 0.999_999_3] {
        value = isa.mul_add(value, fraction, coefficient);
    }
    f32::from_bits(value.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// The two activations that go by the name of GELU.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Gelu {
    Erf,
    Tanh,
}

impl Gelu {
    /// Both are `x * sigmoid(p(x))` for an odd polynomial `p`: exactly for `Tanh`, and to within 3e-5 for `Erf`.
    pub(crate) fn apply(self, isa: Isa, values: &mut [f32]) {
        let [linear, cubic, quintic] = match self {
            Self::Erf => [1.595_015_8, 0.074_011_29, -0.000_703_033_6],
            Self::Tanh => [1.595_769, 0.071_354_82, 0.0],
        };
        isa.run(
            #[inline(always)]
            |isa| {
                for x in values {
                    let square = (*x * *x).clamp(0.0, 49.0);
                    let slope = isa.mul_add(isa.mul_add(quintic, square, cubic), square, linear);
                    *x /= 1.0 + exp(isa, -*x * slope);
                }
            },
        );
    }
}

/// Normalises each row of `input` to zero mean and unit variance, then scales and shifts it.
pub(crate) fn layer_norm(isa: Isa, input: &[f32], weight: &[f32], bias: &[f32], epsilon: f32, output: &mut [f32]) {
    let width = weight.len();
    isa.run(
        #[inline(always)]
        |isa| {
            for (row, output) in input.chunks_exact(width).zip(output.chunks_exact_mut(width)) {
                let mean = sum_by(row, |x| x) / width as f32;
                let scale = (sum_by(row, |x| (x - mean) * (x - mean)) / width as f32 + epsilon).sqrt().recip();
                for (((output, x), weight), bias) in output.iter_mut().zip(row).zip(weight).zip(bias) {
                    *output = isa.mul_add((x - mean) * scale, *weight, *bias);
                }
            }
        },
    );
}

/// Normalises each row of `input` to unit root mean square, then scales it.
pub(crate) fn rms_norm(isa: Isa, input: &[f32], weight: &[f32], epsilon: f32, output: &mut [f32]) {
    let width = weight.len();
    isa.run(
        #[inline(always)]
        |_| {
            for (row, output) in input.chunks_exact(width).zip(output.chunks_exact_mut(width)) {
                let scale = (sum_by(row, |x| x * x) / width as f32 + epsilon).sqrt().recip();
                for ((output, x), weight) in output.iter_mut().zip(row).zip(weight) {
                    *output = x * scale * weight;
                }
            }
        },
    );
}
