//! Relates what has just been read to what is already known of a user.

mod claim;
mod index;
mod neighbours;
mod rereading;

use std::sync::Arc;
use std::time::Duration;

use annals_schemas::{Assertion, Extraction, FactKind, Link, Relation, Stance};

use self::claim::Claim;
pub use self::index::LinkIndex;
use self::neighbours::Neighbours;
use crate::timeline::{Occasion, Timeline, claim_key};
use crate::{ExtractError, Extractor, Pair, Verdict};

/// A link is made to this many of a fact's occasions, so that it outlives the forgetting of one.
const LINKED_OCCASIONS: usize = 3;

/// One user's facts, and what has been read for that user since.
pub struct Known {
    neighbours: Neighbours,
}

impl Known {
    /// What `timeline` holds. `index` must be level with it.
    pub fn new(timeline: Arc<Timeline>, index: Arc<LinkIndex>) -> Self {
        Self { neighbours: Neighbours::new(timeline, index) }
    }

    /// Has `extractor` compare each assertion with its nearest facts, adds the verdicts to it, and comes to know it.
    ///
    /// If the episode was read before, its facts keep their ids, and a clause that a person corrected stays as it was.
    pub async fn link(&mut self, extractor: &dyn Extractor, extraction: &mut Extraction) -> Result<(), ExtractError> {
        let Neighbours { timeline, index, .. } = &self.neighbours;
        rereading::carry_over(timeline, index, extraction);
        let Extraction { episode, source, said, assertions, .. } = extraction;
        let occasion = |it: &Assertion| Occasion {
            said: *said,
            source: *source,
            episode: Some(*episode),
            key: claim_key(*episode, it),
        };
        let holding = assertions.iter().enumerate().filter(|(_, it)| it.stance == Stance::Holds);
        let claims: Vec<_> = holding.map(|(index, it)| (index, Claim::new(it, vec![occasion(it)], timeline))).collect();

        let (mut pairs, mut asked) = (Vec::new(), Vec::new());
        for (index, new) in &claims {
            for known in self.neighbours.nearest(new) {
                let others = known.occasions.iter().filter(|it| it.episode != Some(*episode));
                let (before, after): (Vec<_>, Vec<_>) = others.partition(|it| (it.said, it.source) < (*said, *source));
                let sides = [
                    (Relation::Replaces, [known, new], Vec::from_iter(before.into_iter().rev().take(LINKED_OCCASIONS))),
                    (Relation::ReplacedBy, [new, known], Vec::from_iter(after.into_iter().take(LINKED_OCCASIONS))),
                ];
                for (relation, both, occasions) in sides {
                    let Some(nearest) = occasions.first() else { continue };
                    let apart = Duration::from_micros(nearest.said.unix_micros().abs_diff(said.unix_micros()));
                    let pair = Pair { texts: texts(both), kinds: both.map(|it| it.kind), apart };
                    let (may_repeat, may_end) = (may_repeat(both), pair.can_end() && may_end(both));
                    if may_repeat || may_end {
                        asked.push((*index, relation, occasions, may_repeat, may_end));
                        pairs.push(pair);
                    }
                }
            }
        }
        let verdicts = if pairs.is_empty() { Vec::new() } else { extractor.compare(&pairs).await? };
        for ((index, relation, occasions, may_repeat, may_end), verdict) in asked.into_iter().zip(verdicts) {
            let relation = match verdict {
                Verdict::Same if may_repeat => Relation::Repeats,
                Verdict::Replaces if may_end => relation,
                _ => continue,
            };
            assertions[index].links.extend(occasions.iter().map(|it| Link { relation, claim: it.key.clone() }));
        }
        claims.into_iter().for_each(|(_, claim)| self.neighbours.add(claim));
        Ok(())
    }
}

/// A name that both facts are about makes them seem more alike than they are, so it is left out.
fn texts(both: [&Claim; 2]) -> [String; 2] {
    let is_shared = both[0].subject == both[1].subject && both.iter().all(|it| it.text.starts_with(&it.name));
    both.map(|it| if is_shared { it.text.replace(&it.name, Assertion::USER) } else { it.text.clone() })
}

/// Whatever a model says, sentences are one only if they are of one subject and kind, and have the same figures.
fn may_repeat([earlier, later]: [&Claim; 2]) -> bool {
    let figures =
        |claim: &'_ Claim| Vec::from_iter(claim.stems.iter().filter(|it| it.contains(char::is_numeric)).cloned());
    !earlier.kind.is_attribute()
        && (earlier.kind, &earlier.subject) == (later.kind, &later.subject)
        && figures(earlier) == figures(later)
}

/// A slot has its own rules, so only a sentence that names an attribute's value can end it.
fn may_end([earlier, later]: [&Claim; 2]) -> bool {
    match earlier.kind {
        FactKind::Attribute => {
            !later.kind.is_attribute() && earlier.value.iter().any(|stem| later.stems.contains(stem))
        }
        _ => earlier.stems != later.stems,
    }
}
