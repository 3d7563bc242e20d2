//! Reading and changing episodes.

use annals::{Episode, EpisodeId, Id, Invalid, Labels, Metadata, Page, Selection, Version, Wing};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::body::Nothing;
use super::caller::Caller;
use super::error::Result;
use crate::cli::requests::{self, EndTime};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    id: Id,
}

pub async fn episode(user: Caller, Which { id }: Which) -> Result<Episode> {
    Ok(user.episode(user.episode_behind(id).await?).await?)
}

#[derive(Serialize, JsonSchema)]
pub struct History {
    /// The oldest first, and the present one last.
    versions: Vec<Version>,
}

pub async fn history(user: Caller, Which { id }: Which) -> Result<History> {
    Ok(History { versions: user.history(user.episode_ids([id]).await?[0]).await? })
}

/// What is not mentioned stays.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Update {
    id: Id,
    /// The new text. The facts that rested on the old one go, and this waits to be read
    #[schemars(length(min = 1))]
    text: Option<String>,
    /// Fields of the metadata to set
    metadata: Option<Metadata>,
    /// Fields of the metadata to remove
    unset: Option<Vec<String>>,
    /// When to forget it; a plain date means its end
    expires: Option<EndTime>,
    /// Take its expiry away
    #[serde(default)]
    never_expires: bool,
}

pub async fn update(user: Caller, request: Update) -> Result<Episode> {
    let Update { id, text, metadata, unset, expires, never_expires } = request;
    let update = text.into_iter().fold(annals::Update::default().labels(labels(metadata, unset)), annals::Update::text);
    let update = match (expires, never_expires) {
        (Some(_), true) => return Err(Invalid::new("request", "give only one of `expires` and `never_expires`").into()),
        (Some(end), false) => update.expires(end.0),
        (None, true) => update.never_expires(),
        (None, false) => update,
    };
    let id = user.episode_ids([id]).await?[0];
    user.check_room_to_revise(Selection::Episodes(vec![id])).await?;
    Ok(user.update(id, update).await?)
}

fn labels(set: Option<Metadata>, unset: Option<Vec<String>>) -> Labels {
    let labels = unset.into_iter().flatten().fold(Labels::default(), Labels::unset);
    set.into_iter().flatten().fold(labels, |labels, (key, value)| labels.set(key, value))
}

pub async fn log(user: Caller, request: requests::Log) -> Result<Page> {
    Ok(request.find(&user).await?)
}

#[derive(Serialize, JsonSchema)]
pub struct WingList {
    /// By name.
    wings: Vec<Wing>,
}

pub async fn wings(user: Caller, _: Nothing) -> Result<WingList> {
    Ok(WingList { wings: user.wings().await? })
}

/// Takes one of `episodes`, `session` and `in_wing`. Labels that are not mentioned stay.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"session": "move", "room": "home", "set": {"reviewed": true}}))]
pub struct Relabel {
    /// These episodes
    episodes: Option<Vec<EpisodeId>>,
    /// Every episode of this conversation
    session: Option<String>,
    /// Every episode of this wing
    in_wing: Option<String>,
    /// The new wing; "" for none
    wing: Option<String>,
    /// The new room; "" for none
    room: Option<String>,
    /// Fields of the metadata to set
    set: Option<Metadata>,
    /// Fields of the metadata to remove
    unset: Option<Vec<String>>,
}

#[derive(Serialize, JsonSchema)]
pub struct Relabelled {
    /// How many changed.
    episodes: usize,
}

pub async fn relabel(user: Caller, request: Relabel) -> Result<Relabelled> {
    let Relabel { episodes, session, in_wing, wing, room, set, unset } = request;
    let given = [episodes.map(Selection::Episodes), session.map(Selection::Session), in_wing.map(Selection::Wing)];
    let selection = only(given, "`episodes`, `session` and `in_wing`")?;
    let mut labels = labels(set, unset);
    labels = wing
        .into_iter()
        .fold(labels, |labels, wing| if wing.is_empty() { labels.no_wing() } else { labels.wing(wing) });
    labels = room
        .into_iter()
        .fold(labels, |labels, room| if room.is_empty() { labels.no_room() } else { labels.room(room) });
    user.check_room_to_revise(selection.clone()).await?;
    Ok(Relabelled { episodes: user.relabel(selection, labels).await? })
}

/// The one selection that was given, of the fields with these `names`.
pub fn only(given: impl IntoIterator<Item = Option<Selection>>, names: &str) -> Result<Selection, Invalid> {
    let mut given = given.into_iter().flatten();
    given
        .next()
        .filter(|_| given.next().is_none())
        .ok_or_else(|| Invalid::new("request", format!("give exactly one of {names}")))
}
