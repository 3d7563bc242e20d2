//! What linking needs of a timeline, kept from one reading to the next.

use std::sync::Arc;

use annals_schemas::{Assertion, EpisodeId, Stance};
use foldhash::HashMap;

use super::claim::Claim;
use crate::timeline::{Edge, Serial, Timeline};

/// One timeline's facts, by their words and their episodes. It still lists serials that have gone out of use.
#[derive(Clone, Default)]
pub struct LinkIndex {
    pub(super) claims: HashMap<Serial, Arc<Claim>>,
    pub(super) by_stem: HashMap<String, Vec<Serial>>,
    /// The attributes that have their ids from each episode.
    pub(super) named_in: HashMap<EpisodeId, Vec<Serial>>,
    next: Serial,
}

impl LinkIndex {
    /// Takes in the facts that `timeline` has gained since the last call, which was with the same one.
    pub fn catch_up(&mut self, timeline: &Timeline) {
        for Edge { fact, serial, occasions, named_in, .. } in timeline.edges_from(self.next) {
            let assertion =
                Assertion { entities: fact.entities.clone(), ..fact.assertion(Stance::Holds, fact.valid_from) };
            let claim = Claim::new(&assertion, occasions.clone(), timeline);
            for stem in &claim.stems {
                self.by_stem.entry(stem.clone()).or_default().push(*serial);
            }
            if let Some(episode) = named_in.filter(|_| fact.kind.is_attribute()) {
                self.named_in.entry(episode).or_default().push(*serial);
            }
            self.claims.insert(*serial, Arc::new(claim));
        }
        self.next = timeline.serials().end;
    }
}
