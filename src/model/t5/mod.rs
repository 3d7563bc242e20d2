//! FLAN-T5, as a judge of given answers and a reader that answers by pointing into a text.
//!
//! [`T5::encode`] does most of the work, in proportion to the prompts' tokens. A decoder step costs a read of all the
//! decoder's weights however few prompts share it, so ask about many prompts in one call.

mod decoder;
mod network;
mod spans;
#[cfg(test)]
mod tests;

use std::ops::Range;

use candle_core::Tensor;

use self::decoder::{Decoder, Step};
use self::network::{Config, MAX_TOKENS, Network};
use self::spans::Search;
use super::error::{ModelError, Result};
use super::hub::Hub;
use super::layers;
use super::tokenizer::{Sequence, Tokenizer};
use super::weights::Weights;

/// Prompt tokens that are decoded together. Their keys and values take 72 KB a token in flan-t5-base.
const DECODED_TOKENS: usize = 2048;

pub(crate) struct T5 {
    name: String,
    tokenizer: Tokenizer,
    network: Network,
}

/// A prompt that the encoder has read.
pub(crate) struct Encoded {
    states: Tensor,
    tokens: usize,
}

/// A prompt whose answer must be copied from `source`.
#[derive(Clone, Copy)]
pub(crate) struct Question<'a> {
    pub prompt: &'a Encoded,
    pub source: &'a str,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Answer {
    /// Whole words of the source, as bytes; or `None` if the model chose the escape word.
    pub span: Option<Range<usize>>,
    /// How likely the model, left free, is to say just this span; or to begin the escape word.
    pub probability: f32,
}

impl T5 {
    /// Loads the hub id or folder `name`.
    pub(crate) fn load(hub: &Hub, name: &str) -> Result<Self> {
        let files = hub.open(name)?;
        let config = Config::load(&files)?;
        let tokenizer = Tokenizer::load(&files)?;
        Ok(Self { name: name.into(), tokenizer, network: Network::load(&config, &Weights::load(&files)?)? })
    }

    /// Reads prompts of up to 1,024 tokens each, in the ambient rayon pool.
    pub(crate) fn encode(&self, prompts: &[&str]) -> Result<Vec<Encoded>> {
        let sequences = prompts.iter().map(|prompt| self.sequence(prompt)).collect::<Result<Vec<_>>>()?;
        let states = layers::in_parallel(&sequences, Sequence::len, |batch| self.network.encode(batch));
        let states = states.map_err(|cause| self.failed(cause))?;
        Ok(states.into_iter().zip(sequences).map(|(states, prompt)| Encoded { states, tokens: prompt.len() }).collect())
    }

    /// For each target, the log-probability that the model answers `prompt` with exactly that.
    pub(crate) fn likelihoods(&self, prompt: &Encoded, targets: &[&str]) -> Result<Vec<f32>> {
        Ok(self.likelihoods_of_each(std::slice::from_ref(prompt), targets)?.concat())
    }

    /// The [`Self::likelihoods`] of the same targets for each prompt, in one decoder step on the calling thread.
    pub(crate) fn likelihoods_of_each(&self, prompts: &[Encoded], targets: &[&str]) -> Result<Vec<Vec<f32>>> {
        let targets = targets.iter().map(|target| self.sequence(target)).collect::<Result<Vec<_>>>()?;
        let mut likelihoods = Vec::new();
        for batch in layers::batches(prompts, DECODED_TOKENS, |prompt| prompt.tokens) {
            likelihoods.extend(self.judge(batch, &targets).map_err(|cause| self.failed(cause))?);
        }
        Ok(likelihoods)
    }

    /// Answers each question greedily, on the calling thread, allowing only a span of its source of up to 24 tokens or
    /// the word `escape`. The span is found by offsets, so it keeps letters that the vocabulary lacks.
    pub(crate) fn answer(&self, questions: &[Question], escape: &str) -> Result<Vec<Answer>> {
        let mut answers = Vec::new();
        for batch in layers::batches(questions, DECODED_TOKENS, |question| question.prompt.tokens) {
            let search = |question: &Question| Search::new(&self.tokenizer, question.source, escape, self.network.end);
            let mut searches = batch.iter().map(search).collect::<Result<Vec<_>>>()?;
            self.decode(batch, &mut searches).map_err(|cause| self.failed(cause))?;
            answers.extend(searches.iter().map(Search::answer));
        }
        Ok(answers)
    }

    fn judge(&self, prompts: &[Encoded], targets: &[Sequence]) -> candle_core::Result<Vec<Vec<f32>>> {
        // All of a prompt's targets branch from one start. `scored` holds each token with the step that predicts it.
        let mut steps = Vec::new();
        let mut scored = Vec::new();
        for prompt in 0..prompts.len() {
            let start = steps.len();
            steps.push(Step { prompt, after: None, token: self.network.start });
            for (target, sequence) in targets.iter().enumerate() {
                let mut step = start;
                for (position, &token) in sequence.ids.iter().enumerate() {
                    scored.push((prompt, target, step, token));
                    if position + 1 < sequence.len() {
                        steps.push(Step { prompt, after: Some(step), token });
                        step = steps.len() - 1;
                    }
                }
            }
        }
        let predictions = Decoder::new(&self.network, prompts)?.advance(&steps)?;
        let mut likelihoods = vec![vec![0.0; targets.len()]; prompts.len()];
        for (prompt, target, step, token) in scored {
            likelihoods[prompt][target] += predictions[step].log_probability(token);
        }
        Ok(likelihoods)
    }

    fn decode(&self, questions: &[Question], searches: &mut [Search]) -> candle_core::Result<()> {
        let mut decoder = Decoder::new(&self.network, questions.iter().map(|question| question.prompt))?;
        let mut steps: Vec<_> =
            (0..questions.len()).map(|prompt| Step { prompt, after: None, token: self.network.start }).collect();
        while !steps.is_empty() {
            let predictions = decoder.advance(&steps)?;
            let next = steps.iter().zip(predictions).filter_map(|(&Step { prompt, .. }, prediction)| {
                let token = searches[prompt].choose(|token| prediction.log_probability(token))?;
                Some(Step { prompt, after: Some(prediction.step), token })
            });
            steps = next.collect();
        }
        Ok(())
    }

    /// The tokens of `text`, then the end marker.
    fn sequence(&self, text: &str) -> Result<Sequence> {
        // As in training, any run of spaces and line breaks reads as one space.
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let sequence = self.tokenizer.sequence(&self.tokenizer.tokens(&text)?, None)?;
        if sequence.len() > MAX_TOKENS {
            return Err(ModelError::TooLong { model: self.name.clone(), tokens: sequence.len(), limit: MAX_TOKENS });
        }
        Ok(sequence)
    }

    fn failed(&self, cause: candle_core::Error) -> ModelError {
        ModelError::inference(&self.name, cause)
    }
}
