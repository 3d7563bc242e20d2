//! Statements that change the tables, which a confined role may not run as they stand.

use tokio_postgres::Row;

use super::database::{Params, Sql};
use crate::error::Result;

/// Any other role runs `sql`. A confined one calls a function, which checks the parameters and runs it as the tables' owner.
pub(super) struct Statement {
    pub function: &'static str,
    /// The parameters' types.
    pub types: &'static [&'static str],
    /// The function's PL/pgSQL, in which `{sql}` stands for the statement. Whatever rows it gives are numbers.
    pub guarded: &'static str,
    pub sql: &'static str,
}

impl Statement {
    pub fn run(&self, sql: &impl Sql, params: Params) -> Result<Vec<Row>> {
        if sql.confined_to()?.is_none() {
            return sql.query(self.sql, params);
        }
        let places = Vec::from_iter((1..=self.types.len()).map(|place| format!("${place}")));
        sql.query(&format!("SELECT * FROM {}({})", self.function, places.join(", ")), params)
    }
}
