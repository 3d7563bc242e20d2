//! The public API. Each file adds one group of operations to [`Memory`] and [`UserMemory`], and moves their blocking
//! work off the caller's async threads.

mod aliases;
pub(crate) mod backends;
mod browse;
pub(crate) mod consolidation;
mod context;
mod corrections;
pub(crate) mod episodes;
mod export;
pub(crate) mod facts;
mod forget;
pub(crate) mod health;
mod ids;
mod import;
mod index;
mod indexer;
pub(crate) mod learn;
mod migrate;
pub(crate) mod new_fact;
pub(crate) mod options;
mod parts;
mod projects;
mod pseudonyms;
mod reclaim;
pub(crate) mod relabel;
mod roles;
mod search;
mod serving;
mod sessions;
#[cfg(test)]
#[cfg(unix)]
mod simulation;
pub(crate) mod snapshot;
mod sync;
pub(crate) mod tokens;
pub(crate) mod update;
pub(crate) mod wings;
pub(crate) mod workers;

use std::collections::HashMap;
use std::fmt;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use annals_facts::{Extractor, LocalExtractor};
use annals_schemas::{Time, UserId};
use parking_lot::Mutex;

use crate::erasure::SCRATCH_FOLDER;
use crate::error::{Error, ErrorKind, Result};
use crate::log;
use crate::store::Store;
use crate::sync::SyncKey;

/// A store of memories in a folder. Clones are cheap, and share its open files and loaded models.
///
/// Its methods need a tokio runtime. Dropping one's future does not undo or interrupt a write that has begun.
///
/// ```
/// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
/// # let folder = tempfile::tempdir().unwrap();
/// let memory = annals::Memory::open(&folder).await?;
/// let ana = memory.user("ana")?;
/// let added = ana.add("The spare key is with the neighbours.").await?;
/// assert!(memory.user("ben")?.episode(added.id).await.is_err());
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Memory {
    store: Arc<Store>,
    /// The program's own extractor. Without one, each consolidator makes the one that the settings name.
    extractor: Option<Arc<dyn Extractor>>,
    /// Those that are in use, by their number of threads.
    local_extractors: Arc<Mutex<HashMap<NonZeroUsize, Weak<LocalExtractor>>>>,
    sync_keys: Arc<[SyncKey]>,
}

impl Memory {
    fn of(store: Store, extractor: Option<Arc<dyn Extractor>>) -> Self {
        Self { store: Arc::new(store), extractor, local_extractors: Default::default(), sync_keys: Arc::default() }
    }

    /// The store's folder.
    pub fn folder(&self) -> &Path {
        &self.store.folder
    }

    /// A place in the store for a program's own files that are derived from memories. Forgetting deletes it.
    pub fn scratch_folder(&self) -> PathBuf {
        self.store.folder.join(SCRATCH_FOLDER)
    }

    /// One user's memories. It fails only if `name` is not a valid name, or the process is [confined](Self::confined_to) to another.
    pub fn user(&self, name: impl AsRef<str>) -> Result<UserMemory> {
        let user: UserId = name.as_ref().parse()?;
        if let Some(own) = self.confined_to().filter(|&own| *own != user) {
            return Err(log::confined_to_another(own));
        }
        self.store.indexes.serve((&user).into());
        Ok(UserMemory { memory: self.clone(), user, listener: None })
    }

    async fn blocking<T: Send + 'static>(&self, work: impl FnOnce(&Store) -> Result<T> + Send + 'static) -> Result<T> {
        let store = self.store.clone();
        unblock(move || work(&store)).await
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Memory").field(&self.store.folder).finish()
    }
}

/// One user's memories. Nothing done through it reads or changes another user's.
#[derive(Clone)]
pub struct UserMemory {
    memory: Memory,
    user: UserId,
    listener: Option<Arc<ErrorListener>>,
}

type ErrorListener = dyn Fn(&Error) + Send + Sync;

impl fmt::Debug for UserMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UserMemory").field("memory", &self.memory).field("user", &self.user).finish_non_exhaustive()
    }
}

impl UserMemory {
    /// Whose memories these are.
    pub fn id(&self) -> &UserId {
        &self.user
    }

    /// `time` in the user's zone, which the `time_zone` setting names.
    ///
    /// A time that was written with no offset, such as a plain date, is read on that zone's clock. One in UTC keeps
    /// its instant and takes the zone's offset, unless it is midnight exactly, which stands for a date. Any other
    /// stays as it is.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// let ana = annals::Options::default().set("time_zone", "America/Los_Angeles").open(&folder).await?.user("ana")?;
    /// assert_eq!(ana.local_time("2026-03-03T03:00:00Z".parse()?).to_string(), "2026-03-02T19:00:00-08:00");
    /// # Ok(()) }
    /// ```
    pub fn local_time(&self, time: Time) -> Time {
        self.memory.store.clock.local(time)
    }

    /// Whether `time` has the UTC offset that the user's zone had then.
    pub fn is_local(&self, time: Time) -> bool {
        time.is_in(&self.memory.store.clock.zone)
    }

    /// Runs `work`, which sees no episode that has expired.
    async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store, &UserId) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.blocking_at_once(|store, user| hide_expired(store, user).and_then(|()| work(store, user))).await
    }

    /// The same for work that reads no episode, and so need not wait for an index.
    async fn blocking_at_once<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Store, &UserId) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (user, listener) = (self.user.clone(), self.listener.clone());
        let tell = move |error: &Error| listener.iter().for_each(|listener| listener(error));
        self.memory.blocking(move |store| work(store, &user).inspect_err(tell)).await
    }
}

/// The next scrub takes them out of the files.
fn hide_expired(store: &Store, user: &UserId) -> Result<()> {
    let expiries = parts::expiries(store);
    expiries.plan(user)?.map_or(Ok(()), |plan| plan.hide(&store.writer).map(drop))
}

/// Runs `work` on a thread that may block.
pub(crate) async fn unblock<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(result) => result,
        Err(failure) => match failure.try_into_panic() {
            Ok(panic) => std::panic::resume_unwind(panic),
            Err(_) => Err(Error::new(ErrorKind::Storage, "the runtime is shutting down")),
        },
    }
}
