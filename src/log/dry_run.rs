//! A transaction that is never committed, and so needs no more of the log than a view.

use std::collections::BTreeMap;

use annals_schemas::Seq;
use foldhash::HashMap;

use super::{Entry, Key, Lineage, Owner, Transaction, View, Visitor};
use crate::error::Result;

pub(crate) struct DryRun {
    view: Box<dyn View>,
    events: BTreeMap<Seq, Vec<u8>>,
    keys: HashMap<Key, Seq>,
}

impl DryRun {
    pub fn on(view: Box<dyn View>) -> Self {
        Self { view, events: BTreeMap::new(), keys: HashMap::default() }
    }
}

impl View for DryRun {
    fn lineage(&self) -> Lineage {
        self.view.lineage()
    }

    fn last(&self) -> Result<Seq> {
        self.events.last_key_value().map_or_else(|| self.view.last(), |(&seq, _)| Ok(seq))
    }

    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        let mut wants_more = true;
        self.view.scan(first, &mut |seq, bytes| visit(seq, bytes).inspect(|&more| wants_more = more))?;
        for (&seq, bytes) in self.events.range(first..) {
            wants_more = wants_more && visit(seq, bytes)?;
        }
        Ok(())
    }

    fn peek(&self, seq: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<()>) -> Result<()> {
        match self.events.get(&seq) {
            Some(bytes) => visit(seq, bytes),
            None => self.view.peek(seq, visit),
        }
    }

    fn seq_of(&self, key: &Key) -> Result<Option<Seq>> {
        self.keys.get(key).map_or_else(|| self.view.seq_of(key), |&seq| Ok(Some(seq)))
    }

    fn seq_for(&self, key: &Key, owner: Owner) -> Result<Option<Seq>> {
        self.keys.get(key).map_or_else(|| self.view.seq_for(key, owner), |&seq| Ok(Some(seq)))
    }

    fn expect_keys(&self, keys: &mut dyn Iterator<Item = Key>) -> Result<()> {
        self.view.expect_keys(keys)
    }

    fn expect_events(&self, seqs: &mut dyn Iterator<Item = Seq>) -> Result<()> {
        self.view.expect_events(seqs)
    }
}

impl Transaction for DryRun {
    /// Far past any event, since writes that are under way may have the numbers after the view's last.
    fn next_seq(&mut self, _: usize) -> Result<Seq> {
        Ok(Seq((1 << 62) + self.events.len() as u64))
    }

    fn store(&mut self, seq: Seq, bytes: &[u8], entry: &Entry) -> Result<()> {
        self.events.insert(seq, bytes.to_vec());
        self.keys.extend(entry.keys.iter().map(|key| (key.clone(), seq)));
        Ok(())
    }
}
