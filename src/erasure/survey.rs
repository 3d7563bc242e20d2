//! Finding what a selection names. It reads the log itself, so that no projection's fault can spare anything.

use std::collections::BTreeSet;
use std::sync::Arc;

use annals_facts::timeline::{AssertionId, claim_key};
use annals_schemas::{
    Alias, Assertion, Change, EpisodeId, Extraction, FactId, Noted, Origin, ProjectNote, Record, Revision, Seq,
    Statement, UserId, name,
};
use foldhash::{HashMap, HashSet};

use crate::error::Result;
use crate::items::{has_pseudonym, outline_key};
use crate::log::{Key, Tag, UserView, View};
use crate::projection::Projection;
use crate::projection::graph::{Graph, IndexedTimeline};
use crate::store::{Claim, Selection};
use crate::tombstone::{Eraser, Reading};

/// One user's selected episodes, and all of their events that bear on facts, without what tombstones already hide.
pub(super) struct Survey {
    pub user: UserId,
    /// Withdrawn ones too.
    pub selected: BTreeSet<EpisodeId>,
    pub timeline: Arc<IndexedTimeline>,
    pub has_events: bool,
    /// The notes on projects that go with the selection.
    pub notes: Vec<Seq>,
    /// Statements, aliases, pins, and the extractions that assert something, in the order of the log.
    events: Vec<(Seq, Change)>,
    /// For each episode that asserts something, the extraction that says what.
    latest: HashMap<EpisodeId, Seq>,
    /// The id that each merged episode now has, by those that it had.
    present_ids: HashMap<EpisodeId, EpisodeId>,
}

/// An assertion in the log, whether or not it still counts.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub id: AssertionId,
    pub assertion: &'a Assertion,
    pub source: Source<'a>,
    /// Whether its episode has since been withdrawn or read again.
    pub is_superseded: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Extraction(&'a Extraction),
    Statement(&'a Statement),
}

impl Survey {
    pub fn of(view: &UserView, user: &UserId, selection: &Selection) -> Result<Self> {
        let (outline, mut surveyor) = (view.outline()?, Surveyor::new(user, selection));
        // Most of a log is first revisions, and where the outline shows that one is not selected, it is not read.
        let marks: Option<HashSet<_>> = match selection {
            Selection::Episodes(ids) => {
                // An id may be one that its episode had in another store.
                view.expect_keys(&mut ids.iter().map(|&id| Key::id(user, id)))?;
                let latest = ids.iter().map(|&id| view.seq_of(&Key::id(user, id))).collect::<Result<HashSet<_>>>()?;
                Some(
                    outline.iter().filter(|(seq, _)| latest.contains(&Some(*seq))).map(|(_, tag)| tag.mark()).collect(),
                )
            }
            Selection::Session(name) => {
                let is_in_session = Tag::in_session(name);
                Some(outline.iter().filter(|&&(_, tag)| is_in_session(tag)).map(|(_, tag)| tag.mark()).collect())
            }
            _ => None,
        };
        let matters = |tag: Tag| !tag.is_first_revision() || marks.as_ref().is_none_or(|it| it.contains(&tag.mark()));
        view.read(outline.iter().filter(|&&(_, tag)| matters(tag)).map(|&(seq, _)| seq), |it| surveyor.take_in(it))?;
        Ok(Self { has_events: !outline.is_empty(), ..surveyor.finish()? })
    }

    /// The id that an episode goes by, given any that it has had.
    pub fn present_id(&self, id: EpisodeId) -> EpisodeId {
        self.present_ids.get(&id).copied().unwrap_or(id)
    }

    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.events.iter().flat_map(move |(seq, change)| {
            let (assertions, source, is_superseded) = match change {
                Change::Extraction(it) => {
                    (&it.assertions[..], Source::Extraction(it), self.latest.get(&it.episode) != Some(seq))
                }
                Change::Statement(it) => (std::slice::from_ref(&it.assertion), Source::Statement(it), false),
                _ => return Vec::new(),
            };
            let entry = |(index, assertion)| Entry { id: (*seq, index), assertion, source, is_superseded };
            assertions.iter().enumerate().map(entry).collect()
        })
    }

    pub fn aliases(&self) -> impl Iterator<Item = (Seq, &Alias)> {
        self.events.iter().filter_map(|(seq, change)| match change {
            Change::Alias(alias) => Some((*seq, alias)),
            _ => None,
        })
    }

    pub fn pins(&self) -> impl Iterator<Item = (Seq, FactId)> {
        self.events.iter().filter_map(|(seq, change)| match change {
            Change::Pin(pin) => Some((*seq, pin.fact)),
            _ => None,
        })
    }

    /// The extractions from `revisions`, with those that they superseded, which would otherwise count again.
    pub fn extractions_from(&self, revisions: &BTreeSet<Seq>) -> Vec<Seq> {
        let (mut episodes, mut found) = (BTreeSet::new(), Vec::new());
        for (seq, change) in self.events.iter().rev() {
            if let Change::Extraction(it) = change
                && (revisions.contains(&it.source) || episodes.contains(&it.episode))
            {
                episodes.insert(it.episode);
                found.push(*seq);
            }
        }
        found
    }

    /// The extraction that says what an episode asserts, if it asserts anything.
    pub fn extraction_of(&self, episode: EpisodeId) -> Option<Seq> {
        self.latest.get(&episode).copied()
    }
}

