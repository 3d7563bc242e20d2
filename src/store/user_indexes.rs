//! One user's four projections, each level with the log whenever it is asked for.

use std::path::Path;
use std::sync::Arc;

use annals_schemas::{Episode, Seq, UserId};
use parking_lot::MappedRwLockReadGuard as Guard;

use super::selection::{Selection, no_episode};
use crate::digest::Digest;
use crate::error::Result;
use crate::log::{self, Key, Owner, UserLog, View};
use crate::projection::catalog::{Catalog, Row};
use crate::projection::graph::{Graph, IndexedTimeline};
use crate::projection::keyword::Keywords;
use crate::projection::vector::Vectors;
use crate::projection::{Live, Projection, ProjectionFiles, TAIL_BYTES};

/// Bytes of events that the projections take in within a few tenths of a second.
const NEAR_BYTES: usize = 4 << 20;

/// A thread that holds several guards takes them in the order of these fields, and never two of one projection.
pub(crate) struct UserIndexes {
    catalog: Live<Catalog>,
    keywords: Live<Keywords>,
    pub(super) vectors: Live<Vectors>,
    graph: Live<Graph>,
    pub log: UserLog,
}

impl UserIndexes {
    pub(super) fn new(folder: &Path, log: UserLog, may_commit: bool) -> Self {
        Self {
            catalog: Live::new(folder, log.clone(), may_commit),
            keywords: Live::new(folder, log.clone(), may_commit),
            vectors: Live::new(folder, log.clone(), may_commit),
            graph: Live::new(folder, log.clone(), may_commit),
            log,
        }
    }

    pub fn catalog(&self) -> Result<Guard<'_, Catalog>> {
        self.catalog.current()
    }

    pub fn keywords(&self) -> Result<Guard<'_, Keywords>> {
        self.keywords.current()
    }

    pub fn graph(&self) -> Result<Guard<'_, Graph>> {
        self.graph.current()
    }

    /// The user's facts. It holds no guard.
    pub fn timeline(&self) -> Result<Arc<IndexedTimeline>> {
        self.graph()?.timeline()
    }

    /// The files of each projection, the catalog's first.
    pub fn all(&self) -> [&dyn ProjectionFiles; 4] {
        [self.catalog.files(), self.keywords.files(), self.vectors.files(), self.graph.files()]
    }

    /// Whether a search would find the projections within a moment's work of the log. It does no such work itself.
    pub fn is_nearly_level(&self) -> Result<bool> {
        let view = self.log.read()?;
        let mut slowest = view.last()?;
        for projection in self.all() {
            let checkpoint = projection.committed()?;
            slowest = slowest.min(if view.holds(&checkpoint)? { checkpoint.seq() } else { Seq::default() });
        }
        is_within(&view, slowest, NEAR_BYTES)
    }

    /// Whether the user has so little that every reader may as well start from the log.
    pub(super) fn needs_no_files(&self) -> Result<bool> {
        Ok(self.catalog.files().committed()?.seq().0 == 0 && is_within(&self.log.read()?, Seq::default(), TAIL_BYTES)?)
    }

    /// About how much memory they take.
    pub(super) fn bytes(&self) -> usize {
        let (catalog, keywords) = (self.catalog.glance(Projection::bytes), self.keywords.glance(Projection::bytes));
        let (vectors, graph) = (self.vectors.glance(Projection::bytes), self.graph.glance(Projection::bytes));
        [catalog, keywords, vectors, graph].into_iter().flatten().sum()
    }

    /// Reads revisions from the log, in the order given.
    ///
    /// One that was erased since its number was found is left out. So is another user's, whatever a projection said.
    pub fn episodes(&self, seqs: impl IntoIterator<Item = Seq>) -> Result<Vec<(Seq, Episode)>> {
        let (view, seqs) = (self.log.log.read()?, Vec::from_iter(seqs));
        let episodes = log::revisions(&*view, &seqs).map(|read| read.map(|(seq, revision)| (seq, revision.episode)));
        episodes.filter(|read| !read.as_ref().is_ok_and(|(_, it)| Owner::from(&it.user) != self.log.owner)).collect()
    }

    /// The latest revisions of the selected episodes that are live, in the order in which they were first written.
    pub fn select(&self, user: &UserId, selection: &Selection) -> Result<Vec<Seq>> {
        let catalog = self.catalog()?;
        let rows =
            |wanted: &dyn Fn(&Row) -> bool| catalog.live_rows().filter(|row| wanted(row)).map(|row| row.seq).collect();
        Ok(match selection {
            Selection::Episodes(ids) => {
                let view = self.log.log.read()?;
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
            Selection::Import(_) | Selection::Agent(_) | Selection::Run { .. } => {
                let (view, covers) = (self.log.log.read()?, selection.matcher());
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

/// Whether the events after `seq` have no more than so many bytes.
fn is_within(view: &dyn View, seq: Seq, most: usize) -> Result<bool> {
    let mut bytes = 0;
    view.scan(seq.next(), &mut |_, event| {
        bytes += event.len();
        Ok(bytes <= most)
    })?;
    Ok(bytes <= most)
}
