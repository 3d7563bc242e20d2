//! Chooses the few predicates whose questions a passage is worth asking.

use annals_infer::Result;
use annals_infer::{Embedder, LocalEmbedder};

use super::subject::{Passage, Subject};
use crate::{Predicate, Vocabulary};

/// A passage that has none of a predicate's cues must be this near to one of its examples.
const NEAR: f32 = 0.36;
/// A cue counts for as much as this much more nearness.
const CUE: f32 = 0.25;
const MAX_ROUTES: usize = 4;
/// By how much a compound's modifier must be more typical than its head for the resemblance to be the modifier's.
const OUTWEIGHS_HEAD: f32 = 0.3;

type Vector = Vec<f32>;

pub(super) struct Router {
    embedder: LocalEmbedder,
    topics: Vec<Topic>,
}

/// A predicate, with the vectors of its examples and its typical values.
pub(super) struct Topic {
    pub name: String,
    pub predicate: Predicate,
    examples: Vec<Vector>,
    typical: Vec<Vector>,
}

impl Topic {
    /// The cosine of `value` to the nearest typical one, if there are any.
    pub fn typicality(&self, value: &Vector) -> Option<f32> {
        self.typical.iter().map(|typical| cosine(typical, value)).reduce(f32::max)
    }
}

/// A topic that a passage may speak of.
#[derive(Clone, Copy)]
pub(super) struct Route<'a> {
    pub topic: &'a Topic,
    pub is_cued: bool,
    /// The cosine to the nearest example, or [`NEAR`] if that is more.
    pub nearness: f32,
}

impl Router {
    pub fn new(embedder: LocalEmbedder, vocabulary: &Vocabulary) -> Result<Self> {
        let mut router = Self { embedder, topics: Vec::new() };
        for (name, predicate) in vocabulary.iter() {
            let examples = router.embed(predicate.examples.iter().map(String::as_str))?;
            let typical = router.embed(predicate.typical.iter().map(String::as_str))?;
            router.topics.push(Topic { name: name.to_owned(), predicate: predicate.clone(), examples, typical });
        }
        Ok(router)
    }

    /// Each passage's routes, the likeliest first.
    pub fn routes(&self, passages: &[Passage]) -> Result<Vec<Vec<Route<'_>>>> {
        let vectors = self.embed(passages.iter().map(|passage| passage.text.as_str()))?;
        Ok(passages.iter().zip(vectors).map(|(passage, vector)| self.route(passage, &vector)).collect())
    }

    /// Whether a compound is of the topic's kind only by a word that describes it, as with "cat litter box".
    pub fn only_sounds_typical(&self, topic: &Topic, value: &str) -> Result<bool> {
        let is_a_compound = value.rsplit_once(' ').is_some_and(|(_, head)| head.chars().all(char::is_lowercase));
        if !is_a_compound || topic.typical.is_empty() {
            return Ok(false);
        }
        let words = self.embed(value.split(' '))?;
        let mut cosines = words.iter().rev().filter_map(|word| topic.typicality(word));
        Ok(cosines.next().is_some_and(|head| cosines.any(|modifier| modifier - head > OUTWEIGHS_HEAD)))
    }

    /// The unit vector of the start of each text.
    pub fn embed<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> Result<Vec<Vector>> {
        let chunks = self.embedder.embed_documents(&texts.into_iter().collect::<Vec<_>>())?;
        Ok(chunks.into_iter().map(|mut chunks| chunks.swap_remove(0).vector).collect())
    }

    fn route(&self, passage: &Passage, vector: &Vector) -> Vec<Route<'_>> {
        let routes = self.topics.iter().map(|topic| Route {
            topic,
            is_cued: topic.predicate.is_cued_by(passage.words()),
            nearness: topic.examples.iter().map(|example| cosine(example, vector)).fold(NEAR, f32::max),
        });
        let is_open = |&Route { topic, is_cued, nearness }: &Route| {
            let (is_near, is_of_projects) = (nearness > NEAR, topic.predicate.is_of_projects());
            match passage.subject {
                Subject::Speaker { .. } | Subject::Role | Subject::Acquaintance(_) => is_cued || is_near,
                Subject::Possession { .. } => is_cued || (is_near && is_of_projects),
                Subject::Name(_) => is_cued && !is_of_projects,
                Subject::Thing => is_cued && is_of_projects,
                Subject::Unstated => is_cued && topic.predicate.ending.is_some(),
            }
        };
        let promise = |route: &Route| route.nearness + CUE * f32::from(route.is_cued);
        let mut routes: Vec<_> = routes.filter(is_open).collect();
        routes.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
        routes.truncate(MAX_ROUTES);
        routes
    }
}

pub(super) fn cosine(a: &Vector, b: &Vector) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}
