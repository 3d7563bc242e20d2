//! A BERT token classifier, which tells people's names from other words.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use serde::Deserialize;

use crate::bert::Bert;
use crate::bert_config::Config;
use crate::chunking;
use crate::error::{ModelError, Result};
use crate::hub::Hub;
use crate::layers::{self, Linear};
use crate::tokenizer::{Sequence, Token, Tokenizer};
use crate::weights::Weights;

/// Finds people's names in sentences.
pub struct Recogniser {
    name: String,
    tokenizer: Tokenizer,
    bert: Bert,
    classifier: Linear,
    /// For each of the classifier's outputs, whether it labels a part of a person's name.
    is_person: Vec<bool>,
    /// The tokens that it reads at once, besides its markers.
    room: usize,
}

/// How likely one token is to be part of a person's name. A word's first token speaks for the word.
#[derive(Debug, Clone, PartialEq)]
pub struct NameChance {
    /// The token's bytes in its text.
    pub span: Range<usize>,
    /// From 0 to 1.
    pub chance: f32,
}

#[derive(Deserialize)]
struct Labels {
    #[serde(default)]
    id2label: BTreeMap<usize, String>,
}

#[derive(Deserialize)]
struct Casing {
    do_lower_case: Option<bool>,
}

impl Recogniser {
    /// Loads the hub id or folder `name`, a BERT token classifier with CoNLL's labels for people.
    pub fn load(hub: &Hub, name: &str) -> Result<Self> {
        let files = hub.open(name)?;
        let (config, Labels { id2label }) = (Config::load(&files)?, files.json("config.json")?);
        let is_person = Vec::from_iter(id2label.values().map(|label| ["B-PER", "I-PER"].contains(&label.as_str())));
        if !is_person.contains(&true) {
            return Err(ModelError::unsupported(name, "no label for people".into(), "the labels B-PER and I-PER"));
        }
        let casing = files.optional_json::<Casing>("tokenizer_config.json")?;
        let tokenizer = Tokenizer::of_vocabulary(&files, casing.and_then(|it| it.do_lower_case).unwrap_or(true))?;
        let weights = Weights::load(&files)?;
        Ok(Self {
            name: name.into(),
            classifier: Linear::load(&weights, "", &["classifier"], config.hidden_size, is_person.len())?,
            bert: Bert::load(name, &config, &weights)?,
            room: config.max_position_embeddings.saturating_sub(2).max(4),
            tokenizer,
            is_person,
        })
    }

    /// The chance for every token of each text, computed in the ambient rayon pool. A long text is read in pieces.
    pub fn chances(&self, texts: &[&str]) -> Result<Vec<Vec<NameChance>>> {
        let tokens = texts.par_iter().map(|text| self.tokenizer.tokens(text)).collect::<Result<Vec<_>>>()?;
        let pieces = texts.iter().zip(&tokens).flat_map(|(text, tokens)| chunking::split(text, tokens, self.room));
        let sequences = pieces.map(|(_, piece)| self.tokenizer.sequence(piece, None)).collect::<Result<Vec<_>>>()?;
        let chances = layers::in_parallel(&sequences, Sequence::len, |batch| self.classify(batch));
        let mut chances = chances.map_err(|cause| ModelError::inference(&self.name, cause))?.into_iter();
        let of_text = |tokens: Vec<Token>| {
            tokens
                .into_iter()
                .zip(&mut chances)
                .map(|(Token { span, .. }, chance)| NameChance { span, chance })
                .collect()
        };
        Ok(tokens.into_iter().map(of_text).collect())
    }

    /// The chance for each token of the batch, without the markers at each sequence's ends.
    fn classify(&self, batch: &[Sequence]) -> candle_core::Result<Vec<f32>> {
        let (states, lengths) = self.bert.encode(batch, false)?;
        let mut chances = Vec::new();
        for logits in layers::sequences(&self.classifier.forward(&states)?, &lengths)? {
            let rows = logits.to_vec2::<f32>()?;
            chances.extend(rows[1..rows.len() - 1].iter().map(|row| self.chance(row)));
        }
        Ok(chances)
    }

    fn chance(&self, logits: &[f32]) -> f32 {
        let top = logits.iter().copied().fold(f32::MIN, f32::max);
        let weights = || logits.iter().map(|logit| (logit - top).exp());
        let of_people = weights().zip(&self.is_person).filter(|(_, is_person)| **is_person);
        of_people.map(|(weight, _)| weight).sum::<f32>() / weights().sum::<f32>()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::hub;

    #[test]
    fn names_are_found_in_any_case_and_at_any_length() {
        let recogniser = Recogniser::load(&hub(), "dslim/bert-base-NER-uncased").unwrap();
        let long = "The tide came in at noon. ".repeat(90) + "Then Maria Gonzalez rang.";
        let texts = ["I had lunch with dave in Leeds", "", &long, "Zoe drives a Toyota"];
        let names = |(text, tokens): (&&str, Vec<NameChance>)| {
            let likely = tokens.into_iter().filter(|token| token.chance > 0.5);
            Vec::from_iter(likely.map(|token| &text[token.span])).join(" ")
        };
        let found = Vec::from_iter(texts.iter().zip(recogniser.chances(&texts).unwrap()).map(names));
        assert_eq!(found, ["dave", "", "Maria Gonzalez", "Zoe"]);
    }

    #[test]
    fn a_model_that_labels_no_people_is_refused() {
        let error = Recogniser::load(&hub(), "sentence-transformers/all-MiniLM-L6-v2").err().unwrap();
        assert!(error.to_string().contains("no label for people"), "{error}");
    }
}
