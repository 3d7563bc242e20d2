//! A vector index in a namespace of a serverless Pinecone index, through its vectors API.
//!
//! Pinecone acknowledges a write before its queries show it. It numbers a namespace's writes in order, and each query
//! says up to which number, or LSN, it has seen them. So the position is a record that is read by a query, which then
//! shows the points before it too. No write waits, and a search that has seen less than the position finds nothing.

use std::borrow::Cow;
use std::thread;
use std::time::{Duration, Instant};

use annals_net::{Client, HeaderMap, Method, Request, wait_until};
use foldhash::HashMap;
use parking_lot::Mutex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use super::Adapter;
use super::condition::{Condition, conditions, in_mongo_syntax};
use crate::backend::{Filter, IndexResult, Neighbour, Point, Stats, VectorIndex};
use crate::error::Result;
use crate::settings::secret;

const VARIABLE: &str = "ANNALS_PINECONE_URL";
const KEY_VARIABLE: &str = "ANNALS_PINECONE_API_KEY";
const API_VERSION: &str = "2026-04";
/// The records of one upsert, which leaves the request under Pinecone's 2 MB. Its 1,000 records are never reached.
const UPSERT_BYTES: usize = 1_990_000;
/// Pinecone takes five deletions by metadata a second.
const BETWEEN_DELETIONS: Duration = Duration::from_millis(200);

/// The two records that are not points. Each has one field, of its own name, and no user, so no search finds it.
const POSITION: &str = "position";
/// It is written only to learn the latest LSN, which no read gives.
const FENCE: &str = "fence";

pub(crate) struct Pinecone {
    client: Client,
    namespace: String,
    /// What the index was when it was last described.
    shape: Mutex<Option<Shape>>,
    sight: Mutex<Sight>,
    next_deletion: Mutex<Instant>,
}

#[derive(Clone, Deserialize)]
struct Shape {
    /// Zero for a sparse index.
    #[serde(default)]
    dimension: usize,
    metric: Option<String>,
}

#[derive(Deserialize)]
struct Description {
    #[serde(flatten)]
    shape: Shape,
    #[serde(default)]
    namespaces: HashMap<String, Summary>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Summary {
    #[serde(default)]
    vector_count: u64,
}

/// The most that this process has seen of the namespace. A later query may be answered by a replica that has seen less.
#[derive(Default)]
struct Sight {
    lsn: u64,
    position: Option<String>,
    /// The LSN of its latest fence, and the last before that which may be more than a fence.
    fence: (u64, u64),
}

impl Sight {
    /// A later write has a higher LSN, unless the namespace was deleted and its numbers have begun again.
    fn highest(&self) -> u64 {
        self.lsn.max(self.fence.0)
    }

    /// Takes in the LSN of a fence, and gives the one that a query must reach to show all that was written before.
    fn behind_fence(&mut self, lsn: u64) -> u64 {
        let (previous, behind_it) = self.fence;
        self.fence = (lsn, if lsn == previous + 1 { behind_it } else { lsn.saturating_sub(1) });
        self.fence.1
    }
}

#[derive(Deserialize)]
struct Match<M> {
    #[serde(default)]
    score: f32,
    metadata: Option<M>,
}

impl Adapter for Pinecone {
    fn new(collection: &str, timeout: Duration) -> Result<Self> {
        Ok(Self {
            client: super::client("Pinecone", VARIABLE, timeout)?.with_key("api-key", "", secret(KEY_VARIABLE)),
            namespace: collection.to_owned(),
            shape: Mutex::default(),
            sight: Mutex::default(),
            next_deletion: Mutex::new(Instant::now()),
        })
    }

    fn target(&self) -> String {
        self.client.target().to_owned()
    }
}

impl Pinecone {
    fn request(&self, path: &str) -> Request<'_> {
        self.client.request(Method::POST, path).header("x-pinecone-api-version", API_VERSION)
    }

