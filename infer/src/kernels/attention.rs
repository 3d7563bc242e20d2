//! Multi-head attention, with no padding and no mask.

use super::Isa;
use super::float::{exp, larger, maximum, sum_by};
use super::shapes::{LANES, Lanes};

/// How a row divides into attention heads.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heads {
    count: usize,
    size: usize,
}

impl Heads {
    /// `None` unless there are heads and their size is a multiple of 16.
    pub(crate) fn new(count: usize, size: usize) -> Option<Self> {
        (count > 0 && size > 0 && size.is_multiple_of(LANES)).then_some(Self { count, size })
    }

    pub(crate) fn count(self) -> usize {
        self.count
    }

    pub(crate) fn size(self) -> usize {
        self.size
    }

    pub(crate) fn width(self) -> usize {
        self.count * self.size
    }
}

/// What each head adds to a score, by how far the query stands after the key.
pub(crate) struct RelativeBias {
    reach: usize,
    heads: Vec<Vec<f32>>,
}

impl RelativeBias {
    /// Tabulates `bias(head, query position - key position)` for sequences of up to `reach` tokens.
    pub(crate) fn new(heads: Heads, reach: usize, bias: impl Fn(usize, isize) -> f32) -> Self {
        let distances = || -reach.cast_signed()..(reach + LANES).cast_signed();
        Self { reach, heads: (0..heads.count).map(|head| distances().map(|at| bias(head, at)).collect()).collect() }
    }

    /// The biases of `key` for `query` and the queries after it.
    #[inline(always)]
    fn from(&self, head: usize, query: usize, key: usize) -> &[f32] {
        &self.heads[head][self.reach + query - key..]
    }
}

/// Lets each token of one sequence attend to all of them. A row of `qkv` is a token's query, key and value.
pub(crate) fn self_attention(
    isa: Isa,
    heads: Heads,
    scale: f32,
    bias: Option<&RelativeBias>,
    qkv: &[f32],
    output: &mut [f32],
) {
    isa.run(
        #[inline(always)]
        |isa| {
            // As many running sums as hide the latency of a multiply-add and still fit in registers.
            if isa.is_wide() {
                attend_all::<8>(isa, heads, scale, bias, qkv, output);
            } else {
                attend_all::<4>(isa, heads, scale, bias, qkv, output);
            }
        },
    );
}

/// Each lane follows one query, so that neither the products nor the softmax ever sum across a register.
#[inline(always)]
fn attend_all<const SUMS: usize>(
    isa: Isa,
    heads: Heads,
    scale: f32,
    bias: Option<&RelativeBias>,
    qkv: &[f32],
    output: &mut [f32],
) {
    let (width, size) = (heads.width(), heads.size);
    let tokens = output.len() / width;
    let part = |token: usize, part: usize, head: usize| &qkv[(3 * token + part) * width + head * size..][..size];
    let mut queries = vec![[0.0; LANES]; size];
    let mut scores = vec![[0.0; LANES]; tokens.next_multiple_of(SUMS)];
    // One head's keys, `SUMS` tokens at a time and channel by channel; its values, `SUMS` channels at a time.
    let mut keys = vec![[0.0; SUMS]; tokens.div_ceil(SUMS) * size];
    let mut values = vec![[0.0; SUMS]; size / SUMS * tokens];

    for head in 0..heads.count {
        for token in 0..tokens {
            for (keys, &key) in keys[token / SUMS * size..].iter_mut().zip(part(token, 1, head)) {
                keys[token % SUMS] = key * scale;
            }
            for (group, &channels) in part(token, 2, head).as_chunks().0.iter().enumerate() {
                values[group * tokens + token] = channels;
            }
        }
        for (block, output) in output.chunks_mut(LANES * width).enumerate() {
            let first = block * LANES;
            for lane in 0..LANES.min(tokens - first) {
                for (queries, &query) in queries.iter_mut().zip(part(first + lane, 0, head)) {
                    queries[lane] = query;
                }
            }
            for (scores, keys) in scores.as_chunks_mut().0.iter_mut().zip(keys.chunks_exact(size)) {
                *scores = weighted_sums(isa, keys, &queries);
            }
            let scores = &mut scores[..tokens];
            if let Some(bias) = bias {
                for (key, scores) in scores.iter_mut().enumerate() {
                    for (score, bias) in scores.iter_mut().zip(&bias.from(head, first, key)[..LANES]) {
                        *score += bias;
                    }
                }
            }
            let shares = exponentiate(isa, scores).map(f32::recip);
            for (group, values) in values.chunks_exact(tokens).enumerate() {
                let sums = weighted_sums(isa, values, scores);
                for (lane, row) in output.chunks_exact_mut(width).enumerate() {
                    for (output, sums) in row[head * size + group * SUMS..][..SUMS].iter_mut().zip(&sums) {
                        *output = sums[lane] * shares[lane];
                    }
                }
            }
        }
    }
}

