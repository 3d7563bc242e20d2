//! Brings a timeline level with more events, at a cost that follows the facts that those bear on.

use std::mem::take;

use annals_schemas::UserId;

use super::claims::{AssertionId, Claim};
use super::graph::Timeline;
use super::live::{Changes, LiveAssertions};
use super::ties::Ties;

/// With more claims than this to go through again, it is as quick to start anew.
const MOST_CLAIMS: usize = 4096;
/// Serials that may be out of use, beyond one for each fact. Whatever is indexed by them keeps room for each.
const SPARE_SERIALS: usize = 256;

impl Timeline {
    /// Makes this what [`of`](Self::of) would give, by taking in what `live` has since this was made or amended from it.
    ///
    /// A fact that changes, or is tied to one that does, gets a new [`Serial`](super::Serial). If this gives false, the
    /// timeline must be made anew instead: names have new meanings, or that is the cheaper way.
    #[must_use]
    pub fn amend(&mut self, user: &UserId, live: &mut LiveAssertions) -> bool {
        let has_stray_pin = live.changes.pinned.iter().any(|&id| self.place_of(id).is_none());
        if live.changes.are_of_names || has_stray_pin || live.changes.added.len() > MOST_CLAIMS {
            return false;
        }
        let Changes { added, removed, pinned, .. } = take(&mut live.changes);
        let untied = if live.ties.is_some() { &added } else { &live.groups };
        let mut ties = live.ties.take().unwrap_or_else(|| {
            let mut ties = Ties::default();
            removed.values().flat_map(|group| group.claims(&self.aliases)).for_each(|claim| ties.add(user, &claim));
            ties
        });
        untied.values().flat_map(|group| group.claims(&self.aliases)).for_each(|claim| ties.add(user, &claim));

        // What was removed still binds the claims that it bore on.
        let changed = added.values().chain(removed.values());
        let seeds = changed.flat_map(|group| (0..group.assertions.len()).map(|index| (group.event, index)));
        let pinned = pinned.into_iter().filter_map(|id| Some(self.at(self.place_of(id)?).grounds.support[0]));
        let claims = ties.bound_to(user, seeds.chain(pinned), |(event, index)| {
            removed.get(&event).unwrap_or_else(|| &live.groups[&event]).claim(index, &self.aliases)
        });
        removed.values().flat_map(|group| group.claims(&self.aliases)).for_each(|claim| ties.remove(user, &claim));

        let is_worth_it = claims.len() <= MOST_CLAIMS && self.serials().len() <= 2 * self.len() + SPARE_SERIALS;
        if is_worth_it {
            removed.values().for_each(|group| self.forget_saying(group));
            added.values().for_each(|group| self.note_saying(group));
            // An entity is spelled as in its first fact, so a new first may respell all the others.
            let misspelled = self.redo(user, live, claims);
            let claim_of = |(event, index)| live.groups[&event].claim(index, &self.aliases);
            let claims = ties.bound_to(user, misspelled.into_iter(), claim_of);
            self.redo(user, live, claims);
        }
        live.ties = Some(ties);
        is_worth_it
    }

    /// Replaces what came of `claims` by what comes of those that are live. No other claim may be bound to them.
    ///
    /// Gives the claims of the facts that have an entity in a spelling which is no longer its first fact's.
    fn redo(&mut self, user: &UserId, live: &LiveAssertions, mut claims: Vec<Claim>) -> Vec<AssertionId> {
        let mut entities = self.take_out(&claims);
        let first_new = self.serials().end;
        claims.retain(|claim| live.groups.contains_key(&claim.group.event));
        self.add_facts(user, live, claims);

        entities.extend(self.edges_from(first_new).flat_map(|edge| &edge.entities));
        entities.sort_unstable();
        entities.dedup();
        let misspelled = entities.into_iter().filter(|&entity| self.is_misspelled(entity));
        misspelled.flat_map(|entity| self.naming(entity)).map(|place| self.at(place).grounds.support[0]).collect()
    }
}
