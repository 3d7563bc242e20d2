//! Erasing what notices name, which other stores have forgotten.
//!
//! What goes with that here goes too, as after any `forget`, and its own notice tells the others. So all end up alike.

use std::collections::{BTreeMap, BTreeSet};

use annals_schemas::item::Item;
use annals_schemas::{Change, EpisodeId, EventId, ItemName, Notice, Reason, Record, Revision, Seq, UserId};
use foldhash::HashMap;

use super::plan::{Cause, Forgotten, Plan, Target};
use super::superseded::Superseded;
use super::survey::Survey;
use crate::digest::Digest;
use crate::error::Result;
use crate::items::{IsNamed, Names, Struck, single_item, strike};
use crate::log::{self, Log, Owner, UserView};
use crate::store::{Selection, Writer};
use crate::tombstone::ERASED_TEXT;

/// Some of a log's notices, by user.
#[derive(Default)]
pub(crate) struct Notices(BTreeMap<Owner, HashMap<ItemName, Named>>);

/// The weightiest reason that a name was given for, and the last event that gave it.
#[derive(Clone, Copy)]
struct Named {
    reason: Reason,
    seq: Seq,
}

impl Notices {
    /// Those that are `wanted`, given the name of the store at the target that each came from.
    pub fn of(log: &dyn Log, is_wanted: impl Fn(&Notice, Option<&str>) -> bool) -> Result<Self> {
        log::across_erasures(|| {
            let mut notices = Self::default();
            log::for_each(&UserView::of(log.read()?, Owner::STORE)?, |Record { seq, event }| {
                let via = event.arrival.as_ref().and_then(|arrival| arrival.via.as_deref());
                let notice = event.change.erased_keys().and_then(|keys| keys.notice.as_ref());
                let Some(Notice { owner, reason, names, .. }) = notice.filter(|it| is_wanted(it, via)) else { return };
                let Some(own) = Owner::parse(owner).map(|owner| notices.0.entry(owner).or_default()) else { return };
                for name in names.values().flatten() {
                    let reason = own.get(name).map_or(*reason, |earlier| earlier.reason.max(*reason));
                    own.insert(name.clone(), Named { reason, seq });
                }
            })?;
            Ok(notices)
        })
    }

    pub fn names(&self) -> impl Iterator<Item = &ItemName> {
        self.0.values().flat_map(HashMap::keys)
    }

    /// Takes out of `item` what they name.
    pub fn strike(&self, item: &mut Item) -> Result<Struck> {
        let own = self.0.get(&item.user().into());
        strike(item, &mut |name| Ok(own.is_some_and(|own| own.contains_key(&name))))
    }

    /// Hides all that they name, of each user who has one that is later than `seq`. It stays in the files until the next scrub.
    pub fn hide(&self, after: Seq, log: &dyn Log, writer: &Writer) -> Result<Forgotten> {
        let mut forgotten = Forgotten::default();
        for (&owner, names) in &self.0 {
            // A request comes first, since what has expired no longer says what depends on it.
            for reason in [Reason::Request, Reason::Age] {
                if names.values().any(|named| named.reason == reason && named.seq > after) {
                    let is_whole_user = names.get(&Names::user()).is_some_and(|named| named.seq > after);
                    let is_named = &mut |name| Ok(names.get(&name).is_some_and(|named| named.reason == reason));
                    let plan = || plan(&UserView::of(log.read()?, owner)?, reason, is_whole_user, is_named);
                    forgotten += log::across_erasures(plan)?.hide(writer)?;
                }
            }
        }
        Ok(forgotten)
    }
}

fn plan(view: &UserView, reason: Reason, is_whole_user: bool, is_named: &mut IsNamed) -> Result<Plan> {
    let (mut plan, mut found) = (Plan::default(), Found::default());
    for batch in log::batches_after(view, Seq::default()) {
        batch?.records.into_iter().try_for_each(|record| found.take_in(record, is_named))?;
    }
    let Found { user: Some(user), episodes, mut target, singles_left } = found else { return Ok(plan) };
    let mut sessions = BTreeSet::new();
    for (&id, episode) in &episodes {
        let names = Names::of(&episode.key, episode.life);
        if names.take_episode(episode.session.as_deref().filter(|_| episode.is_as_imported), is_named)? {
            target.episodes.insert(id);
            if let Some(session) = &episode.session {
                sessions.extend(is_named(names.session(session))?.then_some(session));
            }
        } else if let revisions @ [_, ..] = &episode.named_texts(is_named)?[..] {
            target.superseded.revisions.extend(revisions);
            target.superseded.episodes.insert(id);
        }
    }
    let Target { assertions, events, superseded, .. } = &target;
    if target.episodes.is_empty() && assertions.is_empty() && events.is_empty() && superseded.revisions.is_empty() {
        return Ok(plan);
    }

    let selection = Selection::Episodes(target.episodes.iter().copied().collect());
    let survey = Survey::of(view, &user, &selection)?;
    target.episodes.clone_from(&survey.selected);
    target.cause = match reason {
        Reason::Age => Cause::ExpiryElsewhere,
        _ if is_whole_user && singles_left == 0 && target.episodes.len() == episodes.len() => {
            return Plan::in_view(view, &user, &Selection::All, false);
        }
        Reason::Request => {
            let Superseded { revisions, episodes, .. } = Superseded::find(view, &user, &selection, &target.episodes)?;
            target.superseded.revisions.extend(revisions);
            target.superseded.episodes.extend(episodes);
            Cause::Request
        }
    };
    plan.include(&survey, target);
    sessions.into_iter().for_each(|session| plan.bar_session(&user, session));
    Ok(plan)
}

