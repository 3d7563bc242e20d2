//! What a user's prompt asks for.

use std::sync::LazyLock;

use foldhash::HashSet;

use super::pattern::Pattern;
use super::prose::{self, Form};

/// A request takes no further line once it is this long.
const ENOUGH_CHARS: usize = 200;
/// A prompt's subject shows in its opening, so no more than this is read for it.
const OPENING_BYTES: usize = 1500;
/// A request is looked for in so many lines.
const OPENING_LINES: usize = 8;
const MIN_SUBJECT_TERMS: usize = 2;

/// The words of chores and of small talk, which any session may hold.
const ROUTINE: &str = "\
    actually add address agree ahead alright already always another anything approach back best better branch bug \
    build change check code comment commit continue cool correct create done double draft else error everything \
    fail failure feedback fine first fix follow get give go good great hello help hey hi hm hmm idea implement \
    issue keep know last let lets like lint look main linter make maybe merge move need new next nice now ok okay one \
    open option perfect plan please pr problem proceed pull push ready really rebase remove rest review right run say \
    second see sense show something sorry sound start still sure take tell test thank thanks thing think try two \
    up update use wait want way well work write yeah yep yes";

static PLAN: Pattern = Pattern::any(&[r"^(?:please )?implement (?:the following|this) plan\b"]);
static PLAN_LABEL: Pattern = Pattern::any(&[r"^(?:implementation )?plan\s*(?::|-|—)\s*"]);
/// Openings that answer, amend or add to what went before.
static REPLY: Pattern = Pattern::any(&[
    r"^\W*(?:yes|yeah|yep|yup|no|nope|nah|sure|agreed|but|and|or|also|so|hm+|ah|oh|wait|sorry|actually|instead|still|ok(?:ay)? (?:but|so)|i (?:mean|meant)|not (?:quite|really|sure))\b",
    r"^\W*(?:(?:option|for|re|do|fix|i think|let's (?:do|fix|go with)) )?#?(?:\d{1,2}|[a-d][.):,])(?:\W|$)",
    r"^\W*(?:ok(?:ay)?\W+)?(?:it|it's|that|that's|those|they)\b|^>",
]);
/// Words that stand for something in the conversation.
static POINTING: Pattern = Pattern::any(&[r"\b(?:it|this|that|these|those|them|again|too|also|same|instead|above)\b"]);
/// What a follow-up has: a question, talk between the two, or the chores that end a piece of work.
static FOLLOWING: Pattern =
    Pattern::any(&[r"\?|\b(?:you|your|we|us|there|here|still|other|commit|push|pr|comments?|feedback)\b"]);
/// A request that is worded as a question, with or without its mark.
static POLITE: Pattern = Pattern::any(&[r"^\W*(?:can|could|would) (?:you|we)\b"]);
/// What people say of themselves before they come to the point.
static PERSONAL: Pattern = Pattern::any(&[
    r"\bi(?:'m|'ve| am| was| have| had| feel| got) (?:\w+ ){0,3}(?:slow|tired|exhausted|sick|ill|unwell|diagnosed|pregnant|hungover|stressed|depressed|anxious|migraine|headache|flu|covid|surgery|hospital|holiday|vacation)\b",
    r"\bmy (?:wife|husband|partner|son|daughter|kids?|baby|mum|mom|dad|mother|father|dog|cat|doctor|therapist|meds|medication|diagnosis)\b",
    r"^\W*(?:sorry|apologies) (?:for|about) (?:the|my) (?:\w+ )?(?:delay|wait|silence|reply|typos)\b",
]);
/// A sentence that asks for something.
static ASKING: Pattern = Pattern::any(&[
    r"^\W*(?:(?:private|anyway|so|now|ok|okay|just|but)\W+)*(?:please|pls|let's|(?:can|could|would) (?:you|we)|i (?:need|want)|add|build|change|check|create|debug|delete|explain|find|fix|help|implement|look|make|move|refactor|remove|rename|review|run|show|update|write)\b",
    r"\?$",
]);
/// What a harness says in the user's name, and the first release stored so.
static NOTICE: Pattern = Pattern::any(&[r"^(?:operation stopped by hook|\w+ hook feedback):"]);

