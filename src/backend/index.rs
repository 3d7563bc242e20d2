//! The contract of a vector index.

use std::time::Duration;

use serde::Serialize;

/// Why a call to an index failed. Its text is shown and kept, so it must hold no credentials.
pub type IndexError = Box<dyn std::error::Error + Send + Sync>;

/// The result of a call to an index.
pub type IndexResult<T> = Result<T, IndexError>;

/// One store's vectors, in a database that finds the nearest.
///
/// An index is disposable, and Annals keeps it level with the log: it repeats whatever a failure interrupts, and
/// refills an index that is lost. So a write need only be safe to repeat, and be durable and searchable on return, or
/// else [settle](Self::settle) later. Calls come from threads that may block, and each should give up after a few
/// seconds. One writer calls at a time, beside any number of searches.
///
/// An index is given no text, and no names: only vectors, numbers and digests.
pub trait VectorIndex: Send + Sync + 'static {
    /// Removes every point and the position, and readies the index for vectors of this length.
    fn reset(&self, dimensions: usize) -> IndexResult<()>;

    /// Adds points, in place of any with the same ids. There are between 1 and 500.
    fn upsert(&self, points: &[Point]) -> IndexResult<()>;

    /// Like [`upsert`](Self::upsert), for points that are there with the same vectors: only their payloads change.
    fn relabel(&self, points: &[Point]) -> IndexResult<()> {
        self.upsert(points)
    }

    /// Removes every point whose [`Payload::episode`] is one of these. There are between 1 and 500.
    fn delete(&self, episodes: &[String]) -> IndexResult<()>;

    /// The `limit` points nearest to `vector` by cosine, of those that `filter` admits, in any order.
    ///
    /// They may be approximate, but there should be fewer only if the filter admits fewer. An index that cannot yet
    /// search all that came before a [`position`](Self::position) that it gave finds none, and the host compares them all.
    fn search(&self, vector: &[f32], filter: &Filter, limit: usize) -> IndexResult<Vec<Neighbour>>;

    /// What the index holds. It is asked only of one that has a position.
    fn stats(&self) -> IndexResult<Stats>;

    /// What was last given to [`set_position`](Self::set_position); none if the index is new, reset or gone.
    fn position(&self) -> IndexResult<Option<String>>;

    /// Keeps a short text that says how far the points have come. It must be lost whenever they are.
    fn set_position(&self, position: &str) -> IndexResult<()>;

    /// For an index whose reads lag behind its writes: waits up to `patience` for them to show every write so far,
    /// by any process, and says whether they do. From then on it must give no earlier position.
    ///
    /// A writer calls it before it trusts the position, before it removes points that it has just added, and before it
    /// reports anything as forgotten.
    fn settle(&self, _patience: Duration) -> IndexResult<bool> {
        Ok(true)
    }
}

/// The vector of one episode, or of one part of a long one.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Point {
    /// A UUID, and never the nil one.
    pub id: String,
    /// Of length one.
    pub vector: Vec<f32>,
    /// What is kept with it.
    pub payload: Payload,
}

/// What an index keeps with a vector. Each name is a digest, which is only ever compared.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Payload {
    /// What a search gives back.
    pub revision: u64,
    /// What a deletion names.
    pub episode: String,
    /// Whose it is.
    pub user: String,
    /// Its wing.
    pub wing: String,
    /// Its room.
    pub room: String,
    /// Its session.
    pub session: String,
    /// Its role, such as `assistant`.
    pub role: String,
    /// When it was said, in seconds since 1970.
    pub time: i64,
}

/// Which points a search may find.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Filter {
    /// Only this user's.
    pub user: String,
    /// Only this wing's.
    pub wing: Option<String>,
    /// Only this room's.
    pub room: Option<String>,
    /// Only this session's.
    pub session: Option<String>,
    /// Only those with one of these roles, if there are any.
    pub roles: Vec<String>,
    /// Only those of this second or later.
    pub since: Option<i64>,
    /// Only those of this second or earlier.
    pub until: Option<i64>,
}

impl Filter {
    /// Whether a point with this payload may be found.
    pub fn admits(&self, payload: &Payload) -> bool {
        let names = [(&self.wing, &payload.wing), (&self.room, &payload.room), (&self.session, &payload.session)];
        self.user == payload.user
            && names.iter().all(|(wanted, name)| wanted.as_ref().is_none_or(|wanted| wanted == *name))
            && (self.roles.is_empty() || self.roles.contains(&payload.role))
            && (self.since.unwrap_or(i64::MIN)..=self.until.unwrap_or(i64::MAX)).contains(&payload.time)
    }
}

/// A point that a search found.
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
pub struct Neighbour {
    /// Its [`Payload::revision`].
    pub revision: u64,
    /// Its cosine to the vector that was sought.
    pub cosine: f32,
}

impl Neighbour {
    /// A point with this revision, at this cosine.
    pub fn new(revision: u64, cosine: f32) -> Self {
        Self { revision, cosine }
    }
}

/// What an index holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stats {
    /// How many points.
    pub points: u64,
    /// Whether that may be an earlier count, even of an index that has settled.
    pub may_lag: bool,
}

impl Stats {
    /// Those of an index with exactly this many points.
    pub fn new(points: u64) -> Self {
        Self { points, may_lag: false }
    }

    /// Those of an index that has this many points, or lately had.
    pub fn lagging(points: u64) -> Self {
        Self { points, may_lag: true }
    }
}
