//! Whether a tool call failed, which each client tells in its own way.

use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::client::Client;
use super::input::{Input, LossyText};
use super::transcript;

/// What the tool call of `input` said, if it failed.
pub fn error_of(client: Client, input: &Input) -> Option<String> {
    let response = || Some(input.tool_response.as_ref()?.get());
    let error = match client {
        Client::ClaudeCode => input.error.clone().filter(|_| input.is_interrupt != Some(true)),
        Client::Codex => {
            let output = serde_json::from_str(response()?).ok()?;
            failed_in_codex(input.transcript_path.as_ref()?, input.tool_use_id.as_ref()?)?.then_some(output)
        }
        Client::Gemini => serde_json::from_str::<GeminiResponse>(response()?).ok()?.into_error(),
    };
    error.map(|text| text.0).filter(|text| !text.trim().is_empty())
}

/// Codex gives a hook a command's output without its exit status, but has just written that to the transcript.
fn failed_in_codex(transcript: &Path, call: &str) -> Option<bool> {
    let has_failed = |record: Value| {
        let item = &record["payload"]["item"];
        (item["id"] == call).then(|| item["status"] == "failed")
    };
    transcript::last(transcript, call, has_failed).ok()?
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct GeminiResponse {
    error: Option<GeminiError>,
    /// Text from the shell, and a list of parts from some other tools.
    #[serde(default)]
    llm_content: Value,
}

#[derive(Deserialize)]
struct GeminiError {
    message: LossyText,
}

impl GeminiResponse {
    /// A command that fails is no error to Gemini CLI, which adds a line with the status unless that is 0.
    fn into_error(self) -> Option<LossyText> {
        let of_command = || {
            let (before, _) = self.llm_content.as_str()?.rsplit_once("\nExit Code: ")?;
            Some(LossyText(before.split_once("Output: ")?.1.to_owned()))
        };
        of_command().or(self.error.map(|error| error.message))
    }
}
