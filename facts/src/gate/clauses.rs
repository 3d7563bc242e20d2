//! Cuts a sentence into clauses of one subject each, and keeps those that state something.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::pattern::pattern;

/// A break between clauses. Where a group matches, the next clause starts with it.
static BREAK: LazyLock<Regex> = pattern!(
    r"(?i)[;:]\s+|\s+[-–]+\s+|\s*(?:—|--)\s*",
    r"|(?:,\s*|\s+)(if|unless|whether|who)\b",
    r"|(?:,?\s+(?:and|but|so|because|since|as|though|although|while|whereas|given that|now that)|,)\s+(?:(?:now|then|also|these days|nowadays)\s+)?",
    r"(i|we|he|she|they|it['’]s|(?:my|our|his|her) \w+(?: \w+){0,2} (?:is|are|was|has|\w+s|\w+ed)|(?:can|could|would|will|do) (?:you|i|we)",
    r"|please|what|which|how|where|any|is there|are there|should)\b",
);

static QUESTION: LazyLock<Regex> = pattern!(
    r"(?i)^(?:(?:and|but|so|also|ok|okay)\W+)*(?:what|which|how|where|why|any|is|are|does|should",
    r"|(?:when|am|was|were|do|did|have|has|had|can|could|would|will|shall|may|\w+n['’]t) (?:i|we|you|it|there|they|he|she|my))\b",
);

static CONDITION: LazyLock<Regex> = pattern!(
    r"(?i)^(?:(?:and|but|so|even|what)\W+)*(?:if|unless|whether|once|in case|had i|were i|one day|some ?day)\b"
);

/// Words from which a clause speaks of what is wished, planned, doubted or merely claimed.
static UNREAL: LazyLock<Regex> = pattern!(
    r"(?i)\b(?:will|would|could|should|might|maybe|perhaps|probably|(?-i:may)|won['’]t|\w+['’](?:ll|d)|gonna|wanna",
    r"|(?:going|about|want|wants|wanted|need|needs|love|trying|looking|eager|keen|determined|preparing|excited) to|wish|wishes|hop(?:e|es|ing)|dream\w*|plan(?:s|ned|ning)?",
    r"|consider(?:s|ed|ing)?|th(?:inking|ought) (?:of|about)|wonder\w*|tempted|almost|nearly|appl(?:ied|ying)|interview\w*",
    r"|the (?:idea|sound|thought|suggestion|recommendation)s? (?:of|on|for|about)|leaning|interested in \w+ing|curious|heard|that says|like the (?-i:[a-z])\w+|love (?:all )?the (?-i:[a-z])[\w-]+ \w+|(?:like|love) (?:how|it when)|(?:['’]m|am|are|['’]re)(?: \w+ly)? (?:moving|staying)",
    r"|looking (?:for|forward|into)|not sure|tomorrow|next (?:week|month|year|spring|summer|autumn|fall|winter)|soon",
    r"|thinks|(?:people|they|you) (?:\w+ )?(?:think|say|assume)|assum(?:es|ed)|claim(?:s|ed)|pretend\w*|rumou?r\w*|dreamt)\b",
);

/// Someone close, by name. Even a question or a plan takes for granted that they exist.
static ACQUAINTANCE: LazyLock<Regex> = pattern!(r"\b(?:[Mm]y|[Oo]ur) (?:[a-z][a-z-]+ ){0,2}[a-z-]+,? \p{Lu}\p{Ll}+\b");

/// What a clause ends with when the one after it only finishes it.
static ABBREVIATION: LazyLock<Regex> = pattern!(r"\b(?:St|Dr|Mr|Mrs|Ms|Mt|Prof|Ft)\z");
static NAMING: LazyLock<Regex> =
    pattern!(r"(?i)^(?:(?:his|her|its|their) names?(?: is| are|['’]s)|s?he(?: is|['’]s) called)\b");

static FIRST_PERSON: LazyLock<Regex> = pattern!(r"(?i)\b(?:i|im|we|as an?)\b");

/// Adds the clauses that `sentence`, a span of `text`, asserts.
pub(super) fn push_asserted(text: &str, sentence: Range<usize>, found: &mut Vec<Range<usize>>) {
    let clauses = split(text, sentence.clone());
    let words = |clause: &Range<usize>| &text[clause.clone()];
    let ends_asking = text[sentence].trim_end().ends_with('?');
    let has_question = clauses.iter().any(|clause| QUESTION.is_match(words(clause)));
    for (index, clause) in clauses.iter().enumerate() {
        if CONDITION.is_match(words(clause)) {
            return;
        }
        let asks = QUESTION.is_match(words(clause)) || (ends_asking && !has_question && index + 1 == clauses.len());
        if asks || UNREAL.is_match(words(clause)) {
            let mentions = ACQUAINTANCE.find_iter(words(clause));
            found.extend(mentions.map(|mention| clause.start + mention.start()..clause.start + mention.end()));
            continue;
        }
        match found.last_mut() {
            Some(last) if continues(text, last, clause) => last.end = clause.end,
            _ => found.push(clause.clone()),
        }
    }
}

fn continues(text: &str, last: &Range<usize>, next: &Range<usize>) -> bool {
    let is_adjacent = next.start - last.end <= " and ".len();
    is_adjacent && (ABBREVIATION.is_match(&text[last.clone()]) || NAMING.is_match(&text[next.clone()]))
}

fn split(text: &str, sentence: Range<usize>) -> Vec<Range<usize>> {
    let words = &text[sentence.clone()];
    let mut clauses = Vec::new();
    let (mut start, mut searched) = (0, 0);
    while let Some(found) = BREAK.captures_at(words, searched) {
        let gap = found.get_match();
        let next = found.iter().skip(1).flatten().next().map_or(gap.end(), |opening| opening.start());
        if !is_half_a_subject(&words[start..gap.start()], gap.as_str()) {
            clauses.push(start..gap.start());
            start = next;
        }
        searched = next;
    }
    clauses.push(start..words.len());
    let trimmed = |clause: Range<usize>| trim(text, sentence.start + clause.start..sentence.start + clause.end);
    clauses.into_iter().map(trimmed).filter(|clause| !clause.is_empty()).collect()
}

/// Whether `before` is the "Noor" of "Noor and I".
fn is_half_a_subject(before: &str, gap: &str) -> bool {
    gap.eq_ignore_ascii_case(" and I") && before.split_whitespace().nth(3).is_none() && !FIRST_PERSON.is_match(before)
}

fn trim(text: &str, span: Range<usize>) -> Range<usize> {
    let is_padding = |c: char| c.is_whitespace() || ".,;:!?…*•-\u{feff}".contains(c);
    let rest = text[span.clone()].trim_start_matches(is_padding);
    let start = span.end - rest.len();
    start..start + rest.trim_end_matches(is_padding).len()
}
