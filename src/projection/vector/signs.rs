//! One bit a dimension, for a first pass over many vectors at an eighth of the cost.
//!
//! A bit says on which side of the user's mean a vector lies, since some models put all texts close together. A query
//! counts the bits that disagree with it, in the dimensions where it is furthest from that mean.

use annals_infer::Dot;
use rayon::prelude::*;

use super::Quantized;

/// Vectors whose words lie side by side, so that one instruction serves them all.
const LANES: usize = 8;
/// Blocks that a thread takes at once.
const BLOCKS_A_TASK: usize = 4096;
/// The share of dimensions that a query compares. For normal values this loses least.
const COMPARED: f32 = 0.54;

pub(super) struct Signs {
    mean: Vec<f32>,
    /// For each block of vectors, each of their words.
    bits: Vec<[u64; LANES]>,
    /// The revision that each vector is of.
    revisions: Vec<u32>,
}

impl Signs {
    pub fn around(mean: &[f32]) -> Self {
        Self { mean: mean.to_vec(), bits: Vec::new(), revisions: Vec::new() }
    }

    /// Adds vectors, each as its revision, its values and their scale.
    pub fn extend<'a>(&mut self, vectors: impl Iterator<Item = (u32, &'a [i8], f32)>) {
        let (words, mut bytes) = (self.words(), vec![0; self.words() * 8]);
        self.revisions.reserve(vectors.size_hint().0);
        self.bits.reserve(vectors.size_hint().0.div_ceil(LANES) * words);
        Dot::with(
            #[inline(always)]
            |_| {
                for (revision, values, scale) in vectors {
                    pack(values, &self.mean, &mut bytes, |value, mean| f32::from(value) * scale > mean);
                    let (block, lane) = (self.revisions.len() / LANES, self.revisions.len() % LANES);
                    self.bits.resize((block + 1) * words, [0; LANES]);
                    for (lanes, &word) in self.bits[block * words..].iter_mut().zip(bytes.as_chunks().0) {
                        lanes[lane] = u64::from_le_bytes(word);
                    }
                    self.revisions.push(revision);
                }
            },
        );
    }

    /// The revisions of the first so many vectors that seem nearest to `query`, and then of those that make up the second
    /// count. Any that tie with the last are taken too.
    pub fn nearest(&self, query: &Quantized, counts: [usize; 2]) -> [Vec<u32>; 2] {
        let (distances, mut tally) = (self.distances(query), vec![0; self.mean.len() + 1]);
        let runs = || distances.chunks(16).zip(self.revisions.chunks(16));
        distances.iter().for_each(|&distance| tally[usize::from(distance)] += 1);
        let nearer = || tally.iter().scan(0, |sum, &more| Some(std::mem::replace(sum, *sum + more)));
        let [inner, outer] = counts.map(|count| nearer().take_while(|&nearer| nearer < count).count() as u16);
        let mut nearest = [Vec::new(), Vec::new()];
        for (distances, revisions) in runs().filter(|(run, _)| run.iter().fold(false, |any, &it| any | (it < outer))) {
            for (&distance, &revision) in distances.iter().zip(revisions).filter(|&(&it, _)| it < outer) {
                nearest[usize::from(distance >= inner)].push(revision);
            }
        }
        nearest
    }

    pub fn bytes(&self) -> usize {
        self.bits.capacity() * size_of::<[u64; LANES]>() + self.revisions.capacity() * size_of::<u32>()
    }

    fn distances(&self, query: &Quantized) -> Vec<u16> {
        let offsets = Vec::from_iter(query.unit().iter().zip(&self.mean).map(|(value, mean)| value - mean));
        let mut sizes = Vec::from_iter(offsets.iter().map(|offset| offset.abs()));
        let least = *sizes.select_nth_unstable_by((offsets.len() as f32 * (1.0 - COMPARED)) as usize, f32::total_cmp).1;
        let words_of = |test: &dyn Fn(f32) -> bool| {
            let mut bytes = vec![0; self.words() * 8];
            pack(&offsets, &self.mean, &mut bytes, |offset, _| test(offset));
            Vec::from_iter(bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes))
        };
        let (signs, mask) = (words_of(&|offset| offset > 0.0), words_of(&|offset| offset.abs() >= least));

        let mut distances = vec![[0; LANES]; self.revisions.len().div_ceil(LANES)];
        let tasks = distances.par_chunks_mut(BLOCKS_A_TASK).zip(self.bits.par_chunks(BLOCKS_A_TASK * signs.len()));
        tasks.for_each(|(distances, bits)| {
            Dot::with(
                #[inline(always)]
                |_| {
                    for (distances, block) in distances.iter_mut().zip(bits.chunks_exact(signs.len())) {
                        *distances = disagreements(block, &signs, &mask);
                    }
                },
            );
        });
        let mut distances = distances.into_flattened();
        distances.truncate(self.revisions.len());
        distances
    }

    fn words(&self) -> usize {
        self.mean.len().div_ceil(64)
    }
}

#[inline(always)]
fn disagreements(block: &[[u64; LANES]], signs: &[u64], mask: &[u64]) -> [u16; LANES] {
    let mut sums = [0; LANES];
    for ((lanes, signs), mask) in block.iter().zip(signs).zip(mask) {
        sums = std::array::from_fn(|lane| sums[lane] + u64::from(((lanes[lane] ^ signs) & mask).count_ones()));
    }
    sums.map(|sum| sum as u16)
}

/// A bit for each dimension. Neighbours go to neighbouring bytes, which lets the loop be vectorised.
#[inline(always)]
fn pack<T: Copy>(values: &[T], mean: &[f32], bytes: &mut [u8], test: impl Fn(T, f32) -> bool) {
    bytes.fill(0);
    for (bit, (values, mean)) in values.chunks(bytes.len()).zip(mean.chunks(bytes.len())).enumerate() {
        for ((byte, &value), &mean) in bytes.iter_mut().zip(values).zip(mean) {
            *byte |= u8::from(test(value, mean)) << bit;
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
}
