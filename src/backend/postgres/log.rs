//! The log in PostgreSQL. A writer locks only the rows of the users whom it writes for.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::database::{Database, Session};
use super::head::Head;
use super::numbering::{Frontier, skip_to};
use super::reader::Reader;
use super::rewrite::{rewrite, set_generations};
use super::scour::seeing_all;
use super::statement::Statement;
use super::tables::Tables;
use super::writer::Writer;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Destination, Edits, Empty, Log, Position, Shared, StoreView, Transaction, Verdict, View, Writers};
use crate::waiting::{PATIENCE, wait_for};

/// The update changes nothing, and locks a row that is there.
pub(super) const LOCK_OWNERS: Statement = Statement {
    function: "annals_lock_owners",
    types: &["bigint[]"],
    guarded: "PERFORM annals_require($1 <@ ARRAY[annals_owner(), 0]); {sql}",
    sql: "INSERT INTO annals_owners (owner) SELECT unnest($1::bigint[])
        ON CONFLICT (owner) DO UPDATE SET last = 0 WHERE false",
};
pub(super) const LOCK_ALL: Statement = Statement {
    function: "annals_lock_all",
    types: &[],
    guarded: "{sql}",
    sql: "LOCK annals_owners IN EXCLUSIVE MODE",
};
const EMPTY: &str = "
    TRUNCATE annals_events, annals_keys, annals_outline, annals_owners, annals_embeddings;
    ALTER SEQUENCE annals_seq RESTART";

pub(in crate::backend) struct PostgresLog {
    pub(super) database: Database,
    /// Whether this is the migration that fills the log, and so may use it before it is published.
    is_incoming: bool,
    has_tables: AtomicBool,
    pub(super) has_token_table: AtomicBool,
}

impl PostgresLog {
    /// Touches nothing: the tables are made by the first write.
    pub fn new(database: Database) -> Self {
        Self { database, is_incoming: false, has_tables: false.into(), has_token_table: false.into() }
    }

    pub fn incoming(database: Database) -> Self {
        Self { is_incoming: true, ..Self::new(database) }
    }

    /// Any of format 1 are upgraded first.
    pub(super) fn has_tables(&self) -> Result<bool> {
        if !self.has_tables.load(Relaxed) {
            match Tables::in_database(&self.database)? {
                Tables::None => return Ok(false),
                Tables::OfFormat1 => self.make_tables()?,
                Tables::Current => {}
            }
            self.has_tables.store(true, Relaxed);
        }
        Ok(true)
    }

    /// Runs `work` in a transaction that keeps `writers` out, and in another if that one is lost.
    pub(super) fn locked<T>(&self, writers: Writers, mut work: impl FnMut(Session, Head) -> Result<T>) -> Result<T> {
        if !self.has_tables()? {
            self.make_tables()?;
        }
        self.database.retrying(|mut session| {
            session.begin()?;
            match writers {
                Writers::All => LOCK_ALL.run(&session, &[])?,
                Writers::Of(owners) => {
                    LOCK_OWNERS.run(&session, &[&Vec::from_iter(owners.iter().map(|it| it.0.cast_signed()))])?
                }
            };
            let head = self.usable(Head::read(&session)?)?;
            work(session, head)
        })
    }

    fn make_tables(&self) -> Result<()> {
        self.database.retrying(|session| Tables::make_current(session, !self.is_incoming))
    }

    fn usable(&self, head: Head) -> Result<Head> {
        if head.is_published || self.is_incoming {
            return Ok(head);
        }
        let message = format!("a migration into PostgreSQL at {} has not finished", self.database.target);
        Err(Error::new(ErrorKind::BackendMismatch, message).with_hint("run `annals migrate` again where it was begun"))
    }
}

impl Log for PostgresLog {
    fn read(&self) -> Result<Box<dyn StoreView>> {
        if !self.has_tables()? {
            return Ok(Box::new(Empty));
        }
        Ok(Box::new(Reader::new(self.database.clone(), self.usable(Head::read(&self.database)?)?)))
    }

    fn settle(&self) -> Result<()> {
        if !self.has_tables()? {
            return Ok(());
        }
        let (taken, what) = (Frontier::read(&self.database)?.taken, "a transaction in PostgreSQL");
        let is_settled = || Frontier::read(&self.database).map(|now| now.settled >= taken);
        if wait_for(what, is_settled, |waited| waited > PATIENCE)? { Ok(()) } else { Err(Error::held_up(what)) }
    }

    /// A commit whose answer was lost is settled under the lock, when it can no longer be under way: it took effect if
    /// and only if the log holds its last event.
    fn write(&self, writers: Writers, work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>) -> Result<()> {
        let mut in_doubt: Option<Position> = None;
        let outcome = self.locked(writers, |session, head| {
            if let Some(written) = in_doubt {
                if Reader::new(&session, head).holds(&written.in_lineage(head.lineage))? {
                    return Ok(());
                } else if written.lineage != head.lineage {
                    return Err(Error::outdated());
                }
                in_doubt = None;
            }
            let mut writer = Writer::new(&session, head);
            let verdict = work(&mut writer)?;
            let Some(written) = writer.written.filter(|_| verdict == Verdict::Commit) else {
                drop(writer);
                // If that fails the connection is closed, which comes to the same.
                return session.roll_back().or(Ok(()));
            };
            writer.send()?;
            drop(writer);
            if let Writers::All = writers {
                skip_to(&session, written.seq())?;
            }
            in_doubt = Some(written);
            session.commit()
        });
        outcome.map_err(|error| match in_doubt {
            Some(_) => error.with_hint("the write may have been recorded; with a key, it is safe to make it again"),
            None => error,
        })
    }

    fn rewrite(&self, plan: &mut dyn FnMut(&dyn StoreView) -> Result<Edits>) -> Result<()> {
        self.locked(Writers::All, |mut session, head| {
            let edits = plan(&Reader::new(&session, head))?;
            if edits.is_empty() {
                return session.roll_back();
            }
            session.wait_without_limit();
            let erase = || rewrite(&session, &Reader::new(&session, head), edits);
            seeing_all(
                &session,
                &["annals_log", "annals_owners", "annals_outline", "annals_events", "annals_keys"],
                erase,
            )?;
            session.commit()
        })
    }

    /// PostgreSQL checks its own pages as they are read.
    fn check(&self) -> Result<()> {
        Ok(())
    }

    fn shared(&self) -> Option<&dyn Shared> {
        Some(self)
    }
}

impl Destination for PostgresLog {
    fn log(&self) -> &dyn Log {
        self
    }

    fn begin(&self, source: &dyn StoreView) -> Result<()> {
        self.check_unconfined("take in another log")?;
        self.locked(Writers::All, |session, head| {
            if head.lineage != source.lineage() || !source.holds(&Reader::new(&session, head).head()?)? {
                if head.is_published && !head.is_empty {
                    let message = format!("PostgreSQL at {} already holds other memories", self.database.target);
                    return Err(Error::new(ErrorKind::Invalid, message).with_hint(
                        "a migration never overwrites: name an empty database, or drop its annals_* tables",
                    ));
                }
                session.execute(EMPTY)?;
                set_generations(&session, source.rewritten_after(0)?)?;
            }
            Head { lineage: source.lineage(), is_published: false, ..head }.write(&session)?;
            session.commit()
        })
    }

    fn publish(&self) -> Result<()> {
        self.locked(Writers::All, |session, head| {
            Head { is_published: true, ..head }.write(&session)?;
            session.commit()
        })
    }
}
