//! The one row that says which log the tables hold.

use super::database::{Session, Sql};
use crate::error::{Error, Result};
use crate::log::Lineage;

const SELECT: &str = "SELECT store, generation, is_published, NOT EXISTS (SELECT FROM annals_owners WHERE last > 0) FROM annals_log WHERE is_head";

#[derive(Clone, Copy)]
pub(super) struct Head {
    pub lineage: Lineage,
    /// A log that a migration is still filling is not.
    pub is_published: bool,
    pub is_empty: bool,
}

impl Head {
    pub fn read(sql: &impl Sql) -> Result<Self> {
        let rows = sql.query(SELECT, &[])?;
        let row = rows.first().ok_or_else(|| Error::damaged("the log is damaged: its table annals_log is empty"))?;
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
