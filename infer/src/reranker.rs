//! A BERT cross-encoder, which reads a query and a passage together.

use rayon::prelude::*;

use crate::bert::Bert;
use crate::bert_config::{Config, Pooling};
use crate::error::{ModelError, Result};
use crate::hub::Hub;
use crate::layers::Linear;
use crate::sentence_transformers::Input;
use crate::tokenizer::Tokenizer;
use crate::weights::Weights;

/// Scores how well passages answer a query.
pub struct Reranker {
    name: String,
    tokenizer: Tokenizer,
    bert: Bert,
    pooler: Linear,
    classifier: Linear,
    /// The tokens that a query and a passage may have between them.
    room: usize,
}

impl Reranker {
    /// Loads the hub id or folder `name`, a BERT classifier with one output.
    pub fn load(hub: &Hub, name: &str) -> Result<Self> {
        let files = hub.open(name)?;
        let config = Config::load(&files)?;
        let input = Input::of_cross_encoder(&files)?;
        let max_tokens = input.max_tokens.min(config.max_position_embeddings);
        let tokenizer = Tokenizer::load(&files, input.is_lowercased)?;
        let weights = Weights::load(&files)?;
        let width = config.hidden_size;
        Ok(Self {
            name: name.into(),
            classifier: Linear::load(&weights, "", &["classifier"], width, 1)?,
            pooler: Linear::load(&weights, "bert.", &["pooler.dense"], width, width)?,
            bert: Bert::load(name, &config, &weights)?,
            room: max_tokens.saturating_sub(tokenizer.sequence(&[], Some(&[]))?.len()),
            tokenizer,
        })
    }

    /// A logit for each passage, higher if it answers `query` better, computed in the ambient rayon pool. The query is
    /// cut to half of what the model can read, and each passage to the rest.
    pub fn score(&self, query: &str, passages: &[&str]) -> Result<Vec<f32>> {
        let query = self.tokenizer.first_tokens(query, self.room / 2)?;
        let pair = |passage: &&str| {
            self.tokenizer.sequence(&query, Some(&self.tokenizer.first_tokens(passage, self.room - query.len())?))
        };
        let pairs = passages.par_iter().map(pair).collect::<Result<Vec<_>>>()?;
        let logits = self.bert.forward_all(&pairs, Pooling::First, |rows| {
            self.classifier.forward(&self.pooler.forward(rows)?.tanh()?)?.flatten_all()?.to_vec1()
        });
        logits.map_err(|cause| ModelError::inference(&self.name, cause))
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::testing::{hub, reference};

    const MODEL: &str = "cross-encoder/ms-marco-MiniLM-L6-v2";

    #[test]
    fn logits_match_the_reference_in_any_batch() {
        #[derive(Deserialize)]
        struct Case {
            query: String,
            passages: Vec<String>,
            logits: Vec<f32>,
        }
        let reranker = Reranker::load(&hub(), MODEL).unwrap();
        for Case { query, passages, logits } in reference::<Vec<Case>>(MODEL) {
            let passages: Vec<_> = passages.iter().map(String::as_str).collect();
            let scores = reranker.score(&query, &passages).unwrap();
            assert_eq!(scores.len(), logits.len());
            for ((passage, score), logit) in passages.iter().zip(scores).zip(logits) {
                assert!((score - logit).abs() < 0.15, "{passage}: {score} for {logit}");
                assert_eq!(reranker.score(&query, &[passage]).unwrap(), [score]);
            }
        }
    }

    #[test]
    fn takes_texts_of_any_length() {
        let reranker = Reranker::load(&hub(), MODEL).unwrap();
        let long = "Where is the piano? ".repeat(50_000);
        assert!(reranker.score(&long, &["", &long]).unwrap().iter().all(|score| score.is_finite()));
        assert!(reranker.score("piano", &[]).unwrap().is_empty());
    }

    #[test]
    fn an_embedder_is_refused_by_name() {
        let error = Reranker::load(&hub(), "sentence-transformers/all-MiniLM-L6-v2").err().unwrap();
        assert!(matches!(&error, ModelError::Unsupported { found, .. } if found.contains("classifier")), "{error}");
    }
}
