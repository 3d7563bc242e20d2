//! The OpenAPI document.

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Value, json};

use super::Reply;
use crate::cli::serve::auth::USER_HEADER;
use crate::cli::serve::failure::Failure;
use crate::cli::serve::health::{Health, Unhealthy};

const DESCRIPTION: &str = "Long-term memory for AI agents. Each operation acts for one user. Its `x-access` says what \
    it needs: `read`, any token; `write`, one that is not read-only; `add`, that and room within the user's size; \
    `service`, a service token that is not read-only.";

const FAILURES: [(&str, &str); 9] = [
    ("400", "The request is malformed, a value in it is refused, or its token is a service's and it names no user"),
    ("401", "The token is missing, unknown, revoked or expired"),
    (
        "403",
        "The token does not allow it, the user has no room left, or it comes by another host name or from another site",
    ),
    ("404", "The user has no such episode, fact, alias, path or token"),
    ("408", "The body came too slowly"),
    ("413", "The body is too large"),
    ("429", "The user is over a limit on requests; Retry-After says how long to wait"),
    ("500", "The store failed"),
    ("503", "The server is overloaded, or a model or backend cannot be reached"),
];

/// What the document says of one operation.
pub struct Entry<'a> {
    pub name: &'a str,
    pub summary: &'a str,
    pub access: &'a str,
    pub request_schema: fn(&mut SchemaGenerator) -> Schema,
    /// The media type and schema of its reply.
    pub content: &'a dyn Fn(&mut SchemaGenerator) -> Value,
}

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

    pub fn add(&mut self, path: &str, Entry { name, summary, access, request_schema, content }: Entry) {
        let title: String = name.split(['/', '_']).map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        let (title, schema) = (title + "Request", whole(request_schema));
        let body = json!({
            "required": schema.get("required").is_some(),
            "content": {"application/json": {"schema": {"$ref": format!("#/components/schemas/{title}")}}},
        });
        let operation = json!({
            "operationId": name.replace('/', "_"), "summary": summary, "x-access": access,
            "parameters": [{"$ref": "#/components/parameters/User"}], "requestBody": body,
            "responses": responses(content(&mut self.replies)),
        });
        self.requests.insert(title, schema);
        self.paths.insert(path.to_owned(), json!({ "post": operation }));
    }

    pub fn finish(mut self) -> Value {
        self.add_health("/healthz", "health", "Say whether every part of the server is doing its work");
        self.add_health("/healthz/reads", "health_of_reads", "Say whether the server can answer reads");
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
                "description": DESCRIPTION,
            },
            "security": [{"token": []}],
            "paths": self.paths,
            "components": {
                "securitySchemes": {
                    "token": {"type": "http", "scheme": "bearer", "description": "From `annals token create` or /v1/token/create"},
                },
                "parameters": {
                    "User": {
                        "name": USER_HEADER, "in": "header", "schema": {"type": "string"},
                        "description": "The user's name, in UTF-8. A service token needs it; with any other, it must be the token's user",
                    },
                },
                "responses": failures,
                "schemas": schemas,
            },
        })
    }

    fn add_health(&mut self, path: &str, name: &str, summary: &str) {
        let responses = json!({
            "200": {"description": "Yes", "content": Health::content(&mut self.replies)},
            "403": {"$ref": "#/components/responses/Error403"},
            "503": {"description": "No", "content": Unhealthy::content(&mut self.replies)},
        });
        let operation = json!({"operationId": name, "summary": summary, "security": [], "responses": responses});
        self.paths.insert(path.to_owned(), json!({ "get": operation }));
    }
}

fn responses(content: Value) -> Map<String, Value> {
    let done = ("200".to_owned(), json!({"description": "Done", "content": content}));
    let failure =
        |(status, _): (&str, _)| (status.to_owned(), json!({"$ref": format!("#/components/responses/Error{status}")}));
    [done].into_iter().chain(FAILURES.map(failure)).collect()
}

fn whole(request_schema: fn(&mut SchemaGenerator) -> Schema) -> Value {
    let mut schemas = SchemaSettings::draft2020_12().with(|it| it.inline_subschemas = true).into_generator();
    let mut schema = request_schema(&mut schemas);
    RecursiveTransform(accept_any_time).transform(&mut schema);
    let mut schema = schema.to_value();
    schema["properties"]["user"] =
        json!({"description": "If given, the user whom the request acts for", "type": ["string", "null"]});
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
