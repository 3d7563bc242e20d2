//! What Claude Code tells a hook.

use std::fmt;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Deserializer, Serialize, de};

/// Far above any prompt that fits a model.
const MAX_BYTES: u64 = 32 << 20;

/// The moments of a session at which the hook has work.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Event {
    SessionStart,
    UserPromptSubmit,
    Stop,
    PreCompact,
    SessionEnd,
}

impl Event {
    pub const ALL: [Self; 5] =
        [Self::SessionStart, Self::UserPromptSubmit, Self::Stop, Self::PreCompact, Self::SessionEnd];

    pub fn name(self) -> &'static str {
        match self {
            Self::SessionStart => "SessionStart",
            Self::UserPromptSubmit => "UserPromptSubmit",
            Self::Stop => "Stop",
            Self::PreCompact => "PreCompact",
            Self::SessionEnd => "SessionEnd",
        }
    }
}

/// Fields come and go with Claude Code's versions, so none is required and others are passed over.
#[derive(Deserialize)]
pub struct Input {
    hook_event_name: Option<String>,
    pub session_id: Option<String>,
    pub transcript_path: Option<PathBuf>,
    pub cwd: Option<String>,
    pub prompt: Option<LossyText>,
    /// Why a session starts: `startup`, `resume`, `fork`, `clear` or `compact`.
    pub source: Option<String>,
}

impl Input {
    pub fn from_stdin() -> Result<Self> {
        ensure!(!io::stdin().is_terminal(), "this is for Claude Code to run; see `annals setup claude-code`");
        let mut bytes = Vec::new();
        io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "stdin is over the limit of {} MiB", MAX_BYTES >> 20);
        let (json, ..) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!json.trim().is_empty(), "stdin is empty");
        // serde's own message may quote the input, and failures are kept where `forget` does not look.
        serde_json::from_str(&json)
            .map_err(|error| anyhow!("stdin is not a hook's JSON, at line {}, column {}", error.line(), error.column()))
    }

    pub fn event(&self) -> Result<Event> {
        let event = Event::ALL.into_iter().find(|event| Some(event.name()) == self.hook_event_name.as_deref());
        event.with_context(|| format!("hook_event_name is none of {}", Event::ALL.map(Event::name).join(", ")))
    }
}

/// A JSON string that may hold half an emoji, as one that JavaScript has cut does.
pub struct LossyText(pub String);

impl<'de> Deserialize<'de> for LossyText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;

        impl de::Visitor<'_> for Visitor {
            type Value = LossyText;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<LossyText, E> {
                Ok(LossyText(String::from_utf8_lossy(bytes).into_owned()))
            }
        }

        deserializer.deserialize_bytes(Visitor)
    }
}