/// Whether a prompt names what it is about, as "yes, commit and push" does not.
pub(super) fn has_subject(prompt: &str) -> bool {
    subject(prompt).len() >= MIN_SUBJECT_TERMS
}

/// The terms that tell a prompt from any other.
pub(crate) fn subject(prompt: &str) -> HashSet<String> {
    static COMMON: LazyLock<HashSet<String>> = LazyLock::new(|| prose::terms(ROUTINE));
    let mut terms = prose::terms(&prompt[..prompt.floor_char_boundary(OPENING_BYTES)]);
    terms.retain(|term| !COMMON.contains(term) && term.len() > 1);
    terms
}

pub(super) fn is_a_reply(prompt: &str) -> bool {
    REPLY.is_in(prompt.trim_start())
}

/// Whether a prompt is an order that could open a session, as "Bump the version" could and "Why is it slow?" could not.
pub(super) fn stands_alone(prompt: &str) -> bool {
    !leans_back(prompt) && !FOLLOWING.is_in(prompt)
}

/// Whether a prompt's first line takes up what was just said, so that its own words tell only part of its subject.
pub(crate) fn leans_back(prompt: &str) -> bool {
    is_a_reply(prompt) || prompt.trim_start().lines().next().is_some_and(|line| POINTING.is_in(line))
}

pub(crate) fn is_a_polite_order(prompt: &str) -> bool {
    POLITE.is_in(prompt)
}

pub(super) fn is_a_notice(prompt: &str) -> bool {
    NOTICE.is_in(prompt)
}

/// The title of a plan that was pasted to be carried out.
pub(super) fn plan_title(prompt: &str) -> Option<String> {
    let prompt = prompt.trim_start();
    let lines = (PLAN.is_in(prompt) || prompt.starts_with("# ")).then(|| prose::lines(prompt))?;
    let heading = lines.take(3).find(|line| line.form == Form::Heading)?;
    Some(PLAN_LABEL.strip(&heading.text).to_owned()).filter(|title| title.contains(' '))
}

/// A prompt's opening, without a personal preamble, and without what it quotes unless that is all it has.
pub(super) fn wording(prompt: &str) -> String {
    plan_title(prompt).unwrap_or_else(|| {
        let mut wording = String::new();
        for line in without_preamble(prose::lines(prompt).filter(|it| it.form != Form::Exhibit).map(|it| it.text)) {
            wording.extend([&line, " "]);
            if wording.chars().count() >= ENOUGH_CHARS {
                break;
            }
        }
        prose::clip(if wording.is_empty() { prompt } else { &wording }, 300)
    })
}

/// If the lines open with something personal, they begin at the request, or else at the first sentence that is not.
fn without_preamble(mut lines: impl Iterator<Item = String>) -> impl Iterator<Item = String> {
    let mut opening: Vec<_> = lines.by_ref().take(OPENING_LINES).collect();
    let sentences = || opening.iter().flat_map(|line| prose::sentences(line));
    let before: Vec<_> = sentences().take_while(|it| !ASKING.is_in(it)).take(OPENING_LINES).collect();
    if let Some(last) = before.iter().rposition(|it| PERSONAL.is_in(it)) {
        // "Fix it" is no request without the sentences before it.
        let is_whole =
            sentences().nth(before.len()).is_some_and(|it| ASKING.is_in(it) && !POINTING.is_in(it) && has_subject(it));
        let rest: Vec<_> = sentences().skip(if is_whole { before.len() } else { last + 1 }).collect();
        if !rest.is_empty() {
            opening = vec![rest.join(" ")];
        }
    }
    opening.into_iter().chain(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_worded_without_a_personal_preamble() {
        for (prompt, request) in [
            (
                "sorry I'm slow today, I was diagnosed with gout. Staging is up. Add a tenant column",
                "Add a tenant column",
            ),
            ("Hi!\nMy son is ill.\nThe totals are off by a cent. Fix it", "The totals are off by a cent. Fix it"),
            ("The totals are off by a cent. Fix the rounding", "The totals are off by a cent. Fix the rounding"),
            ("Write a card for my mother. Make it short", "Write a card for my mother. Make it short"),
            ("I was diagnosed with gout", "I was diagnosed with gout"),
        ] {
            assert_eq!(wording(prompt), request);
        }
    }
}
