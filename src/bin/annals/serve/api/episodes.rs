//! Writing, reading and relabelling episodes.

use annals::{
    Added, Embedding, Episode, EpisodeId, Id, Invalid, Labels, Metadata, NewEpisode, Page, Role, Selection, Time,
    UserId, Wing,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::body::Nothing;
use crate::requests;
use crate::serve::access::{Adder, Reader};
use crate::serve::auth::confirm;
use crate::serve::failure::Result;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = json!({"text": "I just moved to Chicago.", "session": "move", "time": "2024-09-02"}))]
pub struct Add {
    /// What was said. It is kept verbatim, apart from secrets
    #[schemars(length(min = 1))]
    text: String,
    /// If given, the user whom the request acts for
    user: Option<UserId>,
    /// The source's own id: the same key again applies what is given, and keeps the rest
    key: Option<String>,
    /// The conversation it belongs to, whose turns are ordered as written
    session: Option<String>,
    /// Where the text came from [default: user]
    role: Option<Role>,
    /// Who said it, where several people talk
    speaker: Option<String>,
    /// When it was said [default: now]
    time: Option<Time>,
    /// The project or person it is about
    wing: Option<String>,
    /// The topic within the wing
    room: Option<String>,
    /// Any object to keep with it
    metadata: Option<Metadata>,
    /// A ready vector, which is used while its model is the store's
    embedding: Option<Vec<f32>>,
    /// The model that made the vector [default: sentence-transformers/all-MiniLM-L6-v2]
    embedding_model: Option<String>,
}

impl Add {
    fn checked(self, user: &UserId) -> Result<NewEpisode> {
        confirm(user, self.user.as_ref())?;
        let model = self.embedding_model.unwrap_or_else(|| annals::DEFAULT_EMBEDDING_MODEL.to_owned());
        let mut new = NewEpisode::new(self.text);
        (new.key, new.session, new.speaker, new.time) = (self.key, self.session, self.speaker, self.time);
        (new.wing, new.room, new.metadata) = (self.wing, self.room, self.metadata.unwrap_or_default());
        new.role = self.role;
        new.embedding = self.embedding.map(|vector| Embedding::new(model, vector)).transpose()?;
        Ok(new)
    }
}

pub async fn add(Adder { user, .. }: Adder, request: Add) -> Result<Added> {
    Ok(user.add(request.checked(user.id())?).await?)
}

/// So that one commit cannot keep every other writer waiting for long.
const MAX_EPISODES: usize = 10_000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AddAll {
    #[schemars(length(max = MAX_EPISODES))]
    episodes: Vec<Add>,
}

#[derive(Serialize, JsonSchema)]
pub struct AddedAll {
    /// One for each episode, in order.
    episodes: Vec<Added>,
}

pub async fn add_all(adder: Adder, AddAll { episodes }: AddAll) -> Result<AddedAll> {
    adder.check_room_for(episodes.len()).await?;
    let user = adder.user;
    if episodes.len() > MAX_EPISODES {
        return Err(
            Invalid::new("episodes", format!("there are {}, and the limit is {MAX_EPISODES}", episodes.len())).into()
        );
    }
    let episodes = episodes.into_iter().map(|episode| episode.checked(user.id())).collect::<Result<Vec<_>>>()?;
    Ok(AddedAll { episodes: user.add_all(episodes).await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Which {
    id: Id,
}

pub async fn episode(reader: Reader, Which { id }: Which) -> Result<Episode> {
    Ok(reader.episode(id).await?)
}

pub async fn log(reader: Reader, request: requests::Log) -> Result<Page> {
    Ok(reader.log(request).await?)
}

#[derive(Serialize, JsonSchema)]
pub struct WingList {
    /// By name.
    wings: Vec<Wing>,
}

pub async fn wings(reader: Reader, _: Nothing) -> Result<WingList> {
    Ok(WingList { wings: reader.wings().await? })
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

pub async fn relabel(adder: Adder, request: Relabel) -> Result<Relabelled> {
    let Relabel { episodes, session, in_wing, wing, room, set, unset } = request;
    let given = [episodes.map(Selection::Episodes), session.map(Selection::Session), in_wing.map(Selection::Wing)];
    let selection = only(given, "`episodes`, `session` and `in_wing`")?;
    let mut labels = unset.into_iter().flatten().fold(Labels::default(), Labels::unset);
    labels = set.into_iter().flatten().fold(labels, |labels, (key, value)| labels.set(key, value));
    labels = wing
        .into_iter()
        .fold(labels, |labels, wing| if wing.is_empty() { labels.no_wing() } else { labels.wing(wing) });
    labels = room
        .into_iter()
        .fold(labels, |labels, room| if room.is_empty() { labels.no_room() } else { labels.room(room) });
    adder.check_room_to_revise(selection.clone()).await?;
    Ok(Relabelled { episodes: adder.user.relabel(selection, labels).await? })
}

/// The one selection that was given, of the fields with these `names`.
pub fn only(given: impl IntoIterator<Item = Option<Selection>>, names: &str) -> Result<Selection, Invalid> {
    let mut given = given.into_iter().flatten();
    given
        .next()
        .filter(|_| given.next().is_none())
        .ok_or_else(|| Invalid::new("request", format!("give exactly one of {names}")))
}
