//! Working out what goes with some episodes or assertions.

use std::collections::BTreeSet;
use std::hash::Hash;

use annals_facts::timeline::{AssertionId, Grounds, id_begun_by};
use annals_schemas::name::normal;
use annals_schemas::{Alias, Assertion, EpisodeId, Fact, FactKind, Origin, Reason, Seq, Stance, Statement, UserId};
use foldhash::HashSet;
use serde::Serialize;

use super::moves;
use super::remains::Remains;
use super::superseded::Superseded;
use super::survey::{Entry, Source, Survey, names_in};
use crate::error::Result;
use crate::log::{self, Key, Log, UserView};
use crate::store::{IfForgotten, NewTombstone, Selection, Write, Writer, no_episode};
use crate::tombstone::Reading;

/// Episodes or readings in one tombstone, which keeps each event small.
const NAMED_BY_A_TOMBSTONE: usize = 1024;

/// What was forgotten, or would be.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Forgotten {
    /// How many episodes, counting the passages of deleted files that the log still held.
    pub episodes: usize,
    /// How many facts rested on nothing else.
    pub facts: usize,
    /// How many texts that had since been replaced, of episodes that stay.
    #[serde(skip_serializing_if = "is_zero")]
    #[cfg_attr(feature = "cli", schemars(skip))]
    pub earlier_texts: usize,
    /// How many facts that outlive their episodes were searched for names and details, to be given pseudonyms.
    #[serde(skip_serializing_if = "is_zero")]
    #[cfg_attr(feature = "cli", schemars(skip))]
    pub pseudonymised: usize,
    /// How many expired episodes stay for now, because their facts are to be kept and could not yet be read or pseudonymised.
    #[serde(skip_serializing_if = "is_zero")]
    #[cfg_attr(feature = "cli", schemars(skip))]
    pub postponed: usize,
}

