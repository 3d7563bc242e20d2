//! The JSON formats: one reader each, which turns records into episodes.

mod chatgpt;
mod claude_ai;
mod claude_code;
mod codex;
mod content;
mod episodes;
mod fields;
mod gemini;
mod injected;
mod messages;
mod parent;
mod transcript;

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use annals_schemas::Invalid;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(super) use parent::first_folder;
pub use transcript::project_wing;
pub(super) use transcript::{Thread, Transcript};

/// A kind of source that can be imported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// Episodes as `export` writes them.
    Episodes,
    /// Lists of `{role, content}` messages.
    Messages,
    /// A Claude Code session.
    ClaudeCode,
    /// A Codex CLI session.
    Codex,
    /// A Gemini CLI session.
    Gemini,
    /// A ChatGPT export.
    #[serde(rename = "chatgpt")]
    ChatGpt,
    /// A Claude.ai export.
    ClaudeAi,
    /// Code, Markdown or plain text.
    Text,
    /// A MemPalace palace.
    #[serde(rename = "mempalace")]
    MemPalace,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[
        Self::Episodes,
        Self::Messages,
        Self::ClaudeCode,
        Self::Codex,
        Self::Gemini,
        Self::ChatGpt,
        Self::ClaudeAi,
        Self::Text,
        Self::MemPalace,
    ];

    /// The format's name, as JSON, `--format` and an episode's `source` spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Episodes => "episodes",
            Self::Messages => "messages",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::ChatGpt => "chatgpt",
            Self::ClaudeAi => "claude-ai",
            Self::Text => "text",
            Self::MemPalace => "mempalace",
        }
    }

    /// Tells a JSON format by one of its records.
    ///
    /// Much JSON has a `text`, so in a file that nobody named it makes an episode only among an episode's own fields.
    pub(super) fn of(record: &Value, is_named: bool) -> Option<Self> {
        let is_episode = episodes::recognises(record);
        let tests = [
            (Self::ChatGpt, chatgpt::recognises(record)),
            (Self::ClaudeAi, claude_ai::recognises(record)),
            (Self::Gemini, gemini::recognises(record)),
            (Self::Codex, codex::recognises(record)),
            (Self::ClaudeCode, claude_code::recognises(record)),
            (Self::Episodes, is_episode && (is_named || episodes::has_only_own_fields(record))),
            (Self::Messages, !is_episode && messages::recognises(record)),
        ];
        tests.into_iter().find_map(|(format, is_match)| is_match.then_some(format))
    }

    /// Whether its files are written line by line while a conversation goes on, and so may be read in instalments.
    pub(super) fn is_appended_to(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Gemini | Self::Messages)
    }

    /// Whether it is no one tool's, so that a record may look like another format and still be meant as this one.
    pub(super) fn is_generic(self) -> bool {
        matches!(self, Self::Episodes | Self::Messages)
    }

    /// A reader for the file at `path`, unless the format is not JSON.
    pub(super) fn reader(self, path: &Path) -> Option<Box<dyn Reader>> {
        Some(match self {
            Self::Episodes => Box::<episodes::Episodes>::default(),
            Self::Messages => Box::<messages::Messages>::default(),
            Self::ClaudeCode => Box::new(claude_code::ClaudeCode::at(path)),
            Self::Codex => Box::new(codex::Codex { path: path.to_owned() }),
            Self::Gemini => Box::new(gemini::Gemini::beside(path)),
            Self::ChatGpt => Box::new(chatgpt::ChatGpt),
            Self::ClaudeAi => Box::new(claude_ai::ClaudeAi),
            Self::Text | Self::MemPalace => return None,
        })
    }
}

impl FromStr for Format {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        Self::ALL.iter().copied().find(|format| format.as_str().eq_ignore_ascii_case(name.trim())).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|format| format.as_str()).collect();
            Invalid::new("format", format!("it must be one of {}", names.join(", ")))
        })
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Reads the records of one file, in order.
///
/// What a reader of an [appended](Format::is_appended_to) format must remember goes in the transcript's [`Thread`]:
/// whenever it holds nothing back, a new reader with that thread goes on exactly as it would.
pub(super) trait Reader {
    /// Puts what `record` says into `out`, and counts there what it leaves out.
    fn read(&mut self, record: Value, out: &mut Transcript) -> Result<(), Invalid>;

    /// How many of the latest episodes a later record may still change.
    fn held_back(&self) -> usize {
        0
    }
}

#[cfg(test)]
mod tests;
