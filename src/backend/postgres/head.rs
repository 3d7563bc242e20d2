//! The one row that says which log the tables hold.

use super::database::{Session, Sql};
use crate::error::{Error, ErrorKind, Result};
use crate::log::Lineage;

const COLUMNS: &str = "store, generation, is_published, NOT EXISTS (SELECT FROM annals_owners WHERE last > 0)";

#[derive(Clone, Copy)]
pub(super) struct Head {
    pub lineage: Lineage,
    /// A log that a migration is still filling is not.
    pub is_published: bool,
    pub is_empty: bool,
}

impl Head {
    pub fn read(sql: &impl Sql) -> Result<Self> {
        // A process whose role has since been confined must fail, and not see a part of the log as the whole. It may no
        // longer read the note, or is told of another user.
        let user = sql.confined_to()?;
        let proof = if user.is_some() { "annals_user()" } else { "rewrite IS NULL" };
        let rows = sql.query(&format!("SELECT {COLUMNS}, {proof} FROM annals_log WHERE is_head"), &[])?;
        let row = rows.first().ok_or_else(|| Error::damaged("the log is damaged: its table annals_log is empty"))?;
        if user.is_some_and(|user| user.as_str() != row.get::<_, &str>(4)) {
            let message = "the PostgreSQL role has been confined to another user since this process began";
            return Err(Error::new(ErrorKind::BackendMismatch, message).with_hint("start it again, in a new folder"));
        }
        let store = row.get::<_, &[u8]>(0).try_into().map_err(Error::damaged)?;
        let lineage = Lineage { store, generation: row.get::<_, i64>(1).cast_unsigned() };
        Ok(Self { lineage, is_published: row.get(2), is_empty: row.get(3) })
    }

    /// The session has the whole log to itself.
    pub fn write(&self, session: &Session) -> Result<()> {
        let Lineage { store, generation } = self.lineage;
        let sql = "UPDATE annals_log SET store = $1, generation = $2, is_published = $3 WHERE is_head";
        session.query(sql, &[&&store[..], &generation.cast_signed(), &self.is_published]).map(drop)
    }
}
