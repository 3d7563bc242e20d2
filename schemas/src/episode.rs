use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::invalid::excerpt;
use crate::limits::{self, MAX_DIMENSIONS, MAX_KEY_BYTES, MAX_NAME_BYTES, MAX_TEXT_BYTES};
use crate::{EpisodeId, Invalid, Time, UserId};

/// Any JSON object that the writer wants kept with an episode.
pub type Metadata = serde_json::Map<String, serde_json::Value>;

/// Where an episode's text came from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", try_from = "String")]
#[schemars(!try_from)]
#[non_exhaustive]
pub enum Role {
    /// A person.
    #[default]
    User,
    /// The agent.
    Assistant,
    /// A tool call or its result.
    Tool,
    /// Instructions, or text that a harness injected.
    System,
    /// Part of a file.
    Document,
}

impl Role {
    /// Every role, in the order of their discriminants.
    pub const ALL: &[Self] = &[Self::User, Self::Assistant, Self::Tool, Self::System, Self::Document];

    /// The role as JSON spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::User => "user",
            Self::Assistant => "assistant",
            Self::Tool => "tool",
            Self::System => "system",
            Self::Document => "document",
        }
    }

    /// The role of a chat's message, by its own name or one that a model's API or a framework has for it.
    ///
    /// ```
    /// # use annals_schemas::Role;
    /// assert_eq!(Role::of_message("Human"), Ok(Role::User));
    /// ```
    pub fn of_message(name: &str) -> Result<Self, Invalid> {
        match name.trim().to_lowercase().as_str() {
            "human" => Ok(Self::User),
            "ai" | "bot" | "model" => Ok(Self::Assistant),
            "developer" => Ok(Self::System),
            "function" => Ok(Self::Tool),
            _ => name.parse(),
        }
    }
}

impl FromStr for Role {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        let role = Self::ALL.iter().copied().find(|role| role.as_str().eq_ignore_ascii_case(name.trim()));
        role.ok_or_else(|| {
            Invalid::new("role", format!("{} is not user, assistant, tool, system or document", excerpt(name)))
        })
    }
}

impl TryFrom<String> for Role {
    type Error = Invalid;

    fn try_from(name: String) -> Result<Self, Invalid> {
        name.parse()
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// One remembered turn, note or passage.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Episode {
    /// Its id.
    pub id: EpisodeId,
    /// Whose memory it is.
    pub user: UserId,
    /// The source's own id for it, or else its id.
    pub key: String,
    /// The conversation it belongs to.
    pub session: Option<String>,
    /// Where the text came from.
    pub role: Role,
    /// Who said it, where several people talk.
    pub speaker: Option<String>,
    /// When it was said.
    pub time: Time,
    /// The project or person it is about.
    pub wing: Option<String>,
    /// The topic within the wing.
    pub room: Option<String>,
    /// Whatever the writer attached.
    pub metadata: Metadata,
    /// What was said.
    pub text: String,
    /// When it is to be forgotten.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<Time>,
}

impl Episode {
    /// The field of the metadata that names the agent which it belongs to.
    pub const AGENT: &str = "agent";
    /// The one that names a run of that agent.
    pub const RUN: &str = "run";
    /// The one that names another memory tool, which has already made its text one fact about the user.
    pub const DISTILLED_BY: &str = "distilled_by";

    /// Whether it was to be forgotten by `now`.
    #[doc(hidden)]
    pub fn has_expired(&self, now: Time) -> bool {
        self.expires.is_some_and(|time| time.unix_micros() <= now.unix_micros())
    }

    /// Whether it is in the wing of this name, however that is spelled.
    pub fn is_in_wing(&self, name: &str) -> bool {
        self.wing.as_deref().is_some_and(|own| crate::name::same(own, name))
    }

    /// For a passage of a PDF or a Word file, its path with its page or heading.
    #[doc(hidden)]
    pub fn place_in_file(&self) -> Option<String> {
        let field = |name| self.metadata.get(name).filter(|_| self.role == Role::Document);
        let page = field("page").and_then(|page| page.as_u64()).map(|page| format!("page {page}"));
        let within = page.or_else(|| Some(field("heading")?.as_str()?.to_owned()))?;
        let place = format!("{}, {within}", field("path")?.as_str()?);
        Some(place[..place.floor_char_boundary(MAX_NAME_BYTES)].to_owned())
    }

    /// Checks the episode against the [`limits`].
    #[doc(hidden)]
    pub fn validate(&self) -> Result<(), Invalid> {
        limits::check_text("text", &self.text, MAX_TEXT_BYTES)?;
        limits::check_line("key", &self.key, MAX_KEY_BYTES)?;
        let names =
            [("session", &self.session), ("speaker", &self.speaker), ("wing", &self.wing), ("room", &self.room)];
        for (field, name) in names {
            name.as_deref().map_or(Ok(()), |name| limits::check_name(field, name))?;
        }
        limits::check_metadata(&self.metadata)
    }
}

/// An episode to be written. Only the text is required; the fields mean what [`Episode`]'s do.
///
/// ```
/// # use annals_schemas::{NewEpisode, Role};
/// let reply = NewEpisode::new("Try the 07:40 train.").role(Role::Assistant).session("trip");
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
#[must_use]
#[expect(missing_docs, reason = "each field is described by the method that sets it")]
pub struct NewEpisode {
    pub text: String,
    pub key: Option<String>,
    pub session: Option<String>,
    pub role: Option<Role>,
    pub speaker: Option<String>,
    pub time: Option<Time>,
    pub wing: Option<String>,
    pub room: Option<String>,
    pub metadata: Metadata,
    pub embedding: Option<Embedding>,
    pub expires: Option<Time>,
}

impl NewEpisode {
    /// Something that the user said just now.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Makes the write idempotent. The same key again updates the episode: what is given is applied, and the rest stays,
    /// down to each field of the metadata.
    pub fn key(self, key: impl Into<String>) -> Self {
        Self { key: Some(key.into()), ..self }
    }

