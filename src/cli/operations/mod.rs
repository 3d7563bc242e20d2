//! What can be done for one user, from a JSON object to another. The HTTP API and the Python package both offer this table.

mod adding;
pub(super) mod body;
mod caller;
mod episodes;
mod error;
mod facts;
mod forget;
mod messages;
mod operation;
pub(super) mod quota;
mod recall;

use std::sync::LazyLock;

pub use caller::Caller;
pub use error::{Error, Result};
pub(super) use operation::{Cost, Effect};
pub use operation::{Operation, Running};

/// The operation of this name.
pub fn named(name: &str) -> Option<&'static Operation> {
    ALL.iter().find(|operation| operation.name == name)
}

pub(super) static ALL: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    use Cost::{Job, Search};
    use Effect::{Adds, Changes, Reads};
    vec![
        Operation::new(Reads, "search", "Find the episodes that best answer a query", recall::search).costing(Search),
        Operation::new(Reads, "context", "Gather what a prompt should be told", recall::context).costing(Search),
        Operation::new(Reads, "episode", "Read one episode", episodes::episode),
        Operation::new(Reads, "history", "List each version of one episode, the oldest first", episodes::history),
        Operation::new(
            Reads,
            "log",
            "List the episodes that pass filters, in pages, or the turns around an episode",
            episodes::log,
        ),
        Operation::new(
            Reads,
            "sessions",
            "List what each session was asked and did, by day, branch or file",
            recall::sessions,
        ),
        Operation::new(Reads, "wings", "List wings and their rooms, with counts", episodes::wings),
        Operation::new(Reads, "facts", "List what is true now, or was then", facts::list),
        Operation::new(Reads, "why", "Show why a fact is believed, and what ended it", facts::why),
        Operation::new(Reads, "graph", "Show an entity's neighbourhood, or the path from one to another", facts::graph),
        Operation::new(Reads, "alias/list", "List the other names for entities", facts::aliases),
        Operation::new(Adds, "add", "Remember an episode, durably", adding::add),
        Operation::new(
            Adds,
            "add_all",
            "Remember several episodes in one commit: all of them, or none",
            adding::add_all,
        ),
        Operation::new(
            Adds,
            "add_messages",
            "Remember the turns of a chat, as a model's API takes them",
            messages::add,
        ),
        Operation::new(Adds, "update", "Change one episode's text, metadata or expiry", episodes::update),
        Operation::new(Adds, "fact/add", "State a fact", facts::add),
        Operation::new(Adds, "fact/say", "State a fact in a sentence", facts::say),
        Operation::new(Adds, "fact/correct", "Give a fact its right value, in one commit", facts::correct),
        Operation::new(Changes, "fact/end", "Say that a fact no longer holds", facts::end),
        Operation::new(Changes, "fact/retract", "Say that a fact was never true", facts::retract),
        Operation::new(Changes, "fact/pin", "Put a fact in every context", facts::pin),
        Operation::new(Changes, "fact/unpin", "Keep a fact out of the standing part of contexts", facts::unpin),
        Operation::new(Adds, "alias/add", "Make a name stand for an entity, in every fact", facts::add_alias),
        Operation::new(Changes, "alias/remove", "Make a name an entity of its own again", facts::remove_alias),
        Operation::new(Adds, "relabel", "Change the wing, room or metadata of episodes", episodes::relabel)
            .costing(Job),
        Operation::new(Changes, "learn", "Read some episodes for facts, and say what they have taught", facts::learn)
            .costing(Job),
        Operation::new(
            Changes,
            "consolidate",
            "Read the user's unread episodes for facts, and wait for that",
            facts::consolidate,
        )
        .costing(Job),
        Operation::new(
            Changes,
            "forget",
            "Erase episodes with the facts that rest on them alone, or a fact, for good",
            forget::forget,
        )
        .costing(Job),
    ]
});
