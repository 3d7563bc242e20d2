use annals::{EpisodeId, Selection};
use anyhow::Result;
use serde_json::json;

use crate::app::App;
use crate::diagnostics::note_unknown_wing;
use crate::output::{self, Inert, STRONG};

/// Read the latest episodes, a session, or the turns around a hit
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  annals log --session standup-12\n  annals log --around 019b55c1-7a3e-7d10-8f52-6f1f0c9d2b44"
)]
pub struct Log {
    /// Only this conversation
    #[arg(long, group = "place")]
    session: Option<String>,
    /// Only this wing
    #[arg(long, group = "place")]
    wing: Option<String>,
    /// An episode, to be shown among its neighbours
    #[arg(long, group = "place", value_name = "ID")]
    around: Option<EpisodeId>,
    /// How many turns to show on either side of it
    #[arg(long, requires = "around", default_value_t = 3, value_name = "N")]
    turns: usize,
    /// Show only the last N [default: 20, or the whole of a session]
    #[arg(long, conflicts_with = "around", value_name = "N")]
    limit: Option<usize>,
}

impl Log {
    pub async fn run(self, app: &App) -> Result<()> {
        let user = app.user().await?;
        let episodes = match (self.around, self.session) {
            (Some(id), _) => user.around(id, self.turns).await?,
            (_, Some(session)) => user.log(Selection::Session(session), self.limit.unwrap_or(usize::MAX)).await?,
            _ => user.log(self.wing.clone().map_or(Selection::All, Selection::Wing), self.limit.unwrap_or(20)).await?,
        };
        if episodes.is_empty() {
            note_unknown_wing(&user, self.wing.as_deref()).await?;
        }
        app.print(&json!({ "episodes": episodes }), |out| {
            if episodes.is_empty() {
                writeln!(out, "No episodes.")?;
            }
            episodes.iter().try_for_each(|episode| output::episode(out, episode))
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
