//! A view of the log that holds no transaction. Events are only ever added, except by erasure, so it is enough to stop at
//! a number. That is chosen when it is first needed, and until then a lookup finds whatever has been committed.

use std::borrow::Cow;
use std::cell::{OnceCell, RefCell};
use std::ops::RangeInclusive;
use std::sync::Arc;

use annals_schemas::Seq;
use foldhash::{HashMap, HashSet};
use tokio_postgres::Row;

use super::database::{Params, Sql};
use super::head::Head;
use super::numbering::Frontier;
use super::vouching::{self, LISTING};
use crate::error::{Error, Result};
use crate::log::{BATCH_BYTES, Extent, Key, Lineage, Owner, StoreView, Tag, View, Visitor, damaged_log};

/// The events that the outline lists from `$1` through `$2`, as many as begin within `$3` bytes. A lost one is null.
const PAGE: &str = "
    SELECT seq, event, author, {listing}, (SELECT generation FROM annals_log WHERE is_head) FROM (
        SELECT seq, event, author,
            coalesce(sum(octet_length(event)) OVER (ORDER BY seq) - octet_length(event), 0) AS start
        FROM (SELECT DISTINCT seq FROM {outline} WHERE seq BETWEEN $1 AND $2 ORDER BY seq LIMIT 4096) AS next
        LEFT JOIN annals_events USING (seq)
    ) AS found WHERE start < $3 ORDER BY seq";
const FIRST: &str = "
    SELECT seq, event, author, {listing}
    FROM (SELECT seq FROM {outline} WHERE seq BETWEEN $1 AND $2 ORDER BY seq LIMIT 1) AS found
    LEFT JOIN annals_events USING (seq)";
const LAST: &str = "SELECT coalesce(max(seq), 0) FROM {outline} WHERE seq <= $1";
const EVENTS: &str =
    "SELECT seq, event, author, {listing} FROM annals_events AS found WHERE seq = ANY($1) AND seq <= $2";
/// All that a confined role sees of the outline, in a form that is read without passing over other users' rows.
const OWN_OUTLINE: &str = "(
    SELECT seq FROM annals_outline WHERE owner = (SELECT annals_owner())
    UNION ALL SELECT seq FROM annals_outline WHERE owner = 0) AS own";
/// The latest event under each key, with its author. If `$3` is given, there is no other author.
const KEYS: &str = "
    SELECT seq, author FROM unnest($1::bytea[]) WITH ORDINALITY AS keys (sought, place) LEFT JOIN LATERAL (
        SELECT seq, author FROM annals_keys WHERE hash = sought AND seq <= $2 AND (author = $3) IS NOT FALSE
        ORDER BY seq DESC LIMIT 1
    ) AS latest ON true ORDER BY place";
/// The same for a confined role, which can believe all that it sees.
const OWN_KEYS: &str = "
    SELECT greatest((SELECT max(seq) FROM annals_keys WHERE hash = sought AND seq <= $2), annals_erased(sought)), NULL::bigint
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

/// An event under a key.
#[derive(Clone, Copy)]
pub(super) struct Filed {
    seq: Seq,
    /// The user whose confined role filed it, if one did.
    author: Option<Owner>,
}

pub(super) struct Reader<S> {
    pub sql: S,
    head: Head,
    last: OnceCell<Seq>,
    /// What was last expected.
    pub keys: RefCell<HashMap<Key, Option<Filed>>>,
    events: RefCell<HashMap<Seq, Arc<[u8]>>>,
    /// The keys of the event that was last held to them.
    checked: RefCell<(Seq, HashSet<Key>)>,
}

impl<S: Sql> Reader<S> {
    pub fn new(sql: S, head: Head) -> Self {
        let (last, keys, events, checked) = Default::default();
        Self { sql, head, last, keys, events, checked }
    }

    /// Another view of the same log, which has yet to choose where it stops.
    pub fn again(&self) -> Reader<&S> {
        Reader::new(&self.sql, self.head)
    }

    /// Runs a query that names `{outline}` or `{listing}`.
    fn query(&self, sql: &str, params: Params) -> Result<Vec<Row>> {
        let (outline, listing) = match self.sql.confined_to()? {
            Some(_) => (OWN_OUTLINE, "NULL"),
            None => ("annals_outline", LISTING),
        };
        self.sql.query(&sql.replace("{outline}", outline).replace("{listing}", listing), params)
    }

    fn look_up(&self, keys: &[Key], end: i64, owner: Option<Owner>) -> Result<Vec<Option<Filed>>> {
        let hashes = Vec::from_iter(keys.iter().map(hash));
        let rows = match self.sql.confined_to()? {
            _ if keys.is_empty() => Vec::new(),
            Some(_) => self.sql.query(OWN_KEYS, &[&hashes, &end])?,
            None => self.sql.query(KEYS, &[&hashes, &end, &owner.map(|it| it.0.cast_signed())])?,
        };
        let optional = |row: &Row, column: usize| row.get::<_, Option<i64>>(column).map(i64::cast_unsigned);
        let filed = |row| Some(Filed { seq: Seq(optional(row, 0)?), author: optional(row, 1).map(Owner) });
        Ok(rows.iter().map(filed).collect())
    }

