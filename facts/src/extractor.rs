//! What an extractor is given, and what it answers.

use std::num::NonZeroUsize;
use std::ops::Range;

use annals_schemas::Episode;
use async_trait::async_trait;
use tokio::task::JoinError;

use crate::gate;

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

    /// How many messages it may be given at once.
    fn concurrency(&self) -> NonZeroUsize {
        NonZeroUsize::MIN
    }

    /// Called once there has been nothing to read for a while: the time to unload a model.
    async fn rest(&self) {}
}

/// Why an extractor gave no answer. Either way the episode stays in the backlog.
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

/// An episode, and the parts of it that its speaker asserts.
#[derive(Debug, Clone)]
pub struct Message {
    episode: Episode,
    pub(crate) asserted: Vec<Range<usize>>,
    /// How many clauses a limit left out.
    pub(crate) unread: usize,
}

impl Message {
    /// Finds what `episode` asserts: not its questions, hypotheticals, plans, quotations or pasted code.
    pub fn new(episode: Episode) -> Self {
        let (asserted, unread) = gate::asserted(&episode.text);
        Self { episode, asserted, unread }
    }

    /// The whole episode.
    pub fn episode(&self) -> &Episode {
        &self.episode
    }

    /// The asserted clauses, in order. A fact whose object is in none of them is refused.
    pub fn clauses(&self) -> impl Iterator<Item = &str> {
        self.asserted.iter().map(|span| &self.episode.text[span.clone()])
    }
}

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
}

impl Proposal {
    /// A fact that holds, with full confidence.
    pub fn new(subject: &str, predicate: &str, object: &str, quote: &str) -> Self {
        let [subject, predicate, object, quote] = [subject, predicate, object, quote].map(str::to_owned);
        Self { subject, predicate, object, quote, has_ended: false, confidence: 1.0 }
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
