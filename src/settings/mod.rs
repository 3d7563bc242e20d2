//! A store's settings: `annals.toml`, under whatever the program or the environment overrides.

mod load;
mod suggestions;

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use figment::Provider;
use figment::providers::Serialized;
use jiff::tz::TimeZone;
use serde::{Deserialize, Deserializer, de};
use toml::Value;

pub(crate) use load::FILE;
pub(crate) use suggestions::{variables, warn_of_variables};

const PREFIX: &str = "ANNALS_";
/// The settings outside any table, and the tables. Only these are looked for in the environment.
const PLAIN: [&str; 11] = [
    "backend",
    "vectors",
    "server_timeout_seconds",
    "embedding_model",
    "embedding_url",
    "rerank_model",
    "search_candidates",
    "index_cache_mb",
    "offline",
    "redact",
    "time_zone",
];
const TABLES: [&str; 5] = ["consolidation", "pseudonyms", "retention", "snapshots", "sync"];
const HURRIED_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Settings {
    /// Where the log is, and where the vector index. If unset, where the store has them.
    pub backend: Option<String>,
    pub vectors: Option<String>,
    pub server_timeout_seconds: NonZeroU16,
    /// A hub id, a folder, or `remote:` and a server's model. If unset, the model that the store already uses.
    pub embedding_model: Option<String>,
    /// That server.
    pub embedding_url: Option<String>,
    pub rerank_model: String,
    /// How many episodes a search scores in full, besides the turns around the best. Search has a floor of its own.
    pub search_candidates: usize,
    /// How much memory users' open indexes may take before those that have been idle longest are closed.
    pub index_cache_mb: usize,
    /// Never download a model.
    pub offline: bool,
    /// Replace secrets before they reach the log.
    pub redact: bool,
    /// Where the users are. If unset, UTC or [the system's](crate::Options::system_time_zone).
    #[serde(deserialize_with = "named_zone")]
    pub time_zone: Option<TimeZone>,
    pub consolidation: annals_facts::Settings,
    pub retention: annals_workers::Retention,
    pub pseudonyms: PseudonymSettings,
    pub snapshots: annals_workers::Schedule,
    pub sync: SyncSchedule,
    /// See [`Options::hurried`](crate::Options::hurried).
    #[serde(skip)]
    pub is_hurried: bool,
    /// The store is opened to be moved, so its servers may be at other addresses than it records.
    #[serde(skip)]
    pub is_migrating: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            backend: None,
            vectors: None,
            server_timeout_seconds: const { NonZeroU16::new(10).expect("it is not zero") },
            embedding_model: None,
            embedding_url: None,
            rerank_model: "cross-encoder/ms-marco-MiniLM-L6-v2".into(),
            search_candidates: 0,
            index_cache_mb: 160,
            offline: false,
            redact: true,
            time_zone: None,
            consolidation: Default::default(),
            retention: Default::default(),
            pseudonyms: Default::default(),
            snapshots: Default::default(),
            sync: Default::default(),
            is_hurried: false,
            is_migrating: false,
        }
    }
}

/// The `[pseudonyms]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PseudonymSettings {
    /// Where the key is kept, if not in the store. A relative path starts at the store's folder.
    pub key_file: Option<PathBuf>,
    /// The model that finds people's names.
    pub model: String,
}

impl Default for PseudonymSettings {
    fn default() -> Self {
        Self { key_file: None, model: "dslim/bert-base-NER-uncased".into() }
    }
}

/// The `[sync]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SyncSchedule {
    /// Whether the workers sync with the targets that the store has joined.
    pub background: bool,
    pub interval_minutes: NonZeroU16,
}

impl Default for SyncSchedule {
    fn default() -> Self {
        Self { background: true, interval_minutes: const { NonZeroU16::new(5).expect("it is not zero") } }
    }
}

fn named_zone<'de, D: Deserializer<'de>>(setting: D) -> Result<Option<TimeZone>, D::Error> {
    let name = String::deserialize(setting)?;
    let unknown = format!("{name:?} is not in this system's time zone database; give a name such as Europe/Lisbon");
    TimeZone::get(&name).map(Some).map_err(|_| de::Error::custom(unknown))
}

/// A setting given outside the file. Its name has a dot after its table, if it is in one.
#[derive(Debug, Clone)]
pub(crate) struct Override {
    pub name: String,
    pub value: String,
}

impl Override {
    /// Reads `ANNALS_OFFLINE` as `offline`, and `ANNALS_SNAPSHOTS_KEEP` as `snapshots.keep`.
    pub fn from_variable(variable: &str, value: &str) -> Option<Self> {
        let name = variable.strip_prefix(PREFIX).filter(|_| !value.is_empty())?.to_ascii_lowercase();
        let name = match name.split_once('_') {
            // Credentials are read where they are used, so that they never pass through settings or their errors.
            _ if name.ends_with("_api_key") || name == "sync_key" => return None,
            Some((table, key)) if TABLES.contains(&table) => format!("{table}.{key}"),
            _ if PLAIN.contains(&name.as_str()) => name,
            _ => return None,
        };
        Some(Self { name, value: value.to_owned() })
    }

    /// A list, a table or a quoted text is read as TOML. Any other value takes the type of its setting.
    pub(super) fn layer(&self) -> impl Provider {
        let literal = self.value.starts_with(['[', '{', '"', '\'']).then(|| self.value.parse().ok()).flatten();
        Serialized::default(&self.name, literal.unwrap_or_else(|| Value::String(self.value.clone())))
    }
}

impl Settings {
    /// How long a server may take to answer a read.
    pub fn server_timeout(&self) -> Duration {
        let timeout = Duration::from_secs(self.server_timeout_seconds.get().into());
        if self.is_hurried { timeout.min(HURRIED_TIMEOUT) } else { timeout }
    }
}

/// A variable that may hold credentials. It is read where it is used, so that it passes through no settings.
pub(crate) fn secret(variable: &str) -> Option<String> {
    std::env::var(variable).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
