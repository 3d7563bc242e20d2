//! Writing episodes.

use annals::{Added, Embedding, Invalid, Metadata, NewEpisode, Role, Time, UserId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::body::confirm;
use super::caller::Caller;
use super::error::Result;
use crate::cli::requests::{EndTime, for_agent};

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
    /// Where the text came from [default: user]
    role: Option<Role>,
    /// Who said it, where several people talk
    speaker: Option<String>,
    /// The conversation it belongs to, whose turns are ordered as written [default: the run]
    session: Option<String>,
    /// When it was said [default: now]
    time: Option<Time>,
    /// The project or person it is about
    wing: Option<String>,
    /// The topic within the wing
    room: Option<String>,
    /// The agent that it belongs to
    agent: Option<String>,
    /// The run of that agent
    run: Option<String>,
    /// When to forget it; a plain date means its end
    expires: Option<EndTime>,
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
        (new.role, new.expires) = (self.role, self.expires.map(|end| end.0));
        new.embedding = self.embedding.map(|vector| Embedding::new(model, vector)).transpose()?;
        Ok(for_agent(new, self.agent, self.run)?)
    }
}

pub async fn add(user: Caller, request: Add) -> Result<Added> {
    Ok(user.add(request.checked(user.id())?).await?)
}

/// So that one commit cannot keep every other writer waiting for long.
pub const MAX_EPISODES: usize = 10_000;

pub fn check_count(field: &'static str, count: usize) -> Result<(), Invalid> {
    if count > MAX_EPISODES {
        return Err(Invalid::new(field, format!("there are {count}, and the limit is {MAX_EPISODES}")));
    }
    Ok(())
}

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

pub async fn add_all(user: Caller, AddAll { episodes }: AddAll) -> Result<AddedAll> {
    check_count("episodes", episodes.len())?;
    user.check_room_for(episodes.len(), 0).await?;
    let episodes = episodes.into_iter().map(|episode| episode.checked(user.id())).collect::<Result<Vec<_>>>()?;
    Ok(AddedAll { episodes: user.add_all(episodes).await? })
}
