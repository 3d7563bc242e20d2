//! A model's reply, whichever API gave it.

use serde_json::Value;

use super::api::Api;
use crate::{NoAnswer, Usage};

pub(super) struct Reply {
    /// Without any reasoning.
    pub text: String,
    pub has_reasoning: bool,
    /// What the server says is wrong with the text, however whole it looks.
    pub fault: Option<NoAnswer>,
    /// Zero where the server does not say.
    pub usage: Usage,
}

impl Reply {
    pub fn new(api: Api, body: &Value) -> Self {
        let (choice, usage) = (&body["choices"][0], &body["usage"]);
        match api {
            Api::Ollama => {
                let usage = Usage::new(tokens(&body["prompt_eval_count"]), tokens(&body["eval_count"]));
                Self::of_message(&body["message"], &body["done_reason"], usage)
            }
            Api::OpenAi | Api::Cohere => {
                let usage = Usage::new(tokens(&usage["prompt_tokens"]), tokens(&usage["completion_tokens"]));
                Self::of_message(&choice["message"], &choice["finish_reason"], usage)
            }
            Api::Anthropic => Self::of_anthropic(body),
        }
    }

    fn of_message(message: &Value, ending: &Value, usage: Usage) -> Self {
        let has = |field| message[field].as_str().is_some_and(|text| !text.trim().is_empty());
        let is_refused = has("refusal") || ending == "content_filter";
        Self {
            text: message["content"].as_str().unwrap_or_default().trim().to_owned(),
            has_reasoning: ["reasoning", "reasoning_content", "thinking"].into_iter().any(has),
            fault: if is_refused {
                Some(NoAnswer::Refused)
            } else {
                (ending == "length").then_some(NoAnswer::CutShort)
            },
            usage,
        }
    }

    fn of_anthropic(body: &Value) -> Self {
        let blocks = |kind| body["content"].as_array().into_iter().flatten().filter(move |block| block["type"] == kind);
        let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        let input = inputs.into_iter().map(|name| tokens(&body["usage"][name])).fold(0, u64::saturating_add);
        Self {
            text: blocks("text").filter_map(|block| block["text"].as_str()).collect(),
            has_reasoning: blocks("thinking").next().is_some(),
            fault: match body["stop_reason"].as_str() {
                Some("end_turn") | None => None,
                Some("refusal") => Some(NoAnswer::Refused),
                Some("max_tokens" | "model_context_window_exceeded") => Some(NoAnswer::CutShort),
                Some(_) => Some(NoAnswer::Garbled),
            },
            usage: Usage::new(input, tokens(&body["usage"]["output_tokens"])),
        }
    }

    /// Whether no model seems to have seen the request, as when a gateway reports its own failure with a 200.
    pub fn is_blank(&self) -> bool {
        self.text.is_empty() && self.fault.is_none() && self.usage == Usage::default()
    }
}

/// Cohere's counts may be written as decimals.
fn tokens(count: &Value) -> u64 {
    count.as_f64().unwrap_or_default() as u64
}
