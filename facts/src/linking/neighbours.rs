//! Finds the few facts that a new one may bear on, by the rare words that they share.

use std::sync::Arc;

use foldhash::HashMap;

use super::claim::Claim;
use super::index::LinkIndex;
use crate::timeline::Timeline;

/// How many facts a new one is compared with.
const NEAREST: usize = 6;
/// Of the facts that have a word, only this many of the latest are looked at.
const FACTS_A_WORD: usize = 500;

/// A timeline's facts, and the claims that were read since. Those have the places after the facts'.
pub(super) struct Neighbours {
    pub timeline: Arc<Timeline>,
    pub index: Arc<LinkIndex>,
    fresh: Vec<Claim>,
    fresh_by_stem: HashMap<String, Vec<usize>>,
}

impl Neighbours {
    pub fn new(timeline: Arc<Timeline>, index: Arc<LinkIndex>) -> Self {
        Self { timeline, index, fresh: Vec::new(), fresh_by_stem: HashMap::default() }
    }

    pub fn add(&mut self, claim: Claim) {
        let place = self.count();
        for stem in &claim.stems {
            self.fresh_by_stem.entry(stem.clone()).or_default().push(place);
        }
        self.fresh.push(claim);
    }

    /// Ended facts count too, so that a chain of changes holds when one in its middle is forgotten.
    pub fn nearest(&self, new: &Claim) -> impl Iterator<Item = &Claim> {
        let mut scores = HashMap::<usize, f32>::default();
        for mut holders in new.stems.iter().map(|stem| self.holding(stem)) {
            let rarity = (self.count() as f32 / holders.len() as f32).ln_1p();
            if holders.len() > FACTS_A_WORD {
                holders.select_nth_unstable_by(FACTS_A_WORD, |a, b| b.cmp(a));
            }
            holders.iter().take(FACTS_A_WORD).for_each(|&place| *scores.entry(place).or_default() += rarity);
        }
        let scored = scores.into_iter().filter(|&(place, _)| self.at(place).may_concern(new));
        let mut ranked: Vec<_> =
            scored.map(|(place, score)| (score / (self.at(place).stems.len() as f32).sqrt(), place)).collect();
        ranked.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)));
        ranked.into_iter().take(NEAREST).map(|(_, place)| self.at(place))
    }

    fn count(&self) -> usize {
        self.timeline.len() + self.fresh.len()
    }

    /// The places of those that have a word, in no order.
    fn holding(&self, stem: &str) -> Vec<usize> {
        let serials = self.index.by_stem.get(stem).into_iter().flatten();
        let facts = serials.filter_map(|&serial| self.timeline.place_of_serial(serial));
        facts.chain(self.fresh_by_stem.get(stem).into_iter().flatten().copied()).collect()
    }

    fn at(&self, place: usize) -> &Claim {
        match place.checked_sub(self.timeline.len()) {
            Some(fresh) => &self.fresh[fresh],
            None => &self.index.claims[&self.timeline.at(place).serial],
        }
    }
}
