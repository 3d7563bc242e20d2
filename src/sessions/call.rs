//! Tool calls, each with what it returned.

use annals_schemas::{Episode, Role};
use serde_json::Value;

use super::pattern::Pattern;
use crate::projection::coding::edited_files;

/// A shell's command ends where the call's next argument begins.
static COMMAND: Pattern = Pattern::any(&[concat!(
    r"(?s)\n(?:command|cmd): (?:(?:/\S*/)?(?:ba|z)?sh -l?c )?(.*?)(?:\n(?:description|timeout\w*|workdir|cwd|dir_path|",
    r"directory|run_in_background|is_background|justification|\w+_permissions|yield_time_ms|max_output_tokens): |$)",
)]);
/// How Codex and Gemini CLI report an exit code, in the text alone.
static BAD_EXIT: Pattern = Pattern::any(&[r"(?m)^(?:exit code:?|process exited with code) -?[1-9]\d*$"]);
/// A call that never ran: the user or the harness refused it, or it was not well formed.
static NOT_RUN: Pattern = Pattern::any(&[
    r"^(?:<tool_use_error>|the user doesn't want|permission to use|\[request interrupted|interrupted by user)",
    r"^(?:error: )?(?:\[operation cancelled\]|user (?:denied|cancelled)|tool execution (?:for .* )?denied)",
    r"^(?:(?:exec command|patch) rejected|apply_patch verification failed|aborted)\b",
]);

pub(super) struct Call<'a> {
    /// Its place among the session's episodes.
    pub at: usize,
    pub episode: &'a Episode,
    pub tool: &'a str,
    /// What it ran, if its tool is a shell.
    pub command: Option<&'a str>,
    /// An empty one is not stored.
    pub result: Option<&'a Episode>,
}

impl<'a> Call<'a> {
    pub fn output(&self) -> &'a str {
        self.result.map_or("", |result| &result.text)
    }

    /// Whether it only keeps the agent's list of things to do.
    pub fn is_bookkeeping(&self) -> bool {
        ["TodoWrite", "TaskCreate", "TaskUpdate", "update_plan", "write_todos"].contains(&self.tool)
    }

    pub fn was_refused(&self) -> bool {
        self.is_marked("refused") || NOT_RUN.is_in(self.output())
    }

    /// Whether its tool says that it went wrong.
    pub fn is_an_error(&self) -> bool {
        self.is_marked("error") || self.command.is_some() && BAD_EXIT.is_in(self.output()) || self.was_refused()
    }

    fn is_marked(&self, mark: &str) -> bool {
        self.result.is_some_and(|result| result.metadata.get(mark).is_some_and(|it| it == true))
    }

    /// The files that it changed.
    pub fn edited(&self) -> Vec<&'a str> {
        Some(edited_files(self.episode)).filter(|files| files.is_empty() || !self.is_an_error()).unwrap_or_default()
    }

    /// The values of an argument, in order. A call's text has one a line, after its name.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &'a str> {
        let heading = format!("{name}: ");
        self.episode.text.lines().filter_map(move |line| {
            let (lists, value) = line.split_once(&heading)?;
            (lists.is_empty() || lists.strip_suffix(": ").is_some_and(|list| !list.contains(' '))).then_some(value)
        })
    }
}

/// The git branch that was checked out at a turn.
pub(super) fn branch_of(episode: &Episode) -> Option<&str> {
    episode.metadata.get("branch")?.as_str()
}

/// Pairs calls with results by their `call` label or, where they have none, in order.
pub(super) fn calls<'a>(episodes: &[&'a Episode]) -> Vec<Call<'a>> {
    /// How many calls may await their results at once.
    const MAX_WAITING: usize = 64;

    let label = |episode: &'a Episode| episode.metadata.get("call");
    // An unlabelled call before `batch` has returned nothing.
    let (mut calls, mut batch, mut follows_a_call) = (Vec::<Call>::new(), 0, false);
    for (at, &episode) in episodes.iter().enumerate() {
        let tool = episode.metadata.get("tool").and_then(Value::as_str).filter(|_| episode.role == Role::Tool);
        if let Some(tool) = tool {
            batch = if follows_a_call { batch } else { calls.len() };
            let is_editor = !edited_files(episode).is_empty();
            let command = (!is_editor).then(|| COMMAND.groups(&episode.text).next()).flatten().map(|[it]| it);
            calls.push(Call { at, episode, tool, command, result: None });
        } else if episode.role == Role::Tool {
            let from = calls.len().saturating_sub(MAX_WAITING).max(if label(episode).is_some() { 0 } else { batch });
            let waiting =
                calls[from..].iter_mut().find(|it| it.result.is_none() && label(it.episode) == label(episode));
            waiting.into_iter().for_each(|call| call.result = Some(episode));
        }
        follows_a_call = tool.is_some();
    }
    calls
}
