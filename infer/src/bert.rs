//! The BERT encoder, behind the embedder, the reranker and the recogniser.

use candle_core::Tensor;

use crate::bert_config::{Config, Pooling, root};
use crate::error::{ModelError, Result};
use crate::layers::{self, FeedForward, Linear, Norm, SelfAttention};
use crate::tokenizer::Sequence;
use crate::weights::{Table, Weights};

pub(super) struct Bert {
    words: Table,
    positions: Table,
    types: Table,
    norm: Norm,
    attention: SelfAttention,
    blocks: Vec<Block>,
    #[cfg(any(feature = "cuda", feature = "metal", test))]
    gpu: super::gpu::Gpu,
}

struct Block {
    qkv: Linear,
    mix: Linear,
    attention_norm: Norm,
    feed_forward: FeedForward,
    output_norm: Norm,
}

impl Bert {
    pub(super) fn load(model: &str, config: &Config, weights: &Weights) -> Result<Self> {
        let wanted = "an encoder, absolute positions, GELU, and a head size divisible by 16";
        let (gelu, heads) = config.gelu_and_heads().map_err(|found| ModelError::unsupported(model, found, wanted))?;
        let (width, inner) = (config.hidden_size, config.intermediate_size);
        let root = root(weights);
        let table = |name, rows| weights.table(&format!("{root}embeddings.{name}_embeddings.weight"), rows, width);
        let norm = |name: &str| Norm::layer(weights, &format!("{name}.LayerNorm"), width, config.layer_norm_eps);
        let block = |index| {
            let block = format!("{root}encoder.layer.{index}.");
            let linear = |names: &[&str], inputs, outputs| Linear::load(weights, &block, names, inputs, outputs);
            Ok(Block {
                qkv: linear(&["attention.self.query", "attention.self.key", "attention.self.value"], width, width)?,
                mix: linear(&["attention.output.dense"], width, width)?,
                attention_norm: norm(&format!("{block}attention.output"))?,
                feed_forward: FeedForward {
                    up: linear(&["intermediate.dense"], width, inner)?,
                    gelu,
                    down: linear(&["output.dense"], inner, width)?,
                },
                output_norm: norm(&format!("{block}output"))?,
            })
        };
        Ok(Self {
            words: table("word", config.vocab_size)?,
            positions: table("position", config.max_position_embeddings)?,
            types: table("token_type", config.type_vocab_size)?,
            norm: norm(&format!("{root}embeddings"))?,
            attention: SelfAttention { heads, scale: (heads.size() as f32).sqrt().recip(), bias: None },
            blocks: (0..config.num_hidden_layers).map(block).collect::<Result<_>>()?,
            #[cfg(any(feature = "cuda", feature = "metal", test))]
            gpu: super::gpu::Gpu::new(config, gelu, weights),
        })
    }

    /// What `head` makes of each sequence's row, computed on the GPU if there is one, or in the ambient rayon pool.
    pub(super) fn forward_all<T: Send>(
        &self,
        sequences: &[Sequence],
        pooling: Pooling,
        head: impl Fn(&Tensor) -> candle_core::Result<Vec<T>> + Sync + Send,
    ) -> candle_core::Result<Vec<T>> {
        #[cfg(any(feature = "cuda", feature = "metal", test))]
        if let Some(rows) = self.gpu.forward(sequences, pooling) {
            return head(&rows);
        }
        layers::in_parallel(sequences, Sequence::len, |batch| head(&self.forward(batch, pooling)?))
    }

    /// One row for each sequence, computed on the calling thread.
    pub(super) fn forward(&self, batch: &[Sequence], pooling: Pooling) -> candle_core::Result<Tensor> {
        let (states, lengths) = self.encode(batch, pooling == Pooling::First)?;
        pool(&states, &lengths, pooling)
    }

    /// A row for each token, or for each sequence's first alone, and how many of the rows are each sequence's.
    pub(super) fn encode(&self, batch: &[Sequence], only_first: bool) -> candle_core::Result<(Tensor, Vec<usize>)> {
        let mut lengths: Vec<_> = batch.iter().map(Sequence::len).collect();
        let words = self.words.lookup(batch.iter().flat_map(|sequence| &sequence.ids).copied())?;
        let types = self.types.lookup(batch.iter().flat_map(|sequence| &sequence.type_ids).copied())?;
        let positions = self.positions.lookup(lengths.iter().flat_map(|&length| 0..length as u32))?;
        let mut states = self.norm.forward(&layers::add(&layers::add(&words, &types)?, &positions)?)?;

        for (index, block) in self.blocks.iter().enumerate() {
            let mut attended = self.attention.forward(&block.qkv.forward(&states)?, &lengths)?;
            if only_first && index + 1 == self.blocks.len() {
                // Nothing reads the other tokens from here on.
                states = pool(&states, &lengths, Pooling::First)?;
                attended = pool(&attended, &lengths, Pooling::First)?;
                lengths.fill(1);
            }
            states = block.attention_norm.forward(&layers::add(&states, &block.mix.forward(&attended)?)?)?;
            states = block.output_norm.forward(&layers::add(&states, &block.feed_forward.forward(&states)?)?)?;
        }
        Ok((states, lengths))
    }
}

fn pool(states: &Tensor, lengths: &[usize], pooling: Pooling) -> candle_core::Result<Tensor> {
    let pooled = layers::sequences(states, lengths)?.into_iter().map(|sequence| match pooling {
        Pooling::First => sequence.get(0),
        // candle sums along the last dimension far faster than along any other.
        Pooling::Mean => sequence.t()?.contiguous()?.mean(1),
    });
    Tensor::stack(&pooled.collect::<candle_core::Result<Vec<_>>>()?, 0)
}
