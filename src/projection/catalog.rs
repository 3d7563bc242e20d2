//! The catalog: which episodes a user has, in what order, and the labels that filter and rank them.
//!
//! It alone knows which revisions are live. The other projections only ever add, and their answers pass through it.

use std::collections::BTreeSet;

use annals_facts::LocalExtractor;
use annals_schemas::{Change, EventId, Record, Revision, Role, Seq, ShortId};
use bytemuck::{Pod, Zeroable};
use foldhash::HashMap;

use super::coding::{edited_file, is_coding};
use super::cues::{Cues, given_name};
use super::journal::{Fold, split};
use super::seq_map::SeqMap;
use crate::digest::Digest;
use crate::error::{Error, Result};

/// An episode's index among its user's rows. Rows are in the order in which the episodes were first written, in
/// any store. So whatever goes by rows comes out the same in all stores that have the same episodes.
pub(crate) type RowId = u32;

#[derive(Default)]
pub(crate) struct Catalog {
    /// Every episode, withdrawn ones too.
    pub rows: Vec<Row>,
    /// Each row's time again, for a pass over all of them that would otherwise read thirteen times as much.
    pub times: Vec<i64>,
    /// Likewise, whether each is not in English.
    pub is_foreign: Vec<bool>,
    pub sessions: Vec<Session>,
    /// How many episodes are live, and the length of their texts.
    pub episodes: usize,
    pub bytes: u64,
    /// How many of them are not in English.
    pub foreign: usize,
    /// How many revisions the log holds, live or not, and the bytes of their texts, metadata and supplied vectors.
    pub revisions: u64,
    pub revision_bytes: u64,
    /// The rows that are to be forgotten, withdrawn ones too, by when; and the same by row.
    by_expiry: BTreeSet<(i64, RowId)>,
    expiries: HashMap<RowId, i64>,
    session_ids: HashMap<Digest, u32>,
    /// How many live episodes each speaker has.
    speakers: HashMap<Digest, u32>,
    /// For each event that wrote or withdrew an episode.
    row_refs: SeqMap<RowRef>,
    /// The earliest birth of the rows that have come from another store, and are not yet in their places.
    displaced: Option<EventId>,
}

/// Where an event's episode is in the catalog. It repeats what scoring a posting needs of the row, because rows
/// are too far apart in memory to read one for each.
#[derive(Clone, Copy, Default)]
pub(crate) struct RowRef {
    pub row: RowId,
    /// [`u32::MAX`] for none.
    session: u32,
    /// The length of the text, which is never 0; or 0 if this event is not the episode's live revision.
    pub bytes: u32,
}

impl RowRef {
    #[inline]
    pub fn is_live(self) -> bool {
        self.bytes > 0
    }

    #[inline]
    pub fn session(self) -> Option<u32> {
        (self.session != u32::MAX).then_some(self.session)
    }
}

/// An episode as of its latest revision.
#[derive(Clone, Copy)]
pub(crate) struct Row {
    pub seq: Seq,
    /// The event that first wrote it here, and the first in any store, by which the rows are in order.
    pub first: Seq,
    pub born: EventId,
    pub short_id: ShortId,
    /// Microseconds since 1970.
    pub time: i64,
    /// By [`Digest::of_name`], as is the room.
    pub wing: Digest,
    pub room: Digest,
    /// The git branch that it was said on, by [`Digest::of`].
    pub branch: Digest,
    /// The [file](edited_file) that it edits, if it is such a call.
    pub edited: Digest,
    /// Their [`given_name`].
    pub speaker: Digest,
    /// The event that holds this revision's latest extraction; the default if it has had none.
    pub extracted: Seq,
    /// An index into the user's sessions.
    pub session: Option<u32>,
    /// The length of the text.
    pub bytes: u32,
    pub cues: Cues,
    pub role: Role,
    /// Whether it is from a coding agent's transcript.
    pub is_coding: bool,
    pub is_live: bool,
    /// Whether an earlier local extractor made that extraction.
    pub is_read_by_superseded: bool,
}

impl Row {
    /// Whether it is what a coding agent or its user said, as against a tool.
    pub fn is_coding_talk(&self) -> bool {
        self.is_coding && self.role != Role::Tool
    }
}

