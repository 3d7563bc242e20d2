//! Tells what an agent says that lasts from filler, and from a status that was only true then.

use super::pattern::Pattern;
use super::prose;
use crate::projection::cues::QUESTION_MARKS;

/// An exclamation or an agreement that opens a sentence.
static INTERJECTION: Pattern = Pattern::any(&[concat!(
    r"^(?:(?:perfect|great|excellent|good|nice|done|all done|fixed|ok|okay|alright|right|sure|ah|aha|oh|hmm+|wait|ha|",
    r"interesting|actually|understood|got it|found it|agreed|exactly|absolutely|of course|certainly|sorry|thanks|",
    r"i see(?: it| the \w+)?(?: now)?|now i (?:see|understand)(?: it| the \w+)?|found the (?:issue|bug|problem)|",
    r"you(?:'re| are| were) (?:\w+ )?(?:right|correct)|that makes sense|makes sense|",
    r"(?:that's an? )?(?:good|great|excellent|fair|nice) (?:catch|point|question|idea|call|thinking|find|news))",
    r"\s*(?:[.!,:]+(?:\s+|$)|(?:-|—|–)\s*|$))+",
)]);

static FILLER: Pattern = Pattern::any(&[
    // What the agent is about to do.
    r"\b(?:let me|let's|i'll|i will|i'm going to|i am going to)\b",
    r"^(?:(?:now|next|first|then|so|and),? )*(?:i|we) (?:also |just |still )?(?:need|want|have) to\b",
    r"^(?:now|next|first),? (?:add|update|run|fix|check|verify|remove|create|commit|test|for)\b",
    r"^(?:now )?(?:checking|running|looking|reading|searching|verifying|continuing|starting|waiting)\b[^,]*$",
    r"^(?:now )?i (?:now )?(?:have|understand|can see) (?:\w+ ){0,3}(?:understanding|picture|context|information)\b",
    r"^(?:now i|i now) (?:understand|see)\b[^:`]{0,40}$",
    // What only announces the rest.
    r"^(?:here's|here is|here are|below is|below are|this is) (?:\w+ ){0,2}(?:summary|overview|breakdown|recap|what|how)\b",
    r"^(?:here's|here is|here are) (?:\S+ ){0,4}\S+:$",
    concat!(
        r"^(?:i(?:'ve| have)? )?(?:successfully |found and )?fixed (?:the|this|that|both) (?:issue|bug|problem)s?",
        r"(?: and added tests?\b[^`]*)?\W*$",
    ),
    r"^(?:all|both) (?:\w+ )?(?:issues|bugs|problems) (?:have been|are) (?:now )?(?:fixed|addressed|resolved)\W*$",
    r"^the plan (?:has been|is) (?:\w+ )?implemented\W*$|^i'm using the \S+ skill\b",
    // Offers and courtesies.
    r"^(?:this|that) is an? (?:great|good|excellent|interesting) \w+\W*$",
    r"\b(?:would you like|want me to|shall i|should i|if you(?:'d)? (?:like|want)|feel free|happy to|hope th(?:is|at))\b",
    r"^(?:you're welcome|glad|good luck|thank you|i apologi[sz]e|my (?:bad|mistake|apologies)|no response requested)\b",
    r"^(?:please )?(?:try|run|rebuild|restart)\b.*\b(?:again|now|it)\b",
    r"^(?:there's|that's|this is|i found|found) the (?:issue|problem|bug)\W*$|\bis (?:now |becoming )?clear(?:er)?(?: now)?\W*$",
    r"\bby making the following\b|\bexecution options\b",
]);