impl std::ops::AddAssign for Forgotten {
    fn add_assign(&mut self, more: Self) {
        self.episodes += more.episodes;
        self.facts += more.facts;
        self.earlier_texts += more.earlier_texts;
        self.pseudonymised += more.pseudonymised;
        self.postponed += more.postponed;
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// What of one user's is to go, before what depends on it is added.
#[derive(Default)]
pub(super) struct Target {
    pub episodes: BTreeSet<EpisodeId>,
    /// Those of the episodes whose attributes stay, without quotes, and the other kinds that stay with them.
    pub keep_facts: HashSet<EpisodeId>,
    pub keep_kinds: Vec<FactKind>,
    /// Assertions that go, whatever becomes of their episodes.
    pub assertions: HashSet<AssertionId>,
    /// What is never to be read in an episode, though it has not been yet.
    pub barred: Vec<Reading>,
    pub superseded: Superseded,
    /// Aliases, pins and notes that go, whatever they name.
    pub events: Vec<Seq>,
    /// The session that the episodes are all there is of.
    pub session: Option<String>,
    pub cause: Cause,
    /// What is kept in other words.
    pub remains: Remains,
}

impl Target {
    /// Whether an assertion goes with the episodes, or is named itself.
    pub fn takes(&self, survey: &Survey, entry: &Entry) -> bool {
        let Assertion { kind, draws_on, .. } = entry.assertion;
        let may_be_kept = !entry.is_superseded && (kind.is_attribute() || self.keep_kinds.contains(kind));
        let goes = |id| self.episodes.contains(&id) && !(may_be_kept && self.keep_facts.contains(&id));
        let turns = || draws_on.iter().map(|&id| survey.present_id(id));
        entry.episode().map(|id| survey.present_id(id)).into_iter().chain(turns()).any(goes)
            || turns().any(|id| self.superseded.episodes.contains(&id))
            || self.assertions.contains(&entry.id)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Cause {
    /// Someone wants it unsaid, so what it had ended holds again.
    #[default]
    Request,
    /// Someone wants all of the user gone.
    WholeUser,
    /// It is old, and no less true for that: what it had ended stays ended.
    Expiry {
        /// Whether other stores are to follow.
        is_shared: bool,
    },
    /// It expired in another store, which sends what is to stay of it.
    ExpiryElsewhere,
}

/// All that is to go, as the writes that hide it.
#[derive(Default)]
pub(crate) struct Plan {
    writes: Vec<Write>,
    pub forgotten: Forgotten,
}

impl Plan {
    pub fn of_selection(log: &dyn Log, user: &UserId, selection: &Selection) -> Result<Self> {
        log::across_erasures(|| {
            Self::in_view(&UserView::of(log.read()?, user)?, user, selection, log.shared().is_some())
        })
    }

    /// Another host of a log that `is_shared` may hold tokens for a user who has no event, and only a tombstone tells it.
    pub(super) fn in_view(view: &UserView, user: &UserId, selection: &Selection, is_shared: bool) -> Result<Self> {
        let mut survey = Survey::of(view, user, selection)?;
        survey.selected.extend(moves::left_behind(view, selection)?);
        let superseded = Superseded::find(view, user, selection, &survey.selected)?;
        if let Selection::Episodes(ids) = selection
            && let Some(&missing) = ids.iter().find(|&&id| !survey.selected.contains(&survey.present_id(id)))
        {
            return Err(no_episode(user, missing));
        }
        survey.has_events |= is_shared;
        let is_covered = |entry: &Entry| match entry.source {
            Source::Extraction(it) => it.is_kept && selection.covers_kept(entry.assertion, it.said),
            Source::Statement(it) => selection.covers_statement(it),
        };
        let target = Target {
            episodes: survey.selected.clone(),
            assertions: survey.entries().filter(is_covered).map(|entry| entry.id).collect(),
            superseded,
            session: if let Selection::Session(session) = selection { Some(session.clone()) } else { None },
            cause: if *selection == Selection::All { Cause::WholeUser } else { Cause::Request },
            ..Target::default()
        };
        let mut plan = Self::default();
        plan.include(&survey, target);
        if let Selection::Session(session) = selection
            && !survey.selected.is_empty()
        {
            plan.bar_session(user, session);
        }
        Ok(plan)
    }

    /// Keeps a session's later turns from being captured.
    pub(super) fn bar_session(&mut self, user: &UserId, session: &str) {
        self.writes.push(Write::Erase(vec![Key::session(user, session)]));
    }

    /// Hides it all, durably and at once. It stays in the files until the next scrub.
    pub fn hide(self, writer: &Writer) -> Result<Forgotten> {
        writer.write(self.writes).map(|_| self.forgotten)
    }

    pub(super) fn include(&mut self, survey: &Survey, target: Target) {
        let split = Split::of(survey, &target);
        self.forgotten.episodes += target.episodes.len();
        self.forgotten.earlier_texts += target.superseded.traces.len();
        let Remains { rewordings, replaced, spared_aliases, writes: carried_over } = target.remains;
        let is_lost = |it: &Grounds| split.takes(it) && !it.support.iter().any(|id| replaced.contains(id));
        self.forgotten.facts += survey.timeline.facts_with_grounds().filter(|(_, it)| is_lost(it)).count();

        let is_whole_user = target.cause == Cause::WholeUser;
        let reason = match target.cause {
            Cause::Request | Cause::WholeUser => Some(Reason::Request),
            Cause::Expiry { is_shared } => is_shared.then_some(Reason::Age),
            Cause::ExpiryElsewhere => Some(Reason::Age),
        };
        let nothing = || NewTombstone { user: survey.user.clone(), is_whole_user, reason, ..NewTombstone::default() };
        let mut tombstones = Vec::new();
        for episodes in Vec::from_iter(target.episodes.iter().copied()).chunks(NAMED_BY_A_TOMBSTONE) {
            let kept = episodes.iter().filter(|id| target.keep_facts.contains(id));
            let kept = kept.filter_map(|&id| survey.extraction_of(id)).collect();
            tombstones.push(NewTombstone {
                episodes: episodes.to_vec(),
                kept,
                kept_kinds: target.keep_kinds.clone(),
                session: target.session.clone(),
                ..nothing()
            });
        }
        let goes_with_episode =
            |entry: &&Entry| entry.episode().is_some_and(|id| target.episodes.contains(&survey.present_id(id)));
        let alone = || split.going.iter().filter(|entry| !goes_with_episode(entry) && !replaced.contains(&entry.id));
        let readings: BTreeSet<_> = alone().filter_map(Entry::reading).chain(target.barred.iter().cloned()).collect();
        let mut claims = Vec::from_iter(BTreeSet::from_iter(alone().flat_map(Entry::claims)));
        for readings in Vec::from_iter(readings).chunks(NAMED_BY_A_TOMBSTONE) {
            let last = readings.last().map(|reading| reading.episode);
            let claims = claims.extract_if(.., |claim| Some(claim.episode) <= last).collect();
            tombstones.push(NewTombstone { readings: readings.to_vec(), claims, ..nothing() });
        }
        let statements = split.going.iter().filter(|it| matches!(it.source, Source::Statement(_))).map(|it| it.id.0);
        let needless = match target.cause {
            Cause::WholeUser => survey.aliases().map(|(seq, _)| seq).chain(split.needless_pins()).collect(),
            Cause::ExpiryElsewhere => Vec::new(),
            _ => {
                let aliases = split.needless_aliases().into_iter().filter(|seq| !spared_aliases.contains(seq));
                aliases.chain(split.needless_pins()).collect()
            }
        };
        let Superseded { revisions, traces, .. } = target.superseded;
        let events: Vec<_> = statements
            .chain(needless)
            .chain(target.events)
            .chain(survey.notes.iter().copied())
            .chain(survey.extractions_from(&revisions))
            .chain(revisions.iter().copied())
            .collect();
        self.writes.extend((!traces.is_empty()).then_some(Write::Erase(traces)));
        if !events.is_empty() || (is_whole_user && survey.has_events) {
            tombstones.push(NewTombstone { events, ..nothing() });
        }
        let rewording = |some: &[_]| NewTombstone { reworded: some.to_vec(), reason: None, ..nothing() };
        tombstones.extend(rewordings.chunks(NAMED_BY_A_TOMBSTONE).map(rewording));
        self.writes.extend(tombstones.into_iter().map(Write::Tombstone).chain(carried_over));

        if matches!(target.cause, Cause::Expiry { .. }) {
            let endings = split
                .reopened()
                .filter_map(|fact| Some(survey.timeline.overruling(fact, Stance::Ended, fact.valid_to?)));
            let wordings = split.only_in_going(|it| it.text.clone());
            let endings = endings.flatten().filter(|it| it.text.as_ref().is_none_or(|text| !wordings.contains(text)));
            self.writes.extend(endings.map(|assertion| {
                Write::Statement(Statement::new(survey.user.clone(), assertion, Origin::Kept), IfForgotten::Write)
            }));
        }
    }
}

/// One user's assertions, parted into those that go and those that stay and count.
struct Split<'a> {
    survey: &'a Survey,
    going: Vec<Entry<'a>>,
    going_ids: HashSet<AssertionId>,
    staying: Vec<Entry<'a>>,
}

impl<'a> Split<'a> {
    fn of(survey: &'a Survey, target: &Target) -> Self {
        let mut split =
            Self { survey, going: Vec::new(), going_ids: HashSet::default(), staying: survey.entries().collect() };
        // What repeats an assertion's words goes with them, though the assertion stays in others.
        split.take(|entry| target.takes(survey, entry) || target.remains.replaced.contains(&entry.id));
        split.staying.retain(|entry| !entry.is_superseded);
        if target.cause != Cause::ExpiryElsewhere {
            split.take_needless_corrections();
        }
        split
    }

    fn take(&mut self, goes: impl Fn(&Entry) -> bool) {
        for entry in self.staying.extract_if(.., |entry| goes(entry)) {
            self.going_ids.insert(entry.id);
            self.going.push(entry);
        }
    }

    /// Whether a fact rests on nothing that stays.
    fn takes(&self, grounds: &Grounds) -> bool {
        grounds.support.iter().all(|id| self.going_ids.contains(id))
    }

    /// A correction or a kept ending repeats words of the facts that it concerns, and must not outlive them all.
    fn take_needless_corrections(&mut self) {
        let timeline = &*self.survey.timeline;
        let value_of = |it: &Assertion| match &it.text {
            Some(text) => (String::new(), normal(text)),
            None => (Assertion::predicate_named(&it.predicate), timeline.key_of(&it.object)),
        };
        let values = self.only_in_going(|it| [value_of(it)]);
        let endings_of = |is_taken| {
            let facts = timeline.facts_with_grounds().filter(|(_, grounds)| self.takes(grounds) == is_taken);
            facts.filter_map(|(_, grounds)| grounds.ending).collect::<HashSet<_>>()
        };
        let (of_going, of_staying) = (endings_of(true), endings_of(false));
        self.take(|entry| match entry.source {
            _ if entry.assertion.stance == Stance::Holds || of_staying.contains(&entry.id) => false,
            Source::Statement(Statement { origin: Origin::Stated, .. }) => values.contains(&value_of(entry.assertion)),
            Source::Statement(Statement { origin: Origin::Kept, .. })
                if values.contains(&value_of(entry.assertion)) =>
            {
                true
            }
            _ => entry.is_kept() && of_going.contains(&entry.id),
        });
    }

    /// So does an alias. One through which a surviving assertion names its entity stays, or that would change its sense.
    fn needless_aliases(&self) -> Vec<Seq> {
        let names = self.only_in_going(|it| Vec::from_iter(names_in(it).map(|name| normal(name))));
        let used: HashSet<_> = self.staying.iter().flat_map(|it| names_in(it.assertion)).collect();
        let is_needless = |Alias { name, entity, .. }: &Alias| {
            entity.iter().chain([name]).any(|it| names.contains(&normal(it)))
                && !used.iter().any(|it| self.survey.timeline.stands_for(it, name))
        };
        self.survey.aliases().filter(|(_, alias)| is_needless(alias)).map(|(seq, _)| seq).collect()
    }

    /// So does a pin, since a fact's id is a hash of its words.
    fn needless_pins(&self) -> impl Iterator<Item = Seq> {
        let facts = self.survey.timeline.facts_with_grounds().filter(|(_, grounds)| !self.takes(grounds));
        let (mut staying, mut support) = (HashSet::default(), HashSet::<&AssertionId>::default());
        for (fact, grounds) in facts {
            staying.insert(fact.id);
            support.extend(&grounds.support);
        }
        // Another store may have named a fact after any of its claims.
        let claims = self.staying.iter().filter(|entry| support.contains(&entry.id));
        staying.extend(claims.map(|entry| id_begun_by(&self.survey.user, entry.assertion)));
        self.survey.pins().filter(move |(_, fact)| !staying.contains(fact)).map(|(seq, _)| seq)
    }

    /// The facts that stay, and lose what ended them.
    fn reopened(&self) -> impl Iterator<Item = &'a Fact> {
        let loses_its_end = |it: &Grounds| !self.takes(it) && it.ending.is_some_and(|id| self.going_ids.contains(&id));
        self.survey.timeline.facts_with_grounds().filter(move |(_, it)| loses_its_end(it)).map(|(fact, _)| fact)
    }

    /// What `traits` gives for some value that is asserted by what goes, and for none that is by what stays.
    fn only_in_going<T: IntoIterator<Item: Eq + Hash>>(&self, traits: impl Fn(&Assertion) -> T) -> HashSet<T::Item> {
        let of = |entries: &[Entry]| {
            let held = entries.iter().filter(|entry| entry.assertion.stance == Stance::Holds);
            held.flat_map(|entry| traits(entry.assertion)).collect::<HashSet<_>>()
        };
        let staying = of(&self.staying);
        of(&self.going).into_iter().filter(|it| !staying.contains(it)).collect()
    }
}