/// One conversation.
#[derive(Default)]
pub(crate) struct Session {
    /// Its live episodes, in the order written.
    pub turns: Vec<RowId>,
    /// The length of their texts.
    pub bytes: u64,
    /// How many of them are [coding talk](Row::is_coding_talk).
    pub coding_talk: u32,
}

impl Catalog {
    /// The row whose live revision is the event at `seq`.
    #[inline]
    pub fn row_of(&self, seq: Seq) -> Option<RowId> {
        Some(self.place_of(seq)).filter(|place| place.is_live()).map(|place| place.row)
    }

    /// The row of the episode that the event at `seq` wrote a revision of: live or not.
    #[inline]
    pub fn row_ever_of(&self, seq: Seq) -> Option<RowId> {
        self.row_refs.get(seq).map(|place| place.row)
    }

    /// The place of the event at `seq`, which means nothing unless it [is live](RowRef::is_live).
    #[inline]
    pub fn place_of(&self, seq: Seq) -> RowRef {
        self.row_refs.get(seq).copied().unwrap_or_default()
    }

    pub fn live_rows(&self) -> impl DoubleEndedIterator<Item = &Row> {
        self.rows.iter().filter(|row| row.is_live)
    }

    pub fn session_id(&self, name: &str) -> Option<u32> {
        self.session_ids.get(&Digest::of(name)).copied()
    }

    pub fn has_speaker(&self, given_name: Digest) -> bool {
        self.speakers.get(&given_name).is_some_and(|&episodes| episodes > 0)
    }

    /// The turns of a row's session that come before it, and those that come after.
    pub fn around(&self, id: RowId) -> (&[RowId], &[RowId]) {
        let turns = self.rows[id as usize].session.map_or(&[][..], |session| &self.sessions[session as usize].turns);
        turns.binary_search(&id).map_or((&[], &[]), |at| (&turns[..at], &turns[at + 1..]))
    }

    /// The latest event of each episode that was to be forgotten by `now`, and has not been.
    pub fn expired(&self, now: i64) -> impl Iterator<Item = Seq> {
        self.by_expiry.range(..=(now, RowId::MAX)).map(|&(_, id)| self.rows[id as usize].seq)
    }

    fn set_expiry(&mut self, id: RowId, expiry: Option<i64>) {
        if let Some(old) = self.expiries.remove(&id) {
            self.by_expiry.remove(&(old, id));
        }
        self.expiries.extend(expiry.map(|time| (id, time)));
        self.by_expiry.extend(expiry.map(|time| (time, id)));
    }

    /// The row whose latest event is the one at `seq`.
    fn row_at(&self, seq: Seq) -> Option<RowId> {
        self.row_ever_of(seq).filter(|&id| self.rows[id as usize].seq == seq)
    }

    fn open_session(&mut self, name: Digest) -> u32 {
        *self.session_ids.entry(name).or_insert_with(|| {
            self.sessions.push(Session::default());
            self.sessions.len() as u32 - 1
        })
    }

    /// Puts a live row at `id`: the next free place, or that of a row just retired.
    fn admit(&mut self, id: RowId, row: Row) {
        match self.rows.get_mut(id as usize) {
            Some(place) => *place = row,
            None => self.rows.push(row),
        }
        self.times.resize(self.rows.len(), 0);
        self.times[id as usize] = row.time;
        self.is_foreign.resize(self.rows.len(), false);
        self.is_foreign[id as usize] = row.cues.is_foreign();
        self.episodes += 1;
        self.foreign += usize::from(row.cues.is_foreign());
        *self.speakers.entry(row.speaker).or_default() += 1;
        self.bytes += u64::from(row.bytes);
        if let Some(session) = row.session.map(|session| &mut self.sessions[session as usize]) {
            session.turns.insert(session.turns.partition_point(|&turn| turn < id), id);
            session.bytes += u64::from(row.bytes);
            session.coding_talk += u32::from(row.is_coding_talk());
        }
    }

