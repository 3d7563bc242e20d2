use std::env;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use annals_facts::Extractor;
use annals_infer::Hub;
use annals_schemas::Time;
use jiff::tz::TimeZone;

use super::{Memory, unblock};
use crate::backend::{Backends, OwnIndex, VectorIndex};
use crate::clock::Clock;
use crate::error::{IoContext, Result};
use crate::progress::{Progress, Reporter, Unit};
use crate::settings::{self, Override, Settings};
use crate::store::{CheckedLog, Store};
use crate::sync::SyncKey;

/// How to open a [`Memory`].
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
/// # let folder = tempfile::tempdir().unwrap();
/// let memory = annals::Options::default().set("embedding_model", "intfloat/e5-small-v2").open(&folder).await?;
/// # Ok(()) }
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Options {
    overrides: Vec<Override>,
    model_cache: Option<PathBuf>,
    hub_token: Option<String>,
    sync_keys: Vec<SyncKey>,
    progress: Reporter,
    clock: Clock,
    extractor: Option<Arc<dyn Extractor>>,
    own_index: Option<OwnIndex>,
    is_hurried: bool,
    uses_system_zone: bool,
}

impl Options {
    /// Overrides one setting of the store's `annals.toml`, such as `offline` or `consolidation.threads`.
    pub fn set(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.overrides.push(Override { name: name.into(), value: value.to_string() });
        self
    }

    /// Takes settings from `ANNALS_*` variables. They win over the file, and lose to [`set`](Self::set).
    pub fn environment(mut self) -> Self {
        settings::warn_of_variables();
        let variables =
            env::vars_os().filter_map(|(name, value)| Override::from_variable(name.to_str()?, value.to_str()?));
        self.overrides.splice(..0, variables);
        self
    }

    /// The names of the `ANNALS_*` variables that [`environment`](Self::environment) and the backends read.
    pub fn variables() -> Vec<String> {
        settings::variables()
    }

    /// Where models are kept unless `HF_HUB_CACHE` or `HF_HOME` says, in the layout of the Hugging Face cache.
    /// The default is `models` in the store.
    pub fn model_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { model_cache: Some(folder.into()), ..self }
    }

    /// The Hugging Face token to download with, unless `HF_TOKEN` is set.
    pub fn hub_token(self, token: impl Into<String>) -> Self {
        Self { hub_token: Some(token.into()), ..self }
    }

    /// Adds a key to [sync](Memory::sync) with, beside any in `ANNALS_SYNC_KEY`.
    pub fn sync_key(mut self, key: SyncKey) -> Self {
        self.sync_keys.push(key);
        self
    }

    /// Calls `listener`, on any thread, as downloads and other long jobs advance.
    pub fn on_progress(self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Reporter(Some(Arc::new(listener))), ..self }
    }

    /// Has consolidation use this extractor, whatever the settings name. Its proposals pass the same checks as any.
    pub fn extractor(self, extractor: impl Extractor) -> Self {
        Self { extractor: Some(Arc::new(extractor)), ..self }
    }

    /// Keeps the store's vectors in your own index, and sets `vectors` to `name`, under which the store records it.
    ///
    /// A store that has another index must be [migrated](Self::migrate) to it. A process that opens the store without
    /// it can write, and searches by keyword.
    pub fn vector_index(self, name: &str, index: impl VectorIndex) -> Self {
        let name = name.to_ascii_lowercase();
        Self { own_index: Some((name.clone(), Arc::new(index))), ..self.set("vectors", name) }
    }

    /// For a process that lives for one request, while somebody waits: no model is downloaded, and a search embeds
    /// only a few of the newest episodes that lack vectors. See also [`UserMemory::is_nearly_indexed`](crate::UserMemory::is_nearly_indexed).
    pub fn hurried(self) -> Self {
        Self { is_hurried: true, ..self.set("offline", true) }
    }

    /// Takes users to be in the system's time zone, and not in UTC, unless the `time_zone` setting names another.
    pub fn system_time_zone(self) -> Self {
        Self { uses_system_zone: true, ..self }
    }

    /// Replaces the system clock, for tests and simulations.
    pub fn clock(self, now: impl Fn() -> Time + Send + Sync + 'static) -> Self {
        Self { clock: Clock { source: Some(Arc::new(now)), ..self.clock }, ..self }
    }

    /// Opens the store in `folder`. The first write creates it.
    pub async fn open(self, folder: impl AsRef<Path>) -> Result<Memory> {
        let folder = std::path::absolute(&folder).at("open the store", folder.as_ref())?;
        unblock(move || {
            let (settings, extractor) = (self.settings(&folder)?, self.extractor.clone());
            let sync_keys = self.sync_keys.clone().into();
            Ok(Memory { sync_keys, ..Memory::of(self.open_store(&folder, settings, CheckedLog::open)?, extractor) })
        })
        .await
    }

    pub(super) fn settings(&self, folder: &Path) -> Result<Settings> {
        Ok(Settings { is_hurried: self.is_hurried, ..Settings::load(folder, &self.overrides)? })
    }

    pub(super) fn open_store(
        self,
        folder: &Path,
        settings: Settings,
        log: impl FnOnce(&Path, &Settings, &Backends) -> Result<CheckedLog>,
    ) -> Result<Store> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let cache = variable("HF_HUB_CACHE").or_else(|| Some(variable("HF_HOME")?.join("hub"))).or(self.model_cache);
        let progress = self.progress.clone();
        let hub = Hub {
            cache: cache.unwrap_or_else(|| folder.join("models")),
            offline: settings.offline,
            token: self.hub_token,
            on_download: Arc::new(move |file, done, total| {
                progress.report(&format!("downloading {file}"), Unit::Bytes, done, total);
            }),
        };
        let backends = Backends { timeout: settings.server_timeout(), own_index: self.own_index };
        let zone = settings.time_zone.clone().or_else(|| self.uses_system_zone.then(TimeZone::system));
        let clock = Clock { zone: zone.unwrap_or(TimeZone::UTC), ..self.clock };
        Store::open(log(folder, &settings, &backends)?, settings, backends, hub, self.progress, clock)
    }
}

impl Memory {
    /// Opens the store in `folder` with the default [`Options`]. The first write creates it.
    pub async fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Options::default().open(folder).await
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { overrides, model_cache, .. } = self;
        f.debug_struct("Options")
            .field("overrides", overrides)
            .field("model_cache", model_cache)
            .finish_non_exhaustive()
    }
}
