use super::wings::unknown_wing;
use super::{UserMemory, parts};
use crate::error::Result;
use crate::recall::{self, Query, Results};

impl UserMemory {
    /// The episodes that best answer a query.
    ///
    /// The same memories and query give the same ranking, whatever the limit and whatever other users have stored.
    ///
    /// ```
    /// # use annals::{Mode, Query};
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let ana = annals::Memory::open(&folder).await?.user("ana")?;
    /// ana.add("The build fails with E0502 in parse_config.").await?;
    /// let results = ana.search(Query::new("parseConfig").mode(Mode::Keyword)).await?;
    /// assert!(results.hits[0].episode.text.contains("E0502"));
    /// # Ok(()) }
    /// ```
    pub async fn search(&self, query: impl Into<Query>) -> Result<Results> {
        let query = query.into();
        self.blocking(move |store, user| {
            let query = query.in_zone(&store.clock);
            let mut results = recall::search(&parts::recall(store, user), &query)?;
            if results.hits.is_empty() {
                results.notices.extend(unknown_wing(store, user, query.only_wing())?);
            }
            Ok(results)
        })
        .await
    }
}
