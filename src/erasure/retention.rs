//! Forgetting what the retention settings no longer keep.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::mem::take;

use annals_schemas::{Change, Episode, EpisodeId, Role, Seq, Time, UserId, name};
use annals_workers::{Retention, Term};
use foldhash::HashMap;
use serde_json::Value;

use super::plan::{Cause, Forgotten, Plan, Target};
use super::remains::Kept;
use super::survey::Survey;
use crate::digest::Digest;
use crate::error::{Error, Result};
use crate::import::project::FORMER_WINGS;
use crate::log::{self, Log, Owner, UserView, View};
use crate::pseudonyms::{Pseudonymiser, PseudonymiserParts};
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
    pub pseudonymiser: PseudonymiserParts<'a>,
}

type OfUser<'a> = dyn Fn(&UserId) -> Result<bool> + 'a;

/// An episode that is past its term.
struct Expired {
    id: EpisodeId,
    /// The person who said it.
    speaker: Option<String>,
    keep_facts: bool,
    /// Its revision, if its facts are to be kept and have not been read.
    unread: Option<Seq>,
    is_in_grace: bool,
}

/// The revisions that are to be read for facts before they are erased, each with its user.
pub(crate) fn expired_and_unread(store: &Retaining) -> Result<Vec<(Owner, Seq)>> {
    let unread =
        |(user, own): (UserId, Vec<Expired>)| own.into_iter().filter_map(move |it| Some(((&user).into(), it.unread?)));
    Ok(expired(store)?.into_iter().flat_map(unread).collect())
}

/// Hides every user's expired episodes, except those in their grace whose facts cannot be kept yet.
pub(crate) fn forget_expired(store: &Retaining, writer: &Writer) -> Result<Forgotten> {
    let pseudonymiser = LazyCell::new(|| Pseudonymiser::load(&store.pseudonymiser).inspect_err(warn_of_loss));
    let (mut plan, mut forgotten, mut unread) = (Plan::default(), Forgotten::default(), 0);
    for (user, mut due) in expired(store)? {
        forgotten.postponed += due.extract_if(.., |it| it.unread.is_some() && it.is_in_grace).count();
        let (mut survey, mut target) = surveyed(store, &user, &due)?;
        let kept = to_pseudonymise(store, &survey, &target);
        let assertions = Vec::from_iter(kept.in_the_clear().map(|entry| entry.assertion));
        match (!assertions.is_empty()).then(|| &*pseudonymiser) {
            Some(Ok(pseudonymiser)) => {
                let speakers = due.iter().filter_map(|it| it.speaker.as_deref());
                target.remains = kept.under(&pseudonymiser.mask(&user, &survey.timeline, speakers, &assertions)?);
                forgotten.pseudonymised += kept.facts_in_the_clear();
            }
            Some(Err(_)) => {
                forgotten.postponed += do_without_pseudonyms(&mut due);
                (survey, target) = surveyed(store, &user, &due)?;
            }
            None => {}
        }
        unread += due.iter().filter(|episode| episode.unread.is_some()).count();
        let was_slow = !target.remains.rewordings.is_empty();
        plan.include(&survey, target);
        // A model's work is not to be lost with the process.
        if was_slow {
            forgotten += take(&mut plan).hide(writer)?;
        }
    }
    forgotten += plan.hide(writer)?;
    if unread > 0 {
        tracing::warn!(
            "expired episodes that could not be read for facts within retention.grace_days are erased: {unread}"
        );
    }
    Ok(forgotten)
}

