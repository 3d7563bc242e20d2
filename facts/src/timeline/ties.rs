//! Which claims can bear on one another. Every rule by which one claim affects another's fact has a [`Tie`] here.

use std::collections::BTreeSet;
use std::hash::BuildHasher;

use annals_schemas::{FactId, Seq, Stance, UserId};
use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::claims::{AssertionId, Claim, Topic, id_begun_by};
use super::links::restates;

/// Something that claims have in common. It binds them all together as soon as one of them acts on it.
#[derive(Hash)]
enum Tie<'a> {
    /// Those of one value in one slot make up its facts.
    Value(&'a Topic, (Option<&'a str>, &'a str)),
    /// An exclusive value ends the others.
    Slot(&'a Topic, Option<&'a str>),
    /// A loose ending may mean any value.
    Topic(&'a Topic),
    /// A link names a claim by its key.
    Key(&'a str),
    /// A sentence goes with the attribute that it restates.
    Restated(AssertionId),
    /// A person's ending is succeeded by what they stated in the same commit, at this microsecond.
    Commit(i64),
    /// Facts may vie for an id, and a pin names them by it.
    Id(FactId),
}

/// A tie's hash. Two ties that share one only bind more claims than they need.
type TieHash = u64;

/// The ties of one user's claims.
#[derive(Default)]
pub(super) struct Ties {
    members: BTreeSet<(TieHash, AssertionId)>,
    /// How many claims act on each, if any do.
    acting: HashMap<TieHash, usize>,
}

impl Ties {
    pub fn add(&mut self, user: &UserId, claim: &Claim) {
        for (tie, acts) in ties_of(user, claim) {
            self.members.insert((tie, claim.id()));
            if acts {
                *self.acting.entry(tie).or_default() += 1;
            }
        }
    }

    pub fn remove(&mut self, user: &UserId, claim: &Claim) {
        for (tie, acts) in ties_of(user, claim) {
            self.members.remove(&(tie, claim.id()));
            if acts && let Some(others @ 1..) = self.acting.remove(&tie).map(|count| count - 1) {
                self.acting.insert(tie, others);
            }
        }
    }

    /// The claims of `seeds` and all that are bound to them, however indirectly, in the order of the log.
    pub fn bound_to<'a>(
        &self,
        user: &UserId,
        seeds: impl Iterator<Item = AssertionId>,
        claim_of: impl Fn(AssertionId) -> Claim<'a>,
    ) -> Vec<Claim<'a>> {
        let (mut reached, mut followed, mut claims) = (HashSet::default(), HashSet::default(), Vec::new());
        let mut waiting = Vec::from_iter(seeds.filter(|&id| reached.insert(id)));
        while let Some(claim) = waiting.pop().map(&claim_of) {
            for (tie, _) in ties_of(user, &claim) {
                if self.acting.contains_key(&tie) && followed.insert(tie) {
                    let members = self.members.range((tie, (Seq::default(), 0))..).take_while(|it| it.0 == tie);
                    waiting.extend(members.map(|&(_, id)| id).filter(|&id| reached.insert(id)));
                }
            }
            claims.push(claim);
        }
        claims.sort_unstable_by_key(Claim::id);
        claims
    }
}

/// Each tie that a claim has, and whether it acts on it.
fn ties_of(user: &UserId, claim: &Claim) -> Vec<(TieHash, bool)> {
    let Claim { assertion, group, topic, .. } = claim;
    let key = group.key_of(assertion);
    let mut ties = vec![(Tie::Key(&key), false), (Tie::Id(id_begun_by(user, assertion)), true)];
    ties.extend(assertion.links.iter().map(|link| (Tie::Key(&link.claim), true)));
    ties.push((Tie::Topic(topic), topic.is_a_sentence() || claim.is_loose()));
    if !topic.is_a_sentence() {
        ties.push((Tie::Value(topic, claim.aim()), true));
        ties.push((Tie::Slot(topic, claim.qualifier.as_deref()), assertion.exclusive));
    }
    if claim.is_a_persons() {
        ties.push((Tie::Commit(group.evidence.recorded.unix_micros()), claim.stance != Stance::Holds));
    }
    ties.extend(assertion.kind.is_attribute().then(|| (Tie::Restated(claim.id()), false)));
    let restated = group.assertions.iter().enumerate().filter(|(_, attribute)| restates(assertion, attribute));
    ties.extend(restated.map(|(index, _)| (Tie::Restated((group.event, index)), true)));
    ties.into_iter().map(|(tie, acts)| (FixedState::default().hash_one(tie), acts)).collect()
}