    fn send<T: DeserializeOwned>(&self, request: Request, body: &impl Serialize) -> IndexResult<(T, HeaderMap)> {
        // An index that is made anew keeps its address, and may have another dimension.
        Ok(request.json_with_headers(body).inspect_err(|_| *self.shape.lock() = None)?)
    }

    fn describe(&self) -> IndexResult<Description> {
        let (description, _) = self.send::<Description>(self.request("/describe_index_stats"), &json!({}))?;
        if description.shape.dimension == 0 {
            return Err("Pinecone's index is not one of dense vectors".into());
        }
        *self.shape.lock() = Some(description.shape.clone());
        Ok(description)
    }

    /// `vector` with zeros after it, up to the index's dimension. They change no cosine.
    fn padded<'a>(&self, vector: &'a [f32]) -> IndexResult<Cow<'a, [f32]>> {
        let known = self.shape.lock().clone();
        let Shape { dimension, .. } = known.map_or_else(|| self.describe().map(|it| it.shape), Ok)?;
        let mut vector = Cow::from(vector);
        if vector.len() < dimension {
            vector.to_mut().resize(dimension, 0.0);
        }
        Ok(vector)
    }

    fn record(&self, id: &str, vector: &[f32], metadata: &impl Serialize) -> IndexResult<Box<RawValue>> {
        #[derive(Serialize)]
        struct Record<'a, M> {
            id: &'a str,
            values: &'a [f32],
            metadata: M,
        }
        Ok(to_raw_value(&Record { id, values: &self.padded(vector)?, metadata })?)
    }

    /// Gives the write's LSN.
    fn put(&self, vectors: &[Box<RawValue>]) -> IndexResult<u64> {
        #[derive(Serialize)]
        struct Upsert<'a> {
            vectors: &'a [Box<RawValue>],
            namespace: &'a str,
        }
        let upsert = Upsert { vectors, namespace: &self.namespace };
        let (IgnoredAny, headers) = self.send(self.request("/vectors/upsert").in_bulk(), &upsert)?;
        number(&headers, "x-pinecone-request-lsn")
            .ok_or_else(|| "Pinecone does not say when a write takes effect; the index must be serverless".into())
    }

    /// Writes one of the two records. Pinecone refuses a vector that is all zeros.
    fn note(&self, name: &str, text: &str) -> IndexResult<u64> {
        self.put(&[self.record(name, &[1.0], &json!({ name: text }))?])
    }

    fn delete_where(&self, filter: Value) -> IndexResult<()> {
        let mut next = self.next_deletion.lock();
        thread::sleep(next.saturating_duration_since(Instant::now()));
        let deletion = json!({ "namespace": self.namespace, "filter": filter });
        let outcome = self.send::<IgnoredAny>(self.request("/vectors/delete").in_bulk(), &deletion);
        *next = Instant::now() + BETWEEN_DELETIONS;
        outcome.map(drop)
    }

    /// The matches, and the LSN up to which they show the writes.
    fn query<M: DeserializeOwned>(
        &self,
        request: Request,
        vector: &[f32],
        filter: Value,
        limit: usize,
    ) -> IndexResult<(Vec<Match<M>>, u64)> {
        #[derive(Deserialize)]
        struct Found<M> {
            #[serde(default = "Vec::new")]
            matches: Vec<Match<M>>,
        }
        let query = json!({
            "namespace": self.namespace,
            "vector": self.padded(vector)?,
            "filter": filter,
            "topK": limit,
            "includeValues": false,
            "includeMetadata": true,
        });
        let (Found { matches }, headers) = self.send(request, &query)?;
        // A namespace that has yet to appear has none.
        Ok((matches, number(&headers, "x-pinecone-max-indexed-lsn").unwrap_or(0)))
    }

    /// Reads the position into the sight, unless that has seen more, and gives the sight's LSN.
    fn look(&self, request: Request) -> IndexResult<u64> {
        #[derive(Deserialize)]
        struct Kept {
            position: String,
        }
        let (mut found, lsn) = self.query::<Kept>(request, &[1.0], having(POSITION), 1)?;
        let mut sight = self.sight.lock();
        if lsn >= sight.lsn {
            (sight.lsn, sight.position) = (lsn, found.pop().and_then(|it| Some(it.metadata?.position)));
        }
        Ok(sight.lsn)
    }
}

