//! A transaction's events, which are sent in bulk.

use std::collections::BTreeMap;

use annals_schemas::Seq;
use foldhash::HashMap;

use super::database::{Session, Sql};
use super::reader::{Reader, hash};
use crate::error::Result;
use crate::log::{Key, Lineage, Position, Transaction, View, Visitor};

/// Bytes of events in one statement.
const SEND_BYTES: usize = 4 << 20;

pub(super) struct Writer<'a> {
    /// The log with what has been sent.
    sent: Reader<&'a Session>,
    pub head: Position,
    unsent: Rows,
    latest: HashMap<Key, Seq>,
}

/// Events and their keys, on their way to two tables.
#[derive(Default)]
pub(super) struct Rows {
    events: BTreeMap<Seq, Vec<u8>>,
    keys: Vec<(Vec<u8>, i64)>,
    bytes: usize,
}

impl Rows {
    pub fn push(&mut self, seq: Seq, event: Vec<u8>, keys: &[Key]) {
        self.bytes += event.len();
        self.events.insert(seq, event);
        self.keys.extend(keys.iter().map(|key| (hash(key), seq.0.cast_signed())));
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= SEND_BYTES
    }

    /// Empties itself into the tables whose names end in `suffix`.
    pub fn send(&mut self, session: &Session, suffix: &str) -> Result<()> {
        let Self { events, keys, .. } = std::mem::take(self);
        let (seqs, events): (Vec<_>, Vec<_>) =
            events.into_iter().map(|(seq, event)| (seq.0.cast_signed(), event)).unzip();
        let (hashes, filed): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
        let sql = format!(
            "WITH events AS (INSERT INTO annals_events{suffix} SELECT * FROM unnest($1::bigint[], $2::bytea[]))
            INSERT INTO annals_keys{suffix} SELECT * FROM unnest($3::bytea[], $4::bigint[]) ON CONFLICT DO NOTHING"
        );
        session.query(&sql, &[&seqs, &events, &hashes, &filed]).map(drop)
    }
}

impl<'a> Writer<'a> {
    pub fn new(session: &'a Session, head: Position) -> Self {
        Self { sent: Reader::new(session, head), head, unsent: Rows::default(), latest: HashMap::default() }
    }

    pub fn send(&mut self) -> Result<()> {
        self.unsent.send(self.sent.sql, "")?;
        self.sent.head = self.head;
        let expected = self.sent.keys.get_mut();
        self.latest.drain().for_each(|(key, _)| _ = expected.remove(&key));
        Ok(())
    }
}

impl View for Writer<'_> {
    fn lineage(&self) -> Lineage {
        self.head.lineage
    }

    fn last(&self) -> Result<Seq> {
        Ok(self.head.seq())
    }

    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        let mut wants_more = true;
        self.sent.scan(first, &mut |seq, bytes| visit(seq, bytes).inspect(|&answer| wants_more = answer))?;
        for (&seq, bytes) in self.unsent.events.range(first..) {
            if !wants_more {
                break;
            }
            wants_more = visit(seq, bytes)?;
        }
        Ok(())
    }

    fn seq_of(&self, key: &Key) -> Result<Option<Seq>> {
        self.latest.get(key).map_or_else(|| self.sent.seq_of(key), |&seq| Ok(Some(seq)))
    }

    fn peek(&self, seq: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<()>) -> Result<()> {
        if seq <= self.sent.head.seq() {
            return self.sent.peek(seq, visit);
        }
        self.unsent.events.range(seq..).take(1).try_for_each(|(&seq, bytes)| visit(seq, bytes))
    }

    fn expect_keys(&self, keys: &mut dyn Iterator<Item = Key>) -> Result<()> {
        self.sent.expect_keys(keys)
    }

    fn expect_events(&self, seqs: &mut dyn Iterator<Item = Seq>) -> Result<()> {
        self.sent.expect_events(seqs)
    }
}

impl Transaction for Writer<'_> {
    fn store(&mut self, seq: Seq, bytes: &[u8], keys: &[Key]) -> Result<()> {
        self.head = Position::of(self.lineage(), seq, bytes);
        self.unsent.push(seq, bytes.to_vec(), keys);
        self.latest.extend(keys.iter().map(|key| (key.clone(), seq)));
        if self.unsent.is_full() { self.send() } else { Ok(()) }
    }
}
