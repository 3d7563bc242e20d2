//! One question to a chat model.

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
