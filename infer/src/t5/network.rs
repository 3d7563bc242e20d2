//! The weights of a T5 version 1.1 network, and its encoder.

use candle_core::Tensor;
use serde::Deserialize;

use crate::error::{ModelError, Result};
use crate::hub::ModelFiles;
use crate::kernels::{Gelu, Heads, RelativeBias};
use crate::layers::{self, FeedForward, Linear, Norm, SelfAttention};
use crate::tokenizer::Sequence;
use crate::weights::{Table, Weights};

/// The longest prompt or answer: twice the length that T5 was trained on.
pub(super) const MAX_TOKENS: usize = 1024;

const WANTED: &str = "the architecture of FLAN-T5";

pub(super) struct Config {
    settings: Settings,
    heads: Heads,
}

#[derive(Deserialize)]
struct Settings {
    d_ff: usize,
    d_kv: usize,
    d_model: usize,
    decoder_start_token_id: u32,
    feed_forward_proj: Option<String>,
    layer_norm_epsilon: f32,
    num_decoder_layers: Option<usize>,
    num_heads: usize,
    num_layers: usize,
    relative_attention_max_distance: Option<usize>,
    relative_attention_num_buckets: usize,
    vocab_size: usize,
}

impl Config {
    pub(super) fn load(files: &ModelFiles) -> Result<Self> {
        let settings: Settings = files.config("t5", WANTED)?;
        let unsupported = |found| ModelError::unsupported(files.name, found, WANTED);
        let activation = settings.feed_forward_proj.as_deref().unwrap_or("relu");
        if activation != "gated-gelu" {
            return Err(unsupported(format!("the activation {activation:?}")));
        }
        if settings.relative_attention_num_buckets < 4 {
            return Err(unsupported(format!("{} position buckets", settings.relative_attention_num_buckets)));
        }
        let heads = Heads::new(settings.num_heads, settings.d_kv);
        Ok(Self {
            heads: heads.ok_or_else(|| unsupported(format!("attention heads of size {}", settings.d_kv)))?,
            settings,
        })
    }
}

pub(super) struct Network {
    pub start: u32,
    pub heads: Heads,
    pub words: Table,
    encoder_attention: SelfAttention,
    encoder: Vec<EncoderBlock>,
    encoder_norm: Norm,
    pub decoder_bias: RelativeBias,
    pub decoder: Vec<DecoderBlock>,
    pub decoder_norm: Norm,
    pub logits: Linear,
}

struct EncoderBlock {
    attention: Attention,
    transition: Transition,
}

pub(super) struct DecoderBlock {
    pub to_answer: Attention,
    pub to_prompt: Attention,
    /// The keys and values of the prompt.
    pub memory: Linear,
    pub transition: Transition,
}

/// The weights on either side of an attention.
pub(super) struct Attention {
    norm: Norm,
    project: Linear,
    mix: Linear,
}

impl Attention {
    /// Adds to `states` what `attend` makes of their projection.
    pub(super) fn forward(
        &self,
        states: &Tensor,
        attend: impl FnOnce(&Tensor) -> candle_core::Result<Tensor>,
    ) -> candle_core::Result<Tensor> {
        layers::add(states, &self.mix.forward(&attend(&self.project.forward(&self.norm.forward(states)?)?)?)?)
    }
}

/// The feed-forward layer that ends a block.
pub(super) struct Transition {
    norm: Norm,
    feed_forward: FeedForward,
}

impl Transition {
    pub(super) fn forward(&self, states: &Tensor) -> candle_core::Result<Tensor> {
        layers::add(states, &self.feed_forward.forward(&self.norm.forward(states)?)?)
    }
}

