//! The JSON API. Each operation is a POST of one object, so no memory or query is ever in a URL.
//!
//! The routes and the OpenAPI document are both made from the shared [`operations`], and from a few that only a server has.

mod document;
mod export;
mod reply;
mod status;
mod tokens;
mod turns;

use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use schemars::{JsonSchema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::access::{Access, Client};
use super::admission::{Admission, Lane};
use super::auth::Actor;
use super::failure::Result;
use crate::cli::operations::{self, Cost, Effect, Operation, body};
use document::{Document, Entry};
use reply::{Reply, json_content};
use turns::in_turn;

/// The routes under `/v1/`, and the document that describes them.
pub fn build(admission: Arc<Admission>) -> (Router, Value) {
    let api = Api { admission, router: Router::new(), document: Document::new() };
    let Api { router, document, .. } = (operations::ALL.iter().fold(api, Api::shared))
        .own(
            Lane::Read,
            "status",
            "Count the user's memories, and say how far the indexes and workers are",
            status::status,
        )
        .own(
            Lane::Export,
            "export",
            "Stream every episode, or the whole memory, as JSON lines, which `annals import` reads",
            export::export,
        )
        .own(Lane::Read, "token/list", "List the user's tokens", tokens::list)
        .own(Lane::Job, "token/create", "Make a token for the user, and give it this once", tokens::create)
        .own(Lane::Job, "token/revoke", "Make one of the user's tokens useless, at once", tokens::revoke);
    (router, document.finish())
}

struct Api {
    admission: Arc<Admission>,
    router: Router,
    document: Document,
}

impl Api {
    fn shared(self, operation: &'static Operation) -> Self {
        let &Operation { name, summary, effect, cost, request_schema, reply_schema, .. } = operation;
        let (lane, access) = match effect {
            Effect::Reads => (Lane::Read, "read"),
            Effect::Changes => (Lane::Write, "write"),
            Effect::Adds => (Lane::Write, "add"),
        };
        let entry = Entry { name, summary, access, request_schema, content: &|it| json_content(reply_schema(it)) };
        self.route(if cost == Cost::Job { Lane::Job } else { lane }, entry, move |client, body| async move {
            let running = operation.begin(client.allowed(effect).await?, &body)?;
            drop(body);
            let json = if cost == Cost::Search { in_turn(running).await } else { running.await }?;
            Ok(([(CONTENT_TYPE, "application/json")], json).into_response())
        })
    }

    /// What the handler may do, and so who may call it, is the type of its first parameter.
    fn own<A, Q, R, F>(self, lane: Lane, name: &str, summary: &str, handler: fn(A, Q) -> F) -> Self
    where
        A: Access,
        Q: DeserializeOwned + JsonSchema + 'static,
        R: Reply + 'static,
        F: Future<Output = Result<R>> + 'static,
    {
        let request_schema = SchemaGenerator::subschema_for::<Q>;
        let entry = Entry { name, summary, access: A::NAME, request_schema, content: &R::content };
        self.route(lane, entry, move |client, body| async move {
            let user = client.id().clone();
            handler(A::of(client)?, body::parse(&user, &body)?).await.map(Reply::send)
        })
    }

    fn route<F>(
        mut self,
        lane: Lane,
        entry: Entry,
        work: impl FnOnce(Client, Bytes) -> F + Clone + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Response>> + 'static,
    {
        let (admission, path) = (self.admission.clone(), format!("/v1/{}", entry.name));
        let serve =
            move |actor: Actor, body: Body| async move { admission.receive(actor, lane, body).await?.run(work).await };
        self.document.add(&path, entry);
        Self { router: self.router.route(&path, post(serve)), ..self }
    }
}
