//! The JSON formats: one reader each, which turns records into episodes, and the choice among them.

mod annals;
mod backlog;
mod blocks;
mod chatgpt;
mod claude_ai;
mod claude_code;
mod claude_projects;
mod codex;
mod content;
mod edits;
mod episodes;
mod fields;
mod gemini;
mod injected;
mod mem0;
mod messages;
mod name;
mod open_webui;
mod parent;
mod reader;
mod results;
mod slack;
mod thread;
mod tools;
mod transcript;

use std::path::Path;

use serde_json::Value;

pub use injected::own_words;
pub use name::Format;
pub(super) use parent::first_folder;
pub(super) use reader::Reader;
pub(super) use slack::{Roster, Slack};
pub(super) use thread::Thread;
pub(super) use transcript::Transcript;

impl Format {
    /// Tells a JSON format by one of its records.
    ///
    /// Much JSON has a `text`, so in a file that nobody named it makes an episode only among an episode's own fields.
    pub(super) fn of(record: &Value, is_named: bool) -> Option<Self> {
        let is_episode = episodes::recognises(record);
        let tests = [
            (Self::Annals, annals::recognises(record)),
            (Self::ChatGpt, chatgpt::recognises(record)),
            (Self::ClaudeAi, claude_ai::recognises(record)),
            (Self::Slack, slack::recognises(record)),
            (Self::OpenWebUi, open_webui::recognises(record)),
            (Self::Gemini, gemini::recognises(record)),
            (Self::Codex, codex::recognises(record)),
            (Self::ClaudeCode, claude_code::recognises(record)),
            (Self::Mem0, !is_episode && mem0::recognises(record)),
            (Self::Episodes, is_episode && (is_named || episodes::has_only_own_fields(record))),
            (Self::Messages, !is_episode && messages::recognises(record)),
        ];
        tests.into_iter().find_map(|(format, is_match)| is_match.then_some(format))
    }

    /// A reader for the file at `path`, unless the format is not JSON.
    pub(super) fn reader(self, path: &Path) -> Option<Box<dyn Reader>> {
        Some(match self {
            Self::Episodes => Box::<episodes::Episodes>::default(),
            Self::Annals => Box::new(annals::Annals),
            Self::Messages => Box::<messages::Messages>::default(),
            Self::ClaudeCode => Box::new(claude_code::ClaudeCode::at(path)),
            Self::Codex => Box::new(codex::Codex::at(path)),
            Self::Gemini => Box::new(gemini::Gemini::beside(path)),
            Self::ChatGpt => Box::new(chatgpt::ChatGpt),
            Self::ClaudeAi => Box::new(claude_ai::ClaudeAi),
            Self::Mem0 => Box::new(mem0::Mem0),
            Self::Slack => Box::<Slack>::default(),
            Self::OpenWebUi => Box::<open_webui::OpenWebUi>::default(),
            Self::Text | Self::Pdf | Self::Docx | Self::MemPalace => return None,
        })
    }
}

#[cfg(test)]
mod tests;
