use annals::Id;
use anyhow::Result;
use clap::ArgGroup;
use serde_json::json;

use crate::cli::app::App;
use crate::cli::output::{self, FAINT};
use crate::cli::requests::EndTime;

/// Change one episode's text or expiry
#[derive(clap::Args)]
#[command(
    group(ArgGroup::new("change").required(true).multiple(true)),
    after_help = "Example:\n  annals update 5f1c09e2 \"The spare key is under the fern.\" --expires 2030-06-01"
)]
pub struct Update {
    /// The episode
    id: Id,
    /// Its new text. The facts that rested on the old one go, and this waits to be read
    #[arg(group = "change")]
    text: Option<String>,
    /// When to forget it; a plain date means its end
    #[arg(long, group = "change", value_name = "TIME")]
    expires: Option<EndTime>,
    /// Take its expiry away
    #[arg(long, group = "change", conflicts_with = "expires")]
    never_expires: bool,
}

impl Update {
    pub async fn run(self, app: &App) -> Result<()> {
        let mut update = self.text.into_iter().fold(annals::Update::default(), annals::Update::text);
        update = self.expires.into_iter().fold(update, |update, end| update.expires(end.0));
        update = if self.never_expires { update.never_expires() } else { update };
        let user = app.user().await?;
        let episode = user.update(user.episode_ids([self.id]).await?[0], update).await?;
        app.print(&episode, |out| output::episode(out, &user, &episode))
    }
}

/// Show each version of one episode, the oldest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals history 5f1c09e2")]
pub struct History {
    /// The episode
    id: Id,
}

impl History {
    pub async fn run(self, app: &App) -> Result<()> {
        let user = app.user().await?;
        let versions = user.history(user.episode_ids([self.id]).await?[0]).await?;
        app.print(&json!({ "versions": versions }), |out| {
            versions.iter().try_for_each(|version| {
                writeln!(out, "{FAINT}Written {}{FAINT:#}", user.local_time(version.recorded))?;
                output::episode(out, &user, &version.episode)
            })
        })
    }
}
