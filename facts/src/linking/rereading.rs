//! What an episode that is read again keeps of its earlier reading.

use annals_schemas::name::normal;
use annals_schemas::{Assertion, Extraction, Stance};

use super::index::LinkIndex;
use crate::timeline::{Timeline, id_begun_by, overlap};

pub(super) fn carry_over(
    timeline: &Timeline,
    index: &LinkIndex,
    Extraction { user, episode, assertions, .. }: &mut Extraction,
) {
    for place in timeline.places_of(index.named_in.get(episode).map_or(&[], Vec::as_slice)) {
        let old = &timeline.at(place).fact;
        let id = &old.id;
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
    if let Some(corrected) = timeline.corrected.get(episode) {
        let quotes = &Vec::from_iter(corrected.assertions().filter_map(|(it, _)| it.quote.clone()));
        let is_still_said = |old: &&Assertion| assertions.iter().any(|new| is_among(new, old.quote.as_slice()));
        let kept: Vec<_> = corrected
            .all_that_was_read()
            .iter()
            .filter(|old| is_among(old, quotes))
            .filter(is_still_said)
            .map(|old| Assertion { links: Vec::new(), ..old.clone() })
            .collect();
        assertions.retain(|new| !is_among(new, quotes));
        assertions.splice(..0, kept);
    }
}

/// Whether an assertion's quote holds one of `quotes`, or lies in it.
fn is_among(assertion: &Assertion, quotes: &[String]) -> bool {
    assertion.quote.as_ref().is_some_and(|own| quotes.iter().any(|quote| own.contains(quote) || quote.contains(own)))
}