    /// What a confined role filed counts for its own user. Under a key that is no user's, it counts if the event bears it out.
    fn latest(&self, key: &Key, owner: Option<Owner>) -> Result<Option<Seq>> {
        let up_to = |end| self.look_up(std::slice::from_ref(key), end, owner).map(|filed| filed[0]);
        let expected = self.keys.borrow().get(key).copied();
        let mut latest = expected.map_or_else(|| up_to(self.end()), Ok)?;
        while let Some(Filed { seq, author: Some(author) }) = latest
            && !owner.map_or_else(|| self.has_key(seq, key), |owner| Ok(owner == author))?
        {
            latest = up_to(seq.0.cast_signed() - 1)?;
        }
        Ok(latest.map(|filed| filed.seq))
    }

    fn has_key(&self, seq: Seq, key: &Key) -> Result<bool> {
        if self.checked.borrow().0 != seq {
            let keys = self.get(seq)?.into_iter().flat_map(|record| Key::all_of(&record.event));
            self.checked.replace((seq, keys.collect()));
        }
        Ok(self.checked.borrow().1.contains(key))
    }

    fn end(&self) -> i64 {
        self.last.get().map_or(i64::MAX, |last| last.0.cast_signed())
    }
}

fn number(row: &Row, column: usize) -> u64 {
    row.get::<_, i64>(column).cast_unsigned()
}

fn present(seq: Seq, bytes: Option<Cow<[u8]>>) -> Result<Cow<[u8]>> {
    bytes.ok_or_else(|| damaged_log(format!("event {seq} is missing")))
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
        let last = Seq(number(&self.query(LAST, &[&settled])?[0], 0));
        self.keys.take();
        Ok(*self.last.get_or_init(|| last))
    }

    fn is_empty(&self) -> Result<bool> {
        Ok(self.head.is_empty)
    }

    fn scan(&self, first: Seq, visit: &mut Visitor) -> Result<()> {
        let (mut next, last) = (first.max(Seq(1)), self.last()?);
        while next <= last {
            let page = self.query(PAGE, &[&next.0.cast_signed(), &self.end(), &(BATCH_BYTES as i64)])?;
            let Some(end) = page.last().filter(|row| number(row, 4) == self.lineage().generation) else {
                let lost = || damaged_log(format!("event {last} is missing"));
                return Err(if self.is_outdated()? { Error::outdated() } else { lost() });
            };
            next = Seq(number(end, 0)).next();
            for (seq, bytes) in vouching::events(&self.sql, &page)? {
                if !visit(seq, &present(seq, bytes)?)? {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn seq_of(&self, key: &Key) -> Result<Option<Seq>> {
        self.latest(key, key.owner())
    }

    fn seq_for(&self, key: &Key, owner: Owner) -> Result<Option<Seq>> {
        self.latest(key, Some(owner))
    }

    fn peek(&self, seq: Seq, visit: &mut dyn FnMut(Seq, &[u8]) -> Result<()>) -> Result<()> {
        let expected = self.events.borrow().get(&seq).cloned();
        match expected {
            Some(bytes) => visit(seq, &bytes),
            None => {
                let rows = self.query(FIRST, &[&seq.0.cast_signed(), &self.end()])?;
                vouching::events(&self.sql, &rows)?.into_iter().try_for_each(|(seq, it)| visit(seq, &present(seq, it)?))
            }
        }
    }

    fn expect_keys(&self, keys: &mut dyn Iterator<Item = Key>) -> Result<()> {
        let keys: Vec<_> = keys.collect();
        let filed = self.look_up(&keys, self.end(), None)?;
        self.keys.replace(keys.into_iter().zip(filed).collect());
        Ok(())
    }

    fn expect_events(&self, seqs: &mut dyn Iterator<Item = Seq>) -> Result<()> {
        let seqs = Vec::from_iter(seqs.map(|seq| seq.0.cast_signed()));
        let rows = if seqs.is_empty() { Vec::new() } else { self.query(EVENTS, &[&seqs, &self.end()])? };
        let events =
            vouching::events(&self.sql, &rows)?.into_iter().map(|(seq, it)| Ok((seq, present(seq, it)?.into())));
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
        if self.sql.confined_to()?.is_some() {
            return Ok(Vec::new());
        }
        let rows = self.sql.query("SELECT rewrite FROM annals_log WHERE is_head", &[])?;
        Ok(rows.first().and_then(|row| row.get(0)).unwrap_or_default())
    }

    fn is_outdated(&self) -> Result<bool> {
        Ok(Head::read(&self.sql)?.lineage != self.lineage())
    }
}
