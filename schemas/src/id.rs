use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::Invalid;
use crate::invalid::excerpt;
use crate::limits::check_name;

/// Whose memory something is: the isolation boundary. Compared exactly, so `Ana` and `ana` are two users.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct UserId(Arc<str>);

impl UserId {
    /// The user's name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for UserId {
    fn default() -> Self {
        Self("default".into())
    }
}

impl FromStr for UserId {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        check_name("user", name)?;
        if name.contains(['/', '\\']) {
            return Err(Invalid::new("user", format!("{} is a path, not a name", excerpt(name))));
        }
        Ok(Self(name.into()))
    }
}

impl TryFrom<String> for UserId {
    type Error = Invalid;

    fn try_from(name: String) -> Result<Self, Invalid> {
        name.parse()
    }
}

impl AsRef<str> for UserId {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for UserId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Names one episode for good: through updates, relabelling, snapshot and restore.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct EpisodeId(#[schemars(with = "String")] Uuid);

impl EpisodeId {
    /// A new id. Later ids sort later, which keeps the log's index of them compact.
    pub fn generate() -> Self {
        Self(Uuid::now_v7())
    }

    /// The id's sixteen bytes.
    pub fn as_bytes(&self) -> &[u8; 16] {
        self.0.as_bytes()
    }
}

impl FromStr for EpisodeId {
    type Err = Invalid;

    fn from_str(id: &str) -> Result<Self, Invalid> {
        let not_an_id = |_| Invalid::new("episode id", format!("{} is not a UUID", excerpt(id)));
        id.trim().parse().map(Self).map_err(not_an_id)
    }
}

impl fmt::Display for EpisodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An event's place in the log. The first event is 1, so the default stands before them all.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Seq(pub u64);

impl fmt::Display for Seq {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
