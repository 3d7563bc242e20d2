use annals::{Episode, EpisodeId, Invalid, Result, Selection, UserMemory};
use schemars::JsonSchema;
use serde::Deserialize;

const DEFAULT_LIMIT: usize = 20;
const DEFAULT_TURNS: usize = 3;

#[derive(clap::Args, Deserialize, JsonSchema)]
#[group(skip)]
#[serde(deny_unknown_fields)]
pub struct Log {
    /// Only this conversation
    #[arg(long, group = "place")]
    #[serde(default, deserialize_with = "super::unless_blank")]
    session: Option<String>,
    /// Only this wing
    #[arg(long, group = "place")]
    #[serde(default, deserialize_with = "super::unless_blank")]
    pub wing: Option<String>,
    /// An episode, to be shown among its neighbours
    #[arg(long, group = "place", value_name = "ID")]
    around: Option<EpisodeId>,
    /// How many turns to show on either side of it [default: 3]
    #[arg(long, requires = "around", value_name = "N")]
    turns: Option<usize>,
    /// Show only the last N [default: 20, or the whole of a session]
    #[arg(long, conflicts_with = "around", value_name = "N")]
    limit: Option<usize>,
}

impl Log {
    pub async fn find(self, user: &UserMemory) -> Result<Vec<Episode>> {
        match self {
            Self { around: Some(id), turns, session: None, wing: None, limit: None } => {
                user.around(id, turns.unwrap_or(DEFAULT_TURNS)).await
            }
            Self { session: Some(session), limit, wing: None, around: None, turns: None } => {
                user.log(Selection::Session(session), limit.unwrap_or(usize::MAX)).await
            }
            Self { wing, limit, session: None, around: None, turns: None } => {
                user.log(wing.map_or(Selection::All, Selection::Wing), limit.unwrap_or(DEFAULT_LIMIT)).await
            }
            _ => Err(Invalid::new("request", "give `around` with `turns`, or `session` or `wing` with `limit`").into()),
        }
    }
}
