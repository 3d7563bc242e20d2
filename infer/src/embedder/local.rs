//! Sentence embeddings from a BERT model in the sentence-transformers layout.

use candle_core::Tensor;
use rayon::prelude::*;

use super::{Chunk, Embedder, normalise};
use crate::bert::Bert;
use crate::bert_config::{Config, Pooling};
use crate::chunking;
use crate::error::{ModelError, Result};
use crate::hub::Hub;
use crate::sentence_transformers::Recipe;
use crate::tokenizer::{Sequence, Token, Tokenizer};
use crate::weights::Weights;

/// A model must leave at least this many tokens for the text, after its markers and prefix.
const MIN_TEXT_TOKENS: usize = 8;

/// A BERT embedder that runs in this process.
pub struct LocalEmbedder {
    name: String,
    tokenizer: Tokenizer,
    bert: Bert,
    pooling: Pooling,
    /// How many leading dimensions are kept.
    dimensions: usize,
    query: Prefix,
    document: Prefix,
}

/// What the model was trained to see before a kind of text, and how many tokens that leaves for the text.
struct Prefix {
    tokens: Vec<Token>,
    room: usize,
}

impl LocalEmbedder {
    /// Loads the hub id or folder `name`.
    pub fn load(hub: &Hub, name: &str) -> Result<Self> {
        let files = hub.open(name)?;
        let config = Config::load(&files)?;
        let Recipe { input, prompts: [query, document], pooling, dimensions } = Recipe::load(&files)?;
        let max_tokens = input.max_tokens.min(config.max_position_embeddings);
        let tokenizer = Tokenizer::load(&files, input.is_lowercased)?;
        let prefix = |text: &str| {
            let tokens = tokenizer.tokens(text.trim_end())?;
            match max_tokens.checked_sub(tokenizer.sequence(&tokens, None)?.len()) {
                Some(room @ MIN_TEXT_TOKENS..) => Ok(Prefix { tokens, room }),
                _ => Err(ModelError::unsupported(name, format!("a limit of {max_tokens} tokens"), "room for a text")),
            }
        };
        let (query, document) = (prefix(&query)?, prefix(&document)?);
        let bert = Bert::load(name, &config, &Weights::load(&files)?)?;
        Ok(Self { name: name.into(), tokenizer, bert, pooling, dimensions, query, document })
    }

    fn sequence(&self, prefix: &Prefix, tokens: &[Token]) -> Result<Sequence> {
        self.tokenizer.sequence(&[&prefix.tokens, tokens].concat(), None)
    }

    fn unit_vectors(&self, rows: &Tensor) -> candle_core::Result<Vec<Vec<f32>>> {
        let mut vectors = rows.to_vec2::<f32>()?;
        for vector in &mut vectors {
            vector.truncate(self.dimensions);
            normalise(vector).map_err(candle_core::Error::msg)?;
        }
        Ok(vectors)
    }
}

impl Embedder for LocalEmbedder {
    /// It is computed on the calling thread.
    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        let sequence = self.sequence(&self.query, &self.tokenizer.first_tokens(query, self.query.room)?)?;
        let vector = self.bert.forward(&[sequence], self.pooling).and_then(|row| self.unit_vectors(&row));
        Ok(vector.map_err(|cause| ModelError::inference(&self.name, cause))?.concat())
    }

    /// They are computed in the ambient rayon pool.
    fn embed_documents(&self, texts: &[&str]) -> Result<Vec<Vec<Chunk>>> {
        let split = |text: &&str| -> Result<(Vec<_>, Vec<_>)> {
            let tokens = self.tokenizer.tokens(text)?;
            let pieces = chunking::split(text, &tokens, self.document.room).into_iter();
            pieces.map(|(span, tokens)| Ok((span, self.sequence(&self.document, tokens)?))).collect()
        };
        let (spans, sequences): (Vec<_>, Vec<_>) = texts.par_iter().map(split).collect::<Result<_>>()?;
        let sequences: Vec<_> = sequences.into_iter().flatten().collect();
        let vectors = self.bert.forward_all(&sequences, self.pooling, |rows| self.unit_vectors(rows));
        let mut vectors = vectors.map_err(|cause| ModelError::inference(&self.name, cause))?.into_iter();
        let chunks =
            |spans: Vec<_>| spans.into_iter().zip(&mut vectors).map(|(span, vector)| Chunk { span, vector }).collect();
        Ok(spans.into_iter().map(chunks).collect())
    }
}
