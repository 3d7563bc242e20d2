use super::wings::unknown_wing;
use super::{UserMemory, parts};
use crate::error::Result;
use crate::recall::{self, Context, ContextQuery};

impl UserMemory {
    /// What a prompt should be told: the user's standing rules and needs, the session's latest turns, and the facts and
    /// exchanges that bear on the query. If none do, there are none.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let ana = annals::Memory::open(&folder).await?.user("ana")?;
    /// ana.add("The spare key is with the neighbours.").await?;
    /// let context = ana.context(annals::ContextQuery::brief().budget(500)).await?;
    /// assert!(context.text.starts_with("<memory>") && context.text.contains("spare key"));
    /// # Ok(()) }
    /// ```
    pub async fn context(&self, query: impl Into<ContextQuery>) -> Result<Context> {
        let query = query.into();
        self.blocking(move |store, user| {
            let query = query.in_zone(&store.clock);
            let mut context = recall::context(&parts::recall(store, user), &query)?;
            if context.episodes.is_empty() && context.facts.iter().all(|fact| fact.wing.is_none()) {
                context.notices.extend(unknown_wing(store, user, query.only_wing())?);
            }
            Ok(context)
        })
        .await
    }
}
