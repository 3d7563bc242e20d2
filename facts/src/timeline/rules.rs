//! The rules of expiry: how the claims on one topic become stretches of time.

use annals_schemas::{Stance, Time};
use foldhash::{HashMap, HashSet};

use super::claims::{Claim, Order};
use super::names::overlap;

/// One value's unbroken stay in one slot.
pub(super) struct Span<'a> {
    /// In order, and never empty.
    pub support: Vec<&'a Claim<'a>>,
    pub ended_by: Option<&'a Claim<'a>>,
}

impl<'a> Span<'a> {
    pub fn first(&self) -> &'a Claim<'a> {
        self.support[0]
    }

    fn end(&self) -> Option<Time> {
        self.ended_by.map(|claim| claim.time)
    }
}

/// What is left of one topic's claims once people's corrections have had their way, in order.
pub(super) fn survivors<'a>(mut claims: Vec<&'a Claim<'a>>) -> Vec<&'a Claim<'a>> {
    claims.sort_unstable_by_key(|claim| claim.order());
    let is_a_correction = |claim: &&Claim| claim.is_a_persons() && claim.stance != Stance::Holds;
    let mut corrections: Vec<_> = claims.iter().copied().filter(is_a_correction).collect();
    corrections.sort_unstable_by_key(|correction| correction.group.source_id);
    for correction in corrections {
        let is_contested = |claim: &Claim| {
            claim.aim() == correction.aim() && claim.stance == Stance::Holds && claim.predates(correction)
        };
        if correction.stance == Stance::Retracted {
            // It meant a fact as that stood then, which a later statement may since have parted in two.
            let known = claims.iter().copied().filter(|claim| !claim.is_a_persons() || claim.predates(correction));
            let support = retracted(spans(&Vec::from_iter(known)), correction);
            claims.retain(|claim| !(is_contested(claim) && support.contains(&claim.order())));
        } else {
            // What was said before the person ended the fact cannot bring it back.
            claims.retain(|claim| !(is_contested(claim) && claim.time > correction.time));
        }
    }
    claims
}

/// The claims that a retraction means: those of the spans asserted at its time, or else of the one that held then.
fn retracted(mut spans: Vec<Span>, retraction: &Claim) -> HashSet<Order> {
    let time = retraction.time;
    let was_asserted = |span: &Span| span.support.iter().any(|claim| claim.group.evidence.said == time);
    spans.retain(|span| span.first().aim() == retraction.aim());
    if spans.iter().any(was_asserted) {
        spans.retain(was_asserted);
    } else {
        spans.retain(|span| span.first().assertion.time <= time && span.end().is_none_or(|end| time < end));
    }
    spans.iter().flat_map(|span| &span.support).map(|claim| claim.order()).collect()
}

/// The spans that one topic's claims come to. They must be in order.
pub(super) fn spans<'a>(claims: &[&'a Claim<'a>]) -> Vec<Span<'a>> {
    let mut builder = SpanBuilder::default();
    for claim in claims {
        match claim.stance {
            Stance::Holds => builder.hold(claim),
            Stance::Ended => builder.end(claim),
            Stance::Retracted => {}
        }
    }
    builder.spans
}

/// The spans so far, as the claims are taken in order.
#[derive(Default)]
struct SpanBuilder<'a> {
    spans: Vec<Span<'a>>,
    /// The last span of each slot and value.
    latest: HashMap<(Option<&'a str>, &'a str), usize>,
    /// Each slot's spans that have not ended.
    open: HashMap<Option<&'a str>, Vec<usize>>,
}

impl<'a> SpanBuilder<'a> {
    fn hold(&mut self, claim: &'a Claim<'a>) {
        let open = self.open.entry(claim.qualifier.as_deref()).or_default();
        if claim.assertion.exclusive {
            // Whatever a model makes of it, something of Acme's is no rival to Acme.
            let owner = claim.value.split_once("'s ").filter(|_| claim.is_a_models()).map(|(owner, _)| owner);
            open.retain(|&span| {
                let span = &mut self.spans[span];
                span.ended_by = (owner != Some(&span.first().value)).then_some(claim);
                span.ended_by.is_none()
            });
        }
        // A value that holds from the very moment at which it ended never stopped.
        let goes_on = |&span: &usize| self.spans[span].end().is_none_or(|end| end == claim.time);
        match self.latest.get(&claim.aim()).copied().filter(goes_on) {
            Some(span) => {
                self.spans[span].support.push(claim);
                if self.spans[span].ended_by.take().is_some() {
                    open.push(span);
                }
            }
            None => {
                self.latest.insert(claim.aim(), self.spans.len());
                open.push(self.spans.len());
                self.spans.push(Span { support: vec![claim], ended_by: None });
            }
        }
    }

    fn end(&mut self, ending: &'a Claim<'a>) {
        let (named, is_loose) = (self.latest.get(&ending.aim()).copied(), ending.is_loose());
        let reaches = |slot: Option<&str>| ending.qualifier.is_none() || ending.qualifier.as_deref() == slot;
        for (_, open) in self.open.iter_mut().filter(|(slot, _)| reaches(**slot)) {
            open.retain(|&span| {
                let is_meant =
                    Some(span) == named || (is_loose && overlap(&ending.value, &self.spans[span].first().value));
                if is_meant {
                    self.spans[span].ended_by = Some(ending);
                }
                !is_meant
            });
        }
    }
}
