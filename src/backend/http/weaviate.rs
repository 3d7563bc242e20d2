//! A vector index in a Weaviate collection, at one address.
//!
//! The collection and the position go through the REST API. The points go through the gRPC API, as they do in
//! Weaviate's own clients, but in JSON by the Connect protocol, which it serves on the same port. Its GraphQL API is
//! deprecated. Every write is made on all replicas, so that none is left with a deleted point.

use std::time::Duration;

use annals_net::{Client, Method, Request};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashMap;
use serde::de::{DeserializeOwned, Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::condition::{Condition, conditions};
use super::{Adapter, if_found};
use crate::backend::{Filter, IndexResult, Neighbour, Point, Stats, VectorIndex};
use crate::error::Result;
use crate::settings::secret;

const VARIABLE: &str = "ANNALS_WEAVIATE_URL";
const KEY_VARIABLE: &str = "ANNALS_WEAVIATE_API_KEY";
/// The position is in an object that has no vector and no user, so that it is lost with the others.
const POSITION_ID: &str = "00000000-0000-4000-8000-000000000000";
const VECTOR_NAME: &str = "default";
const ALL_REPLICAS: &str = "CONSISTENCY_LEVEL_ALL";

pub(crate) struct Weaviate {
    client: Client,
    /// It begins with a capital, as Weaviate wants.
    collection: String,
}

/// A 64-bit number, which Protobuf's JSON has as text, and leaves out when it is zero.
#[derive(Clone, Copy, Default)]
struct Int64(u64);

impl<'de> Deserialize<'de> for Int64 {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(D::Error::custom)
    }
}

impl Adapter for Weaviate {
    fn new(collection: &str, timeout: Duration) -> Result<Self> {
        let client = super::client("Weaviate", VARIABLE, timeout)?;
        let mut collection = collection.to_owned();
        collection.get_mut(..1).map(str::make_ascii_uppercase);
        Ok(Self { client: client.with_key("authorization", "Bearer ", secret(KEY_VARIABLE)), collection })
    }

    fn target(&self) -> String {
        self.client.target().to_owned()
    }
}

impl Weaviate {
    fn rest(&self, method: Method, path: &str) -> Request<'_> {
        self.client.request(method, &format!("/v1{path}"))
    }

    fn rpc(&self, name: &str) -> Request<'_> {
        let path = format!("/grpc-web/weaviate.v1.Weaviate/{name}");
        self.rest(Method::POST, &path).header("connect-protocol-version", "1")
    }

    fn position_path(&self) -> String {
        format!("/objects/{}/{POSITION_ID}", self.collection)
    }

    fn write_position(&self, method: Method, path: &str, position: &str) -> IndexResult<()> {
        let object = json!({ "class": self.collection, "id": POSITION_ID, "properties": { "position": position } });
        let request = self.rest(method, &format!("{path}?consistency_level=ALL")).in_bulk();
        Ok(request.json::<IgnoredAny>(&object).map(drop)?)
    }

    /// Whether every vector can be searched. With `ASYNC_INDEXING`, as in Weaviate Cloud, they first wait in a queue.
    fn has_indexed_all(&self) -> IndexResult<bool> {
        #[derive(Deserialize)]
        struct Shard {
            status: Option<String>,
            per_node_status: Option<HashMap<String, String>>,
        }
        let is_ready = |shard: &Shard| match &shard.per_node_status {
            Some(replicas) => replicas.values().all(|status| status == "READY"),
            None => shard.status.as_deref() == Some("READY"),
        };
        let shards: Vec<Shard> = self.rest(Method::GET, &format!("/schema/{}/shards", self.collection)).json(&())?;
        Ok(shards.iter().all(is_ready))
    }
}

fn call<T: DeserializeOwned>(rpc: Request, message: &Value) -> IndexResult<T> {
    rpc.json(message).map_err(|error| match error.status() {
        Some(404) => format!("{error}; it must be version 1.38.3 or later, with gRPC-Web on").into(),
        _ => error.into(),
    })
}

/// The collection's definition. The kind of vector index is the server's default, and so is the distance: cosine.
fn definition(collection: &str) -> Value {
    let name = |name| json!({ "name": name, "dataType": ["text"], "tokenization": "field", "indexSearchable": false });
    let mut properties = Vec::from(["episode", "user", "wing", "room", "session", "role"].map(name));
    properties.extend([
        json!({ "name": "time", "dataType": ["int"], "indexRangeFilters": true }),
        json!({ "name": "revision", "dataType": ["int"], "indexFilterable": false }),
        json!({ "name": "position", "dataType": ["text"], "indexFilterable": false, "indexSearchable": false }),
    ]);
    let vectors = json!({ VECTOR_NAME: { "vectorizer": { "none": {} } } });
    json!({ "class": collection, "vectorConfig": vectors, "properties": properties })
}

fn packed(vector: &[f32]) -> Value {
    let bytes = Vec::from_iter(vector.iter().flat_map(|number| number.to_le_bytes()));
    json!({ "type": "VECTOR_TYPE_SINGLE_FP32", "vectorBytes": BASE64_STANDARD.encode(bytes) })
}

