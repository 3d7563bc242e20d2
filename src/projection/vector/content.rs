//! What is embedded for an episode.

use std::ops::Range;

use annals_schemas::{Embedding, Episode, Revision, Role};

use crate::digest::Digest;

/// How much of a tool's output or a harness's text is embedded. Its start says what it is about; the rest is found
/// by keyword, and would cost far more to embed than all that people said.
const MACHINE_TEXT_BYTES: usize = 400;

/// The text that stands for an episode: its speaker's name, then its words.
pub(crate) struct Content {
    pub text: String,
    prefix_bytes: usize,
}

impl Content {
    pub fn of(episode: &Episode) -> Self {
        let words = match episode.role {
            Role::Tool | Role::System => &episode.text[..episode.text.floor_char_boundary(MACHINE_TEXT_BYTES)],
            _ => &episode.text,
        };
        let prefix = episode.speaker.as_ref().map(|speaker| format!("{speaker}: ")).unwrap_or_default();
        Self { prefix_bytes: prefix.len(), text: prefix + words }
    }

    /// Where a span of this text lies in the episode's own.
    pub fn span_in_episode(&self, span: Range<usize>) -> Range<usize> {
        span.start.saturating_sub(self.prefix_bytes)..span.end.saturating_sub(self.prefix_bytes)
    }

    /// The name under which a revision's vectors are kept. Revisions with the same content share them.
    pub fn digest(revision: &Revision) -> Digest {
        Self::digest_with(&revision.episode, revision.embedding.as_ref())
    }

    /// The same from an episode, and the vector that its writer supplied.
    pub fn digest_with(episode: &Episode, supplied: Option<&Embedding>) -> Digest {
        let Self { text, prefix_bytes } = Self::of(episode);
        let mut identity = [&prefix_bytes.to_le_bytes()[..], &text.len().to_le_bytes(), text.as_bytes()].concat();
        if let Some(supplied) = supplied {
            identity.extend_from_slice(bytemuck::cast_slice(supplied.vector()));
            identity.extend(supplied.model().as_bytes());
        }
        Digest::of_bytes(&identity)
    }
}
