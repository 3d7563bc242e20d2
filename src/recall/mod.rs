//! Recall: from a query to ranked episodes, and from those to context for a prompt.
//!
//! Every episode of the user gets a [keyword](keyword) and a [meaning](meaning) score. The best of them, and the turns
//! around those, form a [pool](pool), which [one function](signals) scores. A ranking is a function of the query and
//! of that user's live episodes alone, and the limit only cuts it.

mod context;
mod exchange;
mod filter;
mod findings;
mod hit;
mod intent;
mod keyword;
mod meaning;
mod parts;
mod passage;
mod period;
mod pool;
mod query;
mod rank;
mod relevance;
mod rerank;
mod shortlist;
mod signals;
mod threads;

pub(crate) use context::context;
pub use context::{Context, ContextQuery, Excerpt};
pub use hit::{Hit, Results};
pub(crate) use parts::Recall;
pub use passage::Passage;
pub use query::{Mode, Query};
pub(crate) use rank::search;
pub use signals::Contribution;
