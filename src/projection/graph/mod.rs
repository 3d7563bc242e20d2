//! The fact graph: what a user believes, since when, and why.
//!
//! The fold only files away the events that bear on facts. The [`Timeline`] is a pure function of those, which
//! is computed when it is first asked for, and from then on amended as more arrive.

mod leads;
#[cfg(test)]
mod tests;
mod vectors;

use std::sync::Arc;

use annals_facts::timeline::{LiveAssertions, Timeline};
use annals_schemas::{Change, EpisodeId, Event, Record, Seq, Time, UserId};
use bytemuck::{Pod, Zeroable};
use foldhash::HashSet;
use parking_lot::Mutex;

use super::journal::{Fold, split};
use crate::error::{Error, ErrorKind, Result};
use crate::tombstone::Eraser;
pub(crate) use leads::IndexedTimeline;
pub(crate) use vectors::{FactVectors, Wording};

/// An episode's id as the journal holds it.
type EpisodeBytes = [u8; 16];

/// One user's events that bear on facts.
#[derive(Default)]
pub(crate) struct Graph {
    /// Events stay JSON until a timeline is wanted, so that opening a store parses nothing.
    entries: Vec<(Seq, Header, Arc<[u8]>)>,
    /// The episodes whose latest extraction asserts something.
    asserting: HashSet<EpisodeBytes>,
    current: Mutex<Option<Current>>,
}

/// The timeline that was last asked for, with what it takes to amend it.
struct Current {
    user: UserId,
    timeline: Arc<IndexedTimeline>,
    live: LiveAssertions,
    /// How many of the entries it has taken in.
    entries: usize,
}

impl Graph {
    /// All that is known of the user. It can outlive the guard on the graph.
    pub fn timeline(&self) -> Result<Arc<IndexedTimeline>> {
        let mut kept = self.current.lock();
        let mut current = match kept.take() {
            Some(current) => current,
            None => {
                let (Some(user), mut live) = (self.user()?, LiveAssertions::default()) else {
                    return Ok(Arc::default());
                };
                take_in(&mut live, &self.entries)?;
                Current {
                    timeline: Arc::new(Timeline::of(&user, &mut live).into()),
                    user,
                    live,
                    entries: self.entries.len(),
                }
            }
        };
        if current.entries < self.entries.len() {
            take_in(&mut current.live, &self.entries[current.entries..])?;
            // Whoever still reads the timeline keeps it as it was, at the price of a copy.
            Arc::make_mut(&mut current.timeline).catch_up(&current.user, &mut current.live);
            current.entries = self.entries.len();
        }
        Ok(kept.insert(current).timeline.clone())
    }

    /// The timeline as it stood at `time`, before anything that was recorded later.
    pub fn timeline_known_at(&self, time: Time) -> Result<Arc<IndexedTimeline>> {
        self.recorded_by(time.unix_micros())
    }

    /// Whose it is; none if it has no facts.
    pub fn user(&self) -> Result<Option<UserId>> {
        let any_event = self.entries.iter().find(|(.., json)| !json.is_empty());
        any_event.map(|(seq, _, json)| Ok(parse(*seq, json)?.change.user().clone())).transpose()
    }

    fn recorded_by(&self, recorded_by: i64) -> Result<Arc<IndexedTimeline>> {
        let Some(user) = &self.user()? else { return Ok(Arc::default()) };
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
    /// Microseconds since 1970.
    recorded: i64,
    /// Zeros for a statement or an alias.
    episode: EpisodeBytes,
}

/// When a tombstone counts as recorded: what is forgotten was never known.
const ALWAYS: i64 = i64::MIN;

impl Fold for Graph {
    const NAME: &str = "graph";
    const VERSION: u32 = 2;

    fn encode(Record { event, .. }: &Record, entry: &mut Vec<u8>) -> Result<()> {
        if let Change::Episode(_) | Change::Erasure(_) = event.change {
            return Ok(());
        }
        let episode = event.change.episode().map(|id| *id.as_bytes()).unwrap_or_default();
        let recorded = if let Change::Tombstone(_) = event.change { ALWAYS } else { event.recorded.unix_micros() };
        entry.extend(bytemuck::bytes_of(&Header { recorded, episode }));
        write_unless_it_only_drops(event, entry)
    }

    fn absorb(&mut self, seq: Seq, entry: &[u8]) -> Result<()> {
        let (header, json) = split::<Header>(entry)?;
        if header.recorded == ALWAYS {
            return self.apply_tombstone(seq, parse(seq, json)?);
        }
        if !json.is_empty() {
            self.asserting.insert(header.episode);
        } else if !self.asserting.remove(&header.episode) {
            // Most episodes hold no fact, so there is nothing to drop.
            return Ok(());
        }
        self.entries.push((seq, header, json.into()));
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.entries.len() * if self.current.try_lock().is_none_or(|it| it.is_some()) { 4000 } else { 1000 }
    }
}