fn all_of(conditions: &[Condition]) -> Value {
    let one = |condition: &Condition| {
        let (operator, field, kind, value) = match *condition {
            Condition::Equal(field, name) => ("EQUAL", field, "valueText", json!(name)),
            Condition::AnyOf(field, names) => ("CONTAINS_ANY", field, "valueTextArray", json!({ "values": names })),
            Condition::AtLeast(field, bound) => ("GREATER_THAN_EQUAL", field, "valueInt", json!(bound)),
            Condition::AtMost(field, bound) => ("LESS_THAN_EQUAL", field, "valueInt", json!(bound)),
        };
        json!({ "operator": format!("OPERATOR_{operator}"), "target": { "property": field }, kind: value })
    };
    match conditions {
        [only] => one(only),
        all => json!({ "operator": "OPERATOR_AND", "filters": Vec::from_iter(all.iter().map(one)) }),
    }
}

impl VectorIndex for Weaviate {
    fn reset(&self, _dimensions: usize) -> IndexResult<()> {
        self.rest(Method::DELETE, &format!("/schema/{}", self.collection)).in_bulk().json::<IgnoredAny>(&())?;
        self.rest(Method::POST, "/schema").in_bulk().json::<IgnoredAny>(&definition(&self.collection))?;
        self.write_position(Method::POST, "/objects", "")
    }

    fn upsert(&self, points: &[Point]) -> IndexResult<()> {
        #[derive(Deserialize)]
        struct Written {
            #[serde(default)]
            errors: Vec<Failure>,
        }
        #[derive(Deserialize)]
        struct Failure {
            error: String,
        }

        let object = |point: &Point| {
            let (mut vector, properties) = (packed(&point.vector), json!({ "nonRefProperties": point.payload }));
            vector["name"] = VECTOR_NAME.into();
            json!({ "collection": self.collection, "uuid": point.id, "properties": properties, "vectors": [vector] })
        };
        let batch = json!({ "objects": Vec::from_iter(points.iter().map(object)), "consistencyLevel": ALL_REPLICAS });
        let Written { errors } = call(self.rpc("BatchObjects").in_bulk(), &batch)?;
        match errors.first() {
            Some(first) => Err(format!("Weaviate refused {} vectors: {:.300}", errors.len(), first.error).into()),
            None => Ok(()),
        }
    }

    /// A request deletes at most `QUERY_MAXIMUM_RESULTS` objects, so it is repeated until it matches none.
    fn delete(&self, episodes: &[String]) -> IndexResult<()> {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Deleted {
            matches: Int64,
            successful: Int64,
        }

        let filters = all_of(&[Condition::episodes(episodes)]);
        let deletion = json!({ "collection": self.collection, "filters": filters, "consistencyLevel": ALL_REPLICAS });
        loop {
            match call(self.rpc("BatchDelete").in_bulk(), &deletion)? {
                Deleted { matches: Int64(0), .. } => return Ok(()),
                Deleted { matches: Int64(left), successful: Int64(0) } => {
                    return Err(format!("Weaviate failed to delete {left} vectors").into());
                }
                Deleted { .. } => {}
            }
        }
    }

    fn search(&self, vector: &[f32], filter: &Filter, limit: usize) -> IndexResult<Vec<Neighbour>> {
        #[derive(Deserialize)]
        struct Found {
            #[serde(default)]
            results: Vec<Value>,
        }

        if !self.has_indexed_all()? {
            return Ok(Vec::new());
        }
        let query = json!({
            "collection": self.collection,
            "nearVector": { "vectors": [packed(vector)] },
            "filters": all_of(&conditions(filter)),
            "limit": limit,
            "properties": { "nonRefProperties": ["revision"] },
            "metadata": { "uuid": true, "distance": true },
            "uses123Api": true,
            "uses125Api": true,
            "uses127Api": true,
        });
        let neighbour = |found: &Value| {
            let revision = Int64::deserialize(&found["properties"]["nonRefProps"]["fields"]["revision"]["intValue"]);
            let Int64(revision) = revision.map_err(|_| "Weaviate found an object that has no revision")?;
            Ok(Neighbour::new(revision, 1.0 - found["metadata"]["distance"].as_f64().unwrap_or(0.0) as f32))
        };
        call::<Found>(self.rpc("Search"), &query)?.results.iter().map(neighbour).collect()
    }

    fn stats(&self) -> IndexResult<Stats> {
        let query = json!({ "collection": self.collection, "objectsCount": true });
        let reply: Value = call(self.rpc("Aggregate"), &query)?;
        let Int64(objects) =
            Int64::deserialize(&reply["singleResult"]["objectsCount"]).map_err(|_| "Weaviate gave no count")?;
        Ok(Stats::new(objects.saturating_sub(1)))
    }

    fn position(&self) -> IndexResult<Option<String>> {
        let object: Value = if_found(self.rest(Method::GET, &self.position_path()))?.unwrap_or_default();
        Ok(object["properties"]["position"].as_str().filter(|it| !it.is_empty()).map(str::to_owned))
    }

    /// It replaces the object that `reset` made, and so fails in a collection that was lost and that Weaviate has made
    /// again by itself, for the latest points alone.
    fn set_position(&self, position: &str) -> IndexResult<()> {
        self.write_position(Method::PUT, &self.position_path(), position)
    }
}
