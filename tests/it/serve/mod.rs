//! `annals serve`, `annals token` and `annals ui`, each on a free port of loopback.

mod api;
mod clients;
mod guards;
mod health;
mod limits;
pub mod server;
mod tokens;
