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
    use crate::kernels::Isa;
    use crate::testing::{hub, reference};

    const MODEL: &str = "cross-encoder/ms-marco-MiniLM-L6-v2";

    #[derive(Deserialize)]
    struct Case {
        query: String,
        passages: Vec<String>,
        logits: Vec<f32>,
    }

    #[test]
    fn logits_match_the_reference_in_any_batch() {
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

    /// The portable kernels do not fuse multiplications, so they round in another way.
    #[test]
    fn every_vector_instruction_set_gives_the_same_logits() {
        let reranker = Reranker::load(&hub(), MODEL).unwrap();
        for Case { query, passages, .. } in reference::<Vec<Case>>(MODEL) {
            let passages: Vec<_> = passages.iter().map(String::as_str).collect();
            let score = || reranker.score(&query, &passages).unwrap();
            for isa in Isa::available().filter(|&isa| isa != Isa::PORTABLE) {
                assert_eq!(isa.thread().install(score), score(), "{isa:?}");
            }
        }
    }

    /// Prints the CPU time in which each instruction set scores what a search gives it: twenty passages of 600 bytes,
    /// or of 150.
    #[test]
    #[ignore = "a measurement: run it with --release and --nocapture"]
    #[cfg(target_os = "linux")]
    #[allow(clippy::print_stdout)]
    fn speed_by_instruction_set() {
        const ROUNDS: usize = 15;
        let milliseconds = || {
            let counters = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap();
            counters.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6
        };
        let reranker = Reranker::load(&hub(), MODEL).unwrap();
        let prose = Vec::from_iter(include_str!("../LICENSE-APACHE").split_whitespace()).join(" ");
        let threads = Vec::from_iter(Isa::available().filter(|&it| it != Isa::PORTABLE).map(|it| (it, it.thread())));
        for (bytes, searches) in [(600, 1), (150, 4)] {
            let passages: Vec<_> = (0..20).map(|index| &prose[index * 400..][..bytes]).collect();
            let measure = || {
                let began = milliseconds();
                (0..searches).for_each(|_| drop(reranker.score("May I sell copies of the work?", &passages).unwrap()));
                (milliseconds() - began) / f64::from(searches)
            };
            // They take turns, so that a busy machine slows all alike.
            let round = |_| Vec::from_iter(threads.iter().map(|(_, thread)| thread.install(measure)));
            let rounds: Vec<_> = (0..ROUNDS).map(round).collect();
            for (index, (isa, _)) in threads.iter().enumerate() {
                let mut times: Vec<_> = rounds.iter().map(|round| round[index]).collect();
                times.sort_by(f64::total_cmp);
                println!("{bytes} bytes, {isa:?}: least {:.0} ms, median {:.0} ms", times[0], times[ROUNDS / 2]);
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
