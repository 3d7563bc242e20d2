//! A chat, as each API takes it.

use serde_json::{Value, json};

use super::api::Api;
use super::chat::Chat;
use super::parameters::Parameters;

/// Cohere's models may never stop unless they are told this too.
const ASK_FOR_JSON: &str = "Generate a JSON object.";

pub(super) fn body(api: Api, model: &str, chat: &Chat, parameters: Parameters) -> Value {
    let Chat { instructions, earlier, question, schema } = chat;
    let turn = |role, content: &str| json!({ "role": role, "content": content });
    let earlier = earlier.iter().flat_map(|(asked, answer)| [turn("user", asked), turn("assistant", answer)]);
    let messages =
        |first: Option<Value>| Value::from_iter(first.into_iter().chain(earlier).chain([turn("user", question)]));
    let mut body = match api {
        Api::Ollama => json!({
            "model": model, "messages": messages(Some(turn("system", instructions))), "format": schema,
            "stream": false, "think": false, "truncate": false,
        }),
        Api::OpenAi => json!({
            "model": model, "messages": messages(Some(turn("system", instructions))),
            "response_format": {
                "type": "json_schema", "json_schema": { "name": "facts", "strict": true, "schema": schema },
            },
        }),
        Api::Anthropic => json!({
            "model": model, "system": instructions, "messages": messages(None),
            "output_config": { "format": { "type": "json_schema", "schema": without_lengths(schema.clone()) } },
        }),
        Api::Cohere => json!({
            "model": model, "messages": messages(Some(turn("developer", &format!("{instructions}\n{ASK_FOR_JSON}")))),
            "response_format": { "type": "json_object", "schema": without_lengths(schema.clone()) },
        }),
    };
    parameters.add(api, &mut body);
    body
}

/// `schema` with no bounds on the length of its arrays, which Anthropic and Cohere refuse.
fn without_lengths(mut schema: Value) -> Value {
    if let Some(keywords) = schema.as_object_mut() {
        keywords.retain(|keyword, _| !matches!(keyword.as_str(), "minItems" | "maxItems"));
        keywords.values_mut().for_each(|inner| *inner = without_lengths(inner.take()));
    }
    schema
}
