//! Tokens in PostgreSQL. Their table is made for the first one, and no lock of the log's stands before it.
//!
//! A confined role finds none. It can only revoke its own user's, as forgetting that user must.

use std::sync::atomic::Ordering::Relaxed;

use annals_schemas::UserId;
use tokio_postgres::Row;

use super::database::{Params, Sql};
use super::log::PostgresLog;
use super::scour::scour;
use crate::error::Result;
use crate::log::{SharedTokens, TokenRow, TokenState};

/// Two hosts that made it at once would collide. Statistics would keep users' names where erasure cannot reach.
pub(super) const CREATE: &str = "
    SELECT pg_advisory_xact_lock(x'746f6b656e73'::bigint);
    CREATE TABLE IF NOT EXISTS annals_tokens (hash text PRIMARY KEY, owner text, granted text);
    CREATE INDEX IF NOT EXISTS annals_tokens_owner ON annals_tokens (owner);
    ALTER TABLE annals_tokens ALTER owner SET STATISTICS 0, ALTER granted SET STATISTICS 0";

impl PostgresLog {
    /// One further along the search path is another store's.
    fn has_token_table(&self) -> Result<bool> {
        let sql = "SELECT WHERE to_regclass(quote_ident(current_schema()) || '.annals_tokens') IS NOT NULL";
        if !self.has_token_table.load(Relaxed) && !self.database.query(sql, &[])?.is_empty() {
            self.has_token_table.store(true, Relaxed);
        }
        Ok(self.has_token_table.load(Relaxed))
    }

    fn query_tokens(&self, sql: &str, params: Params) -> Result<Vec<Row>> {
        let is_in_reach = self.database.confined_to()?.is_none() && self.has_token_table()?;
        if is_in_reach { self.database.query(sql, params) } else { Ok(Vec::new()) }
    }

    fn insert_tokens(&self, sql: &str, params: Params) -> Result<()> {
        if !self.has_token_table()? {
            self.database.retrying(|mut session| {
                session.begin()?;
                session.execute(CREATE)?;
                session.commit()
            })?;
        }
        self.database.query(sql, params).map(drop)
    }
}

impl SharedTokens for PostgresLog {
    fn token(&self, hash: &str) -> Result<TokenState> {
        let rows = self.query_tokens("SELECT granted FROM annals_tokens WHERE hash = $1", &[&hash])?;
        let known = |row: &Row| row.get::<_, Option<String>>(0).map_or(TokenState::Revoked, TokenState::Granted);
        Ok(rows.first().map_or(TokenState::Unknown, known))
    }

    fn tokens(&self, user: Option<&UserId>) -> Result<Vec<TokenRow>> {
        const GRANTED: &str = "SELECT hash, owner, granted FROM annals_tokens WHERE granted IS NOT NULL";
        let rows = match user {
            Some(user) => self.query_tokens(&format!("{GRANTED} AND owner = $1"), &[&user.as_str()]),
            None => self.query_tokens(GRANTED, &[]),
        }?;
        Ok(rows.iter().map(|row| TokenRow { hash: row.get(0), user: row.get(1), grant: row.get(2) }).collect())
    }

    fn add_tokens(&self, tokens: &[TokenRow]) -> Result<()> {
        let (hashes, (users, grants)): (Vec<_>, (Vec<_>, Vec<_>)) =
            tokens.iter().map(|token| (&token.hash, (&token.user, &token.grant))).unzip();
        let sql = "INSERT INTO annals_tokens (hash, owner, granted)
            SELECT * FROM unnest($1::text[], $2::text[], $3::text[]) ON CONFLICT DO NOTHING";
        if tokens.is_empty() { Ok(()) } else { self.insert_tokens(sql, &[&hashes, &users, &grants]) }
    }

    fn revoke_tokens(&self, hashes: &[&str]) -> Result<()> {
        let sql = "INSERT INTO annals_tokens (hash) SELECT DISTINCT unnest($1::text[])
            ON CONFLICT (hash) DO UPDATE SET owner = NULL, granted = NULL";
        if hashes.is_empty() { Ok(()) } else { self.insert_tokens(sql, &[&hashes]) }
    }

    fn delete_tokens(&self, hashes: &[&str]) -> Result<()> {
        let sql = "DELETE FROM annals_tokens WHERE hash = ANY($1)";
        if hashes.is_empty() { Ok(()) } else { self.query_tokens(sql, &[&hashes]).map(drop) }
    }

    fn scrub_tokens(&self) -> Result<()> {
        if !self.has_token_table()? {
            return Ok(());
        }
        self.database.retrying(|mut session| {
            session.begin()?;
            if session.confined_to()?.is_some() {
                session.execute("SELECT annals_revoke_tokens()")?;
            }
            scour(&session, "annals_tokens")?;
            session.commit()
        })
    }
}
