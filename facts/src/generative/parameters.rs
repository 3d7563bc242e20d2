//! The parameters that a model takes. They are learned from its server's answers, since a model's name says little.

use annals_net::Error;
use serde_json::{Value, json};

use super::api::Api;
use super::reply::Reply;

/// Room for an answer; for one whose lists the schema cannot bound, which is the most that some of Cohere's models
/// give; and for one that reasoning comes before, which counts against the same limit.
const ANSWER_TOKENS: usize = 1024;
const UNBOUNDED_TOKENS: usize = 4000;
const REASONING_TOKENS: usize = 16_384;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Parameters {
    /// Some servers ignore `max_completion_tokens`, and would then have no limit, so it is only the second choice.
    refuses_max_tokens: bool,
    refuses_temperature: bool,
    tokens: usize,
}

impl Parameters {
    /// Those to try first. Anthropic's API has no temperature, and many of its models reason unasked.
    pub fn first(api: Api) -> Self {
        let tokens = match api {
            Api::Ollama | Api::OpenAi => ANSWER_TOKENS,
            Api::Cohere => UNBOUNDED_TOKENS,
            Api::Anthropic => REASONING_TOKENS,
        };
        Self { refuses_max_tokens: false, refuses_temperature: api == Api::Anthropic, tokens }
    }

    pub fn add(self, api: Api, request: &mut Value) {
        if api == Api::Ollama {
            request["options"] = json!({ "temperature": 0, "num_predict": self.tokens });
            return;
        }
        request[if self.refuses_max_tokens { "max_completion_tokens" } else { "max_tokens" }] = self.tokens.into();
        if !self.refuses_temperature {
            request["temperature"] = 0.into();
        }
    }

    /// These, less any that `refusal` names. Only OpenAI's API has others to offer.
    pub fn after_refusal(mut self, api: Api, refusal: &Error) -> Self {
        if api == Api::OpenAi && matches!(refusal.status(), Some(400 | 422)) {
            if refusal.mentions("max_tokens") || refusal.mentions("max_completion_tokens") {
                (self.refuses_max_tokens, self.tokens) = (true, REASONING_TOKENS);
            }
            self.refuses_temperature |= refusal.mentions("temperature");
        }
        self
    }

    /// These, with more room if reasoning is what cut `reply` short.
    pub fn after_cut(self, reply: &Reply) -> Self {
        if reply.has_reasoning || reply.text.is_empty() { Self { tokens: REASONING_TOKENS, ..self } } else { self }
    }
}
