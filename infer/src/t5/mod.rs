//! FLAN-T5, as a chooser among given answers.
//!
//! The encoder does most of the work, in proportion to the prompts' tokens. A decoder step costs a read of all the
//! decoder's weights however few prompts share it, so ask many questions in one call.

mod decoder;
mod network;
mod search;
#[cfg(test)]
mod tests;

use candle_core::Tensor;

use self::decoder::{Decoder, Step};
use self::network::{Config, MAX_TOKENS, Network};
pub use self::search::Choice;
use self::search::Search;
use super::error::{ModelError, Result};
use super::hub::Hub;
use super::layers;
use super::tokenizer::{Sequence, Tokenizer};
use super::weights::Weights;

/// Prompt tokens that are decoded together. Their keys and values take 72 KB a token in flan-t5-base.
const DECODED_TOKENS: usize = 1024;

/// A T5 model that chooses among given answers.
pub struct T5 {
    name: String,
    tokenizer: Tokenizer,
    network: Network,
}

/// A prompt of up to 1,024 tokens, and the answers that it may be given.
pub struct Question<'a> {
    /// What the model reads.
    pub prompt: String,
    /// What it may say.
    pub answers: Vec<&'a str>,
}

impl T5 {
    /// Loads the hub id or folder `name`.
    pub fn load(hub: &Hub, name: &str) -> Result<Self> {
        let files = hub.open(name)?;
        let config = Config::load(&files)?;
        let tokenizer = Tokenizer::load(&files, false)?;
        Ok(Self { name: name.into(), tokenizer, network: Network::load(&config, &Weights::load(&files)?)? })
    }

    /// Answers each question greedily, in the ambient rayon pool. One with a single answer, or none, costs nothing.
    pub fn choose(&self, questions: &[Question]) -> Result<Vec<Option<Choice>>> {
        let search = |question: &Question| {
            question.answers.iter().map(|answer| self.sequence(answer)).collect::<Result<_>>().map(Search::new)
        };
        let mut searches = questions.iter().map(search).collect::<Result<Vec<_>>>()?;
        let (mut open, mut prompts) = (Vec::new(), Vec::new());
        for (search, question) in searches.iter_mut().zip(questions).filter(|(search, _)| !search.is_settled()) {
            open.push(search);
            prompts.push(self.sequence(&question.prompt)?);
        }
        let mut open = open.into_iter();
        for batch in layers::batches(&prompts, DECODED_TOKENS, Sequence::len) {
            let searches = open.by_ref().take(batch.len()).collect();
            self.decode(batch, searches).map_err(|cause| ModelError::inference(&self.name, cause))?;
        }
        Ok(searches.iter().map(Search::choice).collect())
    }

    fn encode(&self, prompts: &[Sequence]) -> candle_core::Result<Vec<Tensor>> {
        layers::in_parallel(prompts, Sequence::len, |batch| self.network.encode(batch))
    }

    fn decode(&self, prompts: &[Sequence], mut searches: Vec<&mut Search>) -> candle_core::Result<()> {
        let mut decoder = Decoder::new(&self.network, &self.encode(prompts)?)?;
        let mut steps: Vec<_> =
            (0..prompts.len()).map(|prompt| Step { prompt, after: None, token: self.network.start }).collect();
        while !steps.is_empty() {
            let predictions = decoder.advance(&steps)?;
            let next = steps.iter().zip(predictions).filter_map(|(&Step { prompt, .. }, prediction)| {
                let token = searches[prompt].take(|token| prediction.logit(token))?;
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
}