    /// Puts it in a conversation, whose turns are ordered as written.
    pub fn session(self, session: impl Into<String>) -> Self {
        Self { session: Some(session.into()), ..self }
    }

    /// Says where the text came from.
    pub fn role(self, role: Role) -> Self {
        Self { role: Some(role), ..self }
    }

    /// Names who said it.
    pub fn speaker(self, speaker: impl Into<String>) -> Self {
        Self { speaker: Some(speaker.into()), ..self }
    }

    /// Says when it was said.
    pub fn time(self, time: Time) -> Self {
        Self { time: Some(time), ..self }
    }

    /// Files it under a project or person.
    pub fn wing(self, wing: impl Into<String>) -> Self {
        Self { wing: Some(wing.into()), ..self }
    }

    /// Files it under a topic.
    pub fn room(self, room: impl Into<String>) -> Self {
        Self { room: Some(room.into()), ..self }
    }

    /// Attaches one field of metadata.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<serde_json::Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Gives it to one of the user's agents, by [a field](Episode::AGENT) of its metadata.
    pub fn agent(self, agent: impl Into<String>) -> Self {
        self.metadata(Episode::AGENT, agent.into())
    }

    /// Gives it to one run of an agent, by [a field](Episode::RUN) of its metadata. That is its session too, unless it has another.
    pub fn run(mut self, run: impl Into<String>) -> Self {
        let run = run.into();
        self.session.get_or_insert_with(|| run.clone());
        self.metadata(Episode::RUN, run)
    }

    /// Has it forgotten at `time`, with the facts that rest on it alone.
    pub fn expires(self, time: Time) -> Self {
        Self { expires: Some(time), ..self }
    }

    /// Supplies a ready vector, which is used while its model is the store's.
    pub fn embedding(self, embedding: Embedding) -> Self {
        Self { embedding: Some(embedding), ..self }
    }

    /// Fills in the defaults and checks the result. The id is new, and `now` stands in for a missing time.
    #[doc(hidden)]
    pub fn complete(self, user: UserId, now: Time) -> Result<(Episode, Option<Embedding>), Invalid> {
        let Self { text, key, session, role, speaker, time, wing, room, metadata, embedding, expires } = self;
        let id = EpisodeId::generate();
        let (key, role, time) = (key.unwrap_or_else(|| id.to_string()), role.unwrap_or_default(), time.unwrap_or(now));
        let episode = Episode { id, user, key, session, role, speaker, time, wing, room, metadata, text, expires };
        episode.validate().map(|()| (episode, embedding))
    }
}

impl From<&str> for NewEpisode {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<&String> for NewEpisode {
    fn from(text: &String) -> Self {
        Self::new(text)
    }
}

impl From<String> for NewEpisode {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

/// A vector for a whole text, and the model that made it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Embedding {
    model: String,
    #[serde(with = "packed")]
    #[schemars(with = "String", description = "Little-endian 32-bit floats, in Base64.")]
    vector: Vec<f32>,
}

impl Embedding {
    /// Checks that `vector` points somewhere: finite, not all zero, and at most [`MAX_DIMENSIONS`] long.
    pub fn new(model: impl Into<String>, vector: Vec<f32>) -> Result<Self, Invalid> {
        let model = model.into();
        limits::check_line("embedding_model", &model, MAX_NAME_BYTES)?;
        if vector.len() > MAX_DIMENSIONS {
            let cause = format!("it has {} numbers, and the limit is {MAX_DIMENSIONS}", vector.len());
            return Err(Invalid::new("embedding", cause));
        }
        if !vector.iter().all(|x| x.is_finite()) || vector.iter().all(|&x| x == 0.0) {
            return Err(Invalid::new("embedding", "its numbers must be finite, and not all zero"));
        }
        Ok(Self { model, vector })
    }

    /// The model's name.
    pub fn model(&self) -> &str {
        &self.model
    }

    /// The numbers.
    pub fn vector(&self) -> &[f32] {
        &self.vector
    }
}

/// Vectors in the log: exact, and under half the size of decimal numbers.
mod packed {
    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(vector: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&STANDARD.encode(vector.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>()))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
        let bytes = STANDARD.decode(String::deserialize(deserializer)?).map_err(D::Error::custom)?;
        match bytes.as_chunks() {
            (numbers, []) => Ok(numbers.iter().copied().map(f32::from_le_bytes).collect()),
            _ => Err(D::Error::custom("a vector ends in the middle of a number")),
        }
    }
}
