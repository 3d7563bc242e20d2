//! The one place that turns a backend's name into a backend.

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::VectorIndex;
#[cfg(feature = "_http-index")]
use super::http;
#[cfg(feature = "postgres")]
use super::postgres::{Database, PostgresLog};
use crate::error::{Error, ErrorKind, Result};
use crate::log::{Destination, EmbeddedLog, IncomingLog, Log};

pub(crate) const LOG_FILE: &str = "log.redb";
const EMBEDDED: &str = "embedded";

/// The values of the setting `backend` in this build.
pub const LOGS: &[&str] = &[
    EMBEDDED,
    #[cfg(feature = "postgres")]
    "postgres",
];

/// The values of the setting `vectors` in this build.
pub const VECTOR_INDEXES: &[&str] = &[
    EMBEDDED,
    #[cfg(feature = "pgvector")]
    "pgvector",
    #[cfg(feature = "qdrant")]
    "qdrant",
    #[cfg(feature = "chroma")]
    "chroma",
    #[cfg(feature = "pinecone")]
    "pinecone",
    #[cfg(feature = "weaviate")]
    "weaviate",
];

/// Where a log or a vector index is. The default is the store's folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Placement {
    pub backend: String,
    /// The server's address, without credentials.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
}

impl Placement {
    fn new(backend: &str, target: Option<&str>) -> Self {
        Self { backend: backend.to_owned(), target: target.map(str::to_owned) }
    }

    pub fn is_embedded(&self) -> bool {
        self.backend == EMBEDDED
    }

    /// Fails for a vector index that PostgreSQL could not keep a confined role out of.
    pub fn check_confinable(&self) -> Result<()> {
        if self.is_embedded() || self.backend == "pgvector" {
            return Ok(());
        }
        let message = format!("PostgreSQL cannot confine a role within the vector index {self}");
        Err(Error::new(ErrorKind::Invalid, message).with_hint("a store with confined roles uses embedded or pgvector"))
    }
}

impl Default for Placement {
    fn default() -> Self {
        Self::new(EMBEDDED, None)
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.backend)?;
        self.target.iter().try_for_each(|target| write!(f, " at {target}"))
    }
}

/// A program's own index, and the name under which a store records it.
pub(crate) type OwnIndex = (String, Arc<dyn VectorIndex>);

/// Makes backends. None of them connects until it is used.
#[derive(Clone)]
pub(crate) struct Backends {
    pub timeout: Duration,
    pub own_index: Option<OwnIndex>,
}

impl Backends {
    pub fn log(&self, name: &str, folder: &Path) -> Result<(Placement, Box<dyn Log>)> {
        match name {
            EMBEDDED => Ok((Placement::default(), Box::new(EmbeddedLog::new(&folder.join(LOG_FILE))))),
            #[cfg(feature = "postgres")]
            "postgres" => {
                let database = Database::new(self.timeout, self.timeout)?;
                Ok((Placement::new(name, Some(&database.target)), Box::new(PostgresLog::new(database))))
            }
            _ => Err(unknown("backend", name, LOGS)),
        }
    }

    /// The same log, for a migration to fill.
    pub fn destination(&self, name: &str, folder: &Path) -> Result<Box<dyn Destination>> {
        match name {
            EMBEDDED => Ok(Box::new(IncomingLog::new(&folder.join(LOG_FILE)))),
            #[cfg(feature = "postgres")]
            "postgres" => Ok(Box::new(PostgresLog::incoming(Database::new(self.timeout, self.timeout)?))),
            _ => Err(unknown("backend", name, LOGS)),
        }
    }

    /// The index whose points are in `collection`, a name of small letters, digits and underscores. The embedded one is
    /// a projection, and so none.
    #[cfg_attr(not(any(feature = "_http-index", feature = "pgvector")), expect(unused_variables))]
    pub fn index(&self, name: &str, collection: &str) -> Result<(Placement, Option<Arc<dyn VectorIndex>>)> {
        let (target, index): (Option<String>, Arc<dyn VectorIndex>) = match (name, &self.own_index) {
            (EMBEDDED, _) => return Ok((Placement::default(), None)),
            (_, Some((own, index))) if own == name => (None, index.clone()),
            #[cfg(feature = "pgvector")]
            ("pgvector", _) => {
                // A search that falls back to keywords is better than one that waits.
                let database = Database::new(self.timeout, Duration::ZERO)?;
                (Some(database.target.to_string()), Arc::new(super::pgvector::Pgvector::new(database, collection)))
            }
            #[cfg(feature = "qdrant")]
            ("qdrant", _) => http::open::<http::qdrant::Qdrant>(collection, self.timeout)?,
            #[cfg(feature = "chroma")]
            ("chroma", _) => http::open::<http::chroma::Chroma>(collection, self.timeout)?,
            #[cfg(feature = "pinecone")]
            ("pinecone", _) => http::open::<http::pinecone::Pinecone>(collection, self.timeout)?,
            #[cfg(feature = "weaviate")]
            ("weaviate", _) => http::open::<http::weaviate::Weaviate>(collection, self.timeout)?,
            _ => return Err(unknown("vector index", name, VECTOR_INDEXES)),
        };
        Ok((Placement::new(name, target.as_deref()), Some(index)))
    }
}

fn unknown(what: &str, name: &str, known: &[&str]) -> Error {
    Error::new(ErrorKind::Invalid, format!("this program has no {what} named {name:?}"))
        .with_hint(format!("it has {}", known.join(", ")))
}
