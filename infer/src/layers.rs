//! The layers that the models share, as candle ops on `[tokens, width]` tensors.
//!
//! A batch is its sequences' tokens end to end, with no padding. The forward passes see only tensors and these layers,
//! so another device needs another body for each `forward` here, and its weights from [`Weights`].

use candle_core::{CpuStorage, CustomOp1, CustomOp2, Layout, Shape, Tensor};
use rayon::prelude::*;

use crate::error::Result;
use crate::kernels::{self, Gelu, Heads, Isa, MatrixShape, QuantizedRows, RelativeBias};
use crate::weights::{PackedMatrix, Weights};

/// Enough tokens to pay for reading the weights once, and few enough for their activations to stay in cache.
const BATCH_TOKENS: usize = 192;
/// Rows taken through a whole feed-forward layer together, for the same two reasons.
const FEED_FORWARD_ROWS: usize = 96;

/// Divides `items` into runs of at most `limit` tokens, or of one longer item.
pub(super) fn batches<T>(mut items: &[T], limit: usize, tokens: impl Fn(&T) -> usize) -> Vec<&[T]> {
    let mut batches = Vec::new();
    while !items.is_empty() {
        let mut total = 0;
        let fitting = items.iter().take_while(|item| {
            total += tokens(item);
            total <= limit
        });
        let (batch, rest) = items.split_at(fitting.count().max(1));
        batches.push(batch);
        items = rest;
    }
    batches
}

/// Runs `forward` on batches of `sequences` in the ambient rayon pool, and joins the results in order.
pub(super) fn in_parallel<S: Sync, T: Send>(
    sequences: &[S],
    tokens: impl Fn(&S) -> usize,
    forward: impl Fn(&[S]) -> candle_core::Result<Vec<T>> + Sync + Send,
) -> candle_core::Result<Vec<T>> {
    let results: candle_core::Result<Vec<_>> =
        batches(sequences, BATCH_TOKENS, tokens).into_par_iter().map(forward).collect();
    Ok(results?.into_iter().flatten().collect())
}

/// Applies `kernel`, which turns rows of `inputs` floats into rows of `outputs` and is given zeros to write them over.
pub(super) fn row_op(
    name: &'static str,
    rows: &Tensor,
    (inputs, outputs): (usize, usize),
    kernel: impl Fn(Isa, &[f32], &mut [f32]),
) -> candle_core::Result<Tensor> {
    rows.contiguous()?.apply_op1_no_bwd(&RowOp { name, inputs, outputs, kernel })
}

struct RowOp<K> {
    name: &'static str,
    inputs: usize,
    outputs: usize,
    kernel: K,
}

impl<K: Fn(Isa, &[f32], &mut [f32])> CustomOp1 for RowOp<K> {
    fn name(&self) -> &'static str {
        self.name
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> candle_core::Result<(CpuStorage, Shape)> {
        let (rows, width) = layout.shape().dims2()?;
        if width != self.inputs {
            candle_core::bail!("{} takes rows of {} values, not {width}", self.name, self.inputs);
        }
        let mut output = vec![0.0; rows * self.outputs];
        (self.kernel)(Isa::best(), &storage.as_slice()?[layout.start_offset()..][..rows * width], &mut output);
        Ok((CpuStorage::F32(output), (rows, self.outputs).into()))
    }
}

/// `a + b` on the calling thread. candle's own gives a large tensor to a second pool of threads, which spin while ours work.
pub(super) fn add(a: &Tensor, b: &Tensor) -> candle_core::Result<Tensor> {
    a.contiguous()?.apply_op2_no_bwd(&b.contiguous()?, &Add)
}

struct Add;

impl CustomOp2 for Add {
    fn name(&self) -> &'static str {
        "add"
    }

    fn cpu_fwd(
        &self,
        a: &CpuStorage,
        of_a: &Layout,
        b: &CpuStorage,
        of_b: &Layout,
    ) -> candle_core::Result<(CpuStorage, Shape)> {
        if of_a.shape() != of_b.shape() {
            candle_core::bail!("cannot add {:?} and {:?}", of_a.shape(), of_b.shape());
        }
        let (a, b) = (&a.as_slice::<f32>()?[of_a.start_offset()..], &b.as_slice::<f32>()?[of_b.start_offset()..]);
        let sums = a[..of_a.shape().elem_count()].iter().zip(b).map(|(a, b)| a + b);
        Ok((CpuStorage::F32(sums.collect()), of_a.shape().clone()))
    }
}

/// One or more linear layers of the same shape that read the same input, with their outputs side by side.
pub(super) struct Linear {
    shape: MatrixShape,
    parts: Vec<(PackedMatrix, Option<Vec<f32>>)>,
}

impl Linear {
    /// Loads the layer `{prefix}{name}` for each of `names`, with its bias if it has one.
    pub(super) fn load(weights: &Weights, prefix: &str, names: &[&str], inputs: usize, outputs: usize) -> Result<Self> {
        let shape = MatrixShape { outputs, inputs };
        let part = |name| {
            let bias = format!("{prefix}{name}.bias");
            let bias = weights.contains(&bias).then(|| weights.floats(&bias, &[outputs])).transpose()?;
            Ok((weights.matrix(&format!("{prefix}{name}.weight"), shape)?, bias))
        };
        Ok(Self { shape, parts: names.iter().map(part).collect::<Result<_>>()? })
    }

