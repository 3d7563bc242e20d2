//! A store's four projections, each level with the log whenever it is asked for.

use std::path::Path;
use std::sync::Arc;

use annals_schemas::{Episode, Seq, UserId};
use parking_lot::MappedRwLockReadGuard as Guard;

use super::selection::{Selection, no_episode};
use crate::digest::Digest;
use crate::error::Result;
use crate::log::{self, Key, Log};
use crate::projection::catalog::{Catalog, Row};
use crate::projection::graph::{Graph, IndexedTimeline};
use crate::projection::keyword::Keywords;
use crate::projection::vector::Vectors;
use crate::projection::{Live, ProjectionFiles};

/// A thread that holds several guards takes them in the order of these fields, and never two of one projection.
pub(crate) struct Indexes {
    catalog: Live<Catalog>,
    keywords: Live<Keywords>,
    pub(super) vectors: Live<Vectors>,
    graph: Live<Graph>,
    log: Arc<dyn Log>,
}

impl Indexes {
    pub(super) fn new(folder: &Path, log: Arc<dyn Log>) -> Self {
        let (catalog, keywords) = (Live::new(folder), Live::new(folder));
        Self { catalog, keywords, vectors: Live::new(folder), graph: Live::new(folder), log }
    }

    pub fn catalog(&self) -> Result<Guard<'_, Catalog>> {
        self.catalog.current(&*self.log)
    }

    pub fn keywords(&self) -> Result<Guard<'_, Keywords>> {
        self.keywords.current(&*self.log)
    }

    pub fn graph(&self) -> Result<Guard<'_, Graph>> {
        self.graph.current(&*self.log)
    }

    /// A user's facts. It holds no guard.
    pub fn timeline(&self, user: &UserId) -> Result<Arc<IndexedTimeline>> {
        self.graph()?.timeline(user)
    }

    /// The files of each projection, the catalog's first.
    pub fn all(&self) -> [&dyn ProjectionFiles; 4] {
        [self.catalog.files(), self.keywords.files(), self.vectors.files(), self.graph.files()]
    }

    /// Commits every projection up to the log's head.
    pub fn commit(&self) -> Result<()> {
        if self.log.is_empty()? { Ok(()) } else { self.all().iter().try_for_each(|files| files.commit(&*self.log)) }
    }

    /// Replaces every projection by one built from the log alone.
    pub fn rebuild(&self) -> Result<()> {
        if self.log.is_empty()? { Ok(()) } else { self.all().iter().try_for_each(|files| files.rebuild(&*self.log)) }
    }

    /// Reads revisions from the log, in the order given.
    ///
    /// One that was erased since its number was found is left out. So is another user's, whatever a projection said.
    pub fn episodes(&self, user: &UserId, seqs: impl IntoIterator<Item = Seq>) -> Result<Vec<(Seq, Episode)>> {
        let (view, seqs) = (self.log.read()?, Vec::from_iter(seqs));
        let episodes = log::revisions(&*view, &seqs).map(|read| read.map(|(seq, revision)| (seq, revision.episode)));
        episodes.filter(|read| !read.as_ref().is_ok_and(|(_, episode)| episode.user != *user)).collect()
    }

    /// The latest revisions of the selected episodes that are live, in the order in which they were first written.
    pub fn select(&self, user: &UserId, selection: &Selection) -> Result<Vec<Seq>> {
        let catalog = self.catalog()?;
        let catalog = catalog.of_user(user);
        let rows =
            |wanted: &dyn Fn(&Row) -> bool| catalog.live_rows().filter(|row| wanted(row)).map(|row| row.seq).collect();
        Ok(match selection {
            Selection::Episodes(ids) => {
                let view = self.log.read()?;
                let row_of = |&id| {
                    let seq = view.seq_of(&Key::id(user, id))?;
                    seq.and_then(|seq| catalog.row_of(seq)).ok_or_else(|| no_episode(user, id))
                };
                let found: std::collections::BTreeSet<_> = ids.iter().map(row_of).collect::<Result<_>>()?;
                found.into_iter().map(|id| catalog.rows[id as usize].seq).collect()
            }
            Selection::Session(name) => {
                let turns = catalog.session_id(name).into_iter().flat_map(|id| &catalog.sessions[id as usize].turns);
                turns.map(|&id| catalog.rows[id as usize].seq).collect()
            }
            Selection::Wing(name) => {
                let wing = Digest::of_name(name);
                rows(&|row| row.wing == wing)
            }
            Selection::Import(_) => {
                let (view, covers) = (self.log.read()?, selection.matcher());
                let live: Vec<_> = rows(&|_| true);
                let covered =
                    log::revisions(&*view, &live).filter(|read| read.as_ref().map_or(true, |(_, it)| covers(it)));
                covered.map(|read| read.map(|(seq, _)| seq)).collect::<Result<_>>()?
            }
            Selection::Before(time) => rows(&|row| row.time < time.unix_micros()),
            Selection::All => rows(&|_| true),
        })
    }
}