fn having(field: &str) -> Value {
    json!({ field: { "$exists": true } })
}

fn number(headers: &HeaderMap, name: &str) -> Option<u64> {
    headers.get(name)?.to_str().ok()?.parse().ok()
}

impl VectorIndex for Pinecone {
    /// By a filter, which takes its place among the writes. Deleting the namespace might overtake those that follow.
    fn reset(&self, dimensions: usize) -> IndexResult<()> {
        self.delete_where(json!({ "$or": [having("episode"), having(POSITION)] }))?;
        let Shape { dimension, metric } = self.describe()?.shape;
        match metric.as_deref() {
            _ if dimension < dimensions => {
                Err(format!("Pinecone's index has {dimension} dimensions, and the model needs {dimensions}").into())
            }
            // For vectors of length one they are the same.
            None | Some("cosine" | "dotproduct") => Ok(()),
            Some(other) => Err(format!("Pinecone's index has the metric {other:?}, and not cosine").into()),
        }
    }

    fn upsert(&self, points: &[Point]) -> IndexResult<()> {
        let seen = self.sight.lock().highest();
        let put = |batch: &[_]| match self.put(batch)? {
            lsn if lsn <= seen => Err("Pinecone's namespace was deleted while it was being filled".into()),
            _ => IndexResult::Ok(()),
        };
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for point in points {
            let record = self.record(&point.id, &point.vector, &point.payload)?;
            let size = record.get().len() + ",".len();
            if bytes + size > UPSERT_BYTES {
                put(&batch)?;
                (batch, bytes) = (Vec::new(), 0);
            }
            batch.push(record);
            bytes += size;
        }
        put(&batch)
    }

    fn delete(&self, episodes: &[String]) -> IndexResult<()> {
        self.delete_where(in_mongo_syntax(&[Condition::episodes(episodes)]))
    }

    fn search(&self, vector: &[f32], filter: &Filter, limit: usize) -> IndexResult<Vec<Neighbour>> {
        #[derive(Deserialize)]
        struct Kept {
            /// Pinecone keeps every number as a float.
            revision: f64,
        }
        let needed = self.sight.lock().lsn;
        let filter = in_mongo_syntax(&conditions(filter));
        let (found, lsn) = self.query::<Kept>(self.request("/query"), vector, filter, limit)?;
        if lsn < needed {
            return Ok(Vec::new());
        }
        Ok(found.into_iter().filter_map(|it| Some(Neighbour::new(it.metadata?.revision as u64, it.score))).collect())
    }

    fn stats(&self) -> IndexResult<Stats> {
        let records = self.describe()?.namespaces.get(&self.namespace).map_or(0, |it| it.vector_count);
        Ok(Stats::lagging(records.saturating_sub([POSITION, FENCE].len() as u64)))
    }

    fn position(&self) -> IndexResult<Option<String>> {
        self.look(self.request("/query"))?;
        Ok(self.sight.lock().position.clone())
    }

    fn set_position(&self, position: &str) -> IndexResult<()> {
        self.note(POSITION, position).map(drop)
    }

    fn settle(&self, patience: Duration) -> IndexResult<bool> {
        let seen = self.sight.lock().highest();
        let fence = self.note(FENCE, FENCE)?;
        if fence <= seen {
            *self.sight.lock() = Sight::default();
        }
        let needed = self.sight.lock().behind_fence(fence);
        wait_until(patience, || Ok(self.look(self.request("/query").in_bulk())? >= needed))
    }
}
