//! Sentence embeddings from a BERT model in the sentence-transformers layout.

use std::collections::BTreeMap;
use std::path::Path;

use candle_core::Tensor;
use rayon::prelude::*;
use serde::Deserialize;

use super::{Chunk, Embedder, chunks, normalise};
use crate::bert::{Bert, Config, Pooling};
use crate::chunking;
use crate::error::{ModelError, Result};
use crate::hub::{Hub, ModelFiles};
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
        let pooling = pooling(&files)?;
        let max_tokens = max_tokens(&files)?.unwrap_or(usize::MAX).min(config.max_position_embeddings);
        let [query, document] = prefixes(&files)?;
        let tokenizer = Tokenizer::load(&files)?;
        let prefix = |text: &str| {
            let tokens = tokenizer.tokens(text.trim_end())?;
            match max_tokens.checked_sub(tokenizer.sequence(&tokens, None)?.len()) {
                Some(room @ MIN_TEXT_TOKENS..) => Ok(Prefix { tokens, room }),
                _ => Err(ModelError::unsupported(name, format!("a limit of {max_tokens} tokens"), "room for a text")),
            }
        };
        let (query, document) = (prefix(&query)?, prefix(&document)?);
        let bert = Bert::load(name, &config, &Weights::load(&files)?)?;
        Ok(Self { name: name.into(), tokenizer, bert, pooling, query, document })
    }

    fn sequence(&self, prefix: &Prefix, tokens: &[Token]) -> Result<Sequence> {
        self.tokenizer.sequence(&[&prefix.tokens, tokens].concat(), None)
    }
}

impl Embedder for LocalEmbedder {
    /// It is computed on the calling thread.
    fn embed_query(&self, query: &str) -> Result<Vec<f32>> {
        let sequence = self.sequence(&self.query, &self.tokenizer.first_tokens(query, self.query.room)?)?;
        let vector = self.bert.forward(&[sequence], self.pooling).and_then(|row| unit_vectors(&row));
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
        let vectors = self.bert.forward_all(&sequences, self.pooling, unit_vectors);
        Ok(chunks(spans, vectors.map_err(|cause| ModelError::inference(&self.name, cause))?))
    }
}

fn unit_vectors(rows: &Tensor) -> candle_core::Result<Vec<Vec<f32>>> {
    let mut vectors = rows.to_vec2::<f32>()?;
    vectors.iter_mut().try_for_each(|vector| normalise(vector)).map_err(candle_core::Error::msg)?;
    Ok(vectors)
}

/// The pooling that the model asks for. As in sentence-transformers, a bare BERT gets the mean.
fn pooling(files: &ModelFiles) -> Result<Pooling> {
    #[derive(Deserialize)]
    struct Module {
        r#type: String,
    }
    let unsupported = |found| ModelError::unsupported(files.name, found, "mean or CLS pooling as its last layer");
    let modules: Vec<Module> = files.optional_json("modules.json")?.unwrap_or_default();
    let kinds: Vec<_> = modules.iter().filter_map(|module| module.r#type.rsplit('.').next()).collect();
    match kinds[..] {
        [] => return Ok(Pooling::Mean),
        ["Transformer", "Pooling"] | ["Transformer", "Pooling", "Normalize"] => {}
        _ => return Err(unsupported(format!("the modules {}", kinds.join(", ")))),
    }
    // Older files have a flag for each mode, and newer ones name the mode.
    let settings: BTreeMap<String, serde_json::Value> = files.json("1_Pooling/config.json")?;
    let modes = settings.iter().filter_map(|(key, value)| match key.as_str() {
        "pooling_mode" => value.as_str(),
        _ => key.strip_prefix("pooling_mode_").filter(|_| value == true),
    });
    match modes.collect::<Vec<_>>()[..] {
        ["mean" | "mean_tokens"] => Ok(Pooling::Mean),
        ["cls" | "cls_token"] => Ok(Pooling::First),
        ref modes => Err(unsupported(format!("the pooling {modes:?}"))),
    }
}

fn max_tokens(files: &ModelFiles) -> Result<Option<usize>> {
    #[derive(Deserialize)]
    struct Settings {
        max_seq_length: Option<usize>,
    }
    Ok(files.optional_json::<Settings>("sentence_bert_config.json")?.and_then(|settings| settings.max_seq_length))
}

/// The prefixes of queries and of documents.
fn prefixes(files: &ModelFiles) -> Result<[String; 2]> {
    #[derive(Deserialize, Default)]
    struct Settings {
        #[serde(default)]
        prompts: BTreeMap<String, String>,
    }
    // The E5 models state their prefixes only in prose, so they are known by name.
    let base_name = Path::new(files.name).file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    if base_name.split(['-', '_']).any(|word| word == "e5") {
        return Ok(["query: ", "passage: "].map(String::from));
    }
    let Settings { prompts } = files.optional_json("config_sentence_transformers.json")?.unwrap_or_default();
    let first = |keys: &[&str]| keys.iter().filter_map(|&key| prompts.get(key)).find(|text| !text.is_empty()).cloned();
    Ok([first(&["query"]), first(&["document", "passage", "corpus"])].map(Option::unwrap_or_default))
}
