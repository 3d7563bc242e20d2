use annals::{Id, Labels, Selection};
use anyhow::Result;
use clap::ArgGroup;
use serde_json::{Value, json};

use crate::cli::app::{App, key_value};
use crate::cli::diagnostics::note_unknown_wing;
use crate::cli::output::count;

/// Change the wing, room or metadata of episodes
#[derive(clap::Args)]
#[command(
    group(ArgGroup::new("which").required(true)),
    group(ArgGroup::new("change").required(true).multiple(true)),
    after_help = "Examples:\n  annals relabel --session standup-12 --room planning\n  annals relabel --in-wing biling --wing billing"
)]
pub struct Relabel {
    /// The episodes, by their whole or short ids
    #[arg(group = "which", value_name = "ID")]
    episodes: Vec<Id>,
    /// Every episode of this conversation
    #[arg(long, group = "which")]
    session: Option<String>,
    /// Every episode of this wing
    #[arg(long, group = "which", value_name = "WING")]
    in_wing: Option<String>,
    /// The new wing; "" for none
    #[arg(long, group = "change")]
    wing: Option<String>,
    /// The new room; "" for none
    #[arg(long, group = "change")]
    room: Option<String>,
    /// Set a field of the metadata, to JSON or else to text
    #[arg(long, group = "change", value_name = "KEY=VALUE", value_parser = key_value)]
    set: Vec<(String, String)>,
    /// Remove a field of the metadata
    #[arg(long, group = "change", value_name = "KEY")]
    unset: Vec<String>,
}

impl Relabel {
    pub async fn run(self, app: &App) -> Result<()> {
        let mut labels = self.unset.into_iter().fold(Labels::default(), Labels::unset);
        for (key, value) in self.set {
            labels = labels.set(key, serde_json::from_str(&value).unwrap_or(Value::String(value)));
        }
        if let Some(wing) = self.wing {
            labels = if wing.is_empty() { labels.no_wing() } else { labels.wing(wing) };
        }
        if let Some(room) = self.room {
            labels = if room.is_empty() { labels.no_room() } else { labels.room(room) };
        }
        let user = app.user().await?;
        note_unknown_wing(&user, self.in_wing.as_deref()).await?;
        let group = self.session.map(Selection::Session).or(self.in_wing.map(Selection::Wing));
        let named = Selection::Episodes(user.episode_ids(self.episodes).await?);
        let changed = user.relabel(group.unwrap_or(named), labels).await?;
        app.print(&json!({ "episodes": changed }), |out| writeln!(out, "Relabelled {}.", count(changed, "episode")))
    }
}
