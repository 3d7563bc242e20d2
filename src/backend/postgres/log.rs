//! The log in PostgreSQL.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::database::{Database, Session};
use super::head::{self, Head};
use super::reader::Reader;
use super::rewrite::{rewrite, seeing_all};
use super::writer::Writer;
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Destination, Edits, Log, Position, Shared, Transaction, Verdict, View};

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

    pub(super) fn has_tables(&self) -> Result<bool> {
        if !self.has_tables.load(Relaxed) && head::tables_exist(&self.database)? {
            self.has_tables.store(true, Relaxed);
        }
        Ok(self.has_tables.load(Relaxed))
    }

    /// Runs `work` in a transaction that has the log to itself, and in another if that one is lost.
    pub(super) fn locked<T>(&self, mut work: impl FnMut(Session, Head) -> Result<T>) -> Result<T> {
        if !self.has_tables()? {
            self.database.retrying(|session| head::create_tables(session, !self.is_incoming))?;
        }
        self.database.retrying(|mut session| {
            session.begin()?;
            let head = self.usable(Head::lock(&session)?)?;
            work(session, head)
        })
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
    fn read(&self) -> Result<Box<dyn View>> {
        let head =
            if self.has_tables()? { self.usable(Head::read(&self.database)?)?.position } else { Position::default() };
        Ok(Box::new(Reader::new(self.database.clone(), head)))
    }

    /// A commit whose answer was lost is settled under the lock, when it can no longer be under way: it took effect if
    /// and only if the log holds its last event.
    fn write(&self, work: &mut dyn FnMut(&mut dyn Transaction) -> Result<Verdict>) -> Result<()> {
        let mut in_doubt: Option<Position> = None;
        let outcome = self.locked(|session, head| {
            if let Some(written) = in_doubt {
                if Reader::new(&session, head.position).holds(&written)? {
                    return Ok(());
                } else if written.lineage != head.position.lineage {
                    return Err(Error::outdated());
                }
                in_doubt = None;
            }
            let mut writer = Writer::new(&session, head.position);
            if work(&mut writer)? == Verdict::Discard || writer.head == head.position {
                drop(writer);
                // If that fails the connection is closed, which comes to the same.
                return session.roll_back().or(Ok(()));
            }
            writer.send()?;
            let position = writer.head;
            drop(writer);
            Head { position, ..head }.write(&session)?;
            in_doubt = Some(position);
            session.commit()
        });
        outcome.map_err(|error| match in_doubt {
            Some(_) => error.with_hint("the write may have been recorded; with a key, it is safe to make it again"),
            None => error,
        })
    }

    fn rewrite(&self, plan: &mut dyn FnMut(&dyn View) -> Result<Edits>) -> Result<()> {
        self.locked(|mut session, head| {
            let edits = plan(&Reader::new(&session, head.position))?;
            if edits.is_empty() {
                return session.roll_back();
            }
            session.wait_without_limit();
            let erase = || rewrite(&session, &Reader::new(&session, head.position), edits);
            let position = seeing_all(&session, &["annals_events", "annals_keys"], erase)?;
            Head { position, ..head }.write(&session)?;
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

    fn begin(&self, source: &dyn View) -> Result<()> {
        self.locked(|session, Head { mut position, is_published }| {
            if position.lineage != source.lineage() || !source.holds(&position)? {
                if is_published && position.seq().0 > 0 {
                    let message = format!("PostgreSQL at {} already holds other memories", self.database.target);
                    return Err(Error::new(ErrorKind::Invalid, message).with_hint(
                        "a migration never overwrites: name an empty database, or drop its annals_* tables",
                    ));
                }
                session.execute("TRUNCATE annals_events, annals_keys, annals_embeddings")?;
                position = Position::new(source.lineage(), Default::default(), 0);
            }
            Head { position, is_published: false }.write(&session)?;
            session.commit()
        })
    }

    fn publish(&self) -> Result<()> {
        self.locked(|session, head| Head { is_published: true, ..head }.write(&session).and_then(|()| session.commit()))
    }
}
