//! A clause, and what its speaker does with it.

use std::ops::Range;

use crate::english::{Word, joined};

/// One claim, question or order.
#[derive(Debug, Clone)]
pub(crate) struct Clause {
    /// Without greetings and other padding, and with a subject that was left out put back.
    pub words: Vec<Word>,
    /// Its place in the message.
    pub span: Range<usize>,
    /// As much of that as is said to be so, which may be nothing. Only this can fill a slot.
    pub asserted: Range<usize>,
    pub mood: Mood,
    pub joint: Joint,
}

/// What a speaker does with a clause.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mood {
    /// Says that it is so.
    Firm,
    /// Plans, wants or expects it.
    Intended,
    Order,
    /// It has no verb, as with a short reply.
    Fragment,
    /// It is in another language, and is no question.
    Foreign,
    Question,
    /// Supposes it, wishes it, or says that others believe it.
    Unreal,
}

/// How a clause hangs on the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Joint {
    /// It begins a sentence.
    Opening,
    Beside,
    /// It has that one's subject, and does not repeat it.
    SameSubject,
    /// "Because…".
    Reason,
    /// ", which…".
    Relative,
    /// It is drawn from within that one, where someone is named: "my sister Amara".
    Introduction,
}

impl Clause {
    pub fn text(&self) -> String {
        joined(&self.words)
    }

    /// Whether a fact could be made of it.
    pub fn is_a_claim(&self) -> bool {
        !matches!(self.mood, Mood::Question | Mood::Unreal)
    }
}
