//! What an episode that is read again keeps of its earlier reading.

use annals_schemas::name::normal;
use annals_schemas::{Assertion, EpisodeId, Extraction, FactId, Stance};
use foldhash::HashMap;

use crate::timeline::{Timeline, id_begun_by, overlap};

pub(super) struct EarlierReadings {
    /// The attributes that have their ids from each episode.
    named: HashMap<EpisodeId, Vec<(FactId, Assertion)>>,
    /// The quotes that a person has corrected in each, and all that was read in those.
    corrected: HashMap<EpisodeId, (Vec<String>, Vec<Assertion>)>,
}

impl EarlierReadings {
    pub fn of(timeline: &Timeline) -> Self {
        let mut named = HashMap::<_, Vec<_>>::default();
        for edge in timeline.graph().edge_weights().filter(|edge| edge.fact.kind.is_attribute()) {
            let attribute = (edge.fact.id, edge.fact.assertion(Stance::Holds, edge.fact.valid_from));
            edge.named_in.inspect(|&episode| named.entry(episode).or_default().push(attribute));
        }
        let corrected = timeline.corrected.iter().map(|(&episode, it)| {
            let assertions = it.assertions.iter().filter(|assertion| is_among(assertion, &it.quotes));
            (episode, (it.quotes.clone(), assertions.cloned().collect()))
        });
        Self { named, corrected: corrected.collect() }
    }

    pub fn carry_over(&self, Extraction { user, episode, assertions, .. }: &mut Extraction) {
        for (id, old) in self.named.get(episode).into_iter().flatten() {
            let is_same = |new: &Assertion| {
                (new.stance, &new.predicate, &new.qualifier, &new.wing)
                    == (Stance::Holds, &old.predicate, &old.qualifier, &old.wing)
                    && new.kind.is_attribute()
                    && overlap(&normal(&new.object), &normal(&old.object))
            };
            let Some(first) = assertions.iter().position(is_same) else { continue };
            // Another assertion that would give the same id trades with this one.
            let own = id_begun_by(user, &assertions[first]);
            if own != *id {
                assertions.iter_mut().filter(|it| id_begun_by(user, it) == *id).for_each(|it| it.keeps_id = Some(own));
                assertions[first].keeps_id = Some(*id);
            }
        }
        // A correction aims at a clause as it was read. Read in any other way, the clause would escape it.
        if let Some((quotes, earlier)) = self.corrected.get(episode) {
            let is_still_said = |old: &&Assertion| assertions.iter().any(|new| is_among(new, old.quote.as_slice()));
            let kept: Vec<_> = earlier
                .iter()
                .filter(is_still_said)
                .map(|old| Assertion { links: Vec::new(), ..old.clone() })
                .collect();
            assertions.retain(|new| !is_among(new, quotes));
            assertions.splice(..0, kept);
        }
    }
}

/// Whether an assertion's quote holds one of `quotes`, or lies in it.
fn is_among(assertion: &Assertion, quotes: &[String]) -> bool {
    assertion.quote.as_ref().is_some_and(|own| quotes.iter().any(|quote| own.contains(quote) || quote.contains(own)))
}