    /// Puts the rows from `first` on in the order of their births.
    fn reorder(&mut self, first: usize) {
        let mut order = Vec::from_iter(first..self.rows.len());
        order.sort_by_key(|&old| self.rows[old].born);
        let mut new_ids = vec![0; order.len()];
        order.iter().zip(first as RowId..).for_each(|(old, new)| new_ids[old - first] = new);
        let renumber = |id: &mut RowId| *id = (*id as usize).checked_sub(first).map_or(*id, |old| new_ids[old]);

        let moved = Vec::from_iter(order.into_iter().map(|old| self.rows[old]));
        for (id, row) in (first..).zip(&moved) {
            (self.rows[id], self.times[id], self.is_foreign[id]) = (*row, row.time, row.cues.is_foreign());
        }
        for session in BTreeSet::from_iter(moved.iter().filter_map(|row| row.session)) {
            let turns = &mut self.sessions[session as usize].turns;
            turns.iter_mut().for_each(renumber);
            turns.sort_unstable();
        }
        self.row_refs.iter_mut().for_each(|place| renumber(&mut place.row));
        self.by_expiry.clear();
        for (mut id, expiry) in std::mem::take(&mut self.expiries) {
            renumber(&mut id);
            self.set_expiry(id, Some(expiry));
        }
    }

    fn retire(&mut self, id: RowId) {
        let row = &mut self.rows[id as usize];
        if !std::mem::take(&mut row.is_live) {
            return;
        }
        self.row_refs.get_mut(row.seq).into_iter().for_each(|place| place.bytes = 0);
        self.episodes -= 1;
        self.foreign -= usize::from(row.cues.is_foreign());
        self.speakers.entry(row.speaker).and_modify(|episodes| *episodes -= 1);
        self.bytes -= u64::from(row.bytes);
        if let Some(session) = row.session.map(|session| &mut self.sessions[session as usize]) {
            session.turns.remove(session.turns.partition_point(|&turn| turn < id));
            session.bytes -= u64::from(row.bytes);
            session.coding_talk -= u32::from(row.is_coding_talk());
        }
    }
}

const WRITTEN: u8 = 0;
const WITHDRAWN: u8 = 1;
const EXTRACTED: u8 = 2;
/// The entry goes on with the latest event of each forgotten episode.
const FORGOTTEN: u8 = 3;
const EXTRACTED_BY_SUPERSEDED: u8 = 4;
/// Written, with a birth that another store gave it.
const ARRIVED: u8 = 5;

/// The start of every entry: what happened, and to which earlier event (0 for none).
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Entry {
    kind: u8,
    target: u64,
}

/// What follows an entry that writes an episode, and comes before its expiry, if it has one.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed)]
struct Labels {
    born: [u64; 2],
    time: i64,
    session: Digest,
    wing: Digest,
    room: Digest,
    branch: Digest,
    edited: Digest,
    speaker: Digest,
    short_id: u32,
    /// Of its metadata and its supplied vector.
    other_bytes: u32,
    bytes: u32,
    cues: Cues,
    role: u8,
    is_coding: u8,
}

impl Fold for Catalog {
    const NAME: &str = "catalog";
    const VERSION: u32 = 10;

    fn encode(record: &Record, entry: &mut Vec<u8>) -> Result<()> {
        let change = &record.event.change;
        let mut push = |kind, target: Seq| {
            entry.extend(bytemuck::bytes_of(&Entry { kind, target: target.0 }));
        };
        match change {
            Change::Episode(Revision { episode, replaces, embedding, descent, .. }) => {
                push(if descent.born.is_some() { ARRIVED } else { WRITTEN }, replaces.unwrap_or_default());
                let fields = episode.metadata.iter().map(|(name, value)| name.len() + value.to_string().len());
                let other_bytes: usize = fields.chain(embedding.iter().map(|it| size_of_val(it.vector()))).sum();
                entry.extend(bytemuck::bytes_of(&Labels {
                    born: descent.born.unwrap_or_else(|| record.id()).into(),
                    other_bytes: other_bytes as u32,
                    time: episode.time.unix_micros(),
                    session: Digest::of_optional(episode.session.as_ref()),
                    wing: episode.wing.as_ref().map_or(Digest::NONE, Digest::of_name),
                    room: episode.room.as_ref().map_or(Digest::NONE, Digest::of_name),
                    branch: Digest::of_optional(episode.metadata.get("branch").and_then(|it| it.as_str())),
                    speaker: episode.speaker.as_deref().map_or(Digest::NONE, given_name),
                    short_id: episode.id.short().0,
                    bytes: episode.text.len() as u32,
                    cues: Cues::of(&episode.text),
                    role: episode.role as u8,
                    is_coding: is_coding(episode).into(),
                    edited: edited_file(episode),
                }));
                entry.extend(episode.expires.iter().flat_map(|time| time.unix_micros().to_le_bytes()));
            }
            Change::Withdrawal(withdrawal) => push(WITHDRAWN, withdrawal.replaces),
            Change::Extraction(it) if LocalExtractor::supersedes(&it.extractor) => {
                push(EXTRACTED_BY_SUPERSEDED, it.source)
            }
            Change::Extraction(extraction) => push(EXTRACTED, extraction.source),
            Change::Tombstone(tombstone) => {
                push(FORGOTTEN, Seq::default());
                entry.extend(tombstone.episodes.iter().flat_map(|(_, latest)| latest.0.to_le_bytes()));
            }
            _ => {}
        }
        Ok(())
    }

