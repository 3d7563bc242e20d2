//! The whole log at one moment.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use annals_schemas::Seq;

use super::recent;
use super::tables::Directory;
use crate::error::Result;
use crate::log::{Extent, Key, Lineage, Owner, StoreView, Tag, View, Visitor};

pub(super) struct Reading {
    pub recent: recent::ReadOnly,
    pub directory: Directory,
}

impl Reading {
    /// Where the generations are kept.
    fn history(&self) -> &Directory {
        self.recent.archived.as_ref().map_or(&self.directory, |archived| &archived.directory)
    }
}

impl View for Reading {
    fn lineage(&self) -> Lineage {
        self.recent.lineage()
    }

    fn last(&self) -> Result<Seq> {
        self.recent.last()
    }

    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        self.recent.scan(first, visit)
    }

    fn peek(&self, seq: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<()>) -> Result<()> {
        self.recent.peek(seq, visit)
    }

    fn seq_of(&self, key: &Key) -> Result<Option<Seq>> {
        self.recent.seq_of(key)
    }
}

impl StoreView for Reading {
    fn extent(&self, owner: Owner) -> Result<Extent> {
        let last = match (self.directory.last_of(owner)?, &self.recent.archived) {
            (last, Some(archived)) if last < self.recent.first() => archived.directory.last_of(owner)?,
            (last, _) => last,
        };
        Ok(Extent { last, generation: self.history().generation_of(owner)? })
    }

    fn outline(&self, owner: Owner, seqs: RangeInclusive<Seq>, limit: usize) -> Result<Vec<(Seq, Tag)>> {
        let (first, last) = (self.recent.first().max(*seqs.start()), *seqs.end());
        let archived = self.recent.archived.as_ref().filter(|_| *seqs.start() < first);
        let mut outline = archived.map_or(Ok(Vec::new()), |archived| archived.outline(owner, seqs, limit))?;
        if first <= last {
            outline.extend(self.directory.outline(owner, first..=last, limit - outline.len())?);
        }
        Ok(outline)
    }

    fn owners_after(&self, seq: Seq) -> Result<Vec<Owner>> {
        let mut owners = BTreeSet::from_iter(self.directory.owners_after(seq.max(Seq(self.recent.first().0 - 1)))?);
        owners.extend(self.recent.archived.as_ref().map_or(Ok(Vec::new()), |archived| archived.owners_after(seq))?);
        Ok(Vec::from_iter(owners))
    }

    fn rewritten_after(&self, generation: u64) -> Result<Vec<(Owner, u64)>> {
        self.history().rewritten_after(generation)
    }

    fn rewrite_note(&self) -> Result<Vec<u8>> {
        self.history().rewrite_note()
    }

    fn is_outdated(&self) -> Result<bool> {
        self.recent.archived.as_ref().map_or(Ok(false), StoreView::is_outdated)
    }
}
