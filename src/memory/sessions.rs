//! What was done in each session.

use super::UserMemory;
use crate::error::Result;
use crate::sessions::{self, SessionPage, SessionQuery};

impl UserMemory {
    /// A page of sessions, the latest first, each as a digest of what it was asked and what it did. It loads no model.
    ///
    /// ```
    /// # use annals::{NewEpisode, Role, SessionQuery};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let ana = annals::Memory::open(&folder).await?.user("ana")?;
    /// let reply = "Good question! The scale drifts when it is warm. Let me know if that helps.";
    /// ana.add(NewEpisode::new("Why are the evening weights wrong?").session("barn")).await?;
    /// ana.add(NewEpisode::new(reply).role(Role::Assistant).session("barn")).await?;
    /// let latest = ana.sessions(SessionQuery::new()).await?.sessions.remove(0);
    /// assert_eq!(latest.outcome.unwrap().text, "The scale drifts when it is warm.");
    /// # Ok(()) }
    /// ```
    pub async fn sessions(&self, query: SessionQuery) -> Result<SessionPage> {
        self.blocking(move |store, user| sessions::list(&store.indexes.of(user), &store.clock, query)).await
    }
}