impl Entry<'_> {
    /// None for a statement.
    pub fn reading(&self) -> Option<Reading> {
        match self.source {
            Source::Extraction(it) => Some(Reading::of(it.episode, self.assertion)),
            Source::Statement(_) => None,
        }
    }

    /// What a notice is to call it, as it is and as another store may have pseudonymised it. A statement has no such name.
    pub fn claims(&self) -> Vec<Claim> {
        let Source::Extraction(&Extraction { episode, .. }) = self.source else { return Vec::new() };
        let in_outline = (!has_pseudonym(self.assertion)).then(|| outline_key(episode, self.assertion));
        let keys = in_outline.into_iter().chain([claim_key(episode, self.assertion)]);
        keys.map(|key| Claim { episode, key, wing: self.assertion.wing.clone() }).collect()
    }

    /// The episode that it rests on, unless that has expired.
    pub fn episode(&self) -> Option<EpisodeId> {
        match self.source {
            Source::Extraction(it) if !it.is_kept => Some(it.episode),
            _ => None,
        }
    }

    pub fn is_kept(&self) -> bool {
        match self.source {
            Source::Extraction(it) => it.is_kept,
            Source::Statement(it) => it.origin == Origin::Kept,
        }
    }
}

/// The entities that an assertion names.
pub(super) fn names_in(assertion: &Assertion) -> impl Iterator<Item = &String> {
    [&assertion.subject, &assertion.object].into_iter().chain(&assertion.entities)
}

/// A survey in the making.
struct Surveyor<'a> {
    survey: Survey,
    selection: &'a Selection,
    covers: Box<dyn Fn(&Revision) -> bool + 'a>,
    graph: Graph,
    eraser: Eraser,
}

impl<'a> Surveyor<'a> {
    fn new(user: &UserId, selection: &'a Selection) -> Self {
        let (selected, timeline, has_events, notes, events, latest, present_ids) = Default::default();
        let survey = Survey { user: user.clone(), selected, timeline, has_events, notes, events, latest, present_ids };
        Self { survey, selection, covers: selection.matcher(), graph: Graph::default(), eraser: Eraser::default() }
    }

    fn take_in(&mut self, record: Record) -> Result<()> {
        self.graph.apply(&record)?;
        let (Survey { selected, events, latest, notes, present_ids, .. }, seq) = (&mut self.survey, record.seq);
        match record.event.change {
            Change::Episode(it) => {
                for &former in &it.descent.former_ids {
                    selected.remove(&former);
                    present_ids.insert(former, it.episode.id);
                }
                _ = if (self.covers)(&it) { selected.insert(it.episode.id) } else { selected.remove(&it.episode.id) };
            }
            Change::Withdrawal(it) => drop(latest.remove(&it.episode)),
            Change::Extraction(it) if it.assertions.is_empty() => drop(latest.remove(&it.episode)),
            Change::Extraction(it) => {
                latest.insert(it.episode, seq);
                events.push((seq, Change::Extraction(it)));
            }
            change @ (Change::Statement(_) | Change::Alias(_) | Change::Pin(_)) => events.push((seq, change)),
            Change::Tombstone(it) => {
                it.episodes.iter().for_each(|(id, _)| _ = selected.remove(id));
                self.eraser.add(seq, &it);
            }
            Change::Project(note) => notes.extend(covers_note(self.selection, &note).then_some(seq)),
            Change::Erasure(_) => {}
        }
        Ok(())
    }

    fn finish(self) -> Result<Survey> {
        let Self { survey, graph, eraser, .. } = self;
        let left = |(seq, change)| Some((seq, eraser.apply(seq, change)?));
        let events = survey.events.into_iter().filter_map(left).collect();
        Ok(Survey { timeline: graph.timeline()?, events, ..survey })
    }
}

/// A wing's name goes with the wing. A project's pauses, which hold no name, stay in force.
fn covers_note(selection: &Selection, note: &ProjectNote) -> bool {
    match (selection, &note.says) {
        (Selection::Wing(wing), Noted::Tie(tie)) => name::same(wing, &tie.wing),
        _ => *selection == Selection::All,
    }
}
