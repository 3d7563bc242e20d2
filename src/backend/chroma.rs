//! A vector index in Chroma, through version 2 of its HTTP API.

use std::time::Duration;

use parking_lot::Mutex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Filter, IndexResult, Neighbour, Payload, Point, Stats, VectorIndex};
use crate::error::Result;
use crate::http::{Call, Service};

const VARIABLE: &str = "ANNALS_CHROMA_URL";
const COLLECTIONS: &str = "/api/v2/tenants/default_tenant/databases/default_database/collections";

pub(super) struct Chroma {
    service: Service,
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

impl Chroma {
    pub fn new(collection: &str, timeout: Duration) -> Result<Self> {
        let service = Service::new("Chroma", VARIABLE, &super::address(VARIABLE)?, timeout)?;
        Ok(Self { service, name: collection.to_owned(), id: Mutex::default() })
    }

    pub fn target(&self) -> &str {
        self.service.target()
    }

    fn by_name<T: DeserializeOwned>(&self, call: Call) -> IndexResult<Option<T>> {
        match self.service.send(call, &format!("{COLLECTIONS}/{}", self.name), &()) {
            Err(fault) if fault.is_not_found() => Ok(None),
            answer => Ok(Some(answer?)),
        }
    }

    fn look_up(&self) -> IndexResult<Option<Collection>> {
        let collection: Option<Collection> = self.by_name(Call::GET)?;
        *self.id.lock() = collection.as_ref().map(|it| it.id.clone());
        Ok(collection)
    }

    fn by_id<T: DeserializeOwned>(&self, call: Call, action: &str, body: &impl Serialize) -> IndexResult<T> {
        let known = self.id.lock().clone();
        let id = match known {
            Some(id) => id,
            None => self.look_up()?.ok_or_else(|| format!("Chroma has no collection {}", self.name))?.id,
        };
        Ok(self.service.send(call, &format!("{COLLECTIONS}/{id}{action}"), body)?)
    }

    fn write(&self, action: &str, body: &impl Serialize) -> IndexResult<()> {
        self.by_id::<IgnoredAny>(Call::POST.in_bulk(), action, body).map(drop)
    }
}

fn condition(filter: &Filter) -> Value {
    let mut all: Vec<_> = filter.names().map(|(key, name)| json!({ key: { "$eq": name } })).collect();
    all.extend((!filter.roles.is_empty()).then(|| json!({ "role": { "$in": filter.roles } })));
    all.extend(filter.since.map(|since| json!({ "time": { "$gte": since } })));
    all.extend(filter.until.map(|until| json!({ "time": { "$lte": until } })));
    // Chroma refuses a conjunction of one.
    if all.len() == 1 { all.remove(0) } else { json!({ "$and": all }) }
}

impl VectorIndex for Chroma {
    fn reset(&self, _dimensions: usize) -> IndexResult<()> {
        self.by_name::<IgnoredAny>(Call::DELETE.in_bulk())?;
        let collection = json!({ "name": self.name, "configuration": { "hnsw": { "space": "cosine" } } });
        let Collection { id, .. } = self.service.send(Call::POST, COLLECTIONS, &collection)?;
        *self.id.lock() = Some(id);
        Ok(())
    }

    fn upsert(&self, points: &[Point]) -> IndexResult<()> {
        let embeddings = Some(points.iter().map(|point| &point.vector[..]).collect());
        self.write("/upsert", &Records { embeddings, ..Records::without_vectors(points) })
    }

    fn relabel(&self, points: &[Point]) -> IndexResult<()> {
        self.write("/update", &Records::without_vectors(points))
    }

    fn delete(&self, episodes: &[String]) -> IndexResult<()> {
        self.write("/delete", &json!({ "where": { "episode": { "$in": episodes } } }))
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

        let query = json!({
            "query_embeddings": [vector],
            "where": condition(filter),
            "n_results": limit,
            "include": ["metadatas", "distances"],
        });
        let Found { metadatas: [kept], distances: [distances] } = self.by_id(Call::POST, "/query", &query)?;
        // A point that is deleted during the search has lost its metadata.
        let found = kept.into_iter().zip(distances);
        Ok(found.filter_map(|(kept, distance)| Some(Neighbour::new(kept?.revision, 1.0 - distance))).collect())
    }

    fn stats(&self) -> IndexResult<Stats> {
        self.by_id(Call::GET, "/count", &()).map(Stats::new)
    }

    fn position(&self) -> IndexResult<Option<String>> {
        Ok(self.look_up()?.and_then(|collection| collection.metadata?.position))
    }

    fn set_position(&self, position: &str) -> IndexResult<()> {
        self.by_id::<IgnoredAny>(Call::PUT, "", &json!({ "new_metadata": { "position": position } })).map(drop)
    }
}
