//! The parameters that a model takes. They are learned from its server's answers, since a model's name says little.

use annals_net::Error;
use serde_json::{Value, json};

/// Room for an answer, and for one that reasoning comes before, which counts against the same limit.
const ANSWER_TOKENS: usize = 1024;
const REASONING_TOKENS: usize = 16_384;

/// The default suits most servers. Some of them ignore `max_completion_tokens`, and would then have no limit.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Parameters {
    refuses_max_tokens: bool,
    refuses_temperature: bool,
    reasons: bool,
}

impl Parameters {
    pub fn for_ollama(self) -> Value {
        json!({ "temperature": 0, "num_predict": self.tokens() })
    }

    pub fn add_for_openai(self, request: &mut Value) {
        request[if self.refuses_max_tokens { "max_completion_tokens" } else { "max_tokens" }] = self.tokens().into();
        if !self.refuses_temperature {
            request["temperature"] = 0.into();
        }
    }

    /// These, less any that `refusal` names.
    pub fn after_refusal(mut self, refusal: &Error) -> Self {
        if matches!(refusal.status(), Some(400 | 422)) {
            self.refuses_max_tokens |= refusal.mentions("max_tokens") || refusal.mentions("max_completion_tokens");
            self.refuses_temperature |= refusal.mentions("temperature");
            self.reasons |= self.refuses_max_tokens;
        }
        self
    }

    /// These, with more room if the reasoning behind `message` is what cut it short.
    pub fn after_cut(mut self, message: &Value) -> Self {
        let has = |field| message[field].as_str().is_some_and(|text| !text.trim().is_empty());
        self.reasons |= !has("content") || ["reasoning", "reasoning_content", "thinking"].into_iter().any(has);
        self
    }

    fn tokens(self) -> usize {
        if self.reasons { REASONING_TOKENS } else { ANSWER_TOKENS }
    }
}