    pub(super) fn forward(&self, rows: &Tensor) -> candle_core::Result<Tensor> {
        row_op("linear", rows, (self.shape.inputs, self.outputs()), |isa, input, output| self.apply(isa, input, output))
    }

    fn outputs(&self) -> usize {
        self.parts.len() * self.shape.outputs
    }

    fn apply(&self, isa: Isa, input: &[f32], output: &mut [f32]) {
        let rows = QuantizedRows::new(isa, input, self.shape.inputs);
        let starts = (0..output.len()).step_by(self.shape.outputs);
        for ((matrix, bias), start) in self.parts.iter().zip(starts) {
            matrix.view().multiply(&rows, bias.as_deref(), &mut output[start..], self.outputs());
        }
    }
}

/// `down(gelu(up(x)))`. If `up` has a second part, it multiplies the activated first.
pub(super) struct FeedForward {
    pub up: Linear,
    pub gelu: Gelu,
    pub down: Linear,
}

impl FeedForward {
    pub(super) fn forward(&self, rows: &Tensor) -> candle_core::Result<Tensor> {
        let (width, inner, wide) = (self.up.shape.inputs, self.up.shape.outputs, self.up.outputs());
        row_op("feed-forward", rows, (width, width), |isa, input, output| {
            // Blocks of equal size, since a last one of a few rows would read all the weights for little work.
            let rows = (input.len() / width).max(1);
            let block = rows.div_ceil(rows.div_ceil(FEED_FORWARD_ROWS)).next_multiple_of(kernels::TILE_ROWS).min(rows);
            let mut hidden = vec![0.0; block * wide];
            for (input, output) in input.chunks(block * width).zip(output.chunks_mut(block * width)) {
                let rows = input.len() / width;
                self.up.apply(isa, input, &mut hidden[..rows * wide]);
                for row in 0..rows {
                    let (activated, factors) = hidden[row * wide..][..wide].split_at_mut(inner);
                    self.gelu.apply(isa, activated);
                    if !factors.is_empty() {
                        activated.iter_mut().zip(factors).for_each(|(value, factor)| *value *= *factor);
                        hidden.copy_within(row * wide..row * wide + inner, row * inner);
                    }
                }
                self.down.apply(isa, &hidden[..rows * inner], output);
            }
        })
    }
}

pub(super) struct Norm {
    weight: Vec<f32>,
    /// Layer norm has a bias; RMS norm has none, and does not centre.
    bias: Option<Vec<f32>>,
    epsilon: f32,
}

impl Norm {
    pub(super) fn rms(weights: &Weights, name: &str, width: usize, epsilon: f32) -> Result<Self> {
        Ok(Self { weight: weights.floats(&format!("{name}.weight"), &[width])?, bias: None, epsilon })
    }

    pub(super) fn layer(weights: &Weights, name: &str, width: usize, epsilon: f32) -> Result<Self> {
        let bias = weights.floats(&format!("{name}.bias"), &[width])?;
        Ok(Self { bias: Some(bias), ..Self::rms(weights, name, width, epsilon)? })
    }

    pub(super) fn forward(&self, rows: &Tensor) -> candle_core::Result<Tensor> {
        row_op("norm", rows, (self.weight.len(), self.weight.len()), |isa, input, output| match &self.bias {
            Some(bias) => kernels::layer_norm(isa, input, &self.weight, bias, self.epsilon, output),
            None => kernels::rms_norm(isa, input, &self.weight, self.epsilon, output),
        })
    }
}

/// Attention of each token to all those of its own sequence.
pub(super) struct SelfAttention {
    pub heads: Heads,
    pub scale: f32,
    pub bias: Option<RelativeBias>,
}

impl SelfAttention {
    /// `qkv` holds each token's query, key and value, for sequences of the given `lengths`.
    pub(super) fn forward(&self, qkv: &Tensor, lengths: &[usize]) -> candle_core::Result<Tensor> {
        let width = self.heads.width();
        row_op("self-attention", qkv, (3 * width, width), |isa, qkv, output| {
            let mut start = 0;
            for length in lengths {
                let (qkv, output) = (&qkv[3 * start..][..3 * length * width], &mut output[start..][..length * width]);
                kernels::self_attention(isa, self.heads, self.scale, self.bias.as_ref(), qkv, output);
                start += length * width;
            }
        })
    }
}

/// The rows of each sequence of a batch.
pub(super) fn sequences(rows: &Tensor, lengths: &[usize]) -> candle_core::Result<Vec<Tensor>> {
    let ends = lengths.iter().scan(0, |end, length| {
        *end += length;
        Some(*end)
    });
    ends.zip(lengths).map(|(end, &length)| rows.narrow(0, end - length, length)).collect()
}
