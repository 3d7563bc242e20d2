//! One question to a chat model.

use serde::de::DeserializeOwned;
use serde::de::value::StringDeserializer;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// What a model is asked.
pub(super) struct Chat {
    pub instructions: String,
    /// Each earlier question, with its answer.
    pub earlier: Vec<(String, String)>,
    pub question: String,
    /// That of the answer.
    pub schema: Value,
}

/// One of a schema's choices, in any case. Anthropic does not promise to keep to the schema's.
#[derive(Default)]
pub(super) struct Choice<T>(pub T);

impl<'de, T: DeserializeOwned> Deserialize<'de> for Choice<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(StringDeserializer::new(String::deserialize(deserializer)?.to_lowercase())).map(Self)
    }
}
