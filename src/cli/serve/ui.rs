//! `annals ui`.

use std::net::Ipv4Addr;

use anyhow::Result;

use super::local_user::LocalUser;
use super::server::{Server, Settings};
use crate::cli::app::App;
use crate::cli::diagnostics::note;

/// See, correct and forget a user's memories, in the browser
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  annals ui\n  annals ui --user ana --port 7412 --no-open")]
pub struct Ui {
    /// The port, on loopback [default: any that is free]
    #[arg(long)]
    port: Option<u16>,
    /// Only print the link
    #[arg(long)]
    no_open: bool,
}

impl Ui {
    pub async fn run(self, app: &App) -> Result<()> {
        let (memory, local_user) = (app.open().await?, LocalUser::new(app.user_id())?);
        let address = format!("{}:{}", Ipv4Addr::LOCALHOST, self.port.unwrap_or(0));
        let server = Server::bind(&address, Settings::default()).await?;
        server.announce(app, &local_user.link(&server.url()))?;
        note(format!("the link signs in as the user {}, until you press Ctrl-C", app.user_id()));
        if !self.no_open && open::that_detached(local_user.one_time_link(&server.url())).is_err() {
            note("no browser could be started; open the link yourself");
        }
        server.run(memory, Some(local_user)).await
    }
}
