//! The extractor for a generative model behind a server.

mod chat;
mod facts;
mod parameters;
mod server;
mod verdicts;

use std::num::NonZeroUsize;
use std::time::Duration;

use annals_net::Client;
use annals_schemas::Invalid;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{ExtractError, Extractor, ExtractorKind, Message, Pair, Proposal, Settings, Verdict, Vocabulary};
use chat::Chat;
use parameters::Parameters;

const OLLAMA_URL: &str = "http://127.0.0.1:11434";

/// Asks a chat model for facts, as JSON that the server constrains to a schema. Its predicates are free.
pub struct Generative {
    /// Or else what is wrong with its settings.
    server: Result<Client, Invalid>,
    is_ollama: bool,
    /// Whether it may be sent the turn before a message, and known facts.
    has_context: bool,
    model: String,
    /// Those with which the model last answered.
    parameters: Mutex<Parameters>,
    vocabulary: Vocabulary,
    concurrency: NonZeroUsize,
}

impl Generative {
    /// The extractor for the server that `settings` name. Its key, if any, is read from `ANNALS_LLM_API_KEY`.
    ///
    /// With unusable settings it is [unavailable](ExtractError::Unavailable), which stops nothing but consolidation.
    pub fn new(settings: &Settings) -> Self {
        let is_ollama = settings.extractor == ExtractorKind::Ollama;
        let server = Self::server(settings, is_ollama);
        let is_local =
            server.as_ref().is_ok_and(|it| it.target().parse().is_ok_and(|url| annals_net::is_loopback(&url)));
        Self {
            server,
            has_context: settings.send_context.unwrap_or(is_local),
            is_ollama,
            model: settings.model.clone().unwrap_or_default(),
            parameters: Mutex::default(),
            vocabulary: Vocabulary::new(&settings.predicates),
            concurrency: settings.threads.unwrap_or(NonZeroUsize::MIN),
        }
    }

    fn server(settings: &Settings, is_ollama: bool) -> Result<Client, Invalid> {
        let missing = |field| Invalid::new(field, "the chosen extractor needs this setting");
        settings.model.as_ref().ok_or_else(|| missing("consolidation.model"))?;
        let base =
            settings.url.as_deref().or(is_ollama.then_some(OLLAMA_URL)).ok_or_else(|| missing("consolidation.url"))?;
        let url = format!("{}/{}", base.trim_end_matches('/'), if is_ollama { "api/chat" } else { "chat/completions" });
        server::client(&url, Duration::from_secs(settings.timeout_seconds.get().into()))
    }

    fn request(&self, chat: &Chat, parameters: Parameters) -> Value {
        let turn = |role, content: &str| json!({ "role": role, "content": content });
        let mut messages = vec![turn("system", &chat.instructions)];
        messages
            .extend(chat.earlier.iter().flat_map(|(asked, answer)| [turn("user", asked), turn("assistant", answer)]));
        messages.push(turn("user", &chat.question));
        if self.is_ollama {
            json!({
                "model": self.model, "messages": messages, "format": chat.schema, "stream": false, "think": false,
                "truncate": false, "options": parameters.for_ollama(),
            })
        } else {
            let mut request = json!({
                "model": self.model, "messages": messages,
                "response_format": {
                    "type": "json_schema", "json_schema": { "name": "facts", "strict": true, "schema": chat.schema },
                },
            });
            parameters.add_for_openai(&mut request);
            request
        }
    }

    /// Asks again for as long as a failure shows that the model wants other parameters.
    async fn ask<T: DeserializeOwned>(&self, chat: &Chat) -> Result<T, ExtractError> {
        let server = self.server.as_ref().map_err(|invalid| ExtractError::Unavailable(invalid.clone().into()))?;
        let mut parameters = *self.parameters.lock();
        loop {
            let (mended, failure) = match server::post(server, self.request(chat, parameters)).await? {
                Err(error) => (parameters.after_refusal(&error), server::classify(error)),
                Ok(reply) => {
                    let (turn, reason) =
                        if self.is_ollama { (&reply, "done_reason") } else { (&reply["choices"][0], "finish_reason") };
                    if turn[reason] != "length" {
                        let content = turn["message"]["content"].as_str().unwrap_or_default();
                        let answer = serde_json::from_str(content).map_err(BadAnswer::Garbled)?;
                        *self.parameters.lock() = parameters;
                        return Ok(answer);
                    }
                    (parameters.after_cut(&turn["message"]), BadAnswer::CutShort.into())
                }
            };
            if mended == parameters {
                return Err(failure);
            }
            parameters = mended;
        }
    }
}

#[async_trait]
impl Extractor for Generative {
    fn name(&self) -> String {
        format!("{}:{}", if self.is_ollama { "ollama" } else { "openai" }, self.model)
    }

    fn concurrency(&self) -> NonZeroUsize {
        self.concurrency
    }

    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
        let mut proposals = Vec::new();
        for chat in facts::chats(message, &self.vocabulary, self.has_context) {
            proposals.extend(self.ask::<facts::Answer>(&chat).await?.facts.into_iter().map(Proposal::from));
        }
        Ok(proposals)
    }

    async fn compare(&self, pairs: &[Pair]) -> Result<Vec<Verdict>, ExtractError> {
        let mut verdicts = Vec::new();
        for pairs in pairs.chunks(verdicts::MAX_PAIRS).filter(|_| self.has_context) {
            verdicts.extend(self.ask::<verdicts::Answer>(&verdicts::chat(pairs)).await?.for_each(pairs.len()));
        }
        Ok(verdicts)
    }
}

#[derive(Debug, thiserror::Error)]
enum BadAnswer {
    #[error("the model's answer hit its token limit")]
    CutShort,
    #[error("the model's answer is not the JSON that was asked for")]
    Garbled(#[source] serde_json::Error),
}

impl From<BadAnswer> for ExtractError {
    fn from(cause: BadAnswer) -> Self {
        Self::Message(cause.into())
    }
}
