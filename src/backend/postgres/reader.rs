//! A view of the log that holds no transaction. Events are only ever added, except by erasure, so it is enough to stop at
//! a number. That is chosen when it is first needed, and until then a lookup finds whatever has been committed.

use std::cell::{OnceCell, RefCell};
use std::ops::RangeInclusive;
use std::sync::Arc;

use annals_schemas::Seq;
use foldhash::HashMap;
use tokio_postgres::Row;

use super::database::Sql;
use super::head::Head;
use super::numbering::Frontier;
use crate::error::{Error, Result};
use crate::log::{BATCH_BYTES, Extent, Key, Lineage, Owner, StoreView, Tag, View, Visitor, damaged_log};

/// The events that the outline lists from `$1` through `$2`, as many as begin within `$3` bytes. A lost one is null.
const PAGE: &str = "
    SELECT seq, event, (SELECT generation FROM annals_log WHERE is_head) FROM (
        SELECT seq, event, coalesce(sum(octet_length(event)) OVER (ORDER BY seq) - octet_length(event), 0) AS start
        FROM (SELECT DISTINCT seq FROM annals_outline WHERE seq BETWEEN $1 AND $2 ORDER BY seq LIMIT 4096) AS next
        LEFT JOIN annals_events USING (seq)
    ) AS sized WHERE start < $3 ORDER BY seq";
const FIRST: &str = "
    SELECT seq, event FROM (SELECT seq FROM annals_outline WHERE seq BETWEEN $1 AND $2 ORDER BY seq LIMIT 1) AS next
    LEFT JOIN annals_events USING (seq)";
const LAST: &str = "SELECT coalesce(max(seq), 0) FROM annals_outline WHERE seq <= $1";
const EVENTS: &str = "SELECT seq, event FROM annals_events WHERE seq = ANY($1) AND seq <= $2";
const KEYS: &str = "
    SELECT (SELECT max(seq) FROM annals_keys WHERE hash = sought AND seq <= $2)
    FROM unnest($1::bytea[]) WITH ORDINALITY AS keys (sought, place) ORDER BY place";
const EXTENT: &str = "
    SELECT (SELECT coalesce(max(seq), 0) FROM annals_outline WHERE owner = $1 AND seq <= $2), generation
    FROM annals_owners WHERE owner = $1";
const OUTLINE: &str =
    "SELECT seq, tag FROM annals_outline WHERE owner = $1 AND seq BETWEEN $2 AND $3 ORDER BY seq LIMIT $4";

/// A key as the table has it. An index cannot hold a long value, and has no need of a user's name.
pub(super) fn hash(key: &Key) -> Vec<u8> {
    blake3::hash(key.as_bytes()).as_bytes()[..16].to_vec()
}

pub(super) struct Reader<S> {
    pub sql: S,
    head: Head,
    last: OnceCell<Seq>,
    /// What was last expected.
    pub keys: RefCell<HashMap<Key, Option<Seq>>>,
    events: RefCell<HashMap<Seq, Arc<[u8]>>>,
}

impl<S: Sql> Reader<S> {
    pub fn new(sql: S, head: Head) -> Self {
        Self { sql, head, last: OnceCell::new(), keys: RefCell::default(), events: RefCell::default() }
    }

    /// Another view of the same log, which has yet to choose where it stops.
    pub fn again(&self) -> Reader<&S> {
        Reader::new(&self.sql, self.head)
    }

    fn look_up(&self, keys: &[Key]) -> Result<impl Iterator<Item = Option<Seq>> + use<S>> {
        let hashes = Vec::from_iter(keys.iter().map(hash));
        let rows = if keys.is_empty() { Vec::new() } else { self.sql.query(KEYS, &[&hashes, &self.end()])? };
        Ok(rows.into_iter().map(|row| row.get::<_, Option<i64>>(0).map(|seq| Seq(seq.cast_unsigned()))))
    }

    fn end(&self) -> i64 {
        self.last.get().map_or(i64::MAX, |last| last.0.cast_signed())
    }
}

fn number(row: &Row, column: usize) -> u64 {
    row.get::<_, i64>(column).cast_unsigned()
}

