//! All the `unsafe` code of the crate: instructions chosen at run time, and mapping files.

#[cfg(target_arch = "aarch64")]
mod arm;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::fs::File;
use std::io;
use std::sync::LazyLock;

use memmap2::Mmap;

use super::shapes::{Lanes, PANEL, QUAD, Quads, Remainder, STRIP};

/// Maps a file for reading. It must be one that is replaced or appended to, never rewritten or shortened in place.
pub fn map_file(file: &File) -> io::Result<Mmap> {
    // SAFETY: the mapped bytes must not change. Annals and the Hugging Face clients publish files by renaming them and
    // leave written bytes alone; like every program that maps files, we cannot defend against others that do not.
    unsafe { Mmap::map(file) }
}

/// Asks for `bytes` to be brought into the cache, where the processor can be asked.
#[inline(always)]
pub fn prefetch(bytes: &[u8]) {
    for line in bytes.as_chunks::<64>().0 {
        let _address = line.as_ptr();
        #[cfg(target_arch = "x86_64")]
        // SAFETY: every x86-64 processor has SSE, and a hint changes nothing.
        unsafe {
            std::arch::x86_64::_mm_prefetch(_address.cast(), std::arch::x86_64::_MM_HINT_T0);
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: a hint changes nothing.
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{}]", in(reg) _address, options(nostack, readonly, preserves_flags));
        }
    }
}

/// An instruction set that this processor has. Only detection makes one, which is what the `unsafe` calls rely on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Isa(Kind);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "aarch64")]
    Neon,
    Portable,
}

#[cfg(test)]
thread_local! {
    static IMPOSED: std::cell::Cell<Option<Isa>> = const { std::cell::Cell::new(None) };
}

impl Isa {
    pub(crate) const PORTABLE: Self = Self(Kind::Portable);

    /// The instruction sets of this processor, fastest first.
    pub(crate) fn available() -> impl Iterator<Item = Self> {
        let kinds = [
            #[cfg(target_arch = "x86_64")]
            (Kind::Avx512, x86::has_avx512()),
            #[cfg(target_arch = "x86_64")]
            (Kind::Avx2, x86::has_avx2()),
            #[cfg(target_arch = "aarch64")]
            (Kind::Neon, std::arch::is_aarch64_feature_detected!("dotprod")),
            (Kind::Portable, true),
        ];
        kinds.into_iter().filter_map(|(kind, present)| present.then_some(Self(kind)))
    }

    pub(crate) fn best() -> Self {
        static BEST: LazyLock<Isa> = LazyLock::new(|| Isa::available().next().unwrap_or(Isa::PORTABLE));
        #[cfg(test)]
        if let Some(isa) = IMPOSED.get() {
            return isa;
        }
        *BEST
    }

    /// A pool of one thread, on which the models use this instruction set.
    #[cfg(test)]
    pub(crate) fn thread(self) -> rayon::ThreadPool {
        rayon::ThreadPoolBuilder::new().num_threads(1).start_handler(move |_| IMPOSED.set(Some(self))).build().unwrap()
    }

