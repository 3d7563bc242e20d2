//! Taking the log's latest rewrite out of a snapshot that has had all the earlier ones, at the cost of what it touched.

use std::collections::{BTreeMap, BTreeSet};

use annals_schemas::table::{EmbeddingRow, EpisodeRow, FactRow, Row};
use annals_schemas::{Change, ErasedKeys, Erasure, Event, FORMAT_VERSION, Manifest, Record, Seq, UserId};
use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;

use super::location::{Draft, Location};
use super::manifest::{self, damaged};
use super::splice::{Fate, Splice};
use super::table::Table;
use crate::digest::Digest;
use crate::error::Result;
use crate::log::{Owner, Rewrite, StoreView, UserView};
use crate::projection::Projection;
use crate::projection::graph::Graph;

pub(super) struct Amendment<'a> {
    snapshot: &'a dyn Location,
    log: &'a dyn StoreView,
    rewrite: Rewrite,
    events: Splice<Record>,
    episodes: Splice<EpisodeRow>,
    embeddings: Splice<EmbeddingRow>,
    facts: Splice<FactRow>,
}

impl<'a> Amendment<'a> {
    /// None if the snapshot has to be compared with the log and written anew: it is of an older format or another history,
    /// it has missed other rewrites, or the latest was large.
    pub fn of(snapshot: &'a dyn Location, manifest: &Manifest, log: &'a dyn StoreView) -> Result<Option<Self>> {
        let generation = manifest.erased_through.as_ref().unwrap_or(&manifest.position).generation;
        let end = manifest::position(&manifest.position).filter(|_| manifest.version == FORMAT_VERSION);
        let Some((rewrite, end)) = Rewrite::latest(log)?.zip(end) else { return Ok(None) };
        if generation + 1 != log.lineage().generation || !rewrite.was_before(&end, log)? {
            return Ok(None);
        }
        let amendment = Self {
            events: Splice::of(Table::open(snapshot, manifest)?)?,
            episodes: Splice::of(Table::open(snapshot, manifest)?)?,
            embeddings: Splice::of(Table::open(snapshot, manifest)?)?,
            facts: Splice::of(Table::open(snapshot, manifest)?)?,
            snapshot,
            log,
            rewrite,
        };
        let Self { events, episodes, embeddings, facts, .. } = &amendment;
        let is_sparse = events.is_sparse() || episodes.is_sparse() || embeddings.is_sparse() || facts.is_sparse();
        Ok((!is_sparse).then_some(amendment))
    }

    /// Puts the changes to each table in `draft`, and enters their outcome in the manifest.
    pub fn write(mut self, draft: &mut dyn Draft, manifest: &mut Manifest) -> Result<()> {
        let (mut erased, mut facts) = (self.erased_after(manifest)?, self.facts_now(manifest)?);
        let (snapshot, log, rewrite) = (self.snapshot, self.log, &self.rewrite);
        self.events.edit("seq", |column| {
            by_seq(column, snapshot, rewrite, |seq| {
                // A store that is restored from the snapshot must not import again what was forgotten.
                Ok(Vec::from_iter(log.get(seq)?.or_else(|| erased.take().map(|event| Record { seq, event }))))
            })
        })?;
        self.episodes.edit("seq", |column| by_seq(column, snapshot, rewrite, |_| Ok(Vec::new())))?;
        self.embeddings.edit("seq", |column| by_seq(column, snapshot, rewrite, |_| Ok(Vec::new())))?;

        let owners = BTreeSet::from_iter(rewrite.owners());
        self.facts.edit("user", |column| {
            let users = column.as_string_opt::<i32>().ok_or_else(|| damaged(snapshot, "its users are not text"))?;
            let fate = |owner| match owners.contains(&owner) {
                true => Fate::Becomes(facts.remove(&owner).unwrap_or_default()),
                false => Fate::Stays,
            };
            Ok(users.iter().map(|user| Owner(Digest::of_optional(user).0)).map(fate).collect())
        })?;
        self.facts.append(&Vec::from_iter(facts.into_values().flatten()))?;

        self.events.finish(draft, manifest)?;
        self.episodes.finish(draft, manifest)?;
        self.embeddings.finish(draft, manifest)?;
        self.facts.finish(draft, manifest)
    }

    /// One erasure of all the keys that have been erased since the snapshot ended and was last cleared.
    fn erased_after(&self, manifest: &Manifest) -> Result<Option<Event>> {
        let known = manifest.erased_through.iter().fold(manifest.position.seq, |seq, it| seq.max(it.seq));
        let store = UserView::of(self.log, Owner::STORE)?;
        let of_store = store.outline_from(known.next(), usize::MAX)?.into_iter().map(|(seq, _)| seq);
        let mut erasure: Option<(_, ErasedKeys)> = None;
        for seq in BTreeSet::from_iter(of_store.chain(self.rewrite.events().filter(|&seq| seq > known))) {
            if let Some(Event { recorded, change: Change::Erasure(it), .. }) = self.log.get(seq)?.map(|it| it.event) {
                let empty = ErasedKeys { salt: it.keys.salt, hashes: Vec::new(), notice: None };
                erasure.get_or_insert((recorded, empty)).1.hashes.extend(it.keys.hashes);
            }
        }
        let user = UserId::default();
        Ok(erasure.map(|(recorded, keys)| Event::new(recorded, Change::Erasure(Erasure { user, keys }))))
    }

    /// The facts that the rewritten users are left with, as of the snapshot's end.
    fn facts_now(&self, manifest: &Manifest) -> Result<BTreeMap<Owner, Vec<FactRow>>> {
        let mut facts = BTreeMap::new();
        for owner in self.rewrite.owners().filter(|&owner| manifest.user.iter().all(|it| Owner::from(it) == owner)) {
            let (own, mut graph) = (UserView::of(self.log, owner)?, Graph::default());
            let events = own
                .outline()?
                .into_iter()
                .filter(|&(seq, tag)| seq <= manifest.position.seq && !tag.is_first_revision());
            own.read(events.map(|(seq, _)| seq), |record| graph.apply(&record))?;
            if let Some(user) = graph.user()? {
                let rows =
                    graph.timeline()?.facts().map(|fact| FactRow { user: user.clone(), fact: fact.clone() }).collect();
                facts.insert(owner, rows);
            }
        }
        Ok(facts)
    }
}

/// The fates of rows that each belong to one event: those of an edited event become what `replace` gives.
fn by_seq<R: Row>(
    column: &ArrayRef,
    snapshot: &dyn Location,
    rewrite: &Rewrite,
    mut replace: impl FnMut(Seq) -> Result<Vec<R>>,
) -> Result<Vec<Fate<R>>> {
    let seqs = column.as_primitive_opt::<UInt64Type>().ok_or_else(|| damaged(snapshot, "a seq is not a number"))?;
    let fate = |seq| if rewrite.has_edited(seq) { replace(seq).map(Fate::Becomes) } else { Ok(Fate::Stays) };
    seqs.values().iter().copied().map(Seq).map(fate).collect()
}
