//! A vector index in Chroma, through version 2 of its HTTP API.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use annals_net::{Client, Method, Request};
use parking_lot::Mutex;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::condition::{Condition, conditions, in_mongo_syntax};
use super::{Adapter, if_found};
use crate::backend::{Filter, IndexResult, Neighbour, Payload, Point, Stats, VectorIndex};
use crate::error::{Error, ErrorKind, Result};
use crate::settings::secret;

const VARIABLE: &str = "ANNALS_CHROMA_URL";
const KEY_VARIABLE: &str = "ANNALS_CHROMA_API_KEY";
const DEFAULT_DATABASE: &str = "tenants/default_tenant/databases/default_database";
/// Chroma Cloud's quotas: the records in a write or in a search's results, and the comparisons in a filter.
const CLOUD_RECORDS: usize = 300;
const CLOUD_PREDICATES: usize = 8;

pub(crate) struct Chroma {
    client: Client,
    /// The path of the tenant's database.
    database: String,
    /// Whether the server has refused a request for a quota.
    has_quotas: AtomicBool,
    name: String,
    /// What the collection's id was when it was last looked up. A reset, here or on another host, changes it.
    id: Mutex<Option<String>>,
}

#[derive(Deserialize)]
struct Collection {
    id: String,
    metadata: Option<Notes>,
}

#[derive(Deserialize)]
struct Notes {
    position: Option<String>,
}

#[derive(Serialize)]
struct Records<'a> {
    ids: Vec<&'a str>,
    metadatas: Vec<&'a Payload>,
    embeddings: Option<Vec<&'a [f32]>>,
}

impl<'a> Records<'a> {
    fn without_vectors(points: &'a [Point]) -> Self {
        let (ids, metadatas) = points.iter().map(|point| (point.id.as_str(), &point.payload)).unzip();
        Self { ids, metadatas, embeddings: None }
    }
}

impl Adapter for Chroma {
    fn new(collection: &str, timeout: Duration) -> Result<Self> {
        let key = secret(KEY_VARIABLE);
        // The cloud reads the first header, and a gateway before one's own server usually the second.
        let bearer = key.clone().filter(|_| secret(VARIABLE).is_some_and(|url| !url.contains('@')));
        let client = super::client("Chroma", VARIABLE, timeout)?;
        let client = client.with_key("x-chroma-token", "", key).with_key("authorization", "Bearer ", bearer);
        let tenant = name_in("ANNALS_CHROMA_TENANT", "default_tenant")?;
        let database = format!("tenants/{tenant}/databases/{}", name_in("ANNALS_CHROMA_DATABASE", "default_database")?);
        Ok(Self { client, database, has_quotas: false.into(), name: collection.to_owned(), id: Mutex::default() })
    }

    fn target(&self) -> String {
        match self.database.as_str() {
            DEFAULT_DATABASE => self.client.target().to_owned(),
            database => format!("{}/{database}", self.client.target()),
        }
    }
}

impl Chroma {
    fn request(&self, method: Method, path: &str) -> Request<'_> {
        self.client.request(method, &format!("/api/v2/{}/collections{path}", self.database))
    }

    fn by_name(&self, method: Method) -> Request<'_> {
        self.request(method, &format!("/{}", self.name))
    }

    fn by_id(&self, method: Method, action: &str) -> IndexResult<Request<'_>> {
        let known = self.id.lock().clone();
        let id = match known {
            Some(id) => id,
            None => self.look_up()?.ok_or_else(|| format!("Chroma has no collection {}", self.name))?.id,
        };
        Ok(self.request(method, &format!("/{id}{action}")))
    }

    fn look_up(&self) -> IndexResult<Option<Collection>> {
        let collection: Option<Collection> = if_found(self.by_name(Method::GET))?;
        *self.id.lock() = collection.as_ref().map(|it| it.id.clone());
        Ok(collection)
    }

    fn write(&self, action: &str, body: &impl Serialize) -> IndexResult<()> {
        Ok(self.by_id(Method::POST, action)?.in_bulk().json::<IgnoredAny>(body).map(drop)?)
    }

    /// Runs `call`, which is told whether to keep within the cloud's quotas: not until the server shows that it has any.
    fn within_quotas<T>(&self, call: impl Fn(bool) -> IndexResult<T>) -> IndexResult<T> {
        let has_quotas = self.has_quotas.load(Relaxed);
        match call(has_quotas) {
            Err(error) if !has_quotas && error.downcast_ref().is_some_and(is_over_quota) => {
                self.has_quotas.store(true, Relaxed);
                call(true)
            }
            outcome => outcome,
        }
    }
}