/// What [`forget_expired`] would erase now, once the unread episodes are read.
pub(crate) fn preview_expired(store: &Retaining) -> Result<Forgotten> {
    let mut plan = Plan::default();
    let has_key = LazyCell::new(|| store.pseudonymiser.key.check().inspect_err(warn_of_loss).is_ok());
    for (user, mut due) in expired(store)? {
        let (mut survey, mut target) = surveyed(store, &user, &due)?;
        let facts = to_pseudonymise(store, &survey, &target).facts_in_the_clear();
        let may_have_more = store.settings.retention.pseudonymise && due.iter().any(|it| it.unread.is_some());
        if (facts > 0 || may_have_more) && !*has_key {
            plan.forgotten.postponed += do_without_pseudonyms(&mut due);
            (survey, target) = surveyed(store, &user, &due)?;
        } else {
            plan.forgotten.pseudonymised += facts;
        }
        plan.include(&survey, target);
    }
    Ok(plan.forgotten)
}

/// Takes out and counts the episodes that may wait for their facts to be pseudonymised. The others lose them.
fn do_without_pseudonyms(due: &mut Vec<Expired>) -> usize {
    let waiting = due.extract_if(.., |it| it.keep_facts && it.is_in_grace).count();
    due.iter_mut().for_each(|it| it.keep_facts = false);
    waiting
}

fn warn_of_loss(cause: &Error) {
    let loss = "their episodes wait for up to retention.grace_days, and are then erased with them";
    tracing::warn!("facts cannot be pseudonymised, so {loss}: {}", cause.explain());
}

fn surveyed(store: &Retaining, user: &UserId, due: &[Expired]) -> Result<(Survey, Target)> {
    let selection = Selection::Episodes(due.iter().map(|it| it.id).collect());
    let survey = log::across_erasures(|| Survey::of(&UserView::of(store.log.read()?, user)?, user, &selection))?;
    let keep_facts = due.iter().filter(|it| it.keep_facts).map(|it| it.id).collect();
    let (episodes, keep_kinds) = (survey.selected.clone(), store.settings.retention.keep_kinds.clone());
    let cause = Cause::Expiry { is_shared: (store.is_shared)(user)? };
    Ok((survey, Target { episodes, keep_facts, keep_kinds, cause, ..Target::default() }))
}

/// All that is kept or is about to be, if that is to be pseudonymised.
fn to_pseudonymise<'a>(store: &Retaining, survey: &'a Survey, target: &Target) -> Kept<'a> {
    Kept::of(survey, |entry| {
        let has_expired = entry.episode().is_none_or(|id| target.episodes.contains(&survey.present_id(id)));
        store.settings.retention.pseudonymise && has_expired && !target.takes(survey, entry)
    })
}

/// The expired episodes, withdrawn ones too. A user who has none is among them if there may be facts to pseudonymise.
fn expired(store: &Retaining) -> Result<BTreeMap<UserId, Vec<Expired>>> {
    let (retention, now, mut users) = (&store.settings.retention, store.now, BTreeMap::new());
    if !retention.is_on() || store.log.is_empty()? {
        return Ok(users);
    }
    let roles = store.settings.consolidation.roles();
    for indexes in store.log.read()?.owners()?.into_iter().map(|owner| store.indexes.in_passing(owner)) {
        let (view, mut terms, mut expired) = (indexes.log.read()?, HashMap::default(), Vec::new());
        let Some(user) = view.name()? else { continue };
        for row in &indexes.catalog()?.rows {
            let term = || retention.term(&user, |wing| Digest::of_name(wing) == row.wing, now);
            if let Some(term) = terms.entry(row.wing).or_insert_with(term).filter(|term| row.time < term.cutoff)
                && let Some((episode, written)) = episode_at(&view, row.seq)?
                && let Some(term) = own_term(retention, &episode, term, now).filter(|term| row.time < term.cutoff)
            {
                let is_unread = row.is_live && row.extracted == Seq::default() && roles.contains(&row.role);
                expired.push(Expired {
                    id: episode.id,
                    keep_facts: term.keep_facts,
                    unread: (term.keep_facts && is_unread).then_some(row.seq),
                    is_in_grace: retention.is_in_grace(term, episode.time, written, now),
                    speaker: episode.speaker.filter(|_| episode.role == Role::User),
                });
            }
        }
        users.extend((retention.pseudonymise || !expired.is_empty()).then_some((user, expired)));
    }
    Ok(users)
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
