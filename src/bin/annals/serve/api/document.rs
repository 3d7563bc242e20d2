//! The OpenAPI document.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::Reply;
use crate::serve::failure::Failure;
use crate::serve::health::Health;

const FAILURES: [(&str, &str); 8] = [
    ("400", "The request is malformed, or a value in it is refused"),
    ("401", "The token is missing, unknown or revoked"),
    ("403", "The request names another user than its token, or comes by another host name or from another site"),
    ("404", "The user has no such episode, fact, alias or path"),
    ("408", "The body came too slowly"),
    ("413", "The body is too large"),
    ("500", "The store failed"),
    ("503", "The server is overloaded, or a model or backend cannot be reached"),
];

pub struct Document {
    paths: Map<String, Value>,
    /// Each request's schema stands whole, since a type may be read in more forms than it is written in.
    requests: Map<String, Value>,
    replies: SchemaGenerator,
}

impl Document {
    pub fn new() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
        Self { paths: Map::new(), requests: Map::new(), replies: settings.for_serialize().into_generator() }
    }

    pub(super) fn add<Q: JsonSchema, R: Reply>(&mut self, path: &str, name: &str, summary: &str) {
        let title: String = name.split(['/', '_']).map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        let (title, schema) = (title + "Request", request_schema::<Q>());
        let body = json!({
            "required": schema.get("required").is_some(),
            "content": {"application/json": {"schema": {"$ref": format!("#/components/schemas/{title}")}}},
        });
        let operation = json!({
            "operationId": name.replace('/', "_"), "summary": summary, "requestBody": body,
            "responses": self.responses::<R>(),
        });
        self.requests.insert(title, schema);
        self.paths.insert(path.to_owned(), json!({ "post": operation }));
    }

    pub fn finish(mut self) -> Value {
        let health = json!({
            "operationId": "health", "summary": "Say whether the server is up", "security": [],
            "responses": self.responses::<Health>(),
        });
        self.paths.insert("/healthz".to_owned(), json!({ "get": health }));
        let failure = |(status, description)| {
            (
                format!("Error{status}"),
                json!({"description": description, "content": Failure::content(&mut self.replies)}),
            )
        };
        let failures = Map::from_iter(FAILURES.map(failure));
        let schemas = Map::from_iter(self.requests.into_iter().chain(self.replies.take_definitions(true)));
        json!({
            "openapi": "3.1.0",
            "info": {
                "title": "Annals",
                "version": env!("CARGO_PKG_VERSION"),
                "description": "Long-term memory for AI agents. Each operation acts for the one user whom its token names.",
            },
            "security": [{"token": []}],
            "paths": self.paths,
            "components": {
                "securitySchemes": {
                    "token": {"type": "http", "scheme": "bearer", "description": "From `annals token create --user NAME`"},
                },
                "responses": failures,
                "schemas": schemas,
            },
        })
    }

    fn responses<R: Reply>(&mut self) -> Map<String, Value> {
        let done = ("200".to_owned(), json!({"description": "Done", "content": R::content(&mut self.replies)}));
        let failure = |(status, _): (&str, _)| {
            (status.to_owned(), json!({"$ref": format!("#/components/responses/Error{status}")}))
        };
        [done].into_iter().chain(FAILURES.map(failure)).collect()
    }
}

fn request_schema<Q: JsonSchema>() -> Value {
    let mut schemas = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator();
    let mut schema = schemas.subschema_for::<Q>();
    RecursiveTransform(accept_any_time).transform(&mut schema);
    let mut schema = schema.to_value();
    schema["properties"]["user"] = json!({"description": "If given, the token's user", "type": ["string", "null"]});
    schema
}

/// Times are written as RFC 3339, and read from much else.
fn accept_any_time(schema: &mut Schema) {
    if schema.get("format").is_some_and(|format| format == "date-time") {
        schema.remove("format");
        schema.insert("type".to_owned(), json!(["string", "number", "null"]));
        schema.insert("examples".to_owned(), json!(["2024-03-05T09:30:00+01:00", "2024-03-05"]));
    }
}
