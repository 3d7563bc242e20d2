//! Recording that something is forgotten.

use annals_schemas::{Change, Episode, EpisodeId, ErasedKeys, Revision, Seq, Tombstone};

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
            reworded,
            is_reclaiming,
            ..
        } = tombstone;
        let (mut episodes, mut keys) = (Vec::<(EpisodeId, Seq)>::new(), Vec::new());
        for &id in ids {
            let (seq, last) = match self.find(&Key::id(user, id))? {
                Some((seq, Change::Episode(it))) if !is_reclaiming => (seq, Some(it)),
                Some((seq, Change::Withdrawal(it))) => (seq, self.transaction.revision(it.replaces)?),
                _ => continue,
            };
            let Some(Revision { episode: Episode { key, .. }, descent, .. }) = last else { continue };
            episodes.extend(descent.former_ids.into_iter().chain([id]).map(|id| (id, seq)));
            keys.push(Key::episode(user, &key));
            keys.extend(is_reclaiming.then(|| Key::reclaimed(user, &key)));
        }
        for &seq in events {
            if let Some(Change::Statement(it)) = self.transaction.get(seq)?.map(|record| record.event.change) {
                keys.extend(it.key.map(|key| Key::statement(user, &key)));
            }
        }
        let (salt, notice) = (self.salt_to_erase()?, self.notice_of(tombstone)?);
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
            reworded: reworded.clone(),
            keys: ErasedKeys { salt, hashes, notice },
        };
        self.push(Change::Tombstone(tombstone), Effect::Added)
    }
}
