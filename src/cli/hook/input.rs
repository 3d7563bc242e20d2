//! What a client tells a hook.

use std::fmt;
use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Deserializer, de};
use serde_json::value::RawValue;

use super::client::{Client, Moment};

/// Far above any prompt that fits a model.
const MAX_BYTES: u64 = 32 << 20;

/// Fields come and go with the clients and their versions, so none is required and others are passed over.
#[derive(Deserialize)]
pub struct Input {
    hook_event_name: Option<String>,
    /// Cursor runs the hooks in Claude Code's settings, with events and transcripts of its own.
    pub cursor_version: Option<de::IgnoredAny>,
    pub session_id: Option<String>,
    /// The subagent at work, if it is not the session's own agent.
    agent_id: Option<String>,
    pub transcript_path: Option<PathBuf>,
    pub cwd: Option<String>,
    pub prompt: Option<LossyText>,
    /// Why a session starts: `startup`, `resume`, `fork`, `clear` or `compact`.
    pub source: Option<String>,
    pub tool_use_id: Option<String>,
    pub tool_response: Option<Box<RawValue>>,
    pub error: Option<LossyText>,
    pub is_interrupt: Option<bool>,
}

impl Input {
    pub fn from_stdin() -> Result<Self> {
        ensure!(!io::stdin().is_terminal(), "this is for an agent to run; see `annals setup --help`");
        let mut bytes = Vec::new();
        io::stdin().take(MAX_BYTES + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
        ensure!(bytes.len() as u64 <= MAX_BYTES, "stdin is over the limit of {} MiB", MAX_BYTES >> 20);
        let (json, ..) = encoding_rs::UTF_8.decode(&bytes);
        ensure!(!json.trim().is_empty(), "stdin is empty");
        // serde's own message may quote the input, and failures are kept where `forget` does not look.
        serde_json::from_str(&json)
            .map_err(|error| anyhow!("stdin is not a hook's JSON, at line {}, column {}", error.line(), error.column()))
    }

    pub fn event(&self, client: Client) -> Result<(&'static str, Moment)> {
        let event = client.events().iter().find(|(name, _)| Some(*name) == self.hook_event_name.as_deref());
        let names = || client.events().iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        event.copied().with_context(|| format!("hook_event_name is none of {}", names()))
    }

    /// Names the context window that an answer goes to. A subagent has its own.
    pub fn window(&self) -> Option<String> {
        let session = self.session_id.as_ref()?;
        Some(self.agent_id.as_ref().map_or_else(|| session.clone(), |agent| format!("{session}/{agent}")))
    }
}

/// A JSON string that may hold half an emoji, as one that JavaScript has cut does.
#[derive(Clone)]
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
