//! Chooses the few predicates whose questions a passage is worth asking.

use annals_workers::{Predicate, Vocabulary};

use super::subject::{Passage, Subject};
use crate::model::Embedder;
use crate::model::error::Result;

/// A passage that has none of a predicate's cues must be this near to one of its examples.
const NEAR: f32 = 0.36;
/// A cue counts for as much as this much more nearness.
const CUE: f32 = 0.25;
const MAX_ROUTES: usize = 3;

pub(super) struct Router {
    embedder: Embedder,
    topics: Vec<Topic>,
}

/// A predicate, with the vectors of its examples.
pub(super) struct Topic {
    pub name: String,
    pub predicate: Predicate,
    examples: Vec<Vec<f32>>,
}

/// A topic that a passage may speak of.
#[derive(Clone, Copy)]
pub(super) struct Route<'a> {
    pub topic: &'a Topic,
    pub is_cued: bool,
    /// The cosine to the nearest example.
    pub nearness: f32,
}

impl Route<'_> {
    pub fn promise(&self) -> f32 {
        if self.is_cued { self.nearness.max(NEAR) + CUE } else { self.nearness }
    }
}

impl Router {
    pub fn new(embedder: Embedder, vocabulary: &Vocabulary) -> Result<Self> {
        let topic = |(name, predicate): (&str, &Predicate)| {
            let examples = embed(&embedder, predicate.examples.iter())?;
            Ok(Topic { name: name.to_owned(), predicate: predicate.clone(), examples })
        };
        let topics = vocabulary.iter().map(topic).collect::<Result<_>>()?;
        Ok(Self { embedder, topics })
    }

    /// Each passage's routes, the likeliest first.
    pub fn routes(&self, passages: &[Passage]) -> Result<Vec<Vec<Route<'_>>>> {
        let vectors = embed(&self.embedder, passages.iter().map(|passage| &passage.text))?;
        Ok(passages.iter().zip(vectors).map(|(passage, vector)| self.route(passage, &vector)).collect())
    }

    fn route(&self, passage: &Passage, vector: &[f32]) -> Vec<Route<'_>> {
        let cosine = |example: &Vec<f32>| example.iter().zip(vector).map(|(a, b)| a * b).sum();
        let routes = self.topics.iter().map(|topic| Route {
            topic,
            is_cued: topic.predicate.is_cued_by(passage.text.trim_end_matches('.')),
            nearness: topic.examples.iter().map(cosine).fold(0.0, f32::max),
        });
        let is_open = |route: &Route| match passage.subject {
            Subject::Speaker { .. } | Subject::Acquaintance(_) => route.is_cued || route.nearness >= NEAR,
            Subject::Possession { .. } => route.is_cued || route.nearness >= NEAR,
            Subject::Name(_) => route.is_cued && !route.topic.predicate.is_of_projects(),
            Subject::Thing => route.is_cued && route.topic.predicate.is_of_projects(),
            Subject::Unstated => route.is_cued,
        };
        let mut routes: Vec<_> = routes.filter(is_open).collect();
        routes.sort_by(|a, b| b.promise().total_cmp(&a.promise()));
        routes.truncate(MAX_ROUTES);
        routes
    }
}

fn embed<'a>(embedder: &Embedder, texts: impl Iterator<Item = &'a String>) -> Result<Vec<Vec<f32>>> {
    let chunks = embedder.embed_documents(&texts.map(String::as_str).collect::<Vec<_>>())?;
    Ok(chunks.into_iter().map(|mut chunks| chunks.swap_remove(0).vector).collect())
}
