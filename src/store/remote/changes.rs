//! What some events mean to a remote index.

use annals_schemas::name::normal;
use annals_schemas::{Change, Episode, EpisodeId, Record, Revision, Seq, Time, UserId};
use foldhash::HashMap;
use uuid::Uuid;

use super::Remote;
use super::position::IndexPosition;
use crate::backend::{Payload, Point};
use crate::digest::Digest;
use crate::error::Result;
use crate::log::{Key, Owner, View};
use crate::projection::vector::{Chunk, Content};

/// What [`VectorIndex`](crate::backend::VectorIndex) promises of a write.
const A_CALL: usize = 500;

/// A name as an index knows it.
pub(crate) fn label(name: Option<impl AsRef<str>>) -> String {
    Digest::of_optional(name).to_string()
}

/// A time as an index knows it.
pub(crate) fn seconds(time: Time) -> i64 {
    time.unix_micros().div_euclid(1_000_000)
}

/// Users' contents, with their chunks.
pub(super) type Stored = HashMap<(Owner, Digest), Vec<Chunk>>;

/// Only revisions that are live now are written, so an episode is written at most once, and after any deletion.
#[derive(Default)]
pub(super) struct Changes {
    deleted: Vec<String>,
    written: Vec<Point>,
    relabelled: Vec<Point>,
    /// Whether a revision was left out, since a later event supersedes it.
    pub has_skipped: bool,
}

impl Changes {
    /// Takes in the next event after `position`. Gives `false`, and does not, if it is a revision that has no vector yet.
    pub fn take_in(
        &mut self,
        record: &Record,
        position: &IndexPosition,
        stored: &Stored,
        view: &dyn View,
    ) -> Result<bool> {
        let Change::Episode(revision @ Revision { episode, replaces, .. }) = &record.event.change else {
            self.take_in_removal(&record.event.change);
            return Ok(true);
        };
        if view.seq_of(&Key::id(&episode.user, episode.id))? != Some(record.seq) {
            self.has_skipped = true;
            return Ok(true);
        }
        let Some(chunks) = stored.get(&(Owner::from(&episode.user), Content::digest(revision))) else {
            return Ok(false);
        };
        let indexed = replaces.filter(|&earlier| earlier <= position.seq && record.seq > position.skipped);
        match indexed.map(|seq| view.get(seq)).transpose()?.flatten().map(|record| record.event.change) {
            Some(Change::Episode(earlier)) if Content::digest(&earlier) == Content::digest(revision) => {
                self.relabelled.extend(points(record.seq, episode, chunks));
            }
            _ => {
                self.deleted.extend(replaces.map(|_| name(&episode.user, episode.id)));
                self.written.extend(points(record.seq, episode, chunks));
            }
        }
        Ok(true)
    }

    pub fn take_in_removal(&mut self, change: &Change) {
        match change {
            Change::Withdrawal(it) => self.deleted.push(name(&it.user, it.episode)),
            Change::Tombstone(it) => self.deleted.extend(it.episodes.iter().map(|&(id, _)| name(&it.user, id))),
            _ => {}
        }
    }

    pub fn deletes_any(&self) -> bool {
        !self.deleted.is_empty()
    }

    pub fn writes_any(&self) -> bool {
        !(self.written.is_empty() && self.relabelled.is_empty())
    }

    pub fn send(&self, remote: &Remote) -> Result<()> {
        self.deleted.chunks(A_CALL).try_for_each(|episodes| remote.call(|index| index.delete(episodes)))?;
        self.written.chunks(A_CALL).try_for_each(|points| remote.call(|index| index.upsert(points)))?;
        self.relabelled.chunks(A_CALL).try_for_each(|points| remote.call(|index| index.relabel(points)))
    }
}

fn points(seq: Seq, episode: &Episode, chunks: &[Chunk]) -> impl Iterator<Item = Point> {
    let payload = Payload {
        revision: seq.0,
        episode: name(&episode.user, episode.id),
        user: label(Some(&episode.user)),
        wing: label(episode.wing.as_deref().map(normal)),
        room: label(episode.room.as_deref().map(normal)),
        session: label(episode.session.as_ref()),
        role: episode.role.as_str().to_owned(),
        time: seconds(episode.time),
    };
    chunks.iter().zip(0_u32..).map(move |(chunk, number)| Point {
        id: uuid_of(payload.episode.as_bytes(), &number.to_le_bytes()),
        vector: chunk.vector.unit(),
        payload: payload.clone(),
    })
}

/// Two users may have an episode with the same id, if one imported the other's export.
fn name(user: &UserId, episode: EpisodeId) -> String {
    uuid_of(user.as_str().as_bytes(), episode.as_bytes())
}

fn uuid_of(whole: &[u8], part: &[u8]) -> String {
    let hash = blake3::Hasher::new().update(whole).update(part).finalize();
    Uuid::to_string(uuid::Builder::from_custom_bytes(hash.as_bytes().as_chunks().0[0]).as_uuid())
}
