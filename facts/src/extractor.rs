//! What an extractor is given, and what it answers.

use std::num::NonZeroUsize;
use std::ops::AddAssign;
use std::time::Duration;

use annals_schemas::FactKind;
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use tokio::task::JoinError;

use crate::Message;

/// The failure of a model, a server or a store, whatever its type.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Reads a message and proposes facts. Code then decides which of them are kept, and what they end.
///
/// ```
/// # use annals_facts::{ExtractError, Extractor, Message, Proposal};
/// struct Tickets;
///
/// #[async_trait::async_trait]
/// impl Extractor for Tickets {
///     fn name(&self) -> String {
///         "tickets-1".into()
///     }
///
///     async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError> {
///         let claim = |clause: &str| Some(Proposal::new("I", "took", clause.strip_prefix("I took ")?, clause));
///         Ok(message.clauses().filter_map(claim).collect())
///     }
/// }
/// ```
#[async_trait]
pub trait Extractor: Send + Sync + 'static {
    /// Its identity, with its model. The log keeps it beside every fact that it finds.
    fn name(&self) -> String;

    /// Proposes the facts of one message. Anything that blocks must be kept off the calling thread.
    async fn extract(&self, message: &Message) -> Result<Vec<Proposal>, ExtractError>;

    /// Judges each pair of facts that may be about one matter. By default, no fact repeats or replaces another.
    ///
    /// The log keeps the verdicts, so nothing is asked again on replay. One that is left out is [`Verdict::Both`].
    async fn compare(&self, _pairs: &[Pair]) -> Result<Vec<Verdict>, ExtractError> {
        Ok(Vec::new())
    }

    /// How many messages it may be given at once.
    fn concurrency(&self) -> NonZeroUsize {
        NonZeroUsize::MIN
    }

    /// The tokens spent since this was last called, failed calls included. By default, an extractor counts none.
    fn take_usage(&self) -> Option<Usage> {
        None
    }

    /// Called once there has been nothing to read for a while: the time to unload a model.
    async fn rest(&self) {}
}

/// Why an extractor failed. Whatever the cause, the episode stays in the backlog.
///
/// The store keeps the inner error's own text, without its sources, so that text must not quote the message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ExtractError {
    /// No message could be read now, as when a model is missing or its server is down. Consolidation pauses.
    #[error("the extractor is unavailable")]
    Unavailable(#[source] BoxError),
    /// This message could not be read. Consolidation goes on with the others.
    #[error(transparent)]
    Message(BoxError),
    /// The model was paid for this message, to no use. Consolidation goes on with the others, and gives this one up.
    #[error(transparent)]
    NoAnswer(#[from] NoAnswer),
}

/// Why a model's work on a message came to nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoAnswer {
    /// The message is given up at once.
    #[error("the model refused to answer")]
    Refused,
    /// Likewise.
    #[error("the model's answer hit its token limit")]
    CutShort,
    /// This may be chance, so the message is given up only the third time.
    #[error("the model's answer is not the JSON that was asked for")]
    Garbled,
    /// Likewise.
    #[error("the model gave no answer within consolidation.timeout_seconds")]
    TimedOut,
}

impl NoAnswer {
    /// Its name in JSON.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Refused => "refused",
            Self::CutShort => "cut_short",
            Self::Garbled => "garbled",
            Self::TimedOut => "timed_out",
        }
    }
}

/// How many tokens a model took and gave, by its server's count.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Those of the prompts, cached or not.
    pub input: u64,
    /// Those of the answers, and of any reasoning.
    pub output: u64,
}

impl Usage {
    /// So many of each.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input, output }
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, more: Self) {
        *self = Self::new(self.input.saturating_add(more.input), self.output.saturating_add(more.output));
    }
}

impl ExtractError {
    /// The task that was reading a message panicked.
    #[doc(hidden)]
    pub fn panicked(task: JoinError) -> Self {
        Self::Message(Panicked(task).into())
    }
}

/// A panic's own text may quote the message, so it is only a source.
#[derive(Debug, thiserror::Error)]
#[error("the reading of an episode panicked")]
struct Panicked(#[source] JoinError);

/// A fact that an extractor believes a message states.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Proposal {
    /// `I` for the speaker, `we` for their project or household, or the message's words for someone else.
    pub subject: String,
    /// The relation. Only one that the vocabulary says takes one value can replace an earlier fact.
    pub predicate: String,
    /// The value, in words of the quote.
    pub object: String,
    /// The words of the message that make the claim.
    pub quote: String,
    /// Whether the message says that the fact is no longer true.
    pub has_ended: bool,
    /// From 0 to 1.
    pub confidence: f32,
    /// Any kind but an attribute is made of the quote, and its subject, predicate and object are not used.
    pub kind: FactKind,
    /// The quote as a sentence that stands alone. It is used only where code cannot tell what a pronoun means.
    pub text: Option<String>,
}

impl Proposal {
    /// An attribute that holds, with full confidence.
    pub fn new(subject: &str, predicate: &str, object: &str, quote: &str) -> Self {
        let [subject, predicate, object, quote] = [subject, predicate, object, quote].map(str::to_owned);
        Self {
            subject,
            predicate,
            object,
            quote,
            has_ended: false,
            confidence: 1.0,
            kind: FactKind::Attribute,
            text: None,
        }
    }

    /// That `quote`, one of [`Message::claims`], is worth keeping in the speaker's own words as a fact of this kind.
    pub fn sentence(kind: FactKind, quote: &str) -> Self {
        Self { kind, ..Self::new("", "", "", quote) }
    }

    /// Spells a sentence out. Each word that carries meaning must be in its quote or the turns before it.
    pub fn text(self, text: &str) -> Self {
        Self { text: Some(text.to_owned()), ..self }
    }

    /// Says instead that the fact is no longer true.
    pub fn ended(self) -> Self {
        Self { has_ended: true, ..self }
    }

    /// Says how sure the extractor is.
    pub fn confidence(self, confidence: f32) -> Self {
        Self { confidence, ..self }
    }
}

/// Two facts with words in common, in the order in which they were said.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Pair {
    /// The texts, the earlier first. A subject that begins both is called `user`.
    pub texts: [String; 2],
    /// Their kinds.
    pub kinds: [FactKind; 2],
    /// The time between them.
    pub apart: Duration,
}

/// What the later fact of a [`Pair`] is to the earlier.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Both may hold. This is the answer when in doubt.
    Both,
    /// They say the same.
    Same,
    /// It gives the same matter a new value, or says that it is done, dropped or reversed.
    Replaces,
}

impl Pair {
    /// Whether the earlier is of a kind that the later could end. An event is never out of date.
    pub fn can_end(&self) -> bool {
        match self.kinds {
            [FactKind::Event, _] => false,
            // To mean to change a thing is not yet to have changed it.
            [earlier, FactKind::Plan] => earlier == FactKind::Plan,
            _ => true,
        }
    }
}
