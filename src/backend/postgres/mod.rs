//! PostgreSQL: a log that many hosts share, and the connections that it and pgvector use.

mod address;
mod database;
mod functions;
mod head;
mod log;
mod numbering;
mod parameters;
mod policies;
mod reader;
mod rewrite;
mod roles;
mod scour;
mod shared;
mod statement;
mod tables;
mod tls;
mod tokens;
mod vouching;
mod writer;

pub(super) use database::Database;
#[cfg(feature = "pgvector")]
pub(super) use database::{Params, Sql};
pub(super) use log::PostgresLog;
#[cfg(feature = "pgvector")]
pub(super) use policies::enforce_on_indexes;
