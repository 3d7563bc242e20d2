//! One bit a dimension, for a first pass over many vectors at a fifteenth of the cost.
//!
//! A bit says on which side of the user's mean a vector lies, since some models put all texts close together. A query
//! counts the bits that disagree with it, in the dimensions where it is furthest from that mean. The bits are kept by
//! dimension, so that the others are not even read, and are counted in binary for a word of vectors at once.

use annals_infer::Dot;
use rayon::prelude::*;

use super::Quantized;

/// The words of a plane, which fill a page.
const WORDS: usize = 512;
const BLOCK_VECTORS: usize = WORDS * 64;
/// The share of dimensions that a query compares. For normal values this loses least.
const COMPARED: f32 = 0.54;
/// The binary digits of a count, which so limit the dimensions compared.
const DIGITS: usize = 8;

/// A bit for each vector of a block.
type Plane = [u64; WORDS];
/// A number for each, lowest digit first.
type Counts = [Plane; DIGITS];

pub(super) struct Signs {
    mean: Vec<f32>,
    /// For each block of vectors, each dimension's bits.
    blocks: Vec<Box<[Plane]>>,
    /// The revision that each vector is of.
    revisions: Vec<u32>,
}

impl Signs {
    pub fn around(mean: &[f32]) -> Self {
        Self { mean: mean.to_vec(), blocks: Vec::new(), revisions: Vec::new() }
    }

    /// Adds vectors, each as its revision, its values and their scale.
    pub fn extend<'a>(&mut self, vectors: impl Iterator<Item = (u32, &'a [i8], f32)>) {
        let (mut words, mut vectors) = (vec![0; self.mean.len()], vectors.peekable());
        Dot::with(
            #[inline(always)]
            |_| {
                while let Some((revision, values, scale)) = vectors.next() {
                    let at = self.revisions.len();
                    self.revisions.push(revision);
                    for ((word, &value), &mean) in words.iter_mut().zip(values).zip(&self.mean) {
                        *word |= u64::from(f32::from(value) * scale > mean) << (at % 64);
                    }
                    if at % 64 == 63 || vectors.peek().is_none() {
                        self.blocks.resize_with(at / BLOCK_VECTORS + 1, || vec![[0; WORDS]; words.len()].into());
                        for (plane, word) in self.blocks[at / BLOCK_VECTORS].iter_mut().zip(&mut words) {
                            plane[at / 64 % WORDS] |= std::mem::take(word);
                        }
                    }
                }
            },
        );
    }

    /// The revisions of the first so many vectors that seem nearest to `query`, and then of those that make up the second
    /// count. Any that tie with the last are taken too.
    pub fn nearest(&self, query: &Quantized, counts: [usize; 2]) -> [Vec<u32>; 2] {
        let (compared, mut distances) = (self.compared_with(query), vec![[[0; WORDS]; DIGITS]; self.blocks.len()]);
        distances.par_iter_mut().zip(&self.blocks).for_each(|(distances, planes)| {
            Dot::with(
                #[inline(always)]
                |_| {
                    for four in compared.as_chunks().0 {
                        add(distances, four.map(|(dimension, sign)| (&planes[dimension], sign)));
                    }
                },
            );
        });
        let [inner, mut outer] = counts.map(|count| self.lowest(&distances, count));
        outer.iter_mut().zip(&inner).for_each(|(outer, inner)| *outer &= !inner);
        [inner, outer].map(|words| {
            let ones = |word| std::iter::successors(Some(word), |&it: &u64| Some(it & it.wrapping_sub(1)));
            let places =
                |(at, word)| ones(word).take_while(|&it| it != 0).map(move |it| at * 64 + it.trailing_zeros() as usize);
            words.into_iter().enumerate().flat_map(places).map(|place| self.revisions[place]).collect()
        })
    }

    pub fn bytes(&self) -> usize {
        self.blocks.len() * self.mean.len() * size_of::<Plane>() + self.revisions.capacity() * size_of::<u32>()
    }

    /// The dimensions that tell most of `query`, each with a word full of its bit.
    fn compared_with(&self, query: &Quantized) -> Vec<(usize, u64)> {
        let offsets = query.unit().into_iter().zip(&self.mean).map(|(value, mean)| value - mean);
        let mut offsets = Vec::from_iter(offsets.enumerate());
        offsets.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        offsets.truncate(((offsets.len() as f32 * COMPARED) as usize).next_multiple_of(4).min((1 << DIGITS) - 4));
        offsets.into_iter().map(|(dimension, offset)| (dimension, if offset > 0.0 { u64::MAX } else { 0 })).collect()
    }

    /// A bit for each of the `count` vectors with the lowest numbers, and for any that tie with the last. That last
    /// number is found a digit at a time.
    fn lowest(&self, numbers: &[Counts], count: usize) -> Vec<u64> {
        let (all, words) = (self.revisions.len(), self.revisions.len().div_ceil(64));
        let mut tied = Vec::from_iter((0..words).map(|at| u64::MAX >> (64 * (at + 1)).saturating_sub(all)));
        let (mut lower, mut wanted) = (vec![0; words], count);
        Dot::with(
            #[inline(always)]
            |_| {
                for digit in (0..DIGITS).rev() {
                    let mut zeros = 0;
                    for (tied, numbers) in tied.chunks(WORDS).zip(numbers) {
                        let each = tied.iter().zip(&numbers[digit]).map(|(tied, ones)| (tied & !ones).count_ones());
                        zeros += each.sum::<u32>() as usize;
                    }
                    // If those with a 0 here are too few, all of them are taken, and the last has a 1.
                    let is_one = if zeros < wanted { u64::MAX } else { 0 };
                    wanted -= zeros & is_one as usize;
                    for ((tied, lower), numbers) in tied.chunks_mut(WORDS).zip(lower.chunks_mut(WORDS)).zip(numbers) {
                        for ((tied, lower), ones) in tied.iter_mut().zip(lower).zip(&numbers[digit]) {
                            *lower |= *tied & !ones & is_one;
                            *tied &= !(ones ^ is_one);
                        }
                    }
                }
            },
        );
        lower.into_iter().zip(tied).map(|(lower, tied)| lower | tied).collect()
    }
}

