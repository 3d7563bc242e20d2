//! Whether a user objects to what the agent did, or is only thinking aloud.

use super::pattern::Pattern;
use super::request;
use crate::projection::cues::QUESTION_MARKS;

/// An opening that refuses what was just done, unless it answers a question.
static NO: Pattern = Pattern::any(&[r"^\W*(?:(?:hm+|ah|oh|sorry|actually|wait)\W+)*(?:no|nope|nah)\b"]);
/// Openings that refuse it in any case.
static REFUSAL: Pattern = Pattern::any(&[
    r"^\W*(?:(?:hm+|ah|oh|ok(?:ay)?|sorry|actually|wait|please|but)\W+)*(?:not (?:as|like|that|this|there|quite|what|in|the)|wrong|revert|undo)\b",
    r"^\W*(?:\w+\W+){0,2}(?:that|this|it)(?:'s| is| was)(?: not|n't)? (?:wrong|incorrect|right|correct|what i)\b",
]);
/// Openings that look like a refusal, and are none.
static ASSENT: Pattern = Pattern::any(&[
    r"^\W*(?:no|nope|nah)\W+(?:problem|worries|need|thanks|that's (?:all|fine|good|it)|all good|(?:it|looks)(?:'s)? (?:fine|good))\b",
    r"^\W*(?:\w+\W+){0,2}(?:that|this|it)(?:'s| is| was) (?:right|correct|what i)\b",
]);
/// Words that find fault, with whatever the sentence is about.
static FAULT: Pattern = Pattern::any(&[
    r"\b(?:is|are|was|'s)(?: not|n't) (?:correct|right|what i)\b|\b(?:is|are|was|'s) (?:wrong|incorrect)\b",
    r"\b(?:revert|undo|roll back)\b|\bi (?:didn't|did not|never) (?:ask|want|mean|say)\b|\bwhy did you\b",
    r"\byou (?:shouldn't|should not|broke)\b|\b(?:didn't|did not|doesn't|does not) (?:work|fix|help)\b",
    r"\bstill (?:fails|failing|broken|wrong)\b",
]);
static HEDGE: Pattern = Pattern::any(&[
    r"\b(?:i (?:guess|suppose|wonder|assume)|wondering|maybe|perhaps|possibly|probably|might|not sure|unsure|what if)\b",
    r"\b(?:for now|for the moment|this time|just once|temporarily)\b",
]);
static ORDER: Pattern = Pattern::any(&[r"\b(?:can|could|would) (?:you|we)\b"]);
/// How many terms a complaint shares with a report that it is about.
const SHARED_TERMS: usize = 2;

/// The opening of `reply`, if it refuses or faults the work that `report` tells of.
pub(crate) fn objection(reply: &str, report: &str) -> Option<String> {
    let words = request::wording(reply);
    let is_asked = report.trim_end().lines().last().is_some_and(|line| line.contains(QUESTION_MARKS));
    let is_about_it = || {
        request::leans_back(&words)
            || request::subject(&words).intersection(&request::subject(report)).count() >= SHARED_TERMS
    };
    let refuses = REFUSAL.is_in(&words) || NO.is_in(&words) && !is_asked;
    let objects = refuses && !ASSENT.is_in(&words) || FAULT.is_in(&words) && is_about_it();
    (objects && request::plan_title(reply).is_none()).then_some(words)
}

/// Whether a remark is a guess, a question or only for the moment. An order that is put as a question is none of these.
pub(crate) fn is_tentative(remark: &str) -> bool {
    HEDGE.is_in(remark) || remark.trim_end().ends_with(QUESTION_MARKS) && !ORDER.is_in(remark)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_or_a_complaint_about_the_work_is_an_objection() {
        let report = "The invoices are now cached in Redis.";
        for reply in
            ["no, keep them in memory", "hmm, that's not what I meant", "Caching invoices didn't help", "undo it"]
        {
            assert!(objection(reply, report).is_some(), "{reply}");
        }
        for reply in ["no problem, go on", "yes, that's right", "now add a test", "The login page doesn't work"] {
            assert_eq!(objection(reply, report), None, "{reply}");
        }
        let asking = format!("{report} Shall I commit?");
        assert!(objection("no, later", &asking).is_none() && objection("not in Redis, in memory", &asking).is_some());
    }

    #[test]
    fn a_guess_or_a_question_is_tentative_and_a_polite_order_is_not() {
        for remark in ["perhaps we drop the index", "we keep both, right?", "skip the slow suite for now"] {
            assert!(is_tentative(remark), "{remark}");
        }
        assert!(!is_tentative("hmm, can we use the shared logger?") && !is_tentative("amounts go in cents"));
    }
}
