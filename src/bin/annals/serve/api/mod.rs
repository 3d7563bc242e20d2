//! The JSON API. Each operation is a POST of one object, so no memory or query is ever in a URL.
//!
//! One table makes both the routes and the OpenAPI document, whose schemas are those of each handler's own types.

mod body;
mod document;
mod episodes;
mod export;
mod facts;
mod forget;
mod recall;
mod reply;
mod sessions;
mod status;

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::routing::post;
use axum::{Extension, Router};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::auth::Client;
use super::failure::Result;
use document::Document;
use reply::Reply;

/// The routes under `/v1/`, and the document that describes them.
pub fn build() -> (Router, Value) {
    let Api { router, document } = Api { router: Router::new(), document: Document::new() }
        .operation("add", "Remember an episode, durably", episodes::add)
        .operation("add_all", "Remember several episodes in one commit: all of them, or none", episodes::add_all)
        .operation("search", "Find the episodes that best answer a query", recall::search)
        .operation("context", "Gather what a prompt should be told", recall::context)
        .operation("episode", "Read one episode", episodes::episode)
        .operation(
            "log",
            "List the episodes that pass filters, in pages, or the turns around an episode",
            episodes::log,
        )
        .operation("sessions", "List what each session was asked and did, by day, branch or file", sessions::list)
        .operation("wings", "List wings and their rooms, with counts", episodes::wings)
        .operation("relabel", "Change the wing, room or metadata of episodes", episodes::relabel)
        .operation("export", "Stream every episode as JSON lines, which `annals import` reads", export::export)
        .operation("facts", "List what is true now, or was then", facts::list)
        .operation("fact/add", "State a fact", facts::add)
        .operation("fact/say", "State a fact in a sentence", facts::say)
        .operation("fact/correct", "Give a fact its right value, in one commit", facts::correct)
        .operation("fact/end", "Say that a fact no longer holds", facts::end)
        .operation("fact/retract", "Say that a fact was never true", facts::retract)
        .operation("fact/pin", "Put a fact in every context", facts::pin)
        .operation("fact/unpin", "Keep a fact out of the standing part of contexts", facts::unpin)
        .operation("why", "Show why a fact is believed, and what ended it", facts::why)
        .operation("graph", "Show an entity's neighbourhood, or the path from one to another", facts::graph)
        .operation("alias/list", "List the other names for entities", facts::aliases)
        .operation("alias/add", "Make a name stand for an entity, in every fact", facts::add_alias)
        .operation("alias/remove", "Make a name an entity of its own again", facts::remove_alias)
        .operation("consolidate", "Read the user's unread episodes for facts, and wait for that", facts::consolidate)
        .operation(
            "forget",
            "Erase episodes with the facts that rest on them alone, or a fact, for good",
            forget::forget,
        )
        .operation("status", "Count the user's memories, and say how far the indexes and workers are", status::status);
    // Admission has bounded each body.
    (router.layer(DefaultBodyLimit::disable()), document.finish())
}

struct Api {
    router: Router,
    document: Document,
}

impl Api {
    fn operation<Q, R, F>(mut self, name: &str, summary: &str, handler: fn(Client, Q) -> F) -> Self
    where
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        R: Reply + 'static,
        F: Future<Output = Result<R>> + Send + 'static,
    {
        let serve = move |Extension(client): Extension<Client>, body: Bytes| async move {
            let request = body::parse(&client, &body)?;
            handler(client, request).await.map(Reply::send)
        };
        let path = format!("/v1/{name}");
        self.document.add::<Q, R>(&path, name, summary);
        Self { router: self.router.route(&path, post(serve)), ..self }
    }
}
