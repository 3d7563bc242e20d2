//! Forgetting what the retention settings no longer keep.

use annals_schemas::{Change, Episode, EpisodeId, Seq, Time, UserId};
use annals_workers::{Retention, Term};
use foldhash::HashMap;

use super::{Facts, Forgotten, Plan, scrub};
use crate::digest::Digest;
use crate::disk::Lock;
use crate::error::Result;
use crate::log::View;
use crate::store::{Selection, Store};

/// Buries every user's expired episodes, and then scrubs once for all of them.
pub(crate) fn forget_expired(store: &Store) -> Result<Forgotten> {
    if !store.settings.retention.is_on() || store.is_empty()? {
        return Ok(Forgotten::default());
    }
    let _turn = Lock::acquire(&store.lock_path("retention"))?;
    let total = each_plan(store, |plan| plan.bury(store))?;
    scrub(store, None).map(|()| total)
}

/// What [`forget_expired`] would erase now.
pub(crate) fn preview_expired(store: &Store) -> Result<Forgotten> {
    each_plan(store, |plan| Ok(plan.forgotten))
}

fn each_plan(store: &Store, act: impl Fn(Plan) -> Result<Forgotten>) -> Result<Forgotten> {
    let mut total = Forgotten::default();
    for facts in [Facts::KeepWithoutQuotes, Facts::Forget] {
        let selections = expired(store, facts, store.now())?;
        if !selections.is_empty() {
            let Forgotten { episodes, facts } = act(Plan::make(store, &selections, facts)?)?;
            total = Forgotten { episodes: total.episodes + episodes, facts: total.facts + facts };
        }
    }
    Ok(total)
}

/// The expired episodes, withdrawn ones too, whose facts are to be treated as `facts` says.
fn expired(store: &Store, facts: Facts, now: Time) -> Result<HashMap<UserId, Selection>> {
    let (catalog, view) = (store.catalog.current(&*store.log)?, store.log.read()?);
    let (retention, mut selections) = (&store.settings.retention, HashMap::default());
    for shelf in catalog.shelves() {
        let Some(any) = shelf.rows.first().map(|row| view.get(row.seq)).transpose()?.flatten() else { continue };
        let (user, mut terms) = (any.event.change.user(), HashMap::default());
        let mut ids: Vec<EpisodeId> = Vec::new();
        for row in shelf.rows {
            let term = || retention.term(user, |wing| Digest::of_name(wing) == row.wing, now);
            if let Some(term) = terms.entry(row.wing).or_insert_with(term).filter(|term| row.time < term.cutoff)
                && let Some(episode) = episode_at(&*view, row.seq)?
                && let Some(term) = own_term(retention, &episode, term, now).filter(|term| row.time < term.cutoff)
                && term.keep_facts == (facts != Facts::Forget)
            {
                ids.push(episode.id);
            }
        }
        selections.extend((!ids.is_empty()).then(|| (user.clone(), Selection::Episodes(ids))));
    }
    Ok(selections)
}

/// The episode of a catalog's row, live or withdrawn. A buried row points to its tombstone, and has none.
fn episode_at(view: &dyn View, seq: Seq) -> Result<Option<Episode>> {
    Ok(match view.get(seq)?.map(|record| record.event.change) {
        Some(Change::Episode(revision)) => Some(revision.episode),
        Some(Change::Withdrawal(it)) => view.revision(it.replaces)?.map(|revision| revision.episode),
        _ => None,
    })
}

/// In format 1 a rule covered only the wing that it spelled exactly. An episode of that time is kept for as long as
/// it was then, if that is longer than its wing's term.
fn own_term(retention: &Retention, episode: &Episode, of_wing: Term, now: Time) -> Option<Term> {
    if !episode.id.is_of_format_1() {
        return Some(of_wing);
    }
    retention.term(&episode.user, |wing| episode.wing.as_deref() == Some(wing), now).map(|term| term.with(of_wing))
}
