//! Forgetting the episodes that were given an expiry of their own.

use std::sync::Arc;

use annals_schemas::{EpisodeId, Time, UserId};

use super::plan::Plan;
use crate::error::{ErrorKind, Result};
use crate::log::{self, Key, Log, Owner, UserView};
use crate::store::{Selection, UserIndexes};

/// What tells which episodes have expired.
pub(crate) struct Expiries<'a> {
    pub log: &'a dyn Log,
    /// A user's projections.
    pub indexes: Box<dyn Fn(Owner) -> Arc<UserIndexes> + 'a>,
    pub now: Time,
}

impl Expiries<'_> {
    /// The users who have an episode with an expiry, whether or not that has come.
    pub fn users(&self) -> Result<Vec<UserId>> {
        log::across_erasures(|| {
            let (view, mut users) = (self.log.read()?, Vec::new());
            if view.seq_of(&Key::any_expiring())?.is_none() {
                return Ok(users);
            }
            for owner in view.owners()? {
                if let Some(user) = UserView::of(&*view, owner)?.name()?
                    && view.seq_of(&Key::expiring(&user))?.is_some()
                {
                    users.push(user);
                }
            }
            Ok(users)
        })
    }

    /// All that goes with a user's expired episodes, if they have any. It is as if someone had asked.
    pub fn plan(&self, user: &UserId) -> Result<Option<Plan>> {
        let mut episodes = self.expired(user)?;
        while !episodes.is_empty() {
            let outcome = Plan::of_selection(self.log, user, &Selection::Episodes(episodes.clone()));
            // Another thread or process may have come to some of them first.
            let is_overtaken = outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound);
            match is_overtaken.then(|| self.expired(user)).transpose()? {
                Some(left) if left != episodes => episodes = left,
                _ => return outcome.map(Some),
            }
        }
        Ok(None)
    }

    fn expired(&self, user: &UserId) -> Result<Vec<EpisodeId>> {
        log::across_erasures(|| {
            if self.log.read()?.seq_of(&Key::expiring(user))?.is_none() {
                return Ok(Vec::new());
            }
            let seqs = Vec::from_iter((self.indexes)(user.into()).catalog()?.expired(self.now.unix_micros()));
            let view = self.log.read()?;
            let episode_at = |seq| Ok(view.get(seq)?.and_then(|record| record.event.change.episode()));
            seqs.into_iter().map(episode_at).filter_map(Result::transpose).collect()
        })
    }
}
