//! One episode of a context.

use annals_schemas::{Episode, Fact};
use serde::Serialize;

/// An episode as a context shows it.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Excerpt {
    /// The episode, whole.
    #[serde(flatten)]
    pub episode: Episode,
    /// As much of its text as is shown.
    pub passage: String,
    /// The facts that it asserted and that have since ended.
    pub outdated: Vec<Fact>,
    /// The text of each fact that it asserted and that a person has since retracted.
    pub retracted: Vec<String>,
}