/// Adds to each vector's count how many of four planes disagree with their signs.
#[inline(always)]
fn add(counts: &mut Counts, planes: [(&Plane, u64); 4]) {
    let sum = |a: u64, b: u64, c: u64| (a ^ b ^ c, a & b | c & (a ^ b));
    let [ones, twos, higher @ ..] = counts;
    let [(a, not_a), (b, not_b), (c, not_c), (d, not_d)] = planes;
    for at in 0..WORDS {
        let (partial, first) = sum(ones[at], a[at] ^ not_a, b[at] ^ not_b);
        let (one, second) = sum(partial, c[at] ^ not_c, d[at] ^ not_d);
        let (two, mut carry) = sum(twos[at], first, second);
        (ones[at], twos[at]) = (one, two);
        for digit in &mut *higher {
            (digit[at], carry) = (digit[at] ^ carry, digit[at] & carry);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As with e5, every vector lies near one direction, so that bare signs would say nothing.
    #[test]
    fn the_nearest_are_among_the_first_few_whatever_all_vectors_share() {
        let mut random = fastrand::Rng::with_seed(1);
        for dimensions in [100, 384] {
            let mut near = |to: &[f32], spread| Vec::from_iter(to.iter().map(|it| it + spread * (random.f32() - 0.5)));
            let points = Vec::from_iter((0..1001).map(|_| near(&vec![1.0; dimensions], 1.0)));
            let vectors = Vec::from_iter(points.iter().map(|point| Quantized::new(point)));
            let mean =
                Vec::from_iter((0..dimensions).map(|at| vectors[..50].iter().map(|it| it.unit()[at] / 50.0).sum()));
            let mut signs = Signs::around(&mean);
            for part in [0..13, 13..1001] {
                signs.extend(part.map(|at| (at, vectors[at as usize].values(), vectors[at as usize].scale())));
            }
            for at in [0, 12, 13, 500, 1000] {
                let [nearest, _] = signs.nearest(&Quantized::new(&near(&points[at as usize], 1.0)), [10, 10]);
                assert!(nearest.contains(&at) && (10..40).contains(&nearest.len()), "{at} in {nearest:?}");
            }
            assert_eq!(signs.nearest(&vectors[0], [10, 5000]).concat().len(), 1001);
        }
    }

    #[test]
    fn across_blocks_the_same_are_picked_as_by_counting_one_at_a_time() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut vector = || Quantized::new(&Vec::from_iter((0..44).map(|_| random.f32() - 0.5)));
        let (query, vectors) = (vector(), Vec::from_iter((0..BLOCK_VECTORS + 100).map(|_| vector())));
        let mut signs = Signs::around(&[0.0; 44]);
        signs.extend((0..).zip(&vectors).map(|(at, it)| (at, it.values(), it.scale())));

        let compared = signs.compared_with(&query);
        let distance =
            |it: &Quantized| compared.iter().filter(|&&(at, sign)| (it.values()[at] > 0) != (sign > 0)).count();
        let distances = Vec::from_iter(vectors.iter().map(distance));
        let mut sorted = distances.clone();
        sorted.sort_unstable();
        let within = |range: std::ops::Range<usize>| {
            Vec::from_iter((0..).zip(&distances).filter(|(_, it)| range.contains(it)).map(|(at, _)| at))
        };
        let [inner, outer] = [sorted[99] + 1, sorted[4999] + 1];
        assert_eq!(signs.nearest(&query, [100, 5000]), [within(0..inner), within(inner..outer)]);
    }
}
