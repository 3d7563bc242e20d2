//! The BERT encoder on a GPU: candle's own ops on padded batches, in 32-bit floats.

use std::sync::OnceLock;

use candle_core::{D, Device, Result, Tensor};

use crate::bert_config::{Config, Pooling, root};
use crate::kernels::Gelu;
use crate::tokenizer::Sequence;
use crate::weights::Weights;

/// Fewer tokens than this take the CPU less time than it takes to start a GPU.
const MIN_TOKENS: usize = 512;
/// Tokens in a batch, padding included. Attention over them takes about 200 MB a tensor at most.
const BATCH_TOKENS: usize = 8192;
/// Added to the scores of padding, so that nothing attends to it.
const HIDDEN: f32 = -1e9;

/// A model that goes to the GPU when it first has enough to do there.
pub(super) struct Gpu {
    config: Config,
    gelu: Gelu,
    weights: Weights,
    network: OnceLock<Option<Network>>,
}

impl Gpu {
    pub(super) fn new(config: &Config, gelu: Gelu, weights: &Weights) -> Self {
        Self { config: config.clone(), gelu, weights: weights.clone(), network: OnceLock::new() }
    }

    /// One row for each sequence, in the CPU's memory; `None` if the CPU is to do the work.
    pub(super) fn forward(&self, sequences: &[Sequence], pooling: Pooling) -> Option<Tensor> {
        if sequences.iter().map(Sequence::len).sum::<usize>() < MIN_TOKENS {
            return None;
        }
        let warn = |error| tracing::warn!("running a model on the CPU, because the GPU failed: {error}");
        let load = || {
            let device = if cfg!(feature = "metal") { Device::new_metal(0) } else { Device::new_cuda(0) }?;
            Network::load(&self.config, self.gelu, &self.weights, device)
        };
        self.network.get_or_init(|| load().map_err(warn).ok()).as_ref()?.forward(sequences, pooling).map_err(warn).ok()
    }
}

struct Network {
    device: Device,
    heads: usize,
    gelu: Gelu,
    epsilon: f64,
    words: Tensor,
    positions: Tensor,
    types: Tensor,
    norm: Affine,
    blocks: Vec<Block>,
}

struct Block {
    query: Affine,
    key: Affine,
    value: Affine,
    mix: Affine,
    attention_norm: Affine,
    up: Affine,
    down: Affine,
    output_norm: Affine,
}

/// The parameters of a linear layer or of a layer norm.
struct Affine {
    weight: Tensor,
    bias: Tensor,
}

impl Affine {
    fn linear(&self, rows: &Tensor) -> Result<Tensor> {
        rows.matmul(&self.weight.t()?)?.broadcast_add(&self.bias)
    }

    fn norm(&self, rows: &Tensor, epsilon: f64) -> Result<Tensor> {
        let centred = rows.broadcast_sub(&rows.mean_keepdim(1)?)?;
        let deviation = (centred.sqr()?.mean_keepdim(1)? + epsilon)?.sqrt()?;
        centred.broadcast_div(&deviation)?.broadcast_mul(&self.weight)?.broadcast_add(&self.bias)
    }
}

impl Network {
    fn load(config: &Config, gelu: Gelu, weights: &Weights, device: Device) -> Result<Self> {
        let root = root(weights);
        let tensor = |name: String| weights.tensor(&format!("{root}{name}"))?.to_device(&device);
        let affine = |name: &str| -> Result<_> {
            Ok(Affine { weight: tensor(format!("{name}.weight"))?, bias: tensor(format!("{name}.bias"))? })
        };
        let table = |name| tensor(format!("embeddings.{name}_embeddings.weight"));
        let block = |index| {
            let layer = |name| affine(&format!("encoder.layer.{index}.{name}"));
            Ok(Block {
                query: layer("attention.self.query")?,
                key: layer("attention.self.key")?,
                value: layer("attention.self.value")?,
                mix: layer("attention.output.dense")?,
                attention_norm: layer("attention.output.LayerNorm")?,
                up: layer("intermediate.dense")?,
                down: layer("output.dense")?,
                output_norm: layer("output.LayerNorm")?,
            })
        };
        Ok(Self {
            heads: config.num_attention_heads,
            gelu,
            epsilon: config.layer_norm_eps.into(),
            words: table("word")?,
            positions: table("position")?,
            types: table("token_type")?,
            norm: affine("embeddings.LayerNorm")?,
            blocks: (0..config.num_hidden_layers).map(block).collect::<Result<_>>()?,
            device,
        })
    }