impl Network {
    pub(super) fn load(&Config { ref settings, heads }: &Config, weights: &Weights) -> Result<Self> {
        let (width, inner) = (settings.d_model, settings.d_ff);
        let norm = |name: &str| Norm::rms(weights, name, width, settings.layer_norm_epsilon);
        let attention = |layer: &str, kind: &str, projections: &[&str]| {
            Ok(Attention {
                norm: norm(&format!("{layer}.layer_norm"))?,
                project: Linear::load(weights, &format!("{layer}.{kind}."), projections, width, heads.width())?,
                mix: Linear::load(weights, &format!("{layer}.{kind}."), &["o"], heads.width(), width)?,
            })
        };
        let transition = |layer: &str| {
            let dense = format!("{layer}.DenseReluDense.");
            let up = Linear::load(weights, &dense, &["wi_0", "wi_1"], width, inner)?;
            let down = Linear::load(weights, &dense, &["wo"], inner, width)?;
            let feed_forward = FeedForward { up, gelu: Gelu::Tanh, down };
            Ok(Transition { norm: norm(&format!("{layer}.layer_norm"))?, feed_forward })
        };
        let encoder_block = |index| {
            let layer = |layer| format!("encoder.block.{index}.layer.{layer}");
            let attention = attention(&layer(0), "SelfAttention", &["q", "k", "v"])?;
            Ok(EncoderBlock { attention, transition: transition(&layer(1))? })
        };
        let decoder_block = |index| {
            let layer = |layer| format!("decoder.block.{index}.layer.{layer}");
            Ok(DecoderBlock {
                to_answer: attention(&layer(0), "SelfAttention", &["q", "k", "v"])?,
                to_prompt: attention(&layer(1), "EncDecAttention", &["q"])?,
                memory: Linear::load(
                    weights,
                    &layer(1),
                    &[".EncDecAttention.k", ".EncDecAttention.v"],
                    width,
                    heads.width(),
                )?,
                transition: transition(&layer(2))?,
            })
        };

        let buckets = settings.relative_attention_num_buckets;
        let horizon = settings.relative_attention_max_distance.unwrap_or(128);
        let bias = |stack: &str, bucket_of: &dyn Fn(isize) -> usize| {
            let name = format!("{stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight");
            let table = weights.floats(&name, &[buckets, heads.count()])?;
            Ok(RelativeBias::new(heads, MAX_TOKENS, |head, distance| table[bucket_of(distance) * heads.count() + head]))
        };
        // The encoder gives half its buckets to keys that come after the query. The decoder never sees those.
        let encoder_bias = bias("encoder", &|distance| {
            usize::from(distance < 0) * (buckets / 2) + bucket(distance.unsigned_abs(), buckets / 2, horizon)
        })?;
        let decoder_layers = settings.num_decoder_layers.unwrap_or(settings.num_layers);
        Ok(Self {
            start: settings.decoder_start_token_id,
            heads,
            words: weights.table("shared.weight", settings.vocab_size, width)?,
            encoder_attention: SelfAttention { heads, scale: 1.0, bias: Some(encoder_bias) },
            encoder: (0..settings.num_layers).map(encoder_block).collect::<Result<_>>()?,
            encoder_norm: norm("encoder.final_layer_norm")?,
            decoder_bias: bias("decoder", &|distance| bucket(distance.unsigned_abs(), buckets, horizon))?,
            decoder: (0..decoder_layers).map(decoder_block).collect::<Result<_>>()?,
            decoder_norm: norm("decoder.final_layer_norm")?,
            logits: Linear::load(weights, "", &["lm_head"], width, settings.vocab_size)?,
        })
    }

    /// The states of each sequence's tokens.
    pub(super) fn encode(&self, batch: &[Sequence]) -> candle_core::Result<Vec<Tensor>> {
        let lengths: Vec<_> = batch.iter().map(Sequence::len).collect();
        let mut states = self.words.lookup(batch.iter().flat_map(|sequence| &sequence.ids).copied())?;
        for block in &self.encoder {
            states = block.attention.forward(&states, |qkv| self.encoder_attention.forward(qkv, &lengths))?;
            states = block.transition.forward(&states)?;
        }
        layers::sequences(&self.encoder_norm.forward(&states)?, &lengths)
    }
}

/// Half the buckets hold one distance each; the others widen logarithmically up to `horizon`.
fn bucket(distance: usize, buckets: usize, horizon: usize) -> usize {
    let exact = buckets / 2;
    if distance < exact {
        return distance;
    }
    let reach = (distance as f32 / exact as f32).ln() / (horizon as f32 / exact as f32).ln();
    exact + ((reach * (buckets - exact) as f32) as usize).min(buckets - exact - 1)
}
