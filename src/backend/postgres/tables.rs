//! The log's tables: making them, and bringing those of format 1 up to date.

use annals_schemas::Seq;

use super::database::{Session, Sql};
use super::numbering::skip_to;
use super::scour::seeing_all;
use super::writer::Rows;
use crate::error::{Error, Result};
use crate::log::{Entry, Lineage, codec};

/// Any number, so long as every host uses the same. Two that create tables at once would collide.
const CREATION_LOCK: &str = "SELECT pg_advisory_xact_lock(x'616e6e616c73'::bigint)";

/// The planner's statistics would keep samples of the events, which erasure cannot reach, so none are gathered.
///
/// An `author` is the user whose confined role wrote the row, if one did. `salt` is the event that all such roles may read.
const TABLES: &str = "
    CREATE TABLE annals_log (
        is_head boolean PRIMARY KEY DEFAULT true CHECK (is_head),
        store bytea NOT NULL CHECK (length(store) = 16),
        generation bigint NOT NULL,
        is_published boolean NOT NULL,
        record text,
        rewrite bytea,
        salt bigint);
    CREATE TABLE annals_events (seq bigint PRIMARY KEY, event bytea NOT NULL, author bigint);
    CREATE TABLE annals_keys (hash bytea, seq bigint, author bigint, PRIMARY KEY (hash, seq));
    CREATE TABLE annals_embeddings (
        model bigint, content bigint, entry bytea NOT NULL, owner bigint, PRIMARY KEY (model, owner, content));
    ALTER TABLE annals_events ALTER event SET STATISTICS 0;
    ALTER TABLE annals_keys ALTER hash SET STATISTICS 0;
    ALTER TABLE annals_embeddings ALTER entry SET STATISTICS 0";

const OWNERS: &str = "
    CREATE SEQUENCE annals_seq OWNED BY annals_events.seq;
    CREATE TABLE annals_owners (
        owner bigint PRIMARY KEY, last bigint NOT NULL DEFAULT 0, generation bigint NOT NULL DEFAULT 0);
    CREATE TABLE annals_outline (owner bigint, seq bigint, tag bigint NOT NULL, PRIMARY KEY (owner, seq));
    CREATE INDEX ON annals_outline (seq)";

/// A host of format 1 asks for `last` at every read and write, so renaming that shuts it out. The tables stay the same
/// ones, with their policies and views, and whoever may use the events may use the new tables alike.
const FROM_FORMAT_1: &str = "
    ALTER TABLE annals_log RENAME last TO last_of_format_1;
    ALTER TABLE annals_log ADD rewrite bytea, ADD salt bigint;
    ALTER TABLE annals_events ADD author bigint;
    ALTER TABLE annals_keys ADD author bigint;
    ALTER TABLE annals_embeddings ADD owner bigint NOT NULL DEFAULT 0;
    DO $$ DECLARE it record; BEGIN
        FOR it IN SELECT conname FROM pg_constraint WHERE conrelid = 'annals_embeddings'::regclass AND contype = 'p' LOOP
            EXECUTE format('ALTER TABLE annals_embeddings DROP CONSTRAINT %I', it.conname);
        END LOOP;
        FOR it IN SELECT privilege_type AS verb, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS who
            FROM pg_class, aclexplode(relacl) WHERE oid = 'annals_events'::regclass
        LOOP
            EXECUTE format('GRANT %s ON annals_owners, annals_outline TO %s', it.verb, it.who);
            IF it.verb = 'SELECT' THEN EXECUTE format('GRANT SELECT ON annals_seq TO %s', it.who); END IF;
            IF it.verb = 'INSERT' THEN
                EXECUTE format('GRANT UPDATE ON annals_owners TO %1$s; GRANT ALL ON annals_seq TO %1$s', it.who);
            END IF;
        END LOOP;
    END $$;
    ALTER TABLE annals_embeddings ADD PRIMARY KEY (model, owner, content)";
const EVENTS_AFTER: &str = "SELECT seq, event FROM annals_events WHERE seq > $1 ORDER BY seq LIMIT 256";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tables {
    None,
    OfFormat1,
    Current,
}

impl Tables {
    /// Those further along the search path are another store's. A name is not looked up, since the session's cache may not
    /// know of tables that were made while it waited for a lock.
    pub fn in_database(sql: &impl Sql) -> Result<Self> {
        let query = "SELECT FROM pg_class JOIN pg_namespace AS schema ON schema.oid = relnamespace
            WHERE nspname = current_schema() AND relname IN ('annals_log', 'annals_owners')";
        Ok(match sql.query(query, &[])?.len() {
            0 => Self::None,
            1 => Self::OfFormat1,
            _ => Self::Current,
        })
    }

    /// Makes the tables of an empty log, or upgrades those that there are, in one transaction.
    pub fn make_current(mut session: Session, is_published: bool) -> Result<()> {
        session.begin()?;
        session.wait_without_limit();
        session.execute(CREATION_LOCK)?;
        match Self::in_database(&session)? {
            Self::None => {
                session.execute(&format!("{TABLES}; {OWNERS}"))?;
                let sql = "INSERT INTO annals_log (store, generation, is_published) VALUES ($1, 0, $2)";
                session.query(sql, &[&&Lineage::random().store[..], &is_published])?;
            }
            Self::OfFormat1 => upgrade(&session).map_err(|error: Error| {
                error.with_hint("the tables are of format 1; run any command once as their owner, which upgrades them")
            })?,
            Self::Current => {}
        }
        session.commit()
    }
}

fn upgrade(session: &Session) -> Result<()> {
    session.execute(&format!("LOCK annals_log; {OWNERS}; {FROM_FORMAT_1}"))?;
    seeing_all(session, &["annals_events"], || {
        let mut last = Seq::default();
        loop {
            let (page, mut rows) = (session.query(EVENTS_AFTER, &[&last.0.cast_signed()])?, Rows::default());
            if page.is_empty() {
                return skip_to(session, last);
            }
            for row in page {
                last = Seq(row.get::<_, i64>(0).cast_unsigned());
                rows.push_to_outline(last, &Entry::of(&codec::decode(last, row.get(1))?.event));
            }
            rows.send(session, None)?;
        }
    })
}
