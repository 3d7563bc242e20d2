//! The rules that reach from one topic into another: what repeats a claim, replaces it, or was said in one breath with it.

use annals_schemas::{Assertion, FactKind, Relation, Stance};
use foldhash::{HashMap, HashSet};
use petgraph::unionfind::UnionFind;

use super::claims::{AssertionId, Claim, Topic};
use super::rules::Span;

/// Each link whose other end survives: the place of the claim that holds it, the relation, and the other's place.
pub(super) fn links(claims: &[Claim]) -> Vec<(usize, Relation, usize)> {
    if claims.iter().all(|claim| claim.assertion.links.is_empty()) {
        return Vec::new();
    }
    let holding = || claims.iter().enumerate().filter(|(_, claim)| claim.stance == Stance::Holds);
    let places: HashMap<_, _> = holding().map(|(place, it)| (it.group.key_of(it.assertion), place)).collect();
    let links = holding().flat_map(|(place, claim)| claim.assertion.links.iter().map(move |link| (place, link)));
    links.filter_map(|(place, link)| Some((place, link.relation, *places.get(&link.claim)?))).collect()
}

/// Gives all sentences that repeat one another, and the corrections of any of them, one topic.
pub(super) fn merge_repeats(claims: &mut [Claim], links: &[(usize, Relation, usize)]) {
    let mut firsts = HashMap::<&Topic, usize>::default();
    let mut sets = UnionFind::new(claims.len());
    for (place, claim) in claims.iter().enumerate().filter(|(_, claim)| claim.assertion.text.is_some()) {
        sets.union(*firsts.entry(&claim.topic).or_insert(place), place);
    }
    for &(one, _, other) in links.iter().filter(|(_, relation, _)| *relation == Relation::Repeats) {
        if claims[one].topic.is_a_sentence() && claims[other].topic.is_a_sentence() {
            sets.union(one, other);
        }
    }
    for (place, first) in sets.into_labeling().into_iter().enumerate().filter(|(place, first)| place != first) {
        claims[place].topic = claims[first].topic.clone();
    }
}

/// The endings that links bring, from the claims that are `standing`.
pub(super) fn replacements<'a>(
    claims: &[Claim<'a>],
    links: &[(usize, Relation, usize)],
    standing: &HashSet<AssertionId>,
) -> Vec<Claim<'a>> {
    let ending = |&(holder, relation, other): &(usize, Relation, usize)| {
        let (old, new) = match relation {
            Relation::Replaces => (&claims[other], &claims[holder]),
            Relation::ReplacedBy => (&claims[holder], &claims[other]),
            Relation::Repeats => return None,
        };
        // "I sold it two months ago" is rounded, and must not lose to what was said seven weeks ago.
        let time = if new.time > old.time { new.time } else { new.group.evidence.said };
        (standing.contains(&new.id()) && old.topic != new.topic).then(|| new.as_end_of(old, time))
    };
    links.iter().filter_map(ending).collect()
}

/// Whether `sentence` says in more words what `attribute` does. Both were read in one episode.
pub fn restates(sentence: &Assertion, attribute: &Assertion) -> bool {
    let has = |whole: &Option<String>, part: &str| whole.as_ref().is_some_and(|whole| whole.contains(part));
    attribute.kind.is_attribute()
        && attribute.stance == Stance::Holds
        && has(&sentence.text, &attribute.object)
        && attribute.quote.as_ref().is_none_or(|quote| has(&sentence.quote, quote))
}

/// The endings that the end of an attribute brings to the sentences that restate it. An event stays true.
pub(super) fn ended_with_attributes<'a>(
    spans: &[Span<'a>],
    by_id: &HashMap<AssertionId, &Claim<'a>>,
) -> Vec<Claim<'a>> {
    let mut endings = Vec::new();
    for (span, ending) in spans.iter().filter_map(|span| Some((span, span.ended_by?))) {
        for sentence in span.support.iter().flat_map(|attribute| restatements(attribute, by_id)) {
            let lasts = sentence.assertion.kind == FactKind::Event;
            endings.extend((!lasts).then(|| ending.as_end_of(sentence, ending.time.max(sentence.time))));
        }
    }
    endings
}

/// The sentences that restate `attribute`.
pub(super) fn restatements<'a, 'c>(
    attribute: &Claim<'a>,
    by_id: &HashMap<AssertionId, &'c Claim<'a>>,
) -> Vec<&'c Claim<'a>> {
    let others = attribute.group.assertions.iter().enumerate().filter(|(_, it)| restates(it, attribute.assertion));
    others.filter_map(|(index, _)| by_id.get(&(attribute.id().0, index)).copied()).collect()
}
