//! Recording that something is forgotten.

use annals_schemas::{Change, EpisodeId, ErasedKeys, Seq, Tombstone};

use super::Recorder;
use crate::error::Result;
use crate::log::Key;
use crate::store::write::{Effect, NewTombstone};
use crate::tombstone::user_hash;

impl Recorder<'_> {
    /// Episodes are looked up here, and not when the tombstone was planned, since they may have been revised meanwhile.
    pub(super) fn tombstone(&mut self, tombstone: &NewTombstone) -> Result<Effect> {
        let NewTombstone {
            user,
            is_whole_user,
            episodes: ids,
            events,
            kept,
            kept_kinds,
            readings,
            shortened,
            is_reclaiming,
        } = tombstone;
        let (mut episodes, mut keys) = (Vec::<(EpisodeId, Seq)>::new(), Vec::new());
        for &id in ids {
            let (seq, key) = match self.find(&Key::id(user, id))? {
                Some((seq, Change::Episode(it))) if !is_reclaiming => (seq, it.episode.key),
                Some((seq, Change::Withdrawal(it))) => (seq, it.key),
                _ => continue,
            };
            episodes.push((id, seq));
            keys.push(Key::episode(user, &key));
            keys.extend(is_reclaiming.then(|| Key::reclaimed(user, &key)));
        }
        for &seq in events {
            if let Some(Change::Statement(it)) = self.transaction.get(seq)?.map(|record| record.event.change) {
                keys.extend(it.key.map(|key| Key::statement(user, &key)));
            }
        }
        let salt = self.salt()?.map_or_else(|| uuid::Uuid::new_v4().simple().to_string(), str::to_owned);
        self.salt = Some(Some(salt.clone()));
        let mut hashes: Vec<_> = keys.iter().map(|key| key.hash(&salt)).collect();
        hashes.extend(readings.iter().map(|reading| reading.hash(&salt)));
        hashes.extend(is_whole_user.then(|| user_hash(user, &salt)));
        let tombstone = Tombstone {
            user: user.clone(),
            is_whole_user: *is_whole_user,
            episodes,
            events: events.clone(),
            kept: kept.clone(),
            kept_kinds: kept_kinds.clone(),
            edited: readings.chunk_by(|a, b| a.episode == b.episode).map(|same| same[0].episode).collect(),
            shortened: shortened.clone(),
            keys: ErasedKeys { salt, hashes },
        };
        self.push(Change::Tombstone(tombstone), Effect::Added)
    }
}
