use annals::{Filter, Id, Invalid, Listing, Page, Result, UserMemory};
use schemars::JsonSchema;
use serde::Deserialize;

use super::filters::Filters;

const DEFAULT_TURNS: usize = 3;

#[derive(clap::Args, Deserialize, JsonSchema)]
#[group(skip)]
#[serde(deny_unknown_fields)]
pub struct Log {
    /// An episode, or a fact that was read in one, to be shown among its neighbours
    #[arg(long, value_name = "ID", conflicts_with_all = ["Filters", "session", "limit", "oldest_first", "cursor"])]
    around: Option<Id>,
    /// How many turns to show on either side of it [default: 3]
    #[arg(long, requires = "around", value_name = "N")]
    turns: Option<usize>,
    /// How many episodes a page holds [default: 20, or the whole of a session]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Start with the first page, not the last
    #[arg(long)]
    #[serde(default)]
    oldest_first: bool,
    /// Go on from an earlier page's `next`
    #[arg(long, value_name = "NEXT")]
    cursor: Option<u64>,
    /// Only this conversation
    #[arg(long, help_heading = "Filters")]
    #[serde(default, deserialize_with = "super::unless_blank")]
    session: Option<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub filters: Filters,
}

impl Log {
    pub async fn find(self, user: &UserMemory) -> Result<Page> {
        let filter = self.filters.with(self.session.as_ref());
        match self {
            Self { around: Some(id), turns, limit: None, cursor: None, .. } if filter == Filter::default() => {
                Ok(user.around(user.episode_behind(id).await?, turns.unwrap_or(DEFAULT_TURNS)).await?.into())
            }
            Self { around: None, turns: None, limit, oldest_first, cursor, session, .. } => {
                let limit = limit.or(session.map(|_| usize::MAX)).unwrap_or(Listing::DEFAULT_LIMIT);
                let listing = cursor.into_iter().fold(Listing::new(filter).limit(limit), Listing::cursor);
                user.list(if oldest_first { listing.oldest_first() } else { listing }).await
            }
            _ => Err(Invalid::new("request", "give `around` with `turns`, or filters with `limit`").into()),
        }
    }
}
