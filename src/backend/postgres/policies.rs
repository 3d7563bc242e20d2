//! The grants and row-level policies of confined roles.
//!
//! The policy on rows names the confined roles alone, so every other role sees what it saw before.

use super::database::{Session, Sql};
use crate::error::Result;

/// Whether the event that a row is about was written by the user's role, is the user's, or has only the store's salt.
const IS_SHOWN: &str = "author = {own} OR seq = (SELECT salt FROM annals_log)
    OR EXISTS (SELECT FROM annals_outline AS listed WHERE listed.owner = {own} AND listed.seq = {table}.seq)";

/// Each table of the log's, what a confined role is granted on it, and on which rows.
const LOG: [(&str, Option<&str>, &str); 8] = [
    ("annals_owners", Some("SELECT"), "owner IN ({own}, 0)"),
    // The note of the latest rewrite names other users' events.
    ("annals_log", Some("SELECT (is_head, store, generation, is_published, record, salt)"), "{own} IS NOT NULL"),
    ("annals_outline", Some("SELECT"), "owner = {own} OR owner = 0 AND annals_shows(seq)"),
    ("annals_keys", Some("SELECT"), IS_SHOWN),
    ("annals_events", Some("SELECT"), IS_SHOWN),
    ("annals_embeddings", Some("SELECT"), "owner = {own}"),
    ("annals_tokens", None, "false"),
    ("annals_roles", None, "false"),
];

/// The tables of pgvector's points for this log.
const INDEXES: &str = "SELECT relname::text FROM pg_class WHERE relkind = 'r'
    AND relnamespace = quote_ident(current_schema())::regnamespace AND relname ~ '^annals_[0-9a-f]+_postgres$'";

/// The confined roles, as a list for a statement; none if there are none.
pub(super) fn roles(session: &Session) -> Result<Option<String>> {
    let has_table = "SELECT WHERE to_regclass(quote_ident(current_schema()) || '.annals_roles') IS NOT NULL";
    if session.query(has_table, &[])?.is_empty() {
        return Ok(None);
    }
    let sql = "SELECT string_agg(role::text, ', ') FROM annals_roles JOIN pg_roles ON oid = role";
    Ok(session.query(sql, &[])?[0].get(0))
}

/// Holds `roles`, and no others, to their users' rows.
pub(super) fn enforce(session: &Session, roles: &str) -> Result<()> {
    LOG.into_iter().try_for_each(|(table, rights, rows)| restrict(session, table, roles, rights, rows))?;
    session.execute(&format!("REVOKE ALL ON annals_seq FROM {roles}; GRANT SELECT ON annals_seq TO {roles}"))?;
    enforce_on_indexes(session)
}

/// The same for pgvector's tables alone, which a confined role writes itself. Each user has a position of their own.
pub(in crate::backend) fn enforce_on_indexes(session: &Session) -> Result<()> {
    let Some(roles) = roles(session)? else { return Ok(()) };
    for index in indexes(session)? {
        let (all, positions) = (Some("SELECT, INSERT, UPDATE, DELETE"), format!("{index}_confined"));
        session.execute(&format!(
            "CREATE TABLE IF NOT EXISTS {positions} (owner bigint PRIMARY KEY, position text NOT NULL);
            REVOKE ALL ON {index}_position FROM {roles}"
        ))?;
        restrict(session, &index, &roles, all, "owner = (SELECT lpad(to_hex(annals_owner()), 16, '0'))")?;
        restrict(session, &positions, &roles, all, "owner = {own}")?;
    }
    Ok(())
}

/// Leaves the tables as they were before any role was confined.
pub(super) fn remove(session: &Session) -> Result<()> {
    LOG.into_iter().try_for_each(|(table, ..)| lift(session, table))?;
    indexes(session)?.iter().try_for_each(|index| {
        lift(session, index).and_then(|()| session.execute(&format!("DROP TABLE IF EXISTS {index}_confined")))
    })
}

fn indexes(session: &Session) -> Result<Vec<String>> {
    Ok(session.query(INDEXES, &[])?.iter().map(|row| row.get(0)).collect())
}

/// A restrictive policy holds whatever else is permitted, and needs one that permits. Where an administrator has turned
/// security on, that one must open the table to nobody else.
fn restrict(session: &Session, table: &str, roles: &str, rights: Option<&str>, rows: &str) -> Result<()> {
    lift(session, table)?;
    let is_on = "SELECT FROM pg_class WHERE oid = $1::text::regclass AND relrowsecurity";
    let (permissive, to) = match session.query(is_on, &[&table])?.is_empty() {
        true => ("annals_open", "PUBLIC"),
        false => ("annals_admitted", roles),
    };
    let rows = rows.replace("{own}", "(SELECT annals_owner())").replace("{table}", table);
    session.execute(&format!(
        "ALTER TABLE {table} ENABLE ROW LEVEL SECURITY;
        CREATE POLICY {permissive} ON {table} TO {to} USING (true);
        CREATE POLICY annals_confined ON {table} AS RESTRICTIVE TO {roles} USING ({rows});
        REVOKE ALL ON {table} FROM {roles}"
    ))?;
    let Some(rights) = rights else { return Ok(()) };
    session.execute(&format!(
        "CREATE POLICY annals_checked ON {table} AS RESTRICTIVE USING ((SELECT annals_check_policy(current_user)));
        GRANT {rights} ON {table} TO {roles}"
    ))
}

/// Security that was turned on here is turned off, unless an administrator has since added a policy.
fn lift(session: &Session, table: &str) -> Result<()> {
    for policy in ["annals_confined", "annals_checked", "annals_admitted"] {
        session.execute(&format!("DROP POLICY IF EXISTS {policy} ON {table}"))?;
    }
    let is_ours = "SELECT FROM pg_policy WHERE polrelid = $1::text::regclass HAVING bool_and(polname = 'annals_open')";
    if session.query(is_ours, &[&table])?.is_empty() {
        return Ok(());
    }
    session.execute(&format!("DROP POLICY annals_open ON {table}; ALTER TABLE {table} DISABLE ROW LEVEL SECURITY"))
}
