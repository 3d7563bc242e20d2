//! The agents that run the hook: what each calls its events, and where it keeps its files.

use std::env;
use std::path::{Path, PathBuf};

use annals::Format;
use anyhow::{Context, Result};

use crate::cli::shell::{self, Shell};

/// An agent with hooks.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Client {
    ClaudeCode,
    Codex,
    Gemini,
}

/// A point of a session at which the hook has work.
#[derive(Clone, Copy, PartialEq)]
pub enum Moment {
    Start,
    Prompt,
    /// A tool has run, and may have failed.
    Tool,
    /// The agent has answered, or is about to compact its context.
    Pause,
    End,
}

impl Client {
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    /// The events that run the hook, by the client's names for them.
    pub fn events(self) -> &'static [(&'static str, Moment)] {
        use Moment::{End, Pause, Prompt, Start, Tool};
        match self {
            Self::ClaudeCode => &[
                ("SessionStart", Start),
                ("UserPromptSubmit", Prompt),
                ("PostToolUseFailure", Tool),
                ("Stop", Pause),
                ("PreCompact", Pause),
                ("SessionEnd", End),
            ],
            Self::Codex => &[
                ("SessionStart", Start),
                ("UserPromptSubmit", Prompt),
                ("PostToolUse", Tool),
                ("Stop", Pause),
                ("PreCompact", Pause),
                ("SessionEnd", End),
            ],
            // Its PreCompress comes before every request to the model, whether or not it then compresses.
            Self::Gemini => &[
                ("SessionStart", Start),
                ("BeforeAgent", Prompt),
                ("AfterTool", Tool),
                ("AfterAgent", Pause),
                ("SessionEnd", End),
            ],
        }
    }

    pub(super) fn format(self) -> Format {
        match self {
            Self::ClaudeCode => Format::ClaudeCode,
            Self::Codex => Format::Codex,
            Self::Gemini => Format::Gemini,
        }
    }

    /// What runs its hooks. On Windows, Claude Code has Git's Bash do so.
    pub fn shell(self) -> Shell {
        if self == Self::ClaudeCode { Shell::Posix } else { Shell::NATIVE }
    }

    /// Whether a resumed session still has what hooks added to it.
    pub(super) fn resumes_whole(self) -> bool {
        self != Self::Gemini
    }

    /// The file of the user's own hooks.
    pub fn hooks_file(self) -> Result<PathBuf> {
        Ok(self.folder()?.join(if self == Self::Codex { "hooks.json" } else { "settings.json" }))
    }

    /// The file of the user's own MCP servers.
    pub fn servers_file(self) -> Result<PathBuf> {
        Ok(match self {
            Self::ClaudeCode => path_in("CLAUDE_CONFIG_DIR").map_or_else(home, Ok)?.join(".claude.json"),
            Self::Codex => self.folder()?.join("config.toml"),
            Self::Gemini => self.hooks_file()?,
        })
    }

    pub fn transcripts_folder(self) -> Result<PathBuf> {
        Ok(self.folder()?.join(match self {
            Self::ClaudeCode => "projects",
            Self::Codex => "sessions",
            Self::Gemini => "tmp",
        }))
    }

    fn folder(self) -> Result<PathBuf> {
        let (moved, name) = match self {
            Self::ClaudeCode => (path_in("CLAUDE_CONFIG_DIR"), ".claude"),
            Self::Codex => (path_in("CODEX_HOME"), ".codex"),
            Self::Gemini => (path_in("GEMINI_CLI_HOME").map(|home| home.join(".gemini")), ".gemini"),
        };
        moved.map_or_else(|| Ok(home()?.join(name)), Ok)
    }
}

/// Whether a line of shell runs this program's hook and nothing else, from wherever the program was installed.
pub fn runs_the_hook(command: &str) -> bool {
    let words = shell::split(command);
    let [program, subcommand, flags @ ..] = &words[..] else { return false };
    let running = crate::cli::program::path().unwrap_or_default();
    let is_annals = Path::new(program).file_stem().is_some_and(|it| it == "annals" || Some(it) == running.file_stem());
    is_annals && subcommand == "hook" && !flags.iter().any(|word| ["&&", "||", "|", ";"].contains(&word.as_str()))
}

fn home() -> Result<PathBuf> {
    dirs::home_dir().context("this account has no home folder")
}

fn path_in(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|path| !path.is_empty()).map(PathBuf::from)
}
