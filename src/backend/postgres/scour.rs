//! Taking deleted rows out of a table's files, where PostgreSQL keeps them.
//!
//! The rows that stay are copied aside, the table is truncated, which gives it new files, and they are copied back. It
//! stays the same table, with its grants, policies and views, and any columns that an administrator has added.

use super::database::{Session, Sql};
use crate::error::Result;

/// PL/pgSQL that scours the table named in the variable `scoured`. Readers wait from the truncation to the commit.
///
/// A row that a policy hid would not be copied, so with `row_security` off any policy that applies is an error.
pub(super) const SCOUR: &str = "
    DECLARE
        columns text := (SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
            WHERE attrelid = scoured::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = '');
        is_forced boolean := (SELECT relforcerowsecurity AND row_security_active(oid) FROM pg_class
            WHERE oid = scoured::regclass);
        aside text := scoured || '_copy';
        security text := current_setting('row_security');
    BEGIN
        EXECUTE format('LOCK %I IN EXCLUSIVE MODE', scoured);
        IF is_forced THEN EXECUTE format('ALTER TABLE %I NO FORCE ROW LEVEL SECURITY', scoured); END IF;
        SET LOCAL row_security = off;
        EXECUTE format('CREATE UNLOGGED TABLE %I AS SELECT %s FROM %I', aside, columns, scoured);
        EXECUTE format('TRUNCATE %I', scoured);
        EXECUTE format('INSERT INTO %I (%s) OVERRIDING SYSTEM VALUE TABLE %I', scoured, columns, aside);
        EXECUTE format('DROP TABLE %I', aside);
        PERFORM set_config('row_security', security, true);
        IF is_forced THEN EXECUTE format('ALTER TABLE %I FORCE ROW LEVEL SECURITY', scoured); END IF;
    END";

/// The session is in a transaction.
pub(super) fn scour(session: &Session, table: &str) -> Result<()> {
    session.execute("SET LOCAL statement_timeout = 0")?;
    match session.confined_to()? {
        Some(_) => session.query("SELECT annals_scour($1)", &[&table]).map(drop),
        None => session.execute(&format!("DO $$ DECLARE scoured text := '{table}'; BEGIN {SCOUR}; END $$")),
    }
}

/// Runs `work`, which may erase from `tables`, with every row in sight. A confined role sees all that is its to erase.
pub(super) fn seeing_all<T>(session: &Session, tables: &[&str], work: impl FnOnce() -> Result<T>) -> Result<T> {
    session.execute("SET LOCAL statement_timeout = 0")?;
    if session.confined_to()?.is_some() {
        return work();
    }
    let forced = "SELECT name FROM unnest($1::text[]) AS name JOIN pg_class ON oid = name::regclass
        WHERE relforcerowsecurity AND row_security_active(oid)";
    let forced: Vec<String> = session.query(forced, &[&tables])?.iter().map(|row| row.get(0)).collect();
    let set = |force| {
        forced.iter().try_for_each(|table| session.execute(&format!("ALTER TABLE {table} {force} ROW LEVEL SECURITY")))
    };
    set("NO FORCE")?;
    // If a policy still applies, as to a role that does not own the table, this makes that an error.
    session.execute("SET LOCAL row_security = off")?;
    let outcome = work()?;
    session.execute("SET LOCAL row_security = on")?;
    set("FORCE").map(|()| outcome)
}
