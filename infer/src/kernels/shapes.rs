//! How many numbers the kernels take at a time.

/// Floats handled together: one AVX-512 register, two of AVX2, four of NEON.
pub(super) const LANES: usize = 16;

pub(super) type Lanes = [f32; LANES];

/// Consecutive inputs that one integer instruction multiplies and sums.
pub(super) const QUAD: usize = 4;

/// Outputs whose weights are interleaved, a [`Quads`] at a time, in one contiguous strip.
pub(super) const STRIP: usize = 16;

/// Outputs in one tile: four consecutive strips.
pub(super) const PANEL: usize = 4 * STRIP;

/// The weights from one quad of inputs to each output of a strip.
pub(super) type Quads = [[i8; QUAD]; STRIP];

/// What AVX2 needs to know of a row of inputs, besides their bytes. Other instruction sets leave it empty.
#[derive(Default)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code, reason = "only x86-64 has sums that can saturate"))]
pub(super) struct Remainder {
    /// Inputs that were taken out of the row, since they could saturate a sum, each with the place of its quad.
    pub quads: Vec<(u32, [u8; QUAD])>,
    /// Of all the inputs, with those.
    pub sum: i32,
}
