//! A vector index in Qdrant, through its REST API.

use std::time::Duration;

use annals_net::{Client, Method, Request};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Adapter;
use super::condition::{Condition, conditions};
use crate::backend::{Filter, IndexResult, Neighbour, Point, Stats, VectorIndex};
use crate::error::Result;
use crate::settings::secret;

const VARIABLE: &str = "ANNALS_QDRANT_URL";
const KEY_VARIABLE: &str = "ANNALS_QDRANT_API_KEY";
/// The position is the payload of a point that has no vector and no user, so that it is lost with the others.
const POSITION_ID: &str = "00000000-0000-0000-0000-000000000000";

pub(crate) struct Qdrant {
    client: Client,
    path: String,
}

#[derive(Deserialize)]
struct Reply<T> {
    result: T,
}

impl Adapter for Qdrant {
    fn new(collection: &str, timeout: Duration) -> Result<Self> {
        let client = super::client("Qdrant", VARIABLE, timeout)?;
        Ok(Self {
            client: client.with_key("api-key", "", secret(KEY_VARIABLE)),
            path: format!("/collections/{collection}"),
        })
    }

    fn target(&self) -> String {
        self.client.target().to_owned()
    }
}

impl Qdrant {
    fn request(&self, method: Method, action: &str) -> Request<'_> {
        self.client.request(method, &format!("{}{action}", self.path))
    }

    /// Returns once the change can be searched.
    fn write(&self, method: Method, action: &str, body: &impl Serialize) -> IndexResult<()> {
        let result: Value = result_of(self.request(method, &format!("{action}?wait=true")).in_bulk(), body)?;
        let results = result.as_array().map_or(std::slice::from_ref(&result), Vec::as_slice);
        match results.iter().map(|result| &result["status"]).find(|&status| status != "completed") {
            Some(status) => Err(format!("Qdrant did not complete a write, whose status is {status}").into()),
            None => Ok(()),
        }
    }

    fn exists(&self) -> IndexResult<bool> {
        #[derive(Deserialize)]
        struct Existence {
            exists: bool,
        }
        Ok(result_of::<Existence>(self.request(Method::GET, "/exists"), &())?.exists)
    }
}

fn result_of<T: DeserializeOwned>(request: Request, body: &impl Serialize) -> IndexResult<T> {
    Ok(request.json::<Reply<T>>(body)?.result)
}

fn all_of<'a>(conditions: impl IntoIterator<Item = Condition<'a>>) -> Value {
    let one = |condition| match condition {
        Condition::Equal(key, name) => json!({ "key": key, "match": { "value": name } }),
        Condition::AnyOf(key, names) => json!({ "key": key, "match": { "any": names } }),
        Condition::AtLeast(key, bound) => json!({ "key": key, "range": { "gte": bound } }),
        Condition::AtMost(key, bound) => json!({ "key": key, "range": { "lte": bound } }),
    };
    json!({ "must": Vec::from_iter(conditions.into_iter().map(one)) })
}

impl VectorIndex for Qdrant {
    fn reset(&self, dimensions: usize) -> IndexResult<()> {
        if self.exists()? {
            result_of::<IgnoredAny>(self.request(Method::DELETE, "").in_bulk(), &())?;
        }
        let collection = json!({ "vectors": { "size": dimensions, "distance": "Cosine" } });
        result_of::<IgnoredAny>(self.request(Method::PUT, "").in_bulk(), &collection)?;
        let keywords = ["episode", "wing", "room", "session", "role"].map(|field| (field, json!("keyword")));
        let others = [("user", json!({ "type": "keyword", "is_tenant": true })), ("time", json!("integer"))];
        keywords.into_iter().chain(others).try_for_each(|(field, schema)| {
            self.write(Method::PUT, "/index", &json!({ "field_name": field, "field_schema": schema }))
        })
    }

    fn upsert(&self, points: &[Point]) -> IndexResult<()> {
        #[derive(Serialize)]
        struct Points<'a> {
            points: &'a [Point],
        }
        self.write(Method::PUT, "/points", &Points { points })
    }

    fn relabel(&self, points: &[Point]) -> IndexResult<()> {
        let overwrite = |it: &Point| json!({ "overwrite_payload": { "points": [it.id], "payload": it.payload } });
        self.write(
            Method::POST,
            "/points/batch",
            &json!({ "operations": Vec::from_iter(points.iter().map(overwrite)) }),
        )
    }

    fn delete(&self, episodes: &[String]) -> IndexResult<()> {
        let filter = all_of([Condition::episodes(episodes)]);
        self.write(Method::POST, "/points/delete", &json!({ "filter": filter }))
    }

    fn search(&self, vector: &[f32], filter: &Filter, limit: usize) -> IndexResult<Vec<Neighbour>> {
        #[derive(Deserialize)]
        struct Found {
            points: Vec<Scored>,
        }
        #[derive(Deserialize)]
        struct Scored {
            score: f32,
            payload: Kept,
        }
        #[derive(Deserialize)]
        struct Kept {
            revision: u64,
        }

        let filter = all_of(conditions(filter));
        let query = json!({ "query": vector, "filter": filter, "limit": limit, "with_payload": ["revision"] });
        let Found { points } = result_of(self.request(Method::POST, "/points/query"), &query)?;
        Ok(points.into_iter().map(|point| Neighbour::new(point.payload.revision, point.score)).collect())
    }

    fn stats(&self) -> IndexResult<Stats> {
        #[derive(Deserialize)]
        struct Count {
            count: u64,
        }
        let query = json!({ "exact": true, "filter": { "must_not": [{ "has_id": [POSITION_ID] }] } });
        Ok(Stats::new(result_of::<Count>(self.request(Method::POST, "/points/count"), &query)?.count))
    }

    fn position(&self) -> IndexResult<Option<String>> {
        if !self.exists()? {
            return Ok(None);
        }
        let points: Value =
            result_of(self.request(Method::POST, "/points"), &json!({ "ids": [POSITION_ID], "with_payload": true }))?;
        Ok(points[0]["payload"]["position"].as_str().map(str::to_owned))
    }

    fn set_position(&self, position: &str) -> IndexResult<()> {
        let point = json!({ "id": POSITION_ID, "vector": {}, "payload": { "position": position } });
        self.write(Method::PUT, "/points", &json!({ "points": [point] }))
    }
}
