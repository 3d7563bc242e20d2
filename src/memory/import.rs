//! Bringing in history.

use super::{Memory, parts};
use crate::error::Result;
use crate::import::{self, ImportOptions, ImportReport, ImportSource};

impl Memory {
    /// Imports transcripts, chat exports, episodes, projects and palaces, and returns once they are durable.
    ///
    /// It loads no model. What it wrote is found by keyword at once, and by meaning once it is embedded, which
    /// [`index`](Self::index) waits for. Importing a source again writes only what has changed in it.
    ///
    /// A bad line or file does not stop the import or make it fail: see [`ImportReport::failed`].
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let chat = folder.path().join("chat.json");
    /// # std::fs::write(&chat, r#"[{"role": "user", "content": "Hello"}]"#).unwrap();
    /// # let memory = annals::Memory::open(folder.path().join("store")).await?;
    /// let options = annals::ImportOptions::default().user("ana".parse()?).wing("travel");
    /// let report = memory.import([chat], options).await?;
    /// assert_eq!((report.added, report.failed), (1, 0));
    /// # Ok(()) }
    /// ```
    pub async fn import(
        &self,
        sources: impl IntoIterator<Item: Into<ImportSource>>,
        options: ImportOptions,
    ) -> Result<ImportReport> {
        let sources = sources.into_iter().map(Into::into).collect();
        self.blocking(move |store| import::import(&parts::import_target(store), sources, &options)).await
    }
}
