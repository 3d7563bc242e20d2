use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Time, UserId};

/// Something that is known of a repository, a folder or a session. The latest note under a mark is the one that counts.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProjectNote {
    /// Whose project it is.
    pub user: UserId,
    /// What it is about.
    pub marks: Vec<Mark>,
    /// What is known.
    pub says: Noted,
}

/// A hash of something by which a project or a session is known again, such as a remote or a path.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Mark(pub String);

/// What a [`ProjectNote`] says.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Noted {
    /// Which project the marks belong to.
    Tie(Tie),
    /// When capture was off for them.
    Pauses(Vec<Pause>),
    /// What was filed by folders' names has been moved to its projects' wings.
    CarriedOver,
}

/// A project, and its wing.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Tie {
    /// The wing, which no other project has.
    pub wing: String,
    /// What the project was first known by.
    pub first: Mark,
    /// Its latest remote.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<Mark>,
}

/// A time during which capture was off.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pause {
    /// When it was turned off.
    pub from: Time,
    /// When it was turned on again, if it has been.
    pub until: Option<Time>,
}