    /// Calls `kernel`, an `#[inline(always)]` closure, compiled for this instruction set. Its argument equals `self`
    /// but is a constant there, so that branches on it cost nothing.
    #[inline(always)]
    pub(super) fn run<T>(self, kernel: impl FnOnce(Self) -> T) -> T {
        match self.0 {
            // SAFETY: the features were detected.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => unsafe {
                x86::run_avx512(
                    #[inline(always)]
                    || kernel(Self(Kind::Avx512)),
                )
            },
            // SAFETY: the features were detected.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => unsafe {
                x86::run_avx2(
                    #[inline(always)]
                    || kernel(Self(Kind::Avx2)),
                )
            },
            _ => kernel(self),
        }
    }

    /// Whether sixteen floats fit in one register.
    #[inline(always)]
    pub(super) fn is_wide(self) -> bool {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => true,
            _ => false,
        }
    }

    /// `a * b + c`, fused where the processor can do that without a library call.
    #[inline(always)]
    pub(super) fn mul_add(self, a: f32, b: f32, c: f32) -> f32 {
        if self == Self::PORTABLE { a * b + c } else { a.mul_add(b, c) }
    }

    /// [`Self::mul_add`] in each lane. Left to itself, the compiler may vectorise the loop around this one instead, with
    /// gathers and scatters that are many times slower.
    #[inline(always)]
    pub(super) fn mul_add_lanes(self, a: f32, b: Lanes, c: Lanes) -> Lanes {
        match self.0 {
            // SAFETY: the features were detected.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => unsafe { x86::mul_add_avx512(a, b, c) },
            // SAFETY: the features were detected.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => unsafe { x86::mul_add_avx2(a, b, c) },
            _ => {
                let mut sums = c;
                sums.iter_mut().zip(b).for_each(|(sum, b)| *sum = self.mul_add(a, b, *sum));
                sums
            }
        }
    }

    /// What [`Self::tile`] wants added to each input: VNNI multiplies unsigned bytes by signed ones.
    #[inline(always)]
    pub(super) fn input_offset(self) -> u8 {
        if self.is_wide() { 128 } else { 0 }
    }

    /// Takes out of a row of inputs what [`Self::tile`] must multiply apart from the others.
    pub(super) fn take_remainder(self, _row: &mut [u8]) -> Remainder {
        match self.0 {
            // SAFETY: the features were detected.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => unsafe { x86::take_remainder_avx2(_row) },
            _ => Remainder::default(),
        }
    }

    /// The products of `ROWS` rows of inputs, and of their remainders, with a panel of weights. Weights lie in ±127; so
    /// do inputs, before [`Self::input_offset`] is added to them, and the offset is part of the products.
    #[inline(always)]
    pub(super) fn tile<const ROWS: usize>(
        self,
        rows: &[[u8; QUAD]],
        remainders: &[Remainder],
        panel: &[Quads],
    ) -> [[i32; PANEL]; ROWS] {
        let depth = rows.len() / ROWS;
        assert_eq!(remainders.len(), ROWS);
        assert_eq!(panel.len(), depth * (PANEL / STRIP));
        let rows: [_; ROWS] = std::array::from_fn(|row| &rows[row * depth..][..depth]);
        let strips: [_; PANEL / STRIP] = std::array::from_fn(|strip| &panel[strip * depth..][..depth]);
        match self.0 {
            // SAFETY: the features were detected.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => unsafe { x86::tile_avx512(rows, strips) },
            // SAFETY: the features were detected.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => unsafe { x86::tile_avx2(rows, remainders, strips) },
            // SAFETY: the feature was detected.
            #[cfg(target_arch = "aarch64")]
            Kind::Neon => unsafe { arm::tile(rows, strips) },
            Kind::Portable => rows.map(|row| bytemuck::cast(strips.map(|strip| portable_strip(row, strip)))),
        }
    }

    /// The dot product of two slices of the same length.
    #[inline(always)]
    pub(super) fn dot(self, a: &[i8], b: &[i8]) -> i32 {
        let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<64>(), b.as_chunks::<64>());
        let blocks = match self.0 {
            // SAFETY: the features were detected.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => unsafe { x86::dot_avx512(a_blocks, b_blocks) },
            // SAFETY: the features were detected.
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => unsafe { x86::dot_avx2(a_blocks, b_blocks) },
            // SAFETY: the feature was detected.
            #[cfg(target_arch = "aarch64")]
            Kind::Neon => unsafe { arm::dot(a_blocks, b_blocks) },
            Kind::Portable => portable_dot(a_blocks.as_flattened(), b_blocks.as_flattened()),
        };
        if a_rest.is_empty() { blocks } else { blocks + portable_dot(a_rest, b_rest) }
    }
}

#[inline(always)]
fn portable_dot(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}

fn portable_strip(row: &[[u8; QUAD]], strip: &[Quads]) -> [i32; STRIP] {
    let mut sums = [[0; QUAD]; STRIP];
    for (inputs, weights) in row.iter().zip(strip) {
        let inputs = [inputs.map(|input| i16::from(input.cast_signed())); STRIP];
        let pairs = inputs.as_flattened().iter().zip(weights.as_flattened());
        for (sum, (&input, &weight)) in sums.as_flattened_mut().iter_mut().zip(pairs) {
            *sum += i32::from(input * i16::from(weight));
        }
    }
    sums.map(|quad| quad.iter().sum())
}
