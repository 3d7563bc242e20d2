//! The fact graph: what each user believes, since when, and why.
//!
//! The fold only files away the events that bear on facts. A user's [`Timeline`] is a pure function of those, which
//! is computed when it is first asked for, and from then on amended as more arrive.

mod leads;
#[cfg(test)]
mod tests;
mod vectors;

use std::sync::Arc;

use annals_facts::timeline::{LiveAssertions, Timeline};
use annals_schemas::{Change, EpisodeId, Event, Record, Seq, Time, UserId};
use bytemuck::{Pod, Zeroable};
use foldhash::{HashMap, HashSet};
use parking_lot::Mutex;

use super::journal::{Fold, split};
use crate::digest::Digest;
use crate::error::{Error, ErrorKind, Result};
use crate::tombstone::Eraser;
pub(crate) use leads::IndexedTimeline;
pub(crate) use vectors::{FactVectors, Wording};

/// An episode's id as the journal holds it.
type EpisodeBytes = [u8; 16];

#[derive(Default)]
pub(crate) struct Graph {
    users: HashMap<Digest, UserEvents>,
}

/// One user's events that bear on facts.
#[derive(Default)]
struct UserEvents {
    /// Events stay JSON until a timeline is wanted, so that opening a store parses nothing.
    entries: Vec<(Seq, Header, Arc<[u8]>)>,
    /// The episodes whose latest extraction asserts something.
    asserting: HashSet<EpisodeBytes>,
    current: Mutex<Option<Current>>,
}

/// The timeline that was last asked for, with what it takes to amend it.
struct Current {
    timeline: Arc<IndexedTimeline>,
    live: LiveAssertions,
    /// How many of the entries it has taken in.
    entries: usize,
}

impl Graph {
    /// All that is known of one user. It can outlive the guard on the graph.
    pub fn timeline(&self, user: &UserId) -> Result<Arc<IndexedTimeline>> {
        let Some(events) = self.users.get(&Digest::of(user)) else { return Ok(Arc::default()) };
        events.current_timeline(user)
    }

    /// Those who may have facts.
    pub fn users(&self) -> Result<Vec<UserId>> {
        let any_event =
            self.users.values().filter_map(|events| events.entries.iter().find(|(.., json)| !json.is_empty()));
        any_event.map(|(seq, _, json)| Ok(parse(*seq, json)?.change.user().clone())).collect()
    }

    /// The timeline as it stood at `time`, before anything that was recorded later.
    pub fn timeline_known_at(&self, user: &UserId, time: Time) -> Result<Arc<IndexedTimeline>> {
        let events = self.users.get(&Digest::of(user));
        events.map_or_else(|| Ok(Arc::default()), |events| events.timeline(user, time.unix_micros()))
    }
}

impl UserEvents {
    fn current_timeline(&self, user: &UserId) -> Result<Arc<IndexedTimeline>> {
        let mut kept = self.current.lock();
        let current = match kept.take() {
            Some(current) if current.entries == self.entries.len() => current,
            Some(Current { mut timeline, mut live, entries }) => {
                take_in(&mut live, &self.entries[entries..])?;
                // Whoever still reads the timeline keeps it as it was, at the price of a copy.
                Arc::make_mut(&mut timeline).catch_up(user, &mut live);
                Current { timeline, live, entries: self.entries.len() }
            }
            None => {
                let mut live = LiveAssertions::default();
                take_in(&mut live, &self.entries)?;
                Current { timeline: Arc::new(Timeline::of(user, &mut live).into()), live, entries: self.entries.len() }
            }
        };
        Ok(kept.insert(current).timeline.clone())
    }

    fn timeline(&self, user: &UserId, recorded_by: i64) -> Result<Arc<IndexedTimeline>> {
        let mut live = LiveAssertions::default();
        take_in(&mut live, self.entries.iter().filter(|(_, header, _)| header.recorded <= recorded_by))?;
        Ok(Arc::new(Timeline::of(user, &mut live).into()))
    }

