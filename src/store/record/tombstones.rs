//! Recording that something is forgotten.

use annals_schemas::{Change, EpisodeId, ErasedKeys, Seq, Tombstone, UserId};

use super::Recorder;
use crate::error::Result;
use crate::log::Key;
use crate::store::write::Effect;

/// What a [`Tombstone`] is to name.
pub(crate) struct Burial {
    pub user: UserId,
    pub is_whole_user: bool,
    pub episodes: Vec<EpisodeId>,
    pub events: Vec<Seq>,
}

impl Recorder<'_> {
    /// Episodes are looked up here, and not when the burial was planned, since they may have been revised meanwhile.
    pub(super) fn bury(&mut self, Burial { user, is_whole_user, episodes: ids, events }: &Burial) -> Result<Effect> {
        let (mut episodes, mut keys) = (Vec::<(EpisodeId, Seq)>::new(), Vec::new());
        for &id in ids {
            let (seq, key) = match self.find(&Key::id(user, id))? {
                Some((seq, Change::Episode(it))) => (seq, it.episode.key),
                Some((seq, Change::Withdrawal(it))) => (seq, it.key),
                _ => continue,
            };
            episodes.push((id, seq));
            keys.push(Key::episode(user, &key));
        }
        for &seq in events {
            if let Some(Change::Statement(it)) = self.transaction.get(seq)?.map(|record| record.event.change) {
                keys.extend(it.key.map(|key| Key::statement(user, &key)));
            }
        }
        let salt = self.salt()?.map_or_else(|| uuid::Uuid::new_v4().simple().to_string(), str::to_owned);
        self.salt = Some(Some(salt.clone()));
        let keys = ErasedKeys { hashes: keys.iter().map(|key| key.hash(&salt)).collect(), salt };
        let (user, is_whole_user, events) = (user.clone(), *is_whole_user, events.clone());
        self.push(Change::Tombstone(Tombstone { user, is_whole_user, episodes, events, keys }), Effect::Added)
    }
}
