//! The extractor for a generative model behind a server.

mod api;
mod chat;
mod facts;
mod parameters;
mod reply;
mod request;
mod server;
mod verdicts;

use std::num::NonZeroUsize;
use std::{env, mem};

use annals_schemas::Invalid;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use super::{ExtractError, Extractor, Message, NoAnswer, Pair, Proposal, Settings, Usage, Verdict, Vocabulary};
use api::Api;
use chat::Chat;
use parameters::Parameters;
use reply::Reply;
use server::Server;

/// Asks a chat model for facts, as JSON that the server constrains to a schema. Its predicates are free.
pub struct Generative {
    api: Api,
    /// Or else what is wrong with its settings.
    server: Result<Server, Invalid>,
    /// Whether it may be sent the turn before a message, and known facts.
    has_context: bool,
    model: String,
    /// Those with which the model last answered.
    parameters: Mutex<Parameters>,
    /// Since it was last taken.
    usage: Mutex<Usage>,
    vocabulary: Vocabulary,
    concurrency: NonZeroUsize,
}

impl Generative {
    /// The extractor for the server that `settings` name. Its key, if any, is read from the environment.
    ///
    /// With unusable settings it is [unavailable](ExtractError::Unavailable), which stops nothing but consolidation.
    pub fn new(settings: &Settings) -> Self {
        let api = Api::of(settings.extractor);
        let server = Server::new(api, settings, |name| {
            env::var_os(name).map(|value| value.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
        });
        Self {
            api,
            has_context: settings.send_context.unwrap_or(server.as_ref().is_ok_and(|server| server.is_local)),
            server,
            model: settings.model.clone().unwrap_or_default(),
            parameters: Parameters::first(api).into(),
            usage: Mutex::default(),
            vocabulary: Vocabulary::new(&settings.predicates),
            concurrency: settings.threads.unwrap_or(NonZeroUsize::MIN),
        }
    }

    /// Asks again for as long as a failure shows that the model wants other parameters.
    async fn ask<T: DeserializeOwned>(&self, chat: &Chat) -> Result<T, ExtractError> {
        let server = self.server.as_ref().map_err(|invalid| ExtractError::Unavailable(invalid.clone().into()))?;
        let mut parameters = *self.parameters.lock();
        loop {
            let (mended, failure) = match server.post(request::body(self.api, &self.model, chat, parameters)).await? {
                Err(error) => (parameters.after_refusal(self.api, &error), server.classify(error)),
                Ok(body) => {
                    let reply = Reply::new(self.api, &body);
                    *self.usage.lock() += reply.usage;
                    match reply.fault {
                        Some(NoAnswer::CutShort) => (parameters.after_cut(&reply), NoAnswer::CutShort.into()),
                        Some(fault) => return Err(fault.into()),
                        None if reply.is_blank() => {
                            return Err(ExtractError::Message("the model server's reply holds no answer".into()));
                        }
                        None => {
                            let answer = serde_json::from_str(&reply.text).map_err(|_| NoAnswer::Garbled)?;
                            *self.parameters.lock() = parameters;
                            return Ok(answer);
                        }
                    }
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
        format!("{}:{}", self.api.name(), self.model)
    }

    fn concurrency(&self) -> NonZeroUsize {
        self.concurrency
    }

    fn take_usage(&self) -> Option<Usage> {
        Some(mem::take(&mut self.usage.lock()))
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
            verdicts.extend(self.ask::<verdicts::Answer>(&verdicts::chat(pairs)).await?.for_each(pairs.len())?);
        }
        Ok(verdicts)
    }
}
