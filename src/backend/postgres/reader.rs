//! A view of the log that holds no transaction: it is the events up to a number, which only erasure changes.

use std::cell::RefCell;
use std::sync::Arc;

use annals_schemas::Seq;
use foldhash::HashMap;
use tokio_postgres::Row;

use super::database::Sql;
use super::head::Head;
use crate::error::{Error, Result};
use crate::log::{BATCH_BYTES, Key, Lineage, Position, View, Visitor, damaged_log};

/// The events from `$1` through `$2`, as many as begin within `$3` bytes.
const PAGE: &str = "
    SELECT seq, event, (SELECT generation FROM annals_log WHERE is_head) FROM (
        SELECT seq, event, sum(octet_length(event)) OVER (ORDER BY seq) - octet_length(event) AS start
        FROM (SELECT seq, event FROM annals_events WHERE seq BETWEEN $1 AND $2 ORDER BY seq LIMIT 4096) AS next
    ) AS sized WHERE start < $3 ORDER BY seq";
const FIRST: &str = "SELECT seq, event FROM annals_events WHERE seq BETWEEN $1 AND $2 ORDER BY seq LIMIT 1";
const EVENTS: &str = "SELECT seq, event FROM annals_events WHERE seq = ANY($1)";
const KEYS: &str = "
    SELECT (SELECT max(seq) FROM annals_keys WHERE hash = sought AND seq <= $2)
    FROM unnest($1::bytea[]) WITH ORDINALITY AS keys (sought, place) ORDER BY place";

/// A key as the table has it. An index cannot hold a long value, and has no need of a user's name.
pub(super) fn hash(key: &Key) -> Vec<u8> {
    blake3::hash(key.as_bytes()).as_bytes()[..16].to_vec()
}

pub(super) struct Reader<S> {
    pub sql: S,
    pub head: Position,
    /// What was last expected.
    pub keys: RefCell<HashMap<Key, Option<Seq>>>,
    events: RefCell<HashMap<Seq, Arc<[u8]>>>,
}

impl<S: Sql> Reader<S> {
    pub fn new(sql: S, head: Position) -> Self {
        Self { sql, head, keys: RefCell::default(), events: RefCell::default() }
    }

    fn look_up(&self, keys: &[Key]) -> Result<impl Iterator<Item = Option<Seq>> + use<S>> {
        let rows = match keys {
            [_, ..] if self.end() > 0 => {
                self.sql.query(KEYS, &[&keys.iter().map(hash).collect::<Vec<_>>(), &self.end()])?
            }
            _ => Vec::new(),
        };
        Ok(rows.into_iter().map(|row| row.get::<_, Option<i64>>(0).map(|seq| Seq(seq.cast_unsigned()))))
    }

    fn end(&self) -> i64 {
        self.head.seq().0.cast_signed()
    }
}

fn event(row: &Row) -> (Seq, &[u8]) {
    (Seq(row.get::<_, i64>(0).cast_unsigned()), row.get(1))
}

impl<S: Sql> View for Reader<S> {
    fn lineage(&self) -> Lineage {
        self.head.lineage
    }

    fn last(&self) -> Result<Seq> {
        Ok(self.head.seq())
    }

    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        let mut next = first.0.max(1).cast_signed();
        while next <= self.end() {
            let page = self.sql.query(PAGE, &[&next, &self.end(), &(BATCH_BYTES as i64)])?;
            let generation = match page.first() {
                Some(row) => row.get::<_, i64>(2).cast_unsigned(),
                None => Head::read(&self.sql)?.position.lineage.generation,
            };
            if generation != self.lineage().generation {
                return Err(Error::outdated());
            }
            let last = page.last().ok_or_else(|| damaged_log(format!("event {} is missing", self.end())))?;
            next = last.get::<_, i64>(0) + 1;
            for (seq, bytes) in page.iter().map(event) {
                if !visit(seq, bytes)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn seq_of(&self, key: &Key) -> Result<Option<Seq>> {
        let expected = self.keys.borrow().get(key).copied();
        expected.map_or_else(|| Ok(self.look_up(std::slice::from_ref(key))?.next().flatten()), Ok)
    }

    fn peek(&self, seq: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<()>) -> Result<()> {
        let expected = self.events.borrow().get(&seq).cloned();
        match expected {
            Some(bytes) => visit(seq, &bytes),
            None if seq > self.head.seq() || self.end() == 0 => Ok(()),
            None => {
                let rows = self.sql.query(FIRST, &[&seq.0.cast_signed(), &self.end()])?;
                rows.iter().map(event).try_for_each(|(seq, bytes)| visit(seq, bytes))
            }
        }
    }

    fn expect_keys(&self, keys: &mut dyn Iterator<Item = Key>) -> Result<()> {
        let keys: Vec<_> = keys.collect();
        let seqs = self.look_up(&keys)?;
        self.keys.replace(keys.into_iter().zip(seqs).collect());
        Ok(())
    }

    fn expect_events(&self, seqs: &mut dyn Iterator<Item = Seq>) -> Result<()> {
        let seqs: Vec<_> = seqs.filter(|&seq| seq <= self.head.seq()).map(|seq| seq.0.cast_signed()).collect();
        let rows = if seqs.is_empty() { Vec::new() } else { self.sql.query(EVENTS, &[&seqs])? };
        self.events.replace(rows.iter().map(event).map(|(seq, bytes)| (seq, bytes.into())).collect());
        Ok(())
    }

    fn position(&self, seq: Seq) -> Result<Option<Position>> {
        let mut position = Some(self.head).filter(|head| head.seq() == seq && seq.0 > 0);
        if seq < self.head.seq() {
            self.peek(seq, &mut |found, bytes| {
                position = (found == seq).then(|| Position::of(self.lineage(), seq, bytes));
                Ok(())
            })?;
        }
        Ok(position)
    }
}
