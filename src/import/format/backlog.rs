//! The turns of one file on their way to the store, and those that turn out not to belong there.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ops::Range;

use crate::import::found::Found;
use crate::import::report::Skip;

/// How much is held of a transcript whose turns can be taken back. An older turn is written, and then withdrawn.
const MAX_HELD_BYTES: usize = 16 << 20;
/// About what a turn takes in memory beside its text.
const TURN_BYTES: usize = 1024;

/// A turn as the store knows it. A resumed session copies turns with their keys, so a key alone does not say whose it is.
#[derive(Debug, Clone, PartialEq)]
pub(in crate::import) struct TurnName {
    pub key: String,
    pub session: Option<String>,
}

/// Turns are numbered from 0, in the order in which they were added.
#[derive(Default)]
pub(super) struct Backlog {
    held: VecDeque<(Found, usize)>,
    held_bytes: usize,
    released: usize,
    /// Every turn's name, if turns can be taken back.
    names: Option<Vec<TurnName>>,
    taken_back: HashMap<usize, Skip>,
    /// What is no memory, and may have been stored as one by an earlier import.
    left_out: Vec<TurnName>,
    /// Whether this very import may have written some of that.
    pub has_written_in_vain: bool,
}

impl Backlog {
    pub fn new(can_take_back: bool) -> Self {
        Self { names: can_take_back.then(Vec::new), ..Self::default() }
    }

    /// The number of the next turn.
    pub fn len(&self) -> usize {
        self.released + self.held.len()
    }

    pub fn push(&mut self, found: Found) {
        if let Some(names) = &mut self.names {
            let (key, session) = (found.episode.key.clone().unwrap_or_default(), found.episode.session.clone());
            names.push(TurnName { key, session });
        }
        let bytes = found.episode.text.len() + TURN_BYTES;
        self.held_bytes += bytes;
        self.held.push_back((found, bytes));
    }

    /// The turns that are held, the latest first.
    pub fn latest(&mut self) -> impl Iterator<Item = &mut Found> {
        self.held.iter_mut().rev().map(|(found, _)| found)
    }

    pub fn leave_out(&mut self, name: TurnName) {
        self.left_out.push(name);
    }

    /// Takes back those of `turns` whose session is `is_meant`.
    pub fn take_back(&mut self, turns: Range<usize>, reason: Skip, is_meant: impl Fn(&Option<String>) -> bool) {
        let names = self.names.as_deref().and_then(|names| names.get(turns.clone())).unwrap_or_default();
        for (turn, _) in turns.zip(names).filter(|(_, name)| is_meant(&name.session)) {
            self.taken_back.entry(turn).or_insert(reason);
            self.has_written_in_vain |= turn < self.released;
        }
    }

    /// Hands on the oldest turns, or why each was taken back, leaving at least the last `kept`. Unless it is to
    /// `flush`, it goes on holding what can still be taken back.
    pub fn release(&mut self, kept: usize, flush: bool) -> Vec<Result<Found, Skip>> {
        let room = if flush || self.names.is_none() { 0 } else { MAX_HELD_BYTES };
        let mut released = Vec::new();
        while self.held.len() > kept
            && self.held_bytes > room
            && let Some((found, bytes)) = self.held.pop_front()
        {
            released.push(self.taken_back.get(&self.released).map_or(Ok(found), |&reason| Err(reason)));
            (self.held_bytes, self.released) = (self.held_bytes - bytes, self.released + 1);
        }
        released
    }

    /// What the store is not to hold: all that was left out or taken back, unless the file also has it as a turn that stands.
    pub fn unwanted(&mut self) -> Vec<TurnName> {
        let names = self.names.iter().flatten().enumerate();
        let (gone, standing): (Vec<_>, Vec<_>) = names.partition(|(turn, _)| self.taken_back.contains_key(turn));
        let mut seen: HashSet<_> = standing.into_iter().map(|(_, name)| &name.key).collect();
        let unwanted = self.left_out.iter().chain(gone.into_iter().map(|(_, name)| name));
        unwanted.filter(|name| seen.insert(&name.key)).cloned().collect()
    }
}
