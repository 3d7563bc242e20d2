//! The chat APIs that can be spoken.

use crate::ExtractorKind;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Api {
    Ollama,
    OpenAi,
    /// Its Messages API, since its OpenAI-compatible one ignores a schema.
    Anthropic,
    /// Its OpenAI-compatible API, which takes a schema in a form of its own.
    Cohere,
}

/// A company that hosts its models. Its key goes to its own address, or to one that is given beside the key.
pub(super) struct Provider {
    pub url: &'static str,
    pub url_variable: &'static str,
}

impl Api {
    pub fn of(kind: ExtractorKind) -> Self {
        match kind {
            ExtractorKind::Ollama => Self::Ollama,
            ExtractorKind::Anthropic => Self::Anthropic,
            ExtractorKind::Cohere => Self::Cohere,
            ExtractorKind::OpenAi | ExtractorKind::Local => Self::OpenAi,
        }
    }

    /// As in the settings.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ollama => "ollama",
            Self::OpenAi => "openai",
            Self::Anthropic => "anthropic",
            Self::Cohere => "cohere",
        }
    }

    /// Below the server's base URL.
    pub fn path(self) -> &'static str {
        match self {
            Self::Ollama => "api/chat",
            Self::OpenAi | Self::Cohere => "chat/completions",
            Self::Anthropic => "v1/messages",
        }
    }

    pub fn key_variable(self) -> &'static str {
        match self {
            Self::Ollama | Self::OpenAi => "ANNALS_LLM_API_KEY",
            Self::Anthropic => "ANNALS_ANTHROPIC_API_KEY",
            Self::Cohere => "ANNALS_COHERE_API_KEY",
        }
    }

    pub fn provider(self) -> Option<Provider> {
        let (url, url_variable) = match self {
            Self::Ollama | Self::OpenAi => return None,
            Self::Anthropic => ("https://api.anthropic.com", "ANNALS_ANTHROPIC_URL"),
            Self::Cohere => ("https://api.cohere.ai/compatibility/v1", "ANNALS_COHERE_URL"),
        };
        Some(Provider { url, url_variable })
    }
}
