//! Forgetting. It cannot select by an import's path, since no request may name the server's files.

use annals::{EpisodeId, Forgotten, Selection, Time};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::episodes::only;
use crate::serve::auth::Client;
use crate::serve::failure::Result;

/// Takes one of `episodes`, `session`, `wing`, `before` and `all`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"session": "move", "dry_run": true}))]
pub struct Forget {
    /// These episodes
    episodes: Option<Vec<EpisodeId>>,
    /// A conversation
    session: Option<String>,
    /// A wing, with its project's facts
    wing: Option<String>,
    /// All that was said before a time
    before: Option<Time>,
    /// Everything of the user's
    #[serde(default)]
    all: bool,
    /// Only count what would go
    #[serde(default)]
    dry_run: bool,
}

pub async fn forget(Client { user, .. }: Client, request: Forget) -> Result<Forgotten> {
    let given = [
        request.episodes.map(Selection::Episodes),
        request.session.map(Selection::Session),
        request.wing.map(Selection::Wing),
        request.before.map(Selection::Before),
        request.all.then_some(Selection::All),
    ];
    let selection = only(given, "`episodes`, `session`, `wing`, `before` and `all`")?;
    Ok(if request.dry_run { user.preview_forget(selection).await } else { user.forget(selection).await }?)
}
