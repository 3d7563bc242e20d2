//! Whether a tool call failed, which each client tells in its own way.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::client::Client;
use super::input::{Input, LossyText};

/// How far back in Codex's transcript a call's record may begin. It holds the output, which Codex cuts at 1 MiB.
const TAIL_BYTES: u64 = 4 << 20;

/// What the tool call of `input` said, if it failed.
pub fn error_of(client: Client, input: &Input) -> Option<String> {
    let response = || Some(input.tool_response.as_ref()?.get());
    let error = match client {
        Client::ClaudeCode => input.error.clone().filter(|_| input.is_interrupt != Some(true)),
        Client::Codex => {
            let output = serde_json::from_str(response()?).ok()?;
            failed_in_codex(input.transcript_path.as_ref()?, input.tool_use_id.as_ref()?).ok()?.then_some(output)
        }
        Client::Gemini => serde_json::from_str::<GeminiResponse>(response()?).ok()?.into_error(),
    };
    error.map(|text| text.0).filter(|text| !text.trim().is_empty())
}

/// Codex gives a hook a command's output without its exit status, but has just written that to the transcript.
fn failed_in_codex(transcript: &Path, call: &str) -> io::Result<bool> {
    let (mut file, mut tail) = (File::open(transcript)?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut tail)?;
    let tail = String::from_utf8_lossy(&tail);
    let records = tail.lines().rev().filter(|line| line.contains(call));
    let mut records = records.filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let record = records.find(|record| record["payload"]["item"]["id"] == call);
    Ok(record.is_some_and(|record| record["payload"]["item"]["status"] == "failed"))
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