/// What one pass over a user's events has found.
#[derive(Default)]
struct Found {
    user: Option<UserId>,
    episodes: HashMap<EpisodeId, Episode>,
    /// All but the episodes and their texts, which only their last events can tell.
    target: Target,
    /// How many statements, aliases, pins and kept extractions are to stay.
    singles_left: usize,
}

#[derive(Default)]
struct Episode {
    key: String,
    life: u32,
    session: Option<String>,
    is_as_imported: bool,
    is_withdrawn: bool,
    /// Each revision that has its text, with the digest of that.
    texts: Vec<(Seq, EventId, Digest)>,
}

impl Episode {
    /// The revisions that have a text which is named, and is no longer the episode's.
    fn named_texts(&self, is_named: &mut IsNamed) -> Result<Vec<Seq>> {
        let live = self.texts.last().filter(|_| !self.is_withdrawn).map(|&(.., text)| text);
        let mut named = BTreeSet::new();
        for &(_, id, text) in self.texts.iter().filter(|&&(.., text)| Some(text) != live) {
            named.extend(is_named(Names::of(&self.key, self.life).event(id))?.then_some(text));
        }
        Ok(self.texts.iter().filter(|(.., text)| named.contains(text)).map(|&(seq, ..)| seq).collect())
    }
}

impl Found {
    fn take_in(&mut self, record: Record, is_named: &mut IsNamed) -> Result<()> {
        let (seq, event) = (record.seq, &record.event);
        self.user.get_or_insert_with(|| event.change.user().clone());
        match &event.change {
            Change::Episode(Revision { episode, replaces, source, descent, .. }) => {
                let former = Vec::from_iter(descent.former_ids.iter().filter_map(|id| self.episodes.remove(id)));
                let known = self.episodes.entry(episode.id).or_default();
                known.texts.extend(former.into_iter().flat_map(|former| former.texts));
                known
                    .texts
                    .extend((episode.text != ERASED_TEXT).then(|| (seq, record.id(), Digest::of(&episode.text))));
                (known.key, known.life, known.session) = (episode.key.clone(), descent.life, episode.session.clone());
                let is_first_import = replaces.is_none() && source.is_some();
                known.is_as_imported = event.arrival.as_ref().map_or(is_first_import, |it| it.is_as_imported);
                known.is_withdrawn = false;
            }
            Change::Withdrawal(it) => {
                self.episodes.entry(it.episode).and_modify(|it| (it.is_withdrawn, it.is_as_imported) = (true, false));
            }
            Change::Tombstone(it) => it.episodes.iter().for_each(|(id, _)| drop(self.episodes.remove(id))),
            Change::Extraction(it) if !it.is_kept => {
                let Some(Episode { key, life, .. }) = self.episodes.get(&it.episode) else { return Ok(()) };
                let places = Names::of(key, *life).take_assertions(it.episode, &it.assertions, is_named)?;
                self.target.assertions.extend(places.into_iter().map(|place| (seq, place)));
            }
            _ => single_item(record).map_or(Ok(()), |item| self.take_in_single(seq, item, is_named))?,
        }
        Ok(())
    }

    fn take_in_single(&mut self, seq: Seq, item: Item, is_named: &mut IsNamed) -> Result<()> {
        let mut left = item.clone();
        let struck = strike(&mut left, is_named)?;
        self.singles_left += usize::from(struck != Struck::All && !matches!(item, Item::Project(_)));
        match (item, left) {
            _ if struck == Struck::Nothing => {}
            (Item::Kept(all), Item::Kept(left)) => {
                let goes = |assertion| struck == Struck::All || !left.change.assertions.contains(assertion);
                let going = all.change.assertions.iter().enumerate().filter(|&(_, assertion)| goes(assertion));
                self.target.assertions.extend(going.map(|(place, _)| (seq, place)));
            }
            (Item::Statement(_), _) => _ = self.target.assertions.insert((seq, 0)),
            _ => self.target.events.push(seq),
        }
        Ok(())
    }
}
