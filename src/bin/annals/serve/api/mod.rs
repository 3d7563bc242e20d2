//! The JSON API. Each operation is a POST of one object, so no memory or query is ever in a URL.
//!
//! One table makes both the routes and the OpenAPI document, whose schemas are those of each handler's own types. What
//! a handler may do, and so who may call it, is the type of its first parameter.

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
mod tokens;

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::routing::post;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::access::{Access, Client};
use super::admission::{Admission, Lane};
use super::auth::Actor;
use super::failure::Result;
use document::Document;
use reply::Reply;

/// The routes under `/v1/`, and the document that describes them.
pub fn build(admission: Arc<Admission>) -> (Router, Value) {
    let Api { router, document, .. } =
        Api { admission, lane: Lane::Read, router: Router::new(), document: Document::new() }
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
            .operation("facts", "List what is true now, or was then", facts::list)
            .operation("why", "Show why a fact is believed, and what ended it", facts::why)
            .operation("graph", "Show an entity's neighbourhood, or the path from one to another", facts::graph)
            .operation("alias/list", "List the other names for entities", facts::aliases)
            .operation(
                "status",
                "Count the user's memories, and say how far the indexes and workers are",
                status::status,
            )
            .operation("token/list", "List the user's tokens", tokens::list)
            .lane(Lane::Export)
            .operation("export", "Stream every episode as JSON lines, which `annals import` reads", export::export)
            .lane(Lane::Write)
            .operation("add", "Remember an episode, durably", episodes::add)
            .operation("add_all", "Remember several episodes in one commit: all of them, or none", episodes::add_all)
            .operation("fact/add", "State a fact", facts::add)
            .operation("fact/say", "State a fact in a sentence", facts::say)
            .operation("fact/correct", "Give a fact its right value, in one commit", facts::correct)
            .operation("fact/end", "Say that a fact no longer holds", facts::end)
            .operation("fact/retract", "Say that a fact was never true", facts::retract)
            .operation("fact/pin", "Put a fact in every context", facts::pin)
            .operation("fact/unpin", "Keep a fact out of the standing part of contexts", facts::unpin)
            .operation("alias/add", "Make a name stand for an entity, in every fact", facts::add_alias)
            .operation("alias/remove", "Make a name an entity of its own again", facts::remove_alias)
            .lane(Lane::Job)
            .operation("relabel", "Change the wing, room or metadata of episodes", episodes::relabel)
            .operation(
                "consolidate",
                "Read the user's unread episodes for facts, and wait for that",
                facts::consolidate,
            )
            .operation(
                "forget",
                "Erase episodes with the facts that rest on them alone, or a fact, for good",
                forget::forget,
            )
            .operation("token/create", "Make a token for the user, and give it this once", tokens::create)
            .operation("token/revoke", "Make one of the user's tokens useless, at once", tokens::revoke);
    (router, document.finish())
}

struct Api {
    admission: Arc<Admission>,
    /// That of the operations which are added next.
    lane: Lane,
    router: Router,
    document: Document,
}

impl Api {
    fn lane(self, lane: Lane) -> Self {
        Self { lane, ..self }
    }

    fn operation<A, Q, R, F>(mut self, name: &str, summary: &str, handler: fn(A, Q) -> F) -> Self
    where
        A: Access,
        Q: DeserializeOwned + JsonSchema + 'static,
        R: Reply + 'static,
        F: Future<Output = Result<R>> + 'static,
    {
        let work = move |client: Client, body: Bytes| async move {
            let user = client.id().clone();
            let access = A::of(client).await?;
            let request = body::parse(&user, &body)?;
            drop(body);
            handler(access, request).await.map(Reply::send)
        };
        let (admission, lane) = (self.admission.clone(), self.lane);
        let serve =
            move |actor: Actor, body: Body| async move { admission.receive(actor, lane, body).await?.run(work).await };
        let path = format!("/v1/{name}");
        self.document.add::<Q, R>(&path, name, summary, A::NAME);
        Self { router: self.router.route(&path, post(serve)), ..self }
    }
}
