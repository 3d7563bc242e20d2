use anyhow::Result;
use serde_json::json;

use crate::cli::app::App;
use crate::cli::diagnostics::{note, note_unknown_wing};
use crate::cli::output::{self, Inert, STRONG};
use crate::cli::requests;

/// List episodes by day, session or any filter, or the turns around a hit
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  annals log --session standup-12\n  annals log --since 2024-03-05 --until 2024-03-05\n  annals log --around 0c9d2b44"
)]
pub struct Log {
    #[command(flatten)]
    flags: requests::Log,
}

impl Log {
    pub async fn run(self, app: &App) -> Result<()> {
        let (user, wing) = (app.user().await?, self.flags.filters.wing.clone());
        let page = self.flags.find(&user).await?;
        let episodes = &page.episodes;
        if episodes.is_empty() {
            note_unknown_wing(&user, wing.as_deref()).await?;
        }
        app.print(&page, |out| {
            if episodes.is_empty() {
                writeln!(out, "No episodes.")?;
            }
            episodes.iter().try_for_each(|episode| output::episode(out, &user, episode))?;
            page.next.iter().for_each(|next| note(format!("there are more: add --cursor {next}")));
            Ok(())
        })
    }
}

/// List wings and their rooms, with counts
#[derive(clap::Args)]
#[command(after_help = "Example:\n  annals wings --user ana")]
pub struct Wings {}

impl Wings {
    pub async fn run(self, app: &App) -> Result<()> {
        let wings = app.user().await?.wings().await?;
        app.print(&json!({ "wings": wings }), |out| {
            if wings.is_empty() {
                writeln!(out, "No episodes.")?;
            }
            for wing in &wings {
                let name = Inert(wing.name.as_deref().unwrap_or("(no wing)"));
                writeln!(out, "{:>8}  {STRONG}{name}{STRONG:#}", wing.episodes)?;
                for room in wing.rooms.iter().filter(|room| room.name.is_some() || wing.rooms.len() > 1) {
                    writeln!(out, "{:>8}    {}", room.episodes, Inert(room.name.as_deref().unwrap_or("(no room)")))?;
                }
            }
            Ok(())
        })
    }
}
