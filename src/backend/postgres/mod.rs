//! PostgreSQL: a log that many hosts share, and the connections that it and pgvector use.

mod address;
mod database;
mod head;
mod log;
mod numbering;
mod parameters;
mod reader;
mod rewrite;
mod shared;
mod tables;
mod tls;
mod tokens;
mod writer;

pub(super) use database::Database;
#[cfg(feature = "pgvector")]
pub(super) use database::{Params, Sql};
pub(super) use log::PostgresLog;
