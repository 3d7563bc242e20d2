//! Recall: from a query to ranked episodes, and from those to context for a prompt.
//!
//! Every episode of the user gets a [keyword](keyword) and a [meaning](meaning) score. The best of them, and the turns
//! around those, form a [pool](pool), which [one function](signals) scores, and [another](relevance)
//! says how likely each is to be needed. A ranking is a function of the query and
//! of that user's live episodes alone, and the limit only cuts it.

mod associations;
mod context;
mod contribution;
mod exchange;
mod facts;
mod filter;
mod findings;
mod first_pass;
mod hit;
mod intent;
mod keyword;
mod listing;
mod meaning;
mod parts;
mod passage;
mod period;
mod pool;
mod probe;
mod query;
mod rank;
mod relevance;
mod rerank;
mod row_map;
mod search;
mod shortlist;
mod signals;
mod sources;
mod stints;
mod subject;
mod votes;

pub(crate) use associations::Associations;
pub(crate) use context::context;
pub use context::{Context, ContextQuery, Excerpt};
pub use contribution::Contribution;
pub use filter::Filter;
pub use hit::{Hit, Results};
pub(crate) use listing::list;
pub use listing::{Listing, Page};
pub(crate) use parts::Recall;
pub use passage::Passage;
pub use query::{Mode, Query};
pub(crate) use search::search;
pub(crate) use sources::facts_read_in;
