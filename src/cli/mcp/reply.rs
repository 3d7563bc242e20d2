//! What the tools answer: short JSON lines inside a `<memory>` block, each of bounded length.

use std::cmp::Reverse;
use std::fmt::Write as _;

use annals::{Episode, Evidence, Fact, Origin, SessionDigest, Task, Time, UserMemory};
use rmcp::model::{ContentBlock, IntoContents};
use serde_json::{Value, json};

use crate::cli::output;

/// The most of a quote, a path or a fact's wording that is shown.
const DETAIL_BYTES: usize = 300;
/// Bytes shown of a hit or a neighbouring turn.
pub const PASSAGE_BYTES: usize = 500;
/// The most tasks of each session in a list, and of one that is asked for; and the most of anything within a task.
const LISTED_TASKS: usize = 3;
const MAX_TASKS: usize = 12;
const MAX_PARTS: usize = 5;
const PART_BYTES: usize = 160;

pub type Reply = Result<String, Refusal>;

/// Why a call failed, in words that the model can act on.
pub struct Refusal(pub String);

tokio::task_local! {
    /// What the caller of the tool at work is told of an error.
    pub static TELL: fn(annals::Error) -> String;
}

impl From<annals::Error> for Refusal {
    fn from(error: annals::Error) -> Self {
        Self(TELL.get()(error))
    }
}

/// For a caller who may know of the store's files.
pub fn in_full(error: annals::Error) -> String {
    error.hint().map_or_else(|| error.to_string(), |hint| format!("{error}; {hint}"))
}

impl IntoContents for Refusal {
    fn into_contents(self) -> Vec<ContentBlock> {
        self.0.into_contents()
    }
}

/// Stored data, a value a line. Nothing in it can close the block, and an import of the transcript skips the block.
pub fn block(values: impl IntoIterator<Item = Value>) -> String {
    let mut lines = String::new();
    for value in values {
        lines.extend([&without_nulls(value).to_string().replace("</", r"<\/"), "\n"]);
    }
    if lines.is_empty() { lines } else { format!("<memory>\n{lines}</memory>") }
}

fn without_nulls(mut value: Value) -> Value {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    value
}

/// A block or, if it is empty, what to say `instead`; and then the notices.
pub fn with_notices(block: String, instead: &str, notices: impl IntoIterator<Item = String>) -> String {
    let mut text = if block.is_empty() { instead.to_owned() } else { block };
    for notice in notices {
        _ = write!(text, "\nNote: {notice}{}", if notice.ends_with('?') { "" } else { "." });
    }
    text
}

/// An episode's labels, with the part of its text that is shown.
pub fn episode(user: &UserMemory, episode: &Episode, text: &str) -> Value {
    let label = |name| episode.metadata.get(name).and_then(Value::as_str).map(|text| clipped(text, DETAIL_BYTES));
    let number = |name| episode.metadata.get(name).filter(|number| number.is_u64());
    let Episode { id, time, role, speaker, wing, room, session, .. } = episode;
    json!({
        "id": id, "time": to_the_minute(user.local_time(*time)), "role": role, "speaker": speaker, "wing": wing,
        "room": room, "session": session, "path": label("path"), "line": number("line_start"),
        "page": number("page"), "heading": label("heading"), "text": text,
    })
}

/// A turn beside the episode that was asked for, whose labels it shares.
pub fn neighbour(episode: &Episode, bytes: usize) -> Value {
    json!({"id": episode.id, "role": episode.role, "speaker": episode.speaker, "text": clipped(&episode.text, bytes)})
}

/// A digest with the tasks that changed most, of which one that `is_alone` has more, with their errors and fixes.
pub fn session(user: &UserMemory, digest: &SessionDigest, is_alone: bool) -> Value {
    let mut tasks: Vec<_> = digest.tasks.iter().enumerate().collect();
    tasks.sort_by_key(|&(at, task)| Reverse((at == 0, task.commits.len(), task.files.len())));
    tasks.truncate(if is_alone { MAX_TASKS } else { LISTED_TASKS });
    tasks.sort_by_key(|&(at, _)| at);
    let task = |&(_, task): &(usize, &Task)| {
        let commits =
            task.commits.iter().map(|it| format!("{} {}", it.hash.as_deref().unwrap_or_default(), it.subject));
        let fixes = task
            .fixes
            .iter()
            .filter(|_| is_alone)
            .map(|it| format!("{} → {}", clipped(&it.error.text, PART_BYTES / 2), it.remedy.text));
        without_nulls(json!({
            "id": task.request.as_ref().map(|it| it.episode.short().to_string()),
            "asked": task.request.as_ref().map(|it| clipped(&it.text, DETAIL_BYTES)),
            "outcome": task.outcome.as_ref().map(|it| clipped(&it.text, DETAIL_BYTES)),
            "files": parts(task.files.iter().map(|it| it.path.clone())), "commits": parts(commits), "fixes": parts(fixes),
        }))
    };
    let others = digest.tasks.len() - tasks.len() + digest.other_tasks;
    json!({
        "session": digest.session, "wing": digest.wing, "started": to_the_minute(user.local_time(digest.started)),
        "branches": parts(digest.branches.iter().cloned()), "tasks": Vec::from_iter(tasks.iter().map(task)),
        "other_tasks": (others > 0).then_some(others),
        "open": parts(digest.open.iter().map(|it| format!("{}: {}", it.kind.as_str(), it.text))),
    })
}

/// The first few of a list, and how many more it has.
fn parts(mut all: impl Iterator<Item = String>) -> Option<Vec<String>> {
    let mut shown: Vec<_> = all.by_ref().take(MAX_PARTS).map(|it| clipped(it.trim(), PART_BYTES)).collect();
    shown.extend(Some(all.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")));
    Some(shown).filter(|shown| !shown.is_empty())
}

pub fn fact(fact: &Fact, quote: Option<&str>) -> Value {
    let is_only_reported = fact.evidence.iter().all(|it| matches!(it.origin, Origin::Reported { .. }));
    json!({
        "id": fact.id, "kind": fact.kind, "text": clipped(&fact.text, DETAIL_BYTES),
        "fact": fact.kind.is_attribute().then(|| fact.to_string()), "wing": fact.wing, "pinned": fact.pinned,
        "since": fact.valid_from.date().to_string(), "until": fact.valid_to.map(|end| end.date().to_string()),
        "quote": quote.map(|quote| clipped(quote, DETAIL_BYTES)), "said_by": is_only_reported.then_some("an agent"),
    })
}

/// Evidence, under the name of what it shows. Its episode and its words are left out unless it `is_within_reach`.
pub fn evidence(user: &UserMemory, shows: &str, evidence: &Evidence, is_within_reach: bool) -> Value {
    let (episode, quote) = if is_within_reach { (evidence.episode, evidence.quote.as_deref()) } else { (None, None) };
    let origin = if let Origin::Reported { .. } = evidence.origin { json!("an agent") } else { json!(evidence.origin) };
    json!({
        shows: origin, "said": to_the_minute(user.local_time(evidence.said)), "episode": episode,
        "quote": quote.map(|quote| clipped(quote, DETAIL_BYTES)),
    })
}

pub fn clipped(text: &str, bytes: usize) -> String {
    let shown = &text[..text.floor_char_boundary(bytes)];
    if shown.len() < text.len() { format!("{shown}…") } else { shown.to_owned() }
}

/// As the clock read where it was said, with its offset.
fn to_the_minute(time: Time) -> String {
    let [day, minute, offset] = output::parts_of(time);
    format!("{day}T{minute}{offset}")
}