    /// Batches sequences of like length together, and gives their rows in the order of `sequences`.
    fn forward(&self, sequences: &[Sequence], pooling: Pooling) -> Result<Tensor> {
        let mut sorted: Vec<_> = sequences.iter().enumerate().collect();
        sorted.sort_by_key(|(_, sequence)| std::cmp::Reverse(sequence.len()));
        let (mut rest, mut rows) = (&sorted[..], Vec::new());
        while let Some((_, longest)) = rest.first() {
            let batch;
            (batch, rest) = rest.split_at((BATCH_TOKENS / longest.len()).clamp(1, rest.len()));
            let batch: Vec<_> = batch.iter().map(|&(_, sequence)| sequence).collect();
            rows.push(self.encode(&batch, longest.len(), pooling)?);
        }
        let mut places = vec![0; sorted.len()];
        sorted.iter().zip(0_u32..).for_each(|(&(index, _), place)| places[index] = place);
        Tensor::cat(&rows, 0)?.to_device(&Device::Cpu)?.index_select(&Tensor::new(places, &Device::Cpu)?, 0)
    }

    fn encode(&self, batch: &[&Sequence], length: usize, pooling: Pooling) -> Result<Tensor> {
        let places = || batch.iter().flat_map(|&sequence| (0..length).map(move |at| (sequence, at)));
        let lookup = |table: &Tensor, id: fn(&Sequence, usize) -> u32| {
            let ids = places().map(|(sequence, at)| if at < sequence.len() { id(sequence, at) } else { 0 });
            table.index_select(&Tensor::from_iter(ids, &self.device)?, 0)
        };
        let mask = places().map(|(sequence, at)| if at < sequence.len() { 0.0 } else { HIDDEN });
        let mask = Tensor::from_iter(mask, &self.device)?.reshape((batch.len(), 1, 1, length))?;

        let states = lookup(&self.words, |sequence, at| sequence.ids[at])?;
        let states = (states + lookup(&self.types, |sequence, at| sequence.type_ids[at])?)?;
        let mut states = self.norm.norm(&(states + lookup(&self.positions, |_, at| at as u32)?)?, self.epsilon)?;
        for block in &self.blocks {
            let attended = block.mix.linear(&self.attend(block, &states, &mask)?)?;
            states = block.attention_norm.norm(&(states + attended)?, self.epsilon)?;
            let hidden = match self.gelu {
                Gelu::Erf => block.up.linear(&states)?.gelu_erf()?,
                Gelu::Tanh => block.up.linear(&states)?.gelu()?,
            };
            states = block.output_norm.norm(&(states + block.down.linear(&hidden)?)?, self.epsilon)?;
        }

        let shares = places().map(|(sequence, at)| {
            let pooled = if pooling == Pooling::First { 1 } else { sequence.len() };
            if at < pooled { (pooled as f32).recip() } else { 0.0 }
        });
        let shares = Tensor::from_iter(shares, &self.device)?.reshape((batch.len(), 1, length))?;
        shares.matmul(&states.reshape((batch.len(), length, ()))?)?.squeeze(1)
    }

    fn attend(&self, block: &Block, states: &Tensor, mask: &Tensor) -> Result<Tensor> {
        let ((count, _, _, length), size) = (mask.dims4()?, states.dim(1)? / self.heads);
        let by_head = |layer: &Affine| -> Result<_> {
            layer.linear(states)?.reshape((count, length, self.heads, size))?.transpose(1, 2)?.contiguous()
        };
        let queries = (by_head(&block.query)? / (size as f64).sqrt())?;
        let scores = queries.matmul(&by_head(&block.key)?.t()?)?.broadcast_add(mask)?;
        let weights = scores.broadcast_sub(&scores.max_keepdim(D::Minus1)?)?.exp()?;
        let mixed = weights.matmul(&by_head(&block.value)?)?.broadcast_div(&weights.sum_keepdim(D::Minus1)?)?;
        mixed.transpose(1, 2)?.reshape(states.shape())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bert::Bert;
    use crate::testing::hub;
    use crate::tokenizer::Tokenizer;

    /// candle runs the same ops on the CPU, so this needs no GPU.
    #[test]
    fn padded_batches_agree_with_the_integer_kernels() {
        let hub = hub();
        for (model, pooling) in [
            ("sentence-transformers/all-MiniLM-L6-v2", Pooling::Mean),
            ("cross-encoder/ms-marco-MiniLM-L6-v2", Pooling::First),
        ] {
            let files = hub.open(model).unwrap();
            let (config, tokenizer) = (Config::load(&files).unwrap(), Tokenizer::load(&files, false).unwrap());
            let weights = Weights::load(&files).unwrap();
            let tokens = |text| tokenizer.tokens(text).unwrap();
            let texts = ["Teo plays the oboe.", "No", "The spare key is with the neighbours, under a pot of basil."];
            let sequences = texts.map(|text| tokenizer.sequence(&tokens(text), Some(&tokens("Who?"))).unwrap());

            let network = Network::load(&config, Gelu::Erf, &weights, Device::Cpu).unwrap();
            let actual = network.forward(&sequences, pooling).unwrap().to_vec2::<f32>().unwrap();
            let expected = Bert::load(model, &config, &weights).unwrap().forward(&sequences, pooling).unwrap();
            assert_eq!(actual.len(), texts.len());
            for (a, b) in actual.iter().zip(&expected.to_vec2::<f32>().unwrap()) {
                let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
                assert!(dot(a, b) / dot(a, a).max(dot(b, b)) > 0.99, "{model}");
            }
        }
    }
}