    fn absorb(&mut self, seq: Seq, entry: &[u8]) -> Result<()> {
        let (Entry { kind, target }, rest) = split(entry)?;
        let earlier = (target > 0).then(|| self.row_at(Seq(target))).flatten();
        let place = match (kind, earlier) {
            (WRITTEN | ARRIVED, _) => {
                let (labels, expiry) = split::<Labels>(rest)?;
                let Labels { time, session, wing, room, branch, speaker, bytes, cues, role, edited, .. } = labels;
                self.revisions += 1;
                self.revision_bytes += u64::from(bytes) + u64::from(labels.other_bytes);
                let role = *Role::ALL.get(usize::from(role)).ok_or_else(|| Error::damaged("a role is unknown"))?;
                let session = (session != Digest::NONE).then(|| self.open_session(session));
                let id = earlier.inspect(|&id| self.retire(id)).unwrap_or(self.rows.len() as RowId);
                let (extracted, known) = (Seq::default(), earlier.map(|id| self.rows[id as usize].born));
                let born = known.filter(|_| kind == WRITTEN).unwrap_or(labels.born.into());
                let is_in_place = known.map_or(self.rows.last().is_none_or(|last| last.born < born), |it| it == born);
                if kind == ARRIVED && !is_in_place {
                    self.displaced = self.displaced.into_iter().chain(known).chain([born]).min();
                }
                let row = Row {
                    seq,
                    first: earlier.map_or(seq, |id| self.rows[id as usize].first),
                    born,
                    short_id: ShortId(labels.short_id),
                    time,
                    wing,
                    room,
                    branch,
                    speaker,
                    extracted,
                    session,
                    bytes,
                    cues,
                    role,
                    is_coding: labels.is_coding != 0,
                    edited,
                    is_live: true,
                    is_read_by_superseded: false,
                };
                self.admit(id, row);
                self.set_expiry(id, expiry.first_chunk().copied().map(i64::from_le_bytes));
                RowRef { row: id, session: session.unwrap_or(u32::MAX), bytes }
            }
            (WITHDRAWN, Some(id)) => {
                self.retire(id);
                self.rows[id as usize].seq = seq;
                RowRef { row: id, session: u32::MAX, bytes: 0 }
            }
            (FORGOTTEN, _) => {
                for &latest in rest.as_chunks().0 {
                    let Some(id) = self.row_at(Seq(u64::from_le_bytes(latest))) else { continue };
                    self.retire(id);
                    self.set_expiry(id, None);
                    self.rows[id as usize].seq = seq;
                }
                return Ok(());
            }
            (EXTRACTED | EXTRACTED_BY_SUPERSEDED, Some(id)) => {
                let row = &mut self.rows[id as usize];
                (row.extracted, row.is_read_by_superseded) = (seq, kind == EXTRACTED_BY_SUPERSEDED);
                return Ok(());
            }
            // The event concerns a revision that has since been superseded.
            _ => return Ok(()),
        };
        self.row_refs.push(seq, place);
        Ok(())
    }

    fn settle(&mut self) {
        if let Some(earliest) = self.displaced.take() {
            self.reorder(self.rows.iter().position(|row| row.born >= earliest).unwrap_or_default());
        }
    }

    fn bytes(&self) -> usize {
        let of_sessions = self.sessions.len() * 2 * size_of::<Session>() + self.rows.len() * size_of::<RowId>();
        self.rows.capacity() * (size_of::<Row>() + size_of::<i64>() + size_of::<bool>())
            + self.row_refs.bytes()
            + of_sessions
    }
}
