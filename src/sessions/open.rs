//! What a session left open.

use annals_schemas::EpisodeId;
use serde::Serialize;

use super::call::Call;
use super::exchange::Exchange;
use super::pattern::Pattern;
use super::prose;
use super::remark::Remark;
use super::request;
use crate::projection::cues::QUESTION_MARKS;

static CREATED: Pattern = Pattern::any(&[r"^task #(\d+) created"]);
/// Asks for nothing in particular.
static COURTESY: Pattern =
    Pattern::any(&[r"\b(?:anything else|any (?:other|more|further)|help you|make sense|look (?:good|right))\b"]);

/// Something that was unfinished when the session ended. It may have been finished since.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LooseEnd {
    /// What sort of thing it is.
    pub kind: LooseEndKind,
    /// Its words, shortened and on one line.
    pub text: String,
    /// The episode that they are from.
    pub episode: EpisodeId,
}

/// How something was left open.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LooseEndKind {
    /// An item of the agent's list that was not ticked off.
    Todo,
    /// A test, build or linter that failed, and did not pass again.
    Failure,
    /// The user's last request, which the agent did not conclude.
    Request,
    /// The agent's last question, which the user did not answer.
    Question,
}

impl LooseEndKind {
    /// The kind as JSON spells it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Todo => "todo",
            Self::Failure => "failure",
            Self::Request => "request",
            Self::Question => "question",
        }
    }

    fn of(self, Remark { text, episode }: Remark) -> LooseEnd {
        LooseEnd { kind: self, text, episode }
    }
}

/// `failure` is the check that still failed. It and the todos count only from the place `since`, which is the last
/// task's start or the last commit: an agent that has moved on no longer keeps its list.
pub(super) fn loose_ends(
    exchanges: &[Exchange],
    calls: &[Call],
    failure: Option<(usize, Remark)>,
    since: usize,
) -> Vec<LooseEnd> {
    let is_the_last_work = |list: &Call| exchanges.iter().all(|it| it.span.start <= list.at || it.edits.is_empty());
    let is_kept_up =
        calls.iter().rfind(|it| it.is_bookkeeping()).is_some_and(|it| it.at >= since && is_the_last_work(it));
    let todos = if is_kept_up { todos(calls) } else { Vec::new() };
    let failure = failure.filter(|&(at, _)| at >= since).map(|(_, line)| LooseEndKind::Failure.of(line));
    let has_an_agent = exchanges.iter().any(|exchange| !exchange.messages.is_empty() || !exchange.calls.is_empty());
    let ending = exchanges.last().filter(|_| has_an_agent).and_then(unanswered);
    todos.into_iter().map(|todo| LooseEndKind::Todo.of(todo)).chain(failure).chain(ending).collect()
}

fn unanswered(last: &Exchange) -> Option<LooseEnd> {
    let Some(message) = last.last_word() else {
        let prompt = last.prompts.iter().rfind(|it| request::has_subject(&it.text))?;
        return Some(LooseEndKind::Request.of(Remark::new(&request::wording(&prompt.text), prompt)));
    };
    let line = prose::lines(&message.text).last()?;
    let is_a_question = |it: &&str| it.ends_with(QUESTION_MARKS) && request::has_subject(it) && !COURTESY.is_in(it);
    let question = prose::sentences(&line.text).find(is_a_question)?;
    Some(LooseEndKind::Question.of(Remark::new(question, message)))
}

/// The items of the agent's list that are still to do. Some tools write the list whole, and some an item at a time.
fn todos(calls: &[Call]) -> Vec<Remark> {
    let is_open = |status: &str| matches!(status, "pending" | "in_progress");
    let (mut open, mut created) = (Vec::<(u32, Remark)>::new(), 0_u32);
    for call in calls.iter().filter(|call| call.is_bookkeeping() && !call.is_an_error()) {
        let remark = |text| Remark::new(text, call.episode);
        match call.tool {
            "TaskCreate" => {
                let told = CREATED.groups(call.output()).find_map(|[id]| id.parse().ok());
                created = told.unwrap_or(created.saturating_add(1));
                open.extend(call.values("subject").next().map(|subject| (created, remark(subject))));
            }
            "TaskUpdate" if call.values("status").any(|status| !is_open(status)) => {
                open.retain(|(id, _)| call.values("taskId").all(|closed| closed.parse() != Ok(*id)));
            }
            "TaskUpdate" => {}
            _ => {
                let texts = ["content", "step", "description"].into_iter().flat_map(|name| call.values(name));
                let items = texts.zip(call.values("status")).filter(|(_, status)| is_open(status));
                open = items.map(|(text, _)| (0, remark(text))).collect();
            }
        }
    }
    open.into_iter().map(|(_, todo)| todo).collect()
}
