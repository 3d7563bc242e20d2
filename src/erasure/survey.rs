//! Finding what a selection names. It reads the log itself, so that no projection's fault can spare anything.

use std::collections::BTreeSet;

use annals_schemas::{Alias, Change, EpisodeId, Extraction, Record, Revision, Seq, Statement, UserId};
use foldhash::{HashMap, HashSet};

use crate::error::Result;
use crate::log::{self, View};
use crate::store::Selection;

/// One user's selected episodes, and all of their events that bear on facts, without what tombstones already hide.
pub(super) struct Survey<'a> {
    pub selection: &'a Selection,
    /// Withdrawn ones too.
    pub selected: BTreeSet<EpisodeId>,
    pub statements: Vec<(Seq, Statement)>,
    pub aliases: Vec<(Seq, Alias)>,
    pub has_events: bool,
    extractions: Vec<(Seq, Extraction)>,
    /// For each episode that has asserted something, the last event to replace or withdraw what it asserts.
    latest: HashMap<EpisodeId, Seq>,
    covers: Box<dyn Fn(&Revision) -> bool + 'a>,
}

impl<'a> Survey<'a> {
    pub fn of(view: &dyn View, selections: &'a HashMap<UserId, Selection>) -> Result<HashMap<&'a UserId, Self>> {
        let mut surveys: HashMap<_, _> = selections.iter().map(|(user, it)| (user, Self::new(it))).collect();
        log::for_each(view, |Record { seq, event }| {
            if let Some((user, _)) = selections.get_key_value(event.change.user()) {
                surveys.entry(user).and_modify(|survey| survey.take_in(seq, event.change));
            }
        })?;
        Ok(surveys)
    }

    /// Every extraction that asserts something, in the order of the log, and whether it still stands.
    pub fn extractions(&self) -> impl Iterator<Item = (&Extraction, bool)> {
        self.extractions.iter().map(|(seq, it)| (it, self.latest.get(&it.episode) == Some(seq)))
    }

    fn new(selection: &'a Selection) -> Self {
        Self {
            selection,
            selected: BTreeSet::new(),
            statements: Vec::new(),
            aliases: Vec::new(),
            has_events: false,
            extractions: Vec::new(),
            latest: HashMap::default(),
            covers: selection.matcher(),
        }
    }

    fn take_in(&mut self, seq: Seq, change: Change) {
        self.has_events = true;
        match change {
            Change::Episode(it) if (self.covers)(&it) => drop(self.selected.insert(it.episode.id)),
            // An earlier revision still holds what its file said, wherever the later one came from.
            Change::Episode(_) if matches!(self.selection, Selection::Import(_)) => {}
            Change::Episode(it) => drop(self.selected.remove(&it.episode.id)),
            Change::Withdrawal(it) => drop(self.latest.remove(&it.episode)),
            Change::Extraction(it) if it.assertions.is_empty() => drop(self.latest.remove(&it.episode)),
            Change::Extraction(it) => {
                self.latest.insert(it.episode, seq);
                self.extractions.push((seq, it));
            }
            Change::Statement(it) => self.statements.push((seq, it)),
            Change::Alias(it) => self.aliases.push((seq, it)),
            Change::Tombstone(it) => {
                let (episodes, events): (HashSet<_>, HashSet<_>) =
                    (it.episodes.iter().map(|&(id, _)| id).collect(), it.events.iter().collect());
                episodes.iter().for_each(|id| _ = self.selected.remove(id));
                self.extractions.retain(|(_, extraction)| !episodes.contains(&extraction.episode));
                self.statements.retain(|(seq, _)| !events.contains(seq));
                self.aliases.retain(|(seq, _)| !events.contains(seq));
            }
            Change::Erasure(_) => {}
        }
    }
}
