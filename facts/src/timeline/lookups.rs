//! What is asked of a timeline about single facts.

use annals_schemas::limits::MAX_NAME_BYTES;
use annals_schemas::name::{normal, same};
use annals_schemas::{Assertion, EpisodeId, Evidence, Explanation, Fact, FactId, Link, Origin, Relation, Stance, Time};

use super::graph::{Edge, Grounds, Timeline};

/// What became of the facts between two timelines.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Difference {
    /// Facts that were not there before.
    pub new: usize,
    /// Facts that have an end and had none, including new ones that a later fact had already replaced.
    pub expired: usize,
}

impl Timeline {
    /// Every fact, with the assertions that make it what it is.
    pub fn facts_with_grounds(&self) -> impl Iterator<Item = (&Fact, &Grounds)> {
        self.edges().map(|edge| (&edge.fact, &edge.grounds))
    }

    /// What links call each claim that is evidence for a fact.
    pub fn claim_keys(&self) -> impl Iterator<Item = &str> {
        self.edges().flat_map(|edge| &edge.occasions).map(|occasion| occasion.key.as_str())
    }

    /// The fact with this id, ended or not.
    pub fn fact(&self, id: FactId) -> Option<&Fact> {
        self.edge(id).map(|edge| &edge.fact)
    }

    fn edge(&self, id: FactId) -> Option<&Edge> {
        self.place_of(id).map(|place| self.at(place))
    }

    /// The facts whose subject is `subject`, ended or not, latest first.
    pub fn facts_of(&self, subject: &str) -> impl Iterator<Item = &Fact> {
        self.entity(subject).into_iter().flat_map(move |subject| {
            let naming = self.naming(subject).rev().map(|place| self.at(place));
            naming.filter(move |edge| edge.entities[0] == subject).map(|edge| &edge.fact)
        })
    }

    /// The latest fact of `assertion`'s slot and value that had begun by its time.
    pub fn fact_for(&self, assertion: &Assertion) -> Option<&Fact> {
        let slot =
            |qualifier: &Option<String>, wing: &Option<String>| [qualifier, wing].map(|it| it.as_deref().map(normal));
        if let Some(text) = &assertion.text {
            // A fuller wording may stand for this one.
            let is_stated = |it: &Evidence| it.origin == Origin::Stated && it.said == assertion.time;
            let own = || {
                let facts = (0..self.begun_by(assertion.time)).rev().map(|place| &self.at(place).fact);
                facts
                    .filter(|fact| !fact.kind.is_attribute() && slot(&None, &fact.wing) == slot(&None, &assertion.wing))
            };
            let worded = own().find(|fact| same(&fact.text, text));
            return worded.or_else(|| own().find(|fact| fact.evidence.iter().any(is_stated)));
        }
        let ends = [self.entity(&assertion.subject)?, self.entity(&assertion.object)?];
        let rarer = ends.into_iter().min_by_key(|&entity| self.naming(entity).len())?;
        let links = |Edge { entities, .. }: &&Edge| [entities[0], *entities.get(1).unwrap_or(&entities[0])] == ends;
        self.naming(rarer).rev().map(|place| self.at(place)).filter(links).map(|edge| &edge.fact).find(|fact| {
            fact.kind.is_attribute()
                && fact.predicate == assertion.predicate
                && slot(&fact.qualifier, &fact.wing) == slot(&assertion.qualifier, &assertion.wing)
                && fact.valid_from <= assertion.time
        })
    }

    /// The attributes that rest on nothing but a sentence's own clauses.
    pub fn attributes_within<'a>(&'a self, sentence: &'a Fact) -> impl Iterator<Item = &'a Fact> {
        let is_within = |part: &Evidence| {
            let holds = |whole: &Evidence| {
                whole.quote.as_ref().zip(part.quote.as_ref()).is_some_and(|(whole, it)| whole.contains(it))
            };
            sentence.evidence.iter().any(|whole| whole.episode == part.episode && holds(whole))
        };
        let restated =
            self.facts_of(&sentence.subject).filter(|it| it.kind.is_attribute() && sentence.text.contains(&it.object));
        restated.filter(move |it| !sentence.kind.is_attribute() && it.evidence.iter().all(is_within))
    }

    /// What was read in an episode and, by a person's word, was never true.
    pub fn retracted_in(&self, episode: EpisodeId) -> Vec<String> {
        let corrected = self.corrected.get(&episode).into_iter().flat_map(|it| it.assertions());
        corrected.filter(|&(_, is_retracted)| is_retracted).map(|(assertion, _)| assertion.sentence()).collect()
    }

    /// The links with which a statement replaces a fact.
    pub fn links_replacing(&self, id: FactId) -> impl Iterator<Item = Link> {
        let occasions = self.edge(id).into_iter().flat_map(|edge| &edge.occasions);
        occasions.map(|occasion| Link { relation: Relation::Replaces, claim: occasion.key.clone() })
    }

    /// What ends or retracts a fact: one assertion for each of its wordings, so that each can be forgotten alone.
    pub fn overruling(&self, fact: &Fact, stance: Stance, time: Time) -> Vec<Assertion> {
        let own = Assertion { keeps_id: (stance == Stance::Ended).then_some(fact.id), ..fact.assertion(stance, time) };
        let others = self.edge(fact.id).into_iter().flat_map(|edge| &edge.other_wordings);
        let worded = |text: &String| {
            let (predicate, object) = ("says".to_owned(), text[..text.floor_char_boundary(MAX_NAME_BYTES)].to_owned());
            Assertion { text: Some(text.clone()), predicate, object, ..own.clone() }
        };
        [own.clone()].into_iter().chain(others.map(worded)).collect()
    }

    /// A fact with the facts on either side of it, but not yet its episodes.
    pub fn explain(&self, id: FactId) -> Option<Explanation> {
        let successor = |fact: &Fact| fact.ended_by.as_ref()?.replaced_by;
        let mut explanation = Explanation::from(self.fact(id)?.clone());
        explanation.replaced = self.facts().filter(|fact| successor(fact) == Some(id)).cloned().collect();
        explanation.replaced_by = successor(&explanation.fact).and_then(|id| self.fact(id)).cloned();
        Some(explanation)
    }

    /// What has become of the facts since an earlier timeline.
    pub fn since(&self, before: &Self) -> Difference {
        let was_ended = |fact: &Fact| before.fact(fact.id).is_some_and(|earlier| earlier.ended_by.is_some());
        Difference {
            new: self.facts().filter(|fact| before.fact(fact.id).is_none()).count(),
            expired: self.facts().filter(|fact| fact.ended_by.is_some() && !was_ended(fact)).count(),
        }
    }
}
