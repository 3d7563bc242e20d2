//! Forgetting.

use annals_schemas::FactId;
use annals_workers::{BoxError, Expiring};
use async_trait::async_trait;

use super::consolidation::half_the_cores;
use super::{Memory, UserMemory, parts};
use crate::erasure::{self, Forgotten, ForgottenFact, Mentions, Plan};
use crate::error::Result;
use crate::lock::{Lock, lock_path};
use crate::store::{Selection, Store};

impl UserMemory {
    /// Erases episodes for good, with the facts that rest on them alone; what those facts had ended holds again.
    ///
    /// On return no file of the store holds their text or anything derived from it, though other processes keep the
    /// store open. Importing their source again does not bring them back unless it is forced, nor the later turns of a
    /// [session](Selection::Session). It rewrites a few megabytes of the log around each
    /// episode, so one call for many episodes is cheaper than a call for each.
    /// [`Selection::All`] also revokes the user's [`Tokens`](crate::Tokens).
    pub async fn forget(&self, selection: Selection) -> Result<Forgotten> {
        let selection = selection.in_zone(&self.memory.store.clock);
        self.blocking(move |store, user| {
            store.descriptor.check_account()?;
            let forgotten = Plan::of_selection(&*store.log, user, &selection)?.hide(&store.writer)?;
            if selection == Selection::All {
                erasure::remove_files_of(&store.folder, &*store.log, user)?;
            }
            erasure::scrub(&parts::scrubbed(store), Some((user, &selection))).map(|()| forgotten)
        })
        .await
    }

    /// What [`forget`](Self::forget) would erase now.
    pub async fn preview_forget(&self, selection: Selection) -> Result<Forgotten> {
        let selection = selection.in_zone(&self.memory.store.clock);
        self.blocking(move |store, user| Ok(Plan::of_selection(&*store.log, user, &selection)?.forgotten)).await
    }

    /// Erases a fact for good, even a retracted one, with its corrections; what it had ended holds again.
    ///
    /// Neither reading its episodes again nor importing its source again brings it back, unless the import is forced.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")] async fn main() -> annals::Result<()> {
    /// # let folder = tempfile::tempdir().unwrap();
    /// # let ana = annals::Memory::open(&folder).await?.user("ana")?;
    /// let note = ana.add("The visa is in passport X1234567.").await?;
    /// let fact = ana.add_fact(annals::NewFact::new("I", "passport", "X1234567")).await?;
    /// assert_eq!(ana.forget_fact(fact.id, annals::Mentions::Keep).await?.still_in, [note.id]);
    /// # Ok(()) }
    /// ```
    pub async fn forget_fact(&self, id: FactId, mentions: Mentions) -> Result<ForgottenFact> {
        self.blocking(move |store, user| {
            store.descriptor.check_account()?;
            let (plan, still_in) = erasure::plan_fact(&*store.log, user, id, mentions)?;
            let forgotten = plan.hide(&store.writer)?;
            erasure::scrub(&parts::scrubbed(store), None).map(|()| ForgottenFact { forgotten, still_in })
        })
        .await
    }

    /// What [`forget_fact`](Self::forget_fact) would erase now.
    pub async fn preview_forget_fact(&self, id: FactId, mentions: Mentions) -> Result<ForgottenFact> {
        let (plan, still_in) =
            self.blocking(move |store, user| erasure::plan_fact(&*store.log, user, id, mentions)).await?;
        Ok(ForgottenFact { forgotten: plan.forgotten, still_in })
    }
}

impl Memory {
    /// Forgets every user's episodes that [have expired](crate::NewEpisode::expires), or that the `[retention]` settings no
    /// longer keep. The workers do this hourly.
    ///
    /// An unread episode whose facts are to be kept is first [consolidated](Self::consolidate). If that fails, it is
    /// [postponed](Forgotten::postponed) for up to `retention.grace_days`, as it is if its facts are to be pseudonymised
    /// and cannot be. The runtime must have its timer enabled.
    pub async fn forget_expired(&self) -> Result<Forgotten> {
        let unread = self.blocking(|store| erasure::expired_and_unread(&parts::retaining(store))).await?;
        if !unread.is_empty()
            && let Err(error) = self.read_revisions(unread, half_the_cores()).await
        {
            tracing::warn!("expired episodes could not be read for the facts that are to be kept: {error}");
        }
        self.blocking(|store| {
            let expiries = parts::all_expiries(store);
            let users = expiries.users()?;
            if users.is_empty() && (!store.settings.retention.is_on() || store.log.is_empty()?) {
                return Ok(Forgotten::default());
            }
            store.descriptor.check_account()?;
            let _turn = Lock::acquire(&lock_path(&store.folder, "retention"))?;
            let mut forgotten = Forgotten::default();
            for user in &users {
                forgotten += expiries.plan(user)?.unwrap_or_default().hide(&store.writer)?;
            }
            forgotten += erasure::forget_expired(&parts::retaining(store), &store.writer)?;
            erasure::scrub(&parts::scrubbed(store), None).map(|()| forgotten)
        })
        .await
    }

    /// What [`forget_expired`](Self::forget_expired) would erase now.
    pub async fn preview_forget_expired(&self) -> Result<Forgotten> {
        self.blocking(|store| {
            let (expiries, mut forgotten) =
                (parts::all_expiries(store), erasure::preview_expired(&parts::retaining(store))?);
            for user in &expiries.users()? {
                forgotten += expiries.plan(user)?.unwrap_or_default().forgotten;
            }
            Ok(forgotten)
        })
        .await
    }

    /// Finishes the work of a [`forget`](UserMemory::forget) that was killed, unless another process is doing so.
    ///
    /// What was forgotten is hidden all along; this takes it out of the files. The workers do it too.
    pub async fn finish_forgetting(&self) -> Result<()> {
        self.blocking(|store| erasure::try_scrub(&parts::scrubbed(store))).await
    }
}

/// A store, as the retention worker sees it.
pub(super) struct Retained(pub Memory);

#[async_trait]
impl Expiring for Retained {
    async fn forget_expired(&self) -> Result<(), BoxError> {
        let purged = async {
            let is_waiting = self.0.forget_expired().await?.postponed > 0;
            // Facts are lost if a missing key goes unnoticed until the grace is over.
            let check_key = move |store: &Store| match is_waiting && store.settings.retention.pseudonymise {
                true => parts::pseudonymiser(store).key.check(),
                false => Ok(()),
            };
            self.0.blocking(check_key).await
        };
        Ok(purged.await.map_err(|error| error.explain())?)
    }
}
