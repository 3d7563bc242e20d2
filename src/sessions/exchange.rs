//! A session cut at the user's prompts.

use std::ops::Range;

use annals_schemas::{Episode, Role};

use super::call::Call;
use super::remark::Remark;
use super::{report, request};
use crate::projection::cues::QUESTION_MARKS;

/// What the user said, and all that the agent did before they spoke again.
pub(super) struct Exchange<'a> {
    /// Its places among the session's episodes.
    pub span: Range<usize>,
    /// Several, if the user spoke again before any reply. None, if the session's opening is lost.
    pub prompts: Vec<&'a Episode>,
    /// The main agent's messages, each with its place.
    pub messages: Vec<(usize, &'a Episode)>,
    pub calls: &'a [Call<'a>],
    /// Each file that a call changed, with that call.
    pub edits: Vec<(&'a str, &'a Call<'a>)>,
}

impl<'a> Exchange<'a> {
    /// The first of its prompts that has a subject.
    pub fn request(&self) -> Option<&'a Episode> {
        self.prompts.iter().copied().find(|prompt| request::has_subject(&prompt.text))
    }

    /// The message that the agent ended with, unless it was cut short at work.
    pub fn last_word(&self) -> Option<&'a Episode> {
        let last_call = self.calls.iter().rfind(|call| !call.is_bookkeeping());
        self.messages.last().filter(|&&(at, _)| last_call.is_none_or(|call| call.at < at)).map(|&(_, it)| it)
    }

    /// What the agent answered: the last message that says anything. Amid the work, a short one is a step on the way.
    pub fn answer(&self) -> Option<Remark> {
        let last_word = self.last_word().map(|message| message.id);
        let mut answers = self.messages.iter().rev().filter(|(_, it)| Some(it.id) == last_word || is_long(it));
        answers.find_map(|(_, message)| Some(Remark::new(&report::gist(&message.text)?, message)))
    }

    /// What the agent said that it changed, in the last of the messages that tell most of that.
    pub fn account(&self) -> Option<Remark> {
        /// A message that tells of this many changes is a full report.
        const ENOUGH_CHANGES: usize = 2;

        let [first_edit, last_edit] =
            [self.edits.first(), self.edits.last()].map(|it| it.map_or(0, |(_, call)| call.at));
        let reports = self.messages.iter().filter(|&&(at, it)| at >= last_edit || at >= first_edit && is_long(it));
        let accounts = reports.filter_map(|(_, message)| Some((report::account(&message.text)?, message)));
        let ((account, _), message) = accounts.max_by_key(|&((_, changes), _)| changes.min(ENOUGH_CHANGES))?;
        Some(Remark::new(&account, message))
    }

    /// Whether the agent ended by asking the user something.
    pub fn asks(&self) -> bool {
        self.last_word().and_then(|it| it.text.trim_end().lines().last()).is_some_and(|it| it.contains(QUESTION_MARKS))
    }
}

fn is_long(message: &Episode) -> bool {
    message.text.len() > 400
}

pub(super) fn exchanges<'a>(episodes: &[&'a Episode], calls: &'a [Call<'a>]) -> Vec<Exchange<'a>> {
    let is_scripted = episodes.iter().all(|episode| episode.role != Role::User);
    let is_a_prompt = |episode: &Episode| match episode.role {
        Role::User => !request::is_a_notice(&episode.text),
        // A harness hands over a plan that the user approved, and a script may play the user throughout.
        Role::System if !episode.metadata.contains_key("subagent") => {
            is_scripted || request::plan_title(&episode.text).is_some()
        }
        _ => false,
    };
    let is_a_message = |episode: &Episode| {
        episode.role == Role::Assistant
            && !episode.metadata.contains_key("subagent")
            && episode.text != "No response requested."
    };
    let (mut starts, mut is_answered) = (vec![0], false);
    for (at, episode) in episodes.iter().enumerate() {
        if is_a_prompt(episode) && std::mem::take(&mut is_answered) {
            starts.push(at);
        }
        is_answered |= is_a_message(episode) || episode.metadata.contains_key("tool");
    }
    starts.push(episodes.len());
    let exchange = |span: Range<usize>| {
        let [from, to] = [span.start, span.end].map(|place| calls.partition_point(|call| call.at < place));
        let turns = || span.clone().map(|at| (at, episodes[at]));
        Exchange {
            prompts: turns().map(|(_, it)| it).filter(|it| is_a_prompt(it)).collect(),
            messages: turns().filter(|(_, it)| is_a_message(it)).collect(),
            calls: &calls[from..to],
            edits: calls[from..to]
                .iter()
                .flat_map(|call| call.edited().into_iter().map(move |it| (it, call)))
                .collect(),
            span,
        }
    };
    starts.windows(2).map(|pair| exchange(pair[0]..pair[1])).collect()
}
