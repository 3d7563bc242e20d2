//! What an operation gives.

use axum::Json;
use axum::response::{IntoResponse, Response};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};

/// What an operation gives.
pub(super) trait Reply {
    /// Its media type and schema, as OpenAPI writes them.
    fn content(schemas: &mut SchemaGenerator) -> Value;

    fn send(self) -> Response;
}

impl<T: Serialize + JsonSchema> Reply for T {
    fn content(schemas: &mut SchemaGenerator) -> Value {
        json_content(schemas.subschema_for::<T>())
    }

    fn send(self) -> Response {
        Json(self).into_response()
    }
}

pub(super) fn json_content(schema: Schema) -> Value {
    json!({"application/json": {"schema": schema}})
}