fn is_over_quota(error: &annals_net::Error) -> bool {
    error.status() == Some(422) || error.mentions("quota")
}

fn name_in(variable: &str, default: &str) -> Result<String> {
    let name = secret(variable).unwrap_or_else(|| default.to_owned());
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
        return Ok(name);
    }
    Err(Error::new(ErrorKind::Invalid, format!("{variable} may hold only letters, digits, `-`, `_` and `.`")))
}

fn condition(filter: &Filter, has_quotas: bool) -> Value {
    let mut all = conditions(filter);
    // Each role may count as a comparison. The host applies every filter again, so this one can be left to it.
    if has_quotas && all.len() - 1 + filter.roles.len() > CLOUD_PREDICATES {
        all.retain(|condition| !matches!(condition, Condition::AnyOf(..)));
    }
    in_mongo_syntax(&all)
}

impl VectorIndex for Chroma {
    fn reset(&self, _dimensions: usize) -> IndexResult<()> {
        if_found::<IgnoredAny>(self.by_name(Method::DELETE).in_bulk())?;
        let collection = json!({ "name": self.name, "configuration": { "hnsw": { "space": "cosine" } } });
        let Collection { id, .. } = self.request(Method::POST, "").in_bulk().json(&collection)?;
        *self.id.lock() = Some(id);
        Ok(())
    }

    fn upsert(&self, points: &[Point]) -> IndexResult<()> {
        points.chunks(CLOUD_RECORDS).try_for_each(|points| {
            let embeddings = Some(points.iter().map(|point| &point.vector[..]).collect());
            self.write("/upsert", &Records { embeddings, ..Records::without_vectors(points) })
        })
    }

    fn relabel(&self, points: &[Point]) -> IndexResult<()> {
        points.chunks(CLOUD_RECORDS).try_for_each(|points| self.write("/update", &Records::without_vectors(points)))
    }

    fn delete(&self, episodes: &[String]) -> IndexResult<()> {
        let delete =
            |episodes| self.write("/delete", &json!({ "where": in_mongo_syntax(&[Condition::episodes(episodes)]) }));
        self.within_quotas(|has_quotas| {
            episodes.chunks(if has_quotas { CLOUD_PREDICATES } else { CLOUD_RECORDS }).try_for_each(delete)
        })
    }

    fn search(&self, vector: &[f32], filter: &Filter, limit: usize) -> IndexResult<Vec<Neighbour>> {
        #[derive(Deserialize)]
        struct Found {
            metadatas: [Vec<Option<Kept>>; 1],
            distances: [Vec<f32>; 1],
        }
        #[derive(Deserialize)]
        struct Kept {
            revision: u64,
        }

        let Found { metadatas: [kept], distances: [distances] } = self.within_quotas(|has_quotas| {
            let query = json!({
                "query_embeddings": [vector],
                "where": condition(filter, has_quotas),
                "n_results": if has_quotas { limit.min(CLOUD_RECORDS) } else { limit },
                "include": ["metadatas", "distances"],
            });
            Ok(self.by_id(Method::POST, "/query")?.json(&query)?)
        })?;
        // A point that is deleted during the search has lost its metadata.
        let found = kept.into_iter().zip(distances);
        Ok(found.filter_map(|(kept, distance)| Some(Neighbour::new(kept?.revision, 1.0 - distance))).collect())
    }

    fn stats(&self) -> IndexResult<Stats> {
        Ok(Stats::new(self.by_id(Method::GET, "/count")?.json(&())?))
    }

    fn position(&self) -> IndexResult<Option<String>> {
        Ok(self.look_up()?.and_then(|collection| collection.metadata?.position))
    }

    fn set_position(&self, position: &str) -> IndexResult<()> {
        let notes = json!({ "new_metadata": { "position": position } });
        Ok(self.by_id(Method::PUT, "")?.in_bulk().json::<IgnoredAny>(&notes).map(drop)?)
    }
}