    fn apply_tombstone(&mut self, at: Seq, event: Event) -> Result<()> {
        let Change::Tombstone(tombstone) = event.change else { return Err(Error::damaged("a tombstone is not one")) };
        let mut eraser = Eraser::default();
        eraser.add(at, &tombstone);
        let forgotten: HashSet<_> = tombstone.episodes.iter().map(|(id, _)| id.as_bytes()).collect();
        let mut left = Vec::with_capacity(self.entries.len());
        for (seq, header, json) in &self.entries {
            if json.is_empty() {
                left.extend((!forgotten.contains(&header.episode)).then(|| (*seq, *header, json.clone())));
            } else if !eraser.reaches(*seq, Some(EpisodeId::from_bytes(header.episode))) {
                left.push((*seq, *header, json.clone()));
            } else {
                let event = parse(*seq, json)?;
                let Some(change) = eraser.apply(*seq, event.change) else { continue };
                let mut json = Vec::new();
                write_unless_it_only_drops(&Event { change, ..event }, &mut json)?;
                left.push((*seq, *header, json.into()));
            }
        }
        self.entries = left;
        *self.current.get_mut() = None;
        Ok(())
    }
}

fn take_in<'a>(
    live: &mut LiveAssertions,
    entries: impl IntoIterator<Item = &'a (Seq, Header, Arc<[u8]>)>,
) -> Result<()> {
    for (seq, header, json) in entries {
        if json.is_empty() {
            live.drop_episode(EpisodeId::from_bytes(header.episode));
        } else {
            live.take_in(*seq, parse(*seq, json)?);
        }
    }
    Ok(())
}

fn write_unless_it_only_drops(event: &Event, json: &mut Vec<u8>) -> Result<()> {
    match &event.change {
        Change::Extraction(it) if it.assertions.is_empty() => Ok(()),
        Change::Withdrawal(_) => Ok(()),
        _ => serde_json::to_writer(json, event).map_err(|cause| Error::caused_by(ErrorKind::Invalid, cause)),
    }
}

fn parse(seq: Seq, json: &[u8]) -> Result<Event> {
    serde_json::from_slice(json).map_err(|cause| {
        Error::damaged(format!("the fact graph cannot read event {seq}: {cause}")).with_hint("run `annals rebuild`")
    })
}

/// The start of every entry. The event's JSON follows, unless all that it does is drop an episode's assertions.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    user: Digest,
    /// Microseconds since 1970.
    recorded: i64,
    /// Zeros for a statement or an alias.
    episode: EpisodeBytes,
}

/// When a tombstone counts as recorded: what is forgotten was never known.
const ALWAYS: i64 = i64::MIN;

impl Fold for Graph {
    const NAME: &str = "graph";
    const VERSION: u32 = 1;

    fn encode(Record { event, .. }: &Record, entry: &mut Vec<u8>) -> Result<()> {
        if let Change::Episode(_) | Change::Erasure(_) = event.change {
            return Ok(());
        }
        let episode = event.change.episode().map(|id| *id.as_bytes()).unwrap_or_default();
        let recorded = if let Change::Tombstone(_) = event.change { ALWAYS } else { event.recorded.unix_micros() };
        let user = Digest::of(event.change.user());
        entry.extend(bytemuck::bytes_of(&Header { user, recorded, episode }));
        write_unless_it_only_drops(event, entry)
    }

    fn absorb(&mut self, seq: Seq, entry: &[u8]) -> Result<()> {
        let (header, json) = split::<Header>(entry)?;
        let events = self.users.entry(header.user).or_default();
        if header.recorded == ALWAYS {
            return events.apply_tombstone(seq, parse(seq, json)?);
        }
        if !json.is_empty() {
            events.asserting.insert(header.episode);
        } else if !events.asserting.remove(&header.episode) {
            // Most episodes hold no fact, so there is nothing to drop.
            return Ok(());
        }
        events.entries.push((seq, header, json.into()));
        Ok(())
    }
}
