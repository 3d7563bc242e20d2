//! What a query names, weighed by how few coding sessions spoke of it.
//!
//! A project's sessions all speak of its main things, so that sharing those words with a task says nothing.

use super::intent::Intent;
use super::keyword::Matches;
use crate::projection::keyword::analysis;

#[derive(Default)]
pub(super) struct Subject {
    /// Each with its weight, from 0 to 1.
    terms: Vec<(String, f32)>,
}

/// How much of a subject a text holds.
#[derive(Clone, Copy)]
pub(super) struct Held {
    /// About 1 for one word that nobody else has used.
    pub weight: f32,
    /// That as a share of the whole.
    pub share: f32,
}

impl Subject {
    pub fn of(intent: &Intent, matches: &Matches) -> Self {
        let terms = intent.terms.iter().zip(&matches.rarities_in_talk).filter(|(term, _)| intent.names(term));
        Self { terms: terms.map(|(term, &rarity)| (term.text.clone(), rarity)).collect() }
    }

    pub fn held_by<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Held {
        let mut is_held = vec![false; self.terms.len()];
        for text in texts {
            analysis::terms(text, &mut |term| {
                self.terms.iter().position(|(own, _)| own == term).into_iter().for_each(|at| is_held[at] = true);
            });
        }
        let length = |is_counted: &dyn Fn(usize) -> bool| {
            self.terms
                .iter()
                .enumerate()
                .filter(|&(at, _)| is_counted(at))
                .map(|(_, it)| it.1 * it.1)
                .sum::<f32>()
                .sqrt()
        };
        let weight = length(&|at| is_held[at]);
        Held { weight, share: weight / length(&|_| true).max(f32::EPSILON) }
    }
}
