//! The shape of a BERT model, which the CPU and the GPU both build it from.

use serde::Deserialize;

use crate::error::Result;
use crate::hub::ModelFiles;
use crate::kernels::{Gelu, Heads};
use crate::weights::Weights;

#[derive(Clone, Deserialize)]
pub(super) struct Config {
    pub hidden_size: usize,
    pub max_position_embeddings: usize,
    pub layer_norm_eps: f32,
    pub num_attention_heads: usize,
    pub num_hidden_layers: usize,
    hidden_act: String,
    pub intermediate_size: usize,
    #[serde(default)]
    is_decoder: bool,
    position_embedding_type: Option<String>,
    pub type_vocab_size: usize,
    pub vocab_size: usize,
}

impl Config {
    pub(super) fn load(files: &ModelFiles) -> Result<Self> {
        files.config("bert", "the architecture \"bert\", such as the MiniLM, E5 and BGE models")
    }

    pub fn gelu_and_heads(&self) -> std::result::Result<(Gelu, Heads), String> {
        if let Some(kind) = self.position_embedding_type.as_ref().filter(|&kind| kind != "absolute") {
            return Err(format!("{kind:?} positions"));
        }
        if self.is_decoder {
            return Err("attention that only looks back (is_decoder)".into());
        }
        let gelu = match self.hidden_act.as_str() {
            "gelu" => Gelu::Erf,
            "gelu_new" | "gelu_pytorch_tanh" => Gelu::Tanh,
            other => return Err(format!("the activation {other:?}")),
        };
        let size = self.hidden_size.checked_div(self.num_attention_heads).unwrap_or(0);
        let heads = Heads::new(self.num_attention_heads, size).filter(|heads| heads.width() == self.hidden_size);
        Ok((gelu, heads.ok_or_else(|| format!("attention heads of size {size}"))?))
    }
}

/// How the states of a sequence's tokens become one vector.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Pooling {
    First,
    Mean,
}

/// How the names of the encoder's tensors begin. A checkpoint that has a task's head keeps them under a prefix.
pub(super) fn root(weights: &Weights) -> &'static str {
    if weights.contains("bert.embeddings.word_embeddings.weight") { "bert." } else { "" }
}
