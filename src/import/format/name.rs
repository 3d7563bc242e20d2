//! The list of formats, and their names.

use std::fmt;
use std::str::FromStr;

use annals_schemas::Invalid;
use serde::{Deserialize, Serialize};

/// A kind of source that can be imported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Format {
    /// Episodes as `export` writes them.
    Episodes,
    /// A whole memory, as `export --all` writes it.
    Annals,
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
    /// A Claude.ai export: its conversations and its projects.
    ClaudeAi,
    /// Code, Markdown or plain text.
    Text,
    /// A MemPalace palace.
    #[serde(rename = "mempalace")]
    MemPalace,
    /// Memories from Mem0.
    Mem0,
    /// A Slack export.
    Slack,
    /// An Open WebUI export.
    #[serde(rename = "open-webui")]
    OpenWebUi,
    /// A PDF.
    Pdf,
    /// A Word file.
    Docx,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[
        Self::Episodes,
        Self::Annals,
        Self::Messages,
        Self::ClaudeCode,
        Self::Codex,
        Self::Gemini,
        Self::ChatGpt,
        Self::ClaudeAi,
        Self::Text,
        Self::MemPalace,
        Self::Mem0,
        Self::Slack,
        Self::OpenWebUi,
        Self::Pdf,
        Self::Docx,
    ];

    /// The format's name, as JSON, `--format` and an episode's `source` spell it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Episodes => "episodes",
            Self::Annals => "annals",
            Self::Messages => "messages",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::ChatGpt => "chatgpt",
            Self::ClaudeAi => "claude-ai",
            Self::Text => "text",
            Self::MemPalace => "mempalace",
            Self::Mem0 => "mem0",
            Self::Slack => "slack",
            Self::OpenWebUi => "open-webui",
            Self::Pdf => "pdf",
            Self::Docx => "docx",
        }
    }

    /// Whether its files are written line by line while a conversation goes on, and so may be read in instalments.
    pub(in crate::import) fn is_appended_to(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Gemini | Self::Messages)
    }

    /// Whether it is a coding agent's own record of a session.
    pub(in crate::import) fn is_an_agents(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Gemini)
    }

    /// Whether each of its files is one document, which is cut into passages.
    pub(in crate::import) fn is_of_documents(self) -> bool {
        matches!(self, Self::Text | Self::Pdf | Self::Docx)
    }

    /// Whether it is no one tool's, so that a record may look like another format and still be meant as this one.
    pub(in crate::import) fn is_generic(self) -> bool {
        matches!(self, Self::Episodes | Self::Messages)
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
