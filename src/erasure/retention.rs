//! Forgetting what the retention settings no longer keep.

use annals_schemas::{Change, Episode, EpisodeId, Seq, Time, UserId, name};
use annals_workers::{Retention, Term};
use foldhash::HashMap;
use serde_json::Value;

use super::plan::{Cause, Forgotten, Plan, Target};
use super::survey::Survey;
use crate::digest::Digest;
use crate::error::Result;
use crate::import::project::FORMER_WINGS;
use crate::log::{self, Log, Owner, UserView, View};
use crate::settings::Settings;
use crate::store::{Indexes, Selection, Writer};

/// What decides which episodes have expired.
pub(crate) struct Retaining<'a> {
    pub log: &'a dyn Log,
    pub indexes: &'a Indexes,
    pub settings: &'a Settings,
    pub now: Time,
    /// Whether a sync target follows a user's retention.
    pub is_shared: Box<OfUser<'a>>,
}

type OfUser<'a> = dyn Fn(&UserId) -> Result<bool> + 'a;

/// An episode that is past its term.
struct Expired {
    user: UserId,
    id: EpisodeId,
    keep_facts: bool,
    /// Its revision, if its facts are to be kept and have not been read.
    unread: Option<Seq>,
    is_in_grace: bool,
}

/// The revisions that are to be read for facts before they are erased, each with its user.
pub(crate) fn expired_and_unread(store: &Retaining) -> Result<Vec<(Owner, Seq)>> {
    Ok(expired(store)?.into_iter().filter_map(|it| Some(((&it.user).into(), it.unread?))).collect())
}

/// Hides every user's expired episodes, except unread ones in their grace.
pub(crate) fn forget_expired(store: &Retaining, writer: &Writer) -> Result<Forgotten> {
    let (waiting, due): (Vec<_>, Vec<_>) =
        expired(store)?.into_iter().partition(|it| it.unread.is_some() && it.is_in_grace);
    let forgotten = plan(store, &due)?.hide(writer)?;
    if let unread @ 1.. = due.iter().filter(|episode| episode.unread.is_some()).count() {
        tracing::warn!(
            "expired episodes that could not be read for facts within retention.grace_days are erased: {unread}"
        );
    }
    Ok(Forgotten { postponed: waiting.len(), ..forgotten })
}

/// What [`forget_expired`] would erase now, once the unread episodes are read.
pub(crate) fn preview_expired(store: &Retaining) -> Result<Forgotten> {
    Ok(plan(store, &expired(store)?)?.forgotten)
}

fn plan(store: &Retaining, expired: &[Expired]) -> Result<Plan> {
    let mut plan = Plan::default();
    for own in expired.chunk_by(|a, b| a.user == b.user) {
        let (user, selection) = (&own[0].user, Selection::Episodes(own.iter().map(|it| it.id).collect()));
        let survey = log::across_erasures(|| Survey::of(&UserView::of(store.log.read()?, user)?, user, &selection))?;
        let keep_facts = own.iter().filter(|it| it.keep_facts).map(|it| it.id).collect();
        let (episodes, keep_kinds) = (survey.selected.clone(), store.settings.retention.keep_kinds.clone());
        let cause = Cause::Expiry { is_shared: (store.is_shared)(user)? };
        plan.include(&survey, Target { episodes, keep_facts, keep_kinds, cause, ..Target::default() });
    }
    Ok(plan)
}

/// The expired episodes, withdrawn ones too, with each user's together.
fn expired(store: &Retaining) -> Result<Vec<Expired>> {
    let (retention, now, mut expired) = (&store.settings.retention, store.now, Vec::new());
    if !retention.is_on() || store.log.is_empty()? {
        return Ok(expired);
    }
    let roles = store.settings.consolidation.roles();
    for indexes in store.log.read()?.owners()?.into_iter().map(|owner| store.indexes.in_passing(owner)) {
        let (view, mut terms) = (indexes.log.read()?, HashMap::default());
        let Some(user) = &view.name()? else { continue };
        for row in &indexes.catalog()?.rows {
            let term = || retention.term(user, |wing| Digest::of_name(wing) == row.wing, now);
            if let Some(term) = terms.entry(row.wing).or_insert_with(term).filter(|term| row.time < term.cutoff)
                && let Some((episode, written)) = episode_at(&view, row.seq)?
                && let Some(term) = own_term(retention, &episode, term, now).filter(|term| row.time < term.cutoff)
            {
                let is_unread = row.is_live && row.extracted == Seq::default() && roles.contains(&row.role);
                expired.push(Expired {
                    user: user.clone(),
                    id: episode.id,
                    keep_facts: term.keep_facts,
                    unread: (term.keep_facts && is_unread).then_some(row.seq),
                    is_in_grace: retention.is_in_grace(term, episode.time, written, now),
                });
            }
        }
    }
    Ok(expired)
}

/// The episode of a catalog's row, live or withdrawn, and when it was written. A forgotten row has none.
fn episode_at(view: &dyn View, seq: Seq) -> Result<Option<(Episode, Time)>> {
    match view.get(seq)?.map(|record| (record.event.change, record.event.recorded)) {
        Some((Change::Episode(revision), written)) => Ok(Some((revision.episode, written))),
        Some((Change::Withdrawal(it), _)) => episode_at(view, it.replaces),
        _ => Ok(None),
    }
}

/// An episode is kept for as long as it ever would have been: in a wing that Annals has moved it from, or in format 1,
/// where a rule covered only the wing that it spelled exactly.
fn own_term(retention: &Retention, episode: &Episode, of_wing: Term, now: Time) -> Option<Term> {
    let former = episode.metadata.get(FORMER_WINGS).and_then(Value::as_array).into_iter().flatten();
    let mut term = of_wing;
    for wing in former.map(Value::as_str).chain([episode.wing.as_deref()]) {
        term = term.with(retention.term(&episode.user, |it| wing.is_some_and(|wing| name::same(it, wing)), now)?);
        if episode.id.is_of_format_1() {
            term = term.with(retention.term(&episode.user, |it| wing == Some(it), now)?);
        }
    }
    Some(term)
}
