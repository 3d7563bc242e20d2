//! What a search gives back.

use std::ops::Range;
use std::sync::Arc;

use annals_schemas::{Episode, Seq};
use serde::Serialize;

use super::contribution::Contribution;
use super::passage::{Passage, Sought};

/// The answer to a search.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Results {
    /// The best first.
    pub hits: Vec<Hit>,
    /// Each reason why the hits may be worse than they could be, such as a missing model or a mistyped wing.
    pub notices: Vec<String>,
    /// How long the search took, with the embedding of its query.
    pub took_ms: f64,
}

/// An episode that a search found.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Hit {
    /// The episode, whole.
    #[serde(flatten)]
    pub episode: Episode,
    /// Higher is better. Hybrid scores compare only within one search.
    pub score: f32,
    /// The probability, from 0 to 1, that it is needed for the query. It means the same in every search.
    pub relevance: f32,
    /// What the score is made of, if the query asked to [explain](crate::Query::explain).
    pub signals: Vec<Contribution>,
    /// What the log odds of its relevance are made of, likewise.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub relevance_signals: Vec<Contribution>,
    #[serde(skip)]
    pub(super) basis: Basis,
}

/// What ties a hit to its query, in terms that do not depend on the other hits.
#[derive(Debug, Clone, Default)]
pub(super) struct Basis {
    pub sought: Arc<Sought>,
    /// The part of the text that is nearest in meaning.
    pub focus: Range<usize>,
    /// The revision that was found.
    pub seq: Seq,
    /// To the query, on the model's scale.
    pub closeness: Option<f32>,
}

impl Basis {
    pub fn passage<'a>(&self, episode: &'a Episode, max_bytes: usize) -> Passage<'a> {
        self.sought.passage(&episode.text, self.focus.clone(), max_bytes)
    }
}

impl Hit {
    /// The part of the episode's text, at most `max_bytes` long, that best matches the query.
    pub fn passage(&self, max_bytes: usize) -> Passage<'_> {
        self.basis.passage(&self.episode, max_bytes)
    }
}
