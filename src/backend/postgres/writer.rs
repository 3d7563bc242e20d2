//! A transaction's events, which are sent in bulk.

use std::collections::BTreeMap;

use annals_schemas::Seq;
use foldhash::HashMap;

use super::database::{Session, Sql};
use super::head::Head;
use super::numbering::Numbers;
use super::reader::{Reader, hash};
use super::statement::Statement;
use crate::error::Result;
use crate::log::{Entry, Key, Lineage, Owner, Position, StoreView, Transaction, View, Visitor};

/// Bytes of events in one statement.
const SEND_BYTES: usize = 4 << 20;

/// Events with their keys and their places in the outline, and each owner's last. Their author is in `$8`.
///
/// A confined role files nothing but these events, and lists them for nobody but its user and the store.
pub(super) const APPEND: Statement = Statement {
    function: "annals_append",
    types: &["bigint[]", "bytea[]", "bytea[]", "bigint[]", "bigint[]", "bigint[]", "bigint[]", "bigint"],
    guarded: "
        LOCK annals_owners IN ROW EXCLUSIVE MODE;
        PERFORM annals_require($8 = annals_owner() AND $5 <@ ARRAY[$8, 0]
            AND NOT EXISTS (SELECT unnest($4 || $6) EXCEPT SELECT unnest($1))
            AND NOT EXISTS (SELECT unnest($1) EXCEPT SELECT unnest(numbers) FROM annals_roles
                WHERE role = (SELECT annals_role()) AND xact = txid_current()));
        {sql}",
    sql: "
        WITH events AS (
            INSERT INTO annals_events (seq, event, author) SELECT *, $8::bigint FROM unnest($1::bigint[], $2::bytea[])),
        keys AS (
            INSERT INTO annals_keys (hash, seq, author) SELECT *, $8 FROM unnest($3::bytea[], $4::bigint[])
            ON CONFLICT DO NOTHING),
        listed AS (SELECT * FROM unnest($5::bigint[], $6::bigint[], $7::bigint[]) AS listed (owner, seq, tag)),
        outline AS (INSERT INTO annals_outline SELECT * FROM listed)
        INSERT INTO annals_owners (owner, last) SELECT owner, max(seq) FROM listed GROUP BY owner
        ON CONFLICT (owner) DO UPDATE SET last = greatest(annals_owners.last, excluded.last)",
};

pub(super) struct Writer<'a> {
    /// The log with what has been sent.
    sent: Reader<&'a Session>,
    /// That of the last event that it has stored.
    pub written: Option<Position>,
    numbers: Numbers,
    unsent: Rows,
    latest: HashMap<Key, Seq>,
}

/// Events and what they are filed under, on their way to the tables.
#[derive(Default)]
pub(super) struct Rows {
    events: BTreeMap<Seq, Vec<u8>>,
    keys: Vec<(Vec<u8>, i64)>,
    outline: Vec<(i64, i64, i64)>,
    bytes: usize,
}

impl Rows {
    pub fn push(&mut self, seq: Seq, event: Vec<u8>, entry: &Entry) {
        self.bytes += event.len();
        self.events.insert(seq, event);
        self.keys.extend(entry.keys.iter().map(|key| (hash(key), seq.0.cast_signed())));
        self.push_to_outline(seq, entry);
    }

    pub fn push_to_outline(&mut self, seq: Seq, Entry { owners, tag, .. }: &Entry) {
        self.outline.extend(owners.iter().map(|it| (it.0.cast_signed(), seq.0.cast_signed(), tag.0.cast_signed())));
    }

    pub fn is_full(&self) -> bool {
        self.bytes >= SEND_BYTES
    }

    /// Empties itself into the tables.
    pub fn send(&mut self, session: &Session, author: Option<i64>) -> Result<()> {
        let Self { events, keys, outline, .. } = std::mem::take(self);
        let (seqs, events): (Vec<_>, Vec<_>) =
            events.into_iter().map(|(seq, event)| (seq.0.cast_signed(), event)).unzip();
        let (hashes, filed): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
        let (owners, listed, tags): (Vec<_>, Vec<_>, Vec<_>) = outline.into_iter().collect();
        APPEND.run(session, &[&seqs, &events, &hashes, &filed, &owners, &listed, &tags, &author]).map(drop)
    }
}

impl<'a> Writer<'a> {
    pub fn new(session: &'a Session, head: Head) -> Self {
        let (written, numbers, unsent, latest) = Default::default();
        Self { sent: Reader::new(session, head), written, numbers, unsent, latest }
    }

    pub fn send(&mut self) -> Result<()> {
        self.unsent.send(self.sent.sql, self.sent.sql.author()?)?;
        let expected = self.sent.keys.get_mut();
        self.latest.drain().for_each(|(key, _)| _ = expected.remove(&key));
        Ok(())
    }
}

/// Its last event and its scans are for one who has the whole log to itself.
impl View for Writer<'_> {
    fn lineage(&self) -> Lineage {
        self.sent.lineage()
    }

    fn last(&self) -> Result<Seq> {
        self.written.map_or_else(|| self.sent.again().last(), |written| Ok(written.seq()))
    }

    fn is_empty(&self) -> Result<bool> {
        Ok(self.written.is_none() && self.sent.is_empty()?)
    }

    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        let mut wants_more = true;
        self.sent.again().scan(first, &mut |seq, bytes| visit(seq, bytes).inspect(|&answer| wants_more = answer))?;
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

    fn seq_for(&self, key: &Key, owner: Owner) -> Result<Option<Seq>> {
        self.latest.get(key).map_or_else(|| self.sent.seq_for(key, owner), |&seq| Ok(Some(seq)))
    }

    fn peek(&self, seq: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<()>) -> Result<()> {
        match self.unsent.events.get(&seq) {
            Some(bytes) => visit(seq, bytes),
            None => self.sent.peek(seq, visit),
        }
    }

    fn expect_keys(&self, keys: &mut dyn Iterator<Item = Key>) -> Result<()> {
        self.sent.expect_keys(keys)
    }

    fn expect_events(&self, seqs: &mut dyn Iterator<Item = Seq>) -> Result<()> {
        self.sent.expect_events(seqs)
    }
}

impl Transaction for Writer<'_> {
    fn next_seq(&mut self, more: usize) -> Result<Seq> {
        self.numbers.next(self.sent.sql, more)
    }

    fn last_of(&self, owner: Owner) -> Result<Seq> {
        Ok(self.sent.again().extent(owner)?.last)
    }

    fn store(&mut self, seq: Seq, bytes: &[u8], entry: &Entry) -> Result<()> {
        self.written = Some(Position::of(self.lineage(), seq, bytes));
        self.unsent.push(seq, bytes.to_vec(), entry);
        self.latest.extend(entry.keys.iter().map(|key| (key.clone(), seq)));
        if self.unsent.is_full() { self.send() } else { Ok(()) }
    }
}
