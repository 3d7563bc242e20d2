//! Chooses the few predicates whose questions a passage is worth asking.

use annals_infer::{LocalEmbedder, Result};

use super::passage::{Passage, Subject};
use crate::local::vectors::{Vector, cosine, embed};
use crate::{Predicate, Vocabulary};

/// A passage that has none of a predicate's cues must be this near to one of its examples.
const NEAR: f32 = 0.36;
/// A cue counts for as much as this much more nearness.
const CUE: f32 = 0.25;
const MAX_ROUTES: usize = 4;
/// By how much a compound's modifier must be more typical than its head for the resemblance to be the modifier's.
const OUTWEIGHS_HEAD: f32 = 0.3;

pub(in crate::local) struct Router {
    topics: Vec<Topic>,
}

/// A predicate, with the vectors of its examples and its typical values.
pub(super) struct Topic {
    pub name: String,
    pub predicate: Predicate,
    is_own: bool,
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
    pub fn new(embedder: &LocalEmbedder, vocabulary: &Vocabulary) -> Result<Self> {
        let topic = |(name, predicate): (&str, &Predicate)| {
            let examples = embed(embedder, predicate.examples.iter().map(String::as_str))?;
            let typical = embed(embedder, predicate.typical.iter().map(String::as_str))?;
            Ok(Topic {
                name: name.to_owned(),
                predicate: predicate.clone(),
                is_own: vocabulary.is_own(name),
                examples,
                typical,
            })
        };
        Ok(Self { topics: vocabulary.iter().map(topic).collect::<Result<_>>()? })
    }

    /// A passage's routes, the likeliest first.
    pub(super) fn routes(&self, embedder: &LocalEmbedder, passage: &Passage) -> Result<Vec<Route<'_>>> {
        if !passage.is_lasting && !self.topics.iter().any(|topic| topic.is_own) {
            return Ok(Vec::new());
        }
        Ok(self.route(passage, &embed(embedder, [passage.text.as_str()])?[0]))
    }

    /// Whether a compound is of the topic's kind only by a word that describes it, as with "cat litter box".
    pub(super) fn only_sounds_typical(embedder: &LocalEmbedder, topic: &Topic, value: &str) -> Result<bool> {
        let is_a_compound = value.rsplit_once(' ').is_some_and(|(_, head)| head.chars().all(char::is_lowercase));
        if !is_a_compound || topic.typical.is_empty() {
            return Ok(false);
        }
        let words = embed(embedder, value.split(' '))?;
        let mut cosines = words.iter().rev().filter_map(|word| topic.typicality(word));
        Ok(cosines.next().is_some_and(|head| cosines.any(|modifier| modifier - head > OUTWEIGHS_HEAD)))
    }

    fn route(&self, passage: &Passage, vector: &Vector) -> Vec<Route<'_>> {
        let routes = self.topics.iter().filter(|topic| passage.is_lasting || topic.is_own).map(|topic| Route {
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
