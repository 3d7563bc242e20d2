//! Words of a digest, with where they were said.

use annals_schemas::{Episode, EpisodeId};
use serde::Serialize;

use super::prose::clip;

/// Words from one episode, shortened and on one line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Remark {
    /// At most 400 characters.
    pub text: String,
    /// The episode that they are from.
    pub episode: EpisodeId,
}

impl Remark {
    const MAX_CHARS: usize = 400;

    pub(super) fn new(text: &str, episode: &Episode) -> Self {
        Self { text: clip(text, Self::MAX_CHARS), episode: episode.id }
    }
}