fn event(row: &Row) -> Result<(Seq, &[u8])> {
    let seq = Seq(number(row, 0));
    Ok((seq, row.get::<_, Option<_>>(1).ok_or_else(|| damaged_log(format!("event {seq} is missing")))?))
}

impl<S: Sql> View for Reader<S> {
    fn lineage(&self) -> Lineage {
        self.head.lineage
    }

    fn last(&self) -> Result<Seq> {
        if let Some(&last) = self.last.get() {
            return Ok(last);
        }
        let settled = Frontier::read(&self.sql)?.settled.0.cast_signed();
        let last = Seq(number(&self.sql.query(LAST, &[&settled])?[0], 0));
        self.keys.take();
        Ok(*self.last.get_or_init(|| last))
    }

    fn is_empty(&self) -> Result<bool> {
        Ok(self.head.is_empty)
    }

    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        let (mut next, last) = (first.max(Seq(1)), self.last()?);
        while next <= last {
            let page = self.sql.query(PAGE, &[&next.0.cast_signed(), &self.end(), &(BATCH_BYTES as i64)])?;
            let Some(end) = page.last().filter(|row| number(row, 2) == self.lineage().generation) else {
                let lost = || damaged_log(format!("event {last} is missing"));
                return Err(if self.is_outdated()? { Error::outdated() } else { lost() });
            };
            next = Seq(number(end, 0)).next();
            for row in &page {
                let (seq, bytes) = event(row)?;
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
            None => {
                let rows = self.sql.query(FIRST, &[&seq.0.cast_signed(), &self.end()])?;
                rows.iter().try_for_each(|row| event(row).and_then(|(seq, bytes)| visit(seq, bytes)))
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
        let seqs = Vec::from_iter(seqs.map(|seq| seq.0.cast_signed()));
        let rows = if seqs.is_empty() { Vec::new() } else { self.sql.query(EVENTS, &[&seqs, &self.end()])? };
        let events = rows.iter().map(|row| event(row).map(|(seq, bytes)| (seq, bytes.into())));
        self.events.replace(events.collect::<Result<_>>()?);
        Ok(())
    }
}

impl<S: Sql> StoreView for Reader<S> {
    fn extent(&self, owner: Owner) -> Result<Extent> {
        let rows = self.sql.query(EXTENT, &[&owner.0.cast_signed(), &self.end()])?;
        Ok(rows.first().map(|row| Extent { last: Seq(number(row, 0)), generation: number(row, 1) }).unwrap_or_default())
    }

    fn outline(&self, owner: Owner, seqs: RangeInclusive<Seq>, limit: usize) -> Result<Vec<(Seq, Tag)>> {
        let [owner, first, last] = [owner.0, seqs.start().0, seqs.end().0].map(u64::cast_signed);
        let rows = self.sql.query(OUTLINE, &[&owner, &first, &last, &i64::try_from(limit).ok()])?;
        Ok(rows.iter().map(|row| (Seq(number(row, 0)), Tag(number(row, 1)))).collect())
    }

    fn owners_after(&self, seq: Seq) -> Result<Vec<Owner>> {
        let sql = "SELECT owner FROM annals_owners WHERE last > $1 AND owner <> 0 ORDER BY owner < 0, owner";
        Ok(self.sql.query(sql, &[&seq.0.cast_signed()])?.iter().map(|row| Owner(number(row, 0))).collect())
    }

    fn rewritten_after(&self, generation: u64) -> Result<Vec<(Owner, u64)>> {
        let sql = "SELECT owner, generation FROM annals_owners WHERE generation > $1";
        let rows = self.sql.query(sql, &[&generation.cast_signed()])?;
        Ok(rows.iter().map(|row| (Owner(number(row, 0)), number(row, 1))).collect())
    }

    fn rewrite_note(&self) -> Result<Vec<u8>> {
        let rows = self.sql.query("SELECT rewrite FROM annals_log WHERE is_head", &[])?;
        Ok(rows.first().and_then(|row| row.get(0)).unwrap_or_default())
    }

    fn is_outdated(&self) -> Result<bool> {
        Ok(Head::read(&self.sql)?.lineage != self.lineage())
    }
}
