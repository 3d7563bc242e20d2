//! What the wording of an episode says about it, whatever its topic. The catalog keeps these for ranking.

use std::sync::LazyLock;

use annals_schemas::phrase::{MONTHS, NUMBERS, WEEKDAYS};
use bytemuck::{Pod, Zeroable};

use regex::bytes::{Regex, RegexBuilder};

use super::keyword::{analysis, foreign};
use crate::digest::Digest;

/// A text's manner shows in its opening, and a question may close it, so no more than these are read.
const OPENING_BYTES: usize = 2048;
const CLOSING_BYTES: usize = 256;
pub(crate) const QUESTION_MARKS: [char; 3] = ['?', '？', '؟'];

const ASKS: u8 = 1;
const DATED: u8 = 2;
const COUNTED: u8 = 4;
const RULE: u8 = 8;
const VERDICT: u8 = 16;
const FOREIGN: u8 = 32;

/// Words that lay down how things are to be, or how the speaker likes them.
static RULING: LazyLock<Regex> = LazyLock::new(|| {
    let order = r"(?:^|[.!?,:;\n] ?|\b(?:please|and|you|should|to) )(?:always|never)\b|\bdon'?t (?:you )?ever\b";
    let scope = r"\b(?:from now on|going forward|in future|whenever (?:i|you)|(?:when|if) i ask)\b";
    let taste = r"\bi (?:\w+ )?prefer\b|\bi'd rather\b";
    RegexBuilder::new(&[order, scope, taste].join("|")).unicode(false).build().expect("the pattern is valid")
});
/// First words that accept, refuse or amend what was just said.
const VERDICTS: &str = "no nope nah not don dont never stop wait actually but instead rather hold cancel revert undo \
    wrong yes yeah yep agreed approved";

#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Cues {
    flags: u8,
    personal: i8,
}

impl Cues {
    pub fn of(text: &str) -> Self {
        let opening = text[..text.floor_char_boundary(OPENING_BYTES)].to_ascii_lowercase();
        let closing = &text[text.ceil_char_boundary(text.len().saturating_sub(CLOSING_BYTES))..];
        let is_a_verdict = |word: &str| VERDICTS.split(' ').any(|it| it == word);
        let marks = [
            (ASKS, opening.contains(QUESTION_MARKS) || closing.contains(QUESTION_MARKS)),
            (RULE, RULING.is_match(opening.as_bytes())),
            (VERDICT, analysis::words(&opening).take(2).any(is_a_verdict)),
            (FOREIGN, foreign::is_foreign(text)),
        ];
        let mut flags = marks.into_iter().map(|(flag, holds)| flag * u8::from(holds)).sum();
        let (mut mine, mut yours, mut before) = (0.0, 0.0, "");
        for word in analysis::words(&opening) {
            // "One" is more often a pronoun.
            flags |= if word.contains(char::is_numeric) || NUMBERS[1..].contains(&word) { COUNTED } else { 0 };
            match (std::mem::replace(&mut before, word), word) {
                (_, "i" | "me" | "my" | "we" | "our") => mine += 1.0,
                (_, "you" | "your") => yours += 1.0,
                (_, "yesterday" | "today" | "tonight" | "tomorrow" | "ago" | "recently")
                | ("last" | "this" | "next", "night" | "morning" | "week" | "weekend" | "month" | "year")
                | ("last" | "this" | "next", "spring" | "summer" | "autumn" | "fall" | "winter") => flags |= DATED,
                _ if names_a_date(word) => flags |= DATED,
                _ => {}
            }
        }
        Self { flags, personal: (f32::from(i8::MAX) * (mine - yours) / (mine + yours + 1.0)) as i8 }
    }

    /// Whether it asks a question, which the next turn may answer.
    pub fn asks(self) -> bool {
        self.flags & ASKS != 0
    }

    /// Whether it says when something happened or will.
    pub fn is_dated(self) -> bool {
        self.flags & DATED != 0
    }

    /// Whether it holds a number.
    pub fn is_counted(self) -> bool {
        self.flags & COUNTED != 0
    }

    /// Whether it gives a lasting order or a preference.
    pub fn is_a_rule(self) -> bool {
        self.flags & RULE != 0
    }

    /// Whether it opens by accepting or refusing something.
    pub fn is_a_verdict(self) -> bool {
        self.flags & VERDICT != 0
    }

    /// Whether it is plainly not in English.
    pub fn is_foreign(self) -> bool {
        self.flags & FOREIGN != 0
    }

    /// From -1, for a text that is all about "you", to 1, for one that is all about "me".
    pub fn personal(self) -> f32 {
        f32::from(self.personal) / f32::from(i8::MAX)
    }
}

pub(crate) fn is_a_year(word: &str) -> bool {
    word.len() == 4 && word.parse().is_ok_and(|year: u16| (1900..2100).contains(&year))
}

fn names_a_date(word: &str) -> bool {
    is_a_year(word) || WEEKDAYS.contains(&word) || (MONTHS.contains(&word) && word != "may")
}

/// The first word of a speaker's name, however it is spelled: what a query calls them.
pub(crate) fn given_name(speaker: &str) -> Digest {
    let mut name = String::new();
    analysis::fold(analysis::words(speaker).next().unwrap_or(speaker), &mut name);
    Digest::of(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn news_differs_from_a_reaction_to_it() {
        let (news, reaction) =
            (Cues::of("I sold my two bikes LAST week."), Cues::of("You did? May I ask what you got?"));
        assert!(news.is_dated() && news.is_counted() && !news.asks() && news.personal() > 0.5);
        assert!(!reaction.is_dated() && !reaction.is_counted() && reaction.asks() && reaction.personal() < 0.0);
    }

    #[test]
    fn a_speaker_is_known_by_their_given_name() {
        assert_eq!(given_name("Zoë Müller"), given_name("zoe"));
        assert_ne!(given_name("Bill"), given_name("billing"));
    }
}
