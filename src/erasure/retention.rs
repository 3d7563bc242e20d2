//! Forgetting what the retention settings no longer keep.

use annals_schemas::{EpisodeId, Time, UserId};
use foldhash::HashMap;

use super::{Facts, Forgotten, Plan, scrub_everywhere};
use crate::digest::Digest;
use crate::disk::Lock;
use crate::error::Result;
use crate::store::{Selection, Store};

/// Buries every user's expired episodes, and then scrubs once for all of them.
pub(crate) fn forget_expired(store: &Store) -> Result<Forgotten> {
    let mut total = Forgotten::default();
    if !store.settings.retention.is_on() || store.is_empty()? {
        return Ok(total);
    }
    let _turn = Lock::acquire(&store.lock_path("retention"))?;
    for facts in [Facts::KeepWithoutQuotes, Facts::Forget] {
        let selections = expired(store, facts, store.now())?;
        if !selections.is_empty() {
            let Forgotten { episodes, facts } = Plan::make(store, &selections, facts)?.bury(store)?;
            total = Forgotten { episodes: total.episodes + episodes, facts: total.facts + facts };
        }
    }
    scrub_everywhere(store).map(|()| total)
}

/// The expired episodes, withdrawn ones too, whose facts are to be treated as `facts` says.
fn expired(store: &Store, facts: Facts, now: Time) -> Result<HashMap<UserId, Selection>> {
    let (catalog, view) = (store.catalog.current(&*store.log)?, store.log.read()?);
    let mut selections = HashMap::default();
    for shelf in catalog.shelves() {
        let Some(any) = shelf.rows.first().map(|row| view.get(row.seq)).transpose()?.flatten() else { continue };
        let (user, mut terms) = (any.event.change.user(), HashMap::default());
        let mut ids: Vec<EpisodeId> = Vec::new();
        for row in shelf.rows {
            let term = || store.settings.retention.term(user, |wing| Digest::of(wing) == row.wing, now);
            let term = terms.entry(row.wing).or_insert_with(term);
            if term.is_some_and(|term| row.time < term.cutoff && term.keep_facts == (facts != Facts::Forget)) {
                // A buried row points to its tombstone, which is no one episode's.
                ids.extend(view.get(row.seq)?.and_then(|record| record.event.change.episode()));
            }
        }
        selections.extend((!ids.is_empty()).then(|| (user.clone(), Selection::Episodes(ids))));
    }
    Ok(selections)
}
