//! `annals serve`: the JSON API, MCP and the inspector, over HTTP.
//!
//! A request passes [`hosts`], [`auth`], [`admission`] and [`access`], in that order, before any of it is parsed.

mod access;
mod admission;
mod api;
mod auth;
mod census;
mod connection;
mod failure;
mod health;
mod hosts;
mod inspector;
mod limits;
mod local_user;
mod mcp;
mod metrics;
mod paced;
mod routes;
mod server;
mod token;
mod ui;

use anyhow::Result;

use crate::cli::app::App;
use crate::cli::diagnostics::note;
use server::{Server, Settings};
pub use token::Token;
pub use ui::Ui;

/// Serve the HTTP API, MCP and the inspector, and run the background workers
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  annals serve\n  annals serve --listen 0.0.0.0:7411 --allow-host memory.example.com\n\n\
                        Each client needs a token from `annals token create`."
)]
pub struct Serve {
    /// The address and port; port 0 takes any that is free
    #[arg(long, env = "ANNALS_LISTEN", default_value = "127.0.0.1:7411", value_name = "ADDRESS")]
    listen: String,
    #[command(flatten)]
    settings: Settings,
}

impl Serve {
    pub async fn run(self, app: &App) -> Result<()> {
        // Opened and no more: whatever the store needs is the workers' to do, while requests are answered.
        let memory = app.open().await?;
        let server = Server::bind(&self.listen, self.settings).await?;
        server.announce(app, &server.url())?;
        if !server.is_local() {
            note("other machines can reach this address, and nothing is encrypted; put a TLS proxy in front");
        }
        if memory.tokens().list(None).await.is_ok_and(|tokens| tokens.is_empty()) {
            note("there is no token yet; make one with `annals token create --user NAME`");
        }
        server.run(memory, None).await
    }
}
