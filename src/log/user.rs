//! One user's events, as a log of their own. Reading it costs nothing for what others have written or forgotten.

use std::ops::Deref;
use std::sync::Arc;

use annals_schemas::{Record, Seq, UserId};

use super::{EXPECTED_EVENTS, Extent, Key, Lineage, Log, Owner, Position, StoreView, Tag, View, Visitor, damaged_log};
use crate::error::{Error, Result};

#[derive(Clone)]
pub(crate) struct UserLog {
    pub log: Arc<dyn Log>,
    pub owner: Owner,
}

impl UserLog {
    pub fn read(&self) -> Result<UserView> {
        UserView::of(self.log.read()?, self.owner)
    }
}

/// Its scans, its head and its generation are the user's. What is asked for by number or key may be anyone's.
pub(crate) struct UserView<V = Box<dyn StoreView>> {
    pub whole: V,
    pub owner: Owner,
    extent: Extent,
}

impl<V: Deref<Target: StoreView>> UserView<V> {
    pub fn of(whole: V, owner: impl Into<Owner>) -> Result<Self> {
        let owner = owner.into();
        Ok(Self { extent: whole.extent(owner)?, whole, owner })
    }

    /// None if they have no events.
    pub fn name(&self) -> Result<Option<UserId>> {
        let last = (self.extent.last.0 > 0).then(|| self.get(self.extent.last)).transpose()?.flatten();
        Ok(last.map(|record| record.event.change.user().clone()))
    }

    /// Every event's number and tag.
    pub fn outline(&self) -> Result<Vec<(Seq, Tag)>> {
        self.outline_from(Seq::default(), usize::MAX)
    }

    /// That of up to `limit` events.
    pub fn outline_from(&self, first: Seq, limit: usize) -> Result<Vec<(Seq, Tag)>> {
        let last = self.extent.last;
        if first > last { Ok(Vec::new()) } else { self.whole.outline(self.owner, first..=last, limit) }
    }

    /// Visits the events that an outline has listed, in the order given.
    pub fn read(&self, seqs: impl IntoIterator<Item = Seq>, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        let decode = &mut |seq, bytes: &[u8]| visit(super::codec::decode(seq, bytes)?).map(|()| true);
        Vec::from_iter(seqs).chunks(EXPECTED_EVENTS).try_for_each(|seqs| self.visit_listed(seqs, decode).map(drop))
    }

    /// Says whether `visit` wants more.
    fn visit_listed(&self, seqs: &[Seq], visit: &mut Visitor) -> Result<bool> {
        self.expect_events(&mut seqs.iter().copied())?;
        for &seq in seqs {
            let mut wants_more = None;
            self.peek(seq, &mut |found, bytes| {
                wants_more = (found == seq).then(|| visit(seq, bytes)).transpose()?;
                Ok(())
            })?;
            match wants_more {
                Some(true) => {}
                Some(false) => return Ok(false),
                None if self.whole.is_outdated()? => return Err(Error::outdated()),
                None => return Err(damaged_log(format!("event {seq} is missing"))),
            }
        }
        Ok(true)
    }
}

impl<V: Deref<Target: StoreView>> View for UserView<V> {
    fn lineage(&self) -> Lineage {
        Lineage { generation: self.extent.generation, ..self.whole.lineage() }
    }

    fn last(&self) -> Result<Seq> {
        Ok(self.extent.last)
    }

    fn scan(&self, mut first: Seq, visit: &mut Visitor) -> Result<()> {
        loop {
            let seqs = Vec::from_iter(self.outline_from(first, EXPECTED_EVENTS)?.into_iter().map(|(seq, _)| seq));
            match seqs.last() {
                Some(last) if self.visit_listed(&seqs, visit)? => first = last.next(),
                _ => return Ok(()),
            }
        }
    }

    fn seq_of(&self, key: &Key) -> Result<Option<Seq>> {
        self.whole.seq_of(key)
    }

    fn seq_for(&self, key: &Key, owner: Owner) -> Result<Option<Seq>> {
        self.whole.seq_for(key, owner)
    }

    fn peek(&self, seq: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<()>) -> Result<()> {
        self.whole.peek(seq, visit)
    }

    fn expect_keys(&self, keys: &mut dyn Iterator<Item = Key>) -> Result<()> {
        self.whole.expect_keys(keys)
    }

    fn expect_events(&self, seqs: &mut dyn Iterator<Item = Seq>) -> Result<()> {
        self.whole.expect_events(seqs)
    }

    fn position(&self, seq: Seq) -> Result<Option<Position>> {
        Ok(self.whole.position(seq)?.map(|it| it.in_lineage(self.lineage())))
    }
}