/// Sum `n` is that of `weights[at][n] * terms[at]` over all `at`.
#[inline(always)]
fn weighted_sums<const SUMS: usize>(isa: Isa, weights: &[[f32; SUMS]], terms: &[Lanes]) -> [Lanes; SUMS] {
    let mut sums = [[0.0; LANES]; SUMS];
    for (weights, term) in weights.iter().zip(terms) {
        for (sum, &weight) in sums.iter_mut().zip(weights) {
            *sum = isa.mul_add_lanes(weight, *term, *sum);
        }
    }
    sums
}

/// Turns each lane's scores into the numerators of their softmax, and returns the denominators.
#[inline(always)]
fn exponentiate(isa: Isa, scores: &mut [Lanes]) -> Lanes {
    let mut peaks = [f32::MIN; LANES];
    for scores in scores.iter() {
        for lane in 0..LANES {
            peaks[lane] = larger(peaks[lane], scores[lane]);
        }
    }
    let mut totals = [0.0; LANES];
    for scores in scores {
        for lane in 0..LANES {
            scores[lane] = exp(isa, scores[lane] - peaks[lane]);
            totals[lane] += scores[lane];
        }
    }
    totals
}

/// Lets one unscaled query attend to `memory`, whose rows are a key followed by a value, and adds the result to
/// `output`. For `bias`, the query stands at the last row.
pub(crate) fn attend_one(
    isa: Isa,
    heads: Heads,
    bias: Option<&RelativeBias>,
    query: &[f32],
    memory: &[&[f32]],
    output: &mut [f32],
) {
    let (width, size) = (heads.width(), heads.size);
    let mut scores = vec![0.0; memory.len()];
    isa.run(
        #[inline(always)]
        |isa| {
            for (head, (query, output)) in query.chunks_exact(size).zip(output.chunks_exact_mut(size)).enumerate() {
                for (key, (score, row)) in scores.iter_mut().zip(memory).enumerate() {
                    let mut sums = [0.0; LANES];
                    for (query, key) in
                        query.as_chunks::<LANES>().0.iter().zip(row[head * size..].as_chunks::<LANES>().0)
                    {
                        for lane in 0..LANES {
                            sums[lane] = isa.mul_add(query[lane], key[lane], sums[lane]);
                        }
                    }
                    let bias = bias.map_or(0.0, |bias| bias.from(head, memory.len() - 1, key)[0]);
                    *score = sums.iter().sum::<f32>() + bias;
                }
                let peak = maximum(&scores);
                for score in &mut scores {
                    *score = exp(isa, *score - peak);
                }
                let share = sum_by(&scores, |score| score).recip();
                for (score, row) in scores.iter().zip(memory) {
                    for (output, &value) in output.iter_mut().zip(&row[width + head * size..]) {
                        *output = isa.mul_add(score * share, value, *output);
                    }
                }
            }
        },
    );
}
