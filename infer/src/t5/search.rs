//! Holds greedy decoding to a few given answers.

use crate::tokenizer::Sequence;

/// The answer that the model gave.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    /// Which of the question's answers.
    pub index: usize,
    /// How likely the model is to give it, when held to those answers.
    pub probability: f32,
}

pub(super) struct Search {
    /// The answers that begin with the tokens taken so far, each with its index and ending in the end marker.
    open: Vec<(usize, Vec<u32>)>,
    taken: usize,
    probability: f32,
}

impl Search {
    pub(super) fn new(answers: Vec<Sequence>) -> Self {
        Self { open: answers.into_iter().map(|answer| answer.ids).enumerate().collect(), taken: 0, probability: 1.0 }
    }

    /// Whether there is nothing left for the model to tell apart.
    pub(super) fn is_settled(&self) -> bool {
        self.open.iter().all(|(_, tokens)| *tokens == self.open[0].1)
    }

    /// Takes the likeliest token that an answer allows, and returns it unless that settles the search.
    pub(super) fn take(&mut self, logit: impl Fn(u32) -> f32) -> Option<u32> {
        let mut allowed: Vec<u32> = self.open.iter().map(|(_, tokens)| tokens[self.taken]).collect();
        allowed.sort_unstable();
        allowed.dedup();
        let token = allowed.iter().copied().max_by(|&a, &b| logit(a).total_cmp(&logit(b)))?;
        self.probability /= allowed.iter().map(|&other| (logit(other) - logit(token)).exp()).sum::<f32>();
        self.open.retain(|(_, tokens)| tokens[self.taken] == token);
        self.taken += 1;
        (!self.is_settled()).then_some(token)
    }

    pub(super) fn choice(&self) -> Option<Choice> {
        self.open.first().map(|&(index, _)| Choice { index, probability: self.probability })
    }
}
