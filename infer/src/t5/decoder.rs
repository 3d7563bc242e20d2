//! T5's decoder, over a forest of partial answers to several prompts.
//!
//! Each token that is fed in attends to its ancestors and to its prompt.

use std::iter::successors;

use candle_core::{Result, Tensor};

use super::network::Network;
use crate::kernels::{self, RelativeBias};
use crate::layers::{self, row_op};

/// A token to feed in. Steps are numbered from zero in the order in which a [`Decoder`] is given them.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub prompt: usize,
    /// The earlier step that this one follows.
    pub after: Option<usize>,
    pub token: u32,
}

/// What the model expects to follow a step.
pub(super) struct Prediction {
    pub step: usize,
    pub logits: Vec<f32>,
}

impl Prediction {
    pub(super) fn logit(&self, token: u32) -> f32 {
        self.logits.get(token as usize).copied().unwrap_or(f32::MIN)
    }
}

pub(super) struct Decoder<'a> {
    network: &'a Network,
    /// What each step so far follows.
    parents: Vec<Option<usize>>,
    caches: Vec<Cache>,
}

/// One block's keys and values, as rows of a key followed by a value.
struct Cache {
    prompts: Vec<Vec<f32>>,
    steps: Vec<Vec<f32>>,
}

impl<'a> Decoder<'a> {
    /// `prompts` are the encoder's states for each.
    pub(super) fn new(network: &'a Network, prompts: &[Tensor]) -> Result<Self> {
        let lengths = prompts.iter().map(|prompt| prompt.dim(0)).collect::<Result<Vec<_>>>()?;
        let states = Tensor::cat(prompts, 0)?;
        let caches = network.decoder.iter().map(|block| {
            let memories = layers::sequences(&block.memory.forward(&states)?, &lengths)?;
            let prompts = memories.iter().map(|memory| memory.flatten_all()?.to_vec1()).collect::<Result<_>>()?;
            Ok(Cache { prompts, steps: Vec::new() })
        });
        Ok(Self { network, parents: Vec::new(), caches: caches.collect::<Result<_>>()? })
    }

    /// Feeds in `steps`, which may follow one another, and gives a prediction for each.
    pub(super) fn advance(&mut self, steps: &[Step]) -> Result<Vec<Prediction>> {
        let network = self.network;
        let width = network.heads.width();
        let first = self.parents.len();
        self.parents.extend(steps.iter().map(|step| step.after));

        let mut states = network.words.lookup(steps.iter().map(|step| step.token))?;
        for (block, cache) in network.decoder.iter().zip(&mut self.caches) {
            states = block.to_answer.forward(&states, |qkv| {
                cache.steps.extend(qkv.narrow(1, width, 2 * width)?.contiguous()?.to_vec2()?);
                attend(network, &qkv.narrow(1, 0, width)?, Some(&network.decoder_bias), |row| {
                    let lineage = successors(Some(first + row), |&step| self.parents[step]);
                    let mut memory: Vec<_> = lineage.map(|step| &cache.steps[step][..]).collect();
                    memory.reverse();
                    memory
                })
            })?;
            states = block.to_prompt.forward(&states, |queries| {
                attend(network, queries, None, |row| cache.prompts[steps[row].prompt].chunks(2 * width).collect())
            })?;
            states = block.transition.forward(&states)?;
        }

        let logits = network.logits.forward(&network.decoder_norm.forward(&states)?)?.to_vec2()?;
        Ok((first..).zip(logits).map(|(step, logits)| Prediction { step, logits }).collect())
    }
}

/// Lets each row of `queries` attend to its own `memory`.
fn attend<'m>(
    network: &Network,
    queries: &Tensor,
    bias: Option<&RelativeBias>,
    memory: impl Fn(usize) -> Vec<&'m [f32]>,
) -> Result<Tensor> {
    let width = network.heads.width();
    row_op("attention", queries, (width, width), |isa, queries, output| {
        for (row, (query, output)) in queries.chunks(width).zip(output.chunks_mut(width)).enumerate() {
            kernels::attend_one(isa, network.heads, bias, query, &memory(row), output);
        }
    })
}
