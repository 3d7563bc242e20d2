//! One operation: a function from a JSON object to another, with what a server must know to offer it.

use std::pin::Pin;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::body;
use super::caller::Caller;
use super::error::Result;

/// What an operation may do to a user's memories.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::cli) enum Effect {
    Reads,
    /// It changes or erases, and is allowed though the user has no room left.
    Changes,
    Adds,
}

/// What an operation costs.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::cli) enum Cost {
    Little,
    /// It is bound by the processor.
    Search,
    /// It may take minutes.
    Job,
}

/// An operation under way, which ends in its reply's JSON. It is not `Send`.
pub type Running = Pin<Box<dyn Future<Output = Result<Vec<u8>>>>>;
type Begin = dyn Fn(Caller, &[u8]) -> Result<Running> + Send + Sync;

/// Something that can be done for a user, by name.
pub struct Operation {
    pub(in crate::cli) name: &'static str,
    pub(in crate::cli) summary: &'static str,
    pub(in crate::cli) effect: Effect,
    pub(in crate::cli) cost: Cost,
    pub(in crate::cli) request_schema: fn(&mut SchemaGenerator) -> Schema,
    pub(in crate::cli) reply_schema: fn(&mut SchemaGenerator) -> Schema,
    begin: Box<Begin>,
}

impl Operation {
    /// Its schemas are those of the handler's own types.
    pub(super) fn new<Q, R, F>(
        effect: Effect,
        name: &'static str,
        summary: &'static str,
        handler: fn(Caller, Q) -> F,
    ) -> Self
    where
        Q: DeserializeOwned + JsonSchema + 'static,
        R: Serialize + JsonSchema,
        F: Future<Output = Result<R>> + 'static,
    {
        let begin = move |caller: Caller, request: &[u8]| {
            let request = body::parse(caller.id(), request)?;
            let reply = handler(caller, request);
            let to_json = |reply| serde_json::to_vec(&reply).expect("a reply has only strings for keys");
            Ok(Box::pin(async move { reply.await.map(to_json) }) as Running)
        };
        let (request_schema, reply_schema) = (SchemaGenerator::subschema_for::<Q>, SchemaGenerator::subschema_for::<R>);
        Self { name, summary, effect, cost: Cost::Little, request_schema, reply_schema, begin: Box::new(begin) }
    }

    pub(super) fn costing(self, cost: Cost) -> Self {
        Self { cost, ..self }
    }

    /// Reads a request, and gives the work that answers it.
    pub fn begin(&self, caller: Caller, request: &[u8]) -> Result<Running> {
        (self.begin)(caller, request)
    }
}