static STATUS: Pattern = Pattern::any(&[
    concat!(
        r"\b(?:tests?|suite|checks?|lint\w*|builds?|ci|typecheck\w*|clippy|fmt|formatting|pipeline|everything|all|both|",
        r"compilation)`? (?:(?:are|is|now|still|all|also|have|has|been|were|was|should|continues? to|ran|runs?|- ?) ?)*",
        r"(?:pass(?:es|ed|ing)?|green|clean(?:ly)?|succeed(?:s|ed)?|successful(?:ly)?|failing|good|fine|happy|ok|set)",
        r"(?: (?:now|too|again|and|with|without|as|on|in|after|for|locally|successfully|cleanly|except|including)\b|",
        r" ?[^\w\s]|$)",
    ),
    r"\b(?:0|no|zero) (?:\w+ )?(?:issues|warnings|failures|errors|regressions|conflicts)(?: found| reported)?\W*$",
    r"\b(?:both|all|everything|it) (?:\w+ ){0,2}(?:builds and )?pass(?:es)?(?: \w+)?\W*$|\band pass(?:es|ing)?\W*$|✅ pass",
    r"\b\d+ (?:tests? )?(?:passed|passing|failed|failing)\b",
    r"\b(?:code|it|everything|project) (?:now |still )?(?:compiles|builds|works)(?: \w+ly| now| fine| as expected)?\W*$",
    r"\bready (?:to (?:be )?(?:merge|commit|push|ship|go|use|review|test|deploy|implement|start|proceed)|for\b|when\b)",
    r"\b(?:is|are|looks?) (?:now |all )?(?:complete|completed|done|finished|ready|good|correct|in place|clean)(?: and \w+)?\W*$",
    r"\b(?:safe|good|ok) to (?:merge|ship|go)\b|\blgtm\b|\bverdict:",
    r"^(?:i(?:'ve| have)? )?(?:\w+ and )?(?:committed|pushed|force-pushed|amended|rebased|staged|stashed|replied)\b",
    r"\b(?:changes?|fix(?:es)?|commits?|branch|everything|pr(?: #?\d+)?) (?:(?:is|are|was|were|ha(?:s|ve) been|now|all) )*(?:committed|pushed|merged|rebased)(?: and| to| as| in| on|\W*$)",
    r"\b(?:and|not yet|not been|but not|haven't|have not) (?:pushed|committed)\b|^(?:current )?status:",
    r"\bpr(?: #?\d+)? (?:is|remains) (?:now |still )?(?:open|approved|blocked|mergeable|up|a draft)\b",
    r"^(?:draft )?pr(?: #?\d+)? (?:created|opened|updated)\b|^(?:created|opened) (?:an? |the )?(?:draft )?(?:pr|pull request)\b",
    r"\bworking (?:tree|directory) is (?:now )?clean\b|\bnothing to commit\b|\b\d+ commits? (?:ahead|behind)\b",
    r"\bbranch is (?:now |still )?(?:up.to.date|ahead|behind)\b|\b(?:you're|you are|we're|now|currently) on (?:branch|`|main\b)",
    r"\b(?:is|are) (?:still|now|currently) running\b|^on `\S+`(?: now)?\W*$|\breviewer (?:has )?approved\b",
    r"^(?:the |all )?(?:\w+ ){1,2}(?:(?:has|have) been |is |are )?(?:complete|completed|done|applied|successful)\W*$",
]);

/// Where a sentence may be cut, and leave clauses that stand alone.
static JOINT: Pattern = Pattern::any(&[r" (?:-|—|–) |—|; |, (?:and|so|but) "]);

/// Whether a sentence is filler, such as "Let me check", or tells how things stood, such as "Ready to merge".
pub(crate) fn is_passing(sentence: &str) -> bool {
    let sentence = INTERJECTION.strip(sentence.trim());
    !sentence.contains(char::is_alphanumeric) || FILLER.is_in(sentence) || is_status(sentence)
}

/// Whether a sentence tells how things stood, such as "All tests pass".
pub(crate) fn is_status(sentence: &str) -> bool {
    STATUS.is_in(sentence)
}

pub(super) fn without_interjection(sentence: &str) -> &str {
    INTERJECTION.strip(sentence)
}

/// The part of a sentence that lasts, if any: "All tests pass - the cache is now per user" gives its second half.
pub(super) fn lasting_part(sentence: &str) -> Option<&str> {
    /// The fewest terms of a clause that is worth keeping without the rest.
    const MIN_TERMS: usize = 4;

    let sentence = without_interjection(sentence);
    if sentence
        .trim_end_matches(|c: char| !c.is_alphanumeric() && !QUESTION_MARKS.contains(&c))
        .ends_with(QUESTION_MARKS)
    {
        return None;
    }
    if !is_passing(sentence) {
        return Some(sentence);
    }
    let joints: Vec<_> = JOINT.places(sentence).take(8).collect();
    let heads = joints.iter().rev().map(|joint| &sentence[..joint.start]);
    // What follows a plan is part of the plan.
    let tails =
        joints.iter().filter(|joint| !FILLER.is_in(&sentence[..joint.start])).map(|joint| &sentence[joint.end..]);
    heads.chain(tails).find(|part| !is_passing(part) && prose::terms(part).len() >= MIN_TERMS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn filler_and_statuses_pass() {
        let sentences = [
            "Let me check the scale's driver.",
            "Perfect!",
            "You’re absolutely right.",
            "Here's a summary of the changes:",
            "All 14 tests pass and lint is clean.",
            "The PR is ready to merge.",
            "Committed and pushed to `fix/drift`.",
            "The branch is up to date with main.",
            "CI is green now.",
            "Opened a draft PR for it.",
            "The refactoring is complete.",
            "I've successfully fixed the issue and added tests to verify it.",
            "Made the fix but haven't committed.",
            "Let me know if you need anything else!",
        ];
        for sentence in sentences {
            assert!(is_passing(sentence), "{sentence}");
        }
    }

    #[test]
    fn what_changed_and_why_lasts() {
        let sentences = [
            "The scale now tares before each batch, because it drifts when warm.",
            "The test passes a closed file to the reader.",
            "Jobs are pushed onto the queue in order of weight.",
            "Fixed the bug in which a warm scale drifts.",
            "Good weights are kept for a year.",
            "The build cleans its folder first.",
        ];
        for sentence in sentences {
            assert_eq!(lasting_part(sentence), Some(sentence));
        }
        let mixed = "Done! All tests pass - the scale now tares before each batch.";
        assert_eq!(lasting_part(mixed), Some("the scale now tares before each batch."));
        assert_eq!(
            lasting_part("Moved the tare into `Scale::open`, and lint is clean."),
            Some("Moved the tare into `Scale::open`")
        );
    }
}
