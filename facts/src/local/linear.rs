//! Logistic regressions over named features. `facts/fit` writes their weights.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::english::{Tag, Word};

/// What is known of one case. A feature that is left out is 0.
#[derive(Debug, Clone, Default, serde::Serialize)]
pub struct Features(Vec<(String, f32)>);

impl Features {
    pub(super) fn add(&mut self, name: impl Into<String>, value: impl Into<f32>) {
        self.0.push((name.into(), value.into()));
    }

    /// Adds each word and each pair of words in the `texts`, once. Names are all alike, as are numbers.
    pub(super) fn add_terms<const N: usize>(&mut self, texts: [&[Word]; N]) {
        let form = |word: &Word| {
            if matches!(word.tag, Tag::Name | Tag::Number) { format!("<{:?}>", word.tag) } else { word.lower.clone() }
        };
        let mut terms = BTreeSet::new();
        for words in texts {
            let mut before = "^".to_owned();
            for form in words.iter().map(form) {
                terms.extend([format!("w {form}"), format!("w {before} {form}")]);
                before = form;
            }
        }
        terms.into_iter().for_each(|term| self.add(term, true));
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(it, value)| it == name && *value > 0.0)
    }

    pub(super) fn count(&mut self, name: &str, count: usize) {
        self.add(name, (count as f32).ln_1p());
    }
}

/// `N` regressions over the same features.
pub(super) struct Linear<const N: usize>(HashMap<&'static str, [f32; N]>);

impl<const N: usize> Linear<N> {
    /// Reads a feature and its `N` weights from each line that is no comment.
    pub fn parse(table: &'static str) -> Self {
        let row = |line: &'static str| {
            let mut cells = line.split('\t');
            let name = cells.next()?;
            Some((name, <[f32; N]>::try_from(cells.map(|cell| cell.parse().ok()).collect::<Option<Vec<_>>>()?).ok()?))
        };
        Self(
            table
                .lines()
                .filter(|line| !line.starts_with('#'))
                .map(|line| row(line).expect("valid built-in weights"))
                .collect(),
        )
    }

    /// Each regression's log odds.
    pub fn odds(&self, features: &Features) -> [f32; N] {
        let present = features.0.iter().map(|(name, value)| (&**name, *value)).chain([("bias", 1.0)]);
        let weighted = present.filter_map(|(name, value)| Some(self.0.get(name)?.map(|weight| weight * value)));
        weighted.fold([0.0; N], |sums, terms| std::array::from_fn(|head| sums[head] + terms[head]))
    }
}

pub(super) fn probability(odds: f32) -> f32 {
    1.0 / (1.0 + (-odds).exp())
}

pub(super) fn odds(probability: f32) -> f32 {
    ((probability + 1e-4) / (1.0 - probability + 1e-4)).ln()
}
