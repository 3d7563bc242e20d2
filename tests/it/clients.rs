//! The real Claude Code, Codex and Gemini CLI, against a mock model.
