//! Moving a store between backends.

use std::path::{Path, PathBuf};

use super::options::Options;
use super::{parts, unblock};
use crate::backend::LOG_FILE;
use crate::erasure;
use crate::error::{IoContext, Result};
use crate::migration::{self, Migrated};
use crate::settings::Settings;
use crate::store::CheckedLog;
use crate::store::descriptor::is_store;

impl Options {
    /// Moves the store in `folder` to the backends that the settings `backend` and `vectors` name.
    ///
    /// Others may read and write meanwhile; if the log moves, they must open the store again afterwards. Ids and
    /// embeddings are kept, and the store switches only once the copy has been checked. If it is interrupted, the store
    /// is where it was, and calling it again resumes.
    pub async fn migrate(self, folder: impl AsRef<Path>) -> Result<Migrated> {
        let folder = std::path::absolute(&folder).at("open the store", folder.as_ref())?;
        unblock(move || self.migrate_store(folder)).await
    }

    fn migrate_store(self, folder: PathBuf) -> Result<Migrated> {
        let mut settings = Settings { is_migrating: true, ..self.settings(&folder)? };
        if settings.backend.is_some() || folder.join(LOG_FILE).exists() {
            migration::discard_unreadable_descriptor(&folder)?;
        }
        let (backend, vectors) = (settings.backend.clone(), settings.vectors.take());
        // A folder that says nothing of itself can only belong to the log that is named.
        if is_store(&folder) {
            settings.backend = None;
        }
        let store = self.open_store(&folder, settings, CheckedLog::open)?;
        let _no_erasure = erasure::scrub_and_hold(&parts::scrubbed(&store))?;
        migration::migrate(&store, backend.as_deref(), vectors.as_deref())
    }
}
